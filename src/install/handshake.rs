//! Asking a registered command for its tools, as a client would.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::clients::registration::{CONTEXT, SERVER_ARGS};

const PATIENCE: Duration = Duration::from_secs(5);
const OUTPUT_MAX: u64 = 4 << 20;

/// How many tools it lists, or what went wrong.
pub(super) fn count_tools(executable: &str) -> Result<usize, String> {
    let mut command = Command::new(executable);
    command.args(SERVER_ARGS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    for name in CONTEXT {
        command.env_remove(name);
    }
    let mut child = command.spawn().map_err(|error| format!("it cannot be started: {error}"))?;
    let counted = converse(&mut child);
    let _ = child.kill();
    let _ = child.wait();
    counted
}

fn converse(child: &mut Child) -> Result<usize, String> {
    let (mut input, output) =
        child.stdin.take().zip(child.stdout.take()).ok_or("it has no pipes")?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        let mut read = BufReader::new(output.take(OUTPUT_MAX)).lines().map_while(Result::ok);
        read.try_for_each(|line| sender.send(line))
    });
    let deadline = Instant::now() + PATIENCE;
    let result_of = |method: &str| loop {
        let line = lines.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let line = line.map_err(|error| match error {
            RecvTimeoutError::Timeout => format!("it did not answer `{method}` in {PATIENCE:?}"),
            RecvTimeoutError::Disconnected => format!("it ended without answering `{method}`"),
        })?;
        let reply: Value = serde_json::from_str(&line).map_err(|_| "it does not speak JSON-RPC")?;
        if reply["id"] == method {
            break reply.get("result").cloned().ok_or_else(|| format!("it refused `{method}`"));
        }
    };
    // A failed write shows as a missing answer.
    let mut send = |message: Value| drop(input.write_all(format!("{message}\n").as_bytes()));
    let client = json!({"name": "checkrein-doctor", "version": env!("CARGO_PKG_VERSION")});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    send(json!({"jsonrpc": "2.0", "id": "initialize", "method": "initialize", "params": params}));
    result_of("initialize")?;
    send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    send(json!({"jsonrpc": "2.0", "id": "tools/list", "method": "tools/list", "params": {}}));
    let count = result_of("tools/list")?["tools"].as_array().map(Vec::len);
    count.filter(|count| *count > 0).ok_or_else(|| "it lists no tools".into())
}
