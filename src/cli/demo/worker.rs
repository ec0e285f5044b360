//! The delegation tour's worker: an ACP agent with no model, which asks one question and then gives one result.

use std::io::{self, BufRead, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

/// The word that makes the binary this agent.
pub(crate) const COMMAND: &str = "demo-worker";
/// The excerpt that its result names.
pub(super) const EXCERPT: &str = "changes";

fn send(mut message: Value) -> io::Result<()> {
    message["jsonrpc"] = "2.0".into();
    writeln!(io::stdout(), "{message}")
}

fn reply_to(prompt: &Value) -> Value {
    let mut texts = prompt.as_array().into_iter().flatten().filter_map(|it| it["text"].as_str());
    match texts.any(|text| text.contains(r#""kind":"answer""#)) {
        false => json!({"kind": "question", "text": "Are the notes for users or for developers?"}),
        true => {
            let summary = "Exports now include attachments, and search respects accents.";
            json!({"kind": "result", "summary": summary, "evidence": [EXCERPT]})
        }
    }
}

fn serve() -> io::Result<()> {
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": 1, "agentCapabilities": {"sessionCapabilities": {"resume": {}}}})
            }
            Some("session/new") => json!({"sessionId": "scripted"}),
            Some("session/prompt") => {
                let content = json!({"type": "text", "text": reply_to(&request["params"]["prompt"]).to_string()});
                let update = json!({"sessionUpdate": "agent_message_chunk", "content": content});
                send(
                    json!({"method": "session/update", "params": {"sessionId": "scripted", "update": update}}),
                )?;
                json!({"stopReason": "end_turn"})
            }
            _ => json!({}),
        };
        if let Some(id) = request.get("id") {
            send(json!({"id": id, "result": result}))?;
        }
    }
    Ok(())
}

pub(crate) fn main() -> ExitCode {
    serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
