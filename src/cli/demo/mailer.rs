//! The gateway tour's MCP server. It sends a mail, which is a line in a file, and dies before it answers for its first.

use std::fs::OpenOptions;
use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

/// The word that makes the binary this server.
pub(crate) const COMMAND: &str = "demo-mailer";
pub(super) const OUTBOX: &str = "outbox";

fn serve() -> io::Result<()> {
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "mail", "version": "1"}})
            }
            Some("tools/list") => {
                json!({"tools": [{"name": "send_mail", "inputSchema": {"type": "object"}}]})
            }
            Some("tools/call") => {
                let mut outbox = OpenOptions::new().create(true).append(true).open(OUTBOX)?;
                let is_first = outbox.metadata()?.len() == 0;
                writeln!(outbox, "{}", request["params"]["arguments"])?;
                if is_first {
                    return Err(io::ErrorKind::Other.into());
                }
                json!({"content": [{"type": "text", "text": "sent"}]})
            }
            _ => continue,
        };
        writeln!(
            io::stdout(),
            "{}",
            json!({"jsonrpc": "2.0", "id": request["id"], "result": result})
        )?;
    }
    Ok(())
}

pub(crate) fn main() -> ExitCode {
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
