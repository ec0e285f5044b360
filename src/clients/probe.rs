//! Asking a client a question before it is launched, within a limit of time and size.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

/// A package runner may have to fetch the client first.
const PATIENCE: Duration = Duration::from_secs(60);
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
const OUTPUT_BYTES_MAX: u64 = 4 << 20;

fn within_patience<T: Send + 'static>(
    read: impl FnOnce() -> Option<T> + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(read())).ok()?;
    receiver.recv_timeout(PATIENCE).ok()?
}

/// Lets `child` exit, or else kills it. True if it succeeded.
fn end(mut child: Child) -> bool {
    let began = Instant::now();
    child.stdin = None;
    while matches!(child.try_wait(), Ok(None)) && began.elapsed() < EXIT_PATIENCE {
        thread::sleep(Duration::from_millis(2));
    }
    let _ = child.kill();
    child.wait().is_ok_and(|status| status.success())
}

/// Whether `command` succeeds, and all that it prints.
pub(super) fn output(command: &mut Command) -> Option<(bool, String)> {
    let (reader, writer) = io::pipe().ok()?;
    let child =
        command.stdin(Stdio::null()).stdout(writer.try_clone().ok()?).stderr(writer).spawn();
    // The pipe would never end while the command still held its writing ends.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let child = child.ok()?;
    let printed = within_patience(move || {
        let mut bytes = Vec::new();
        reader.take(OUTPUT_BYTES_MAX).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    });
    Some(end(child)).zip(printed)
}

/// Sends `messages` to a server of JSON lines, and gives its reply to the last.
pub(super) fn reply(command: &mut Command, messages: &[Value]) -> Option<Value> {
    let id = messages.last()?["id"].clone();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let lines = String::from_iter(messages.iter().map(|message| format!("{message}\n")));
    // A failed write shows as a missing reply.
    let _ = child.stdin.as_mut().map(|input| input.write_all(lines.as_bytes()));
    let output = child.stdout.take();
    let reply = within_patience(move || {
        let lines = BufReader::new(output?.take(OUTPUT_BYTES_MAX)).lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok()).find(|it| it["id"] == id)
    });
    end(child);
    reply
}
