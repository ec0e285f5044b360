//! How a tool call ended, as far as its client says.

use checkrein_actors::api::{ReportTool, ToolKind};
use checkrein_events::event::Outcome;

use super::tools;
use crate::clients::Provider;
use crate::clients::payload::{Event, Payload};
use crate::clients::tool::{Ending, Shape, was_cut_short};
use crate::shorten::shortened;

/// Clients report a server's own error and a lost answer in the same way, so only the wording tells them apart.
const LOST_ANSWER: [&str; 24] = [
    "closed",
    "disconnect",
    "connection",
    "transport",
    "socket",
    "stream",
    "network",
    "fetch failed",
    "broken pipe",
    "epipe",
    "econn",
    "eof",
    "exited",
    "terminated",
    "crash",
    "timeout",
    "timed out",
    "abort",
    "cancel",
    "-32000",
    "-32001",
    "gateway",
    "502",
    "504",
];

/// The report holds none of the tool's output, but for the start of an error.
pub(super) fn report(provider: Provider, payload: &Payload) -> ReportTool {
    let Ending(outcome, evidence) = match payload.hook_event_name {
        Event::AfterFailure => failure(provider, payload),
        _ if payload.tool_response.is_null() => Ending::not_reported(),
        _ => provider.ending(payload),
    };
    ReportTool { use_id: payload.use_id(), outcome, evidence }
}

/// A failure means that the tool said no. One that was cut short, or whose answer was lost, may have had its effect.
fn failure(provider: Provider, payload: &Payload) -> Ending {
    let error = payload.error.as_str().filter(|error| !error.trim().is_empty());
    let evidence = shortened(error.unwrap_or("the client reported a failure"), 500);
    let wording = evidence.to_lowercase();
    let first_line = wording.lines().next().unwrap_or_default();
    let exit = first_line.strip_prefix("exit code ").and_then(|code| code.trim().parse().ok());
    let (_, shape) = tools::identify(provider, &payload.tool_name, &payload.tool_input);
    let is_cut_short = payload.is_interrupt == Some(true)
        || payload.failure_type.as_deref() == Some("timeout")
        || shape == Shape::Command
            && (exit.is_some_and(was_cut_short)
                || ["timed out", "aborted", "interrupted"]
                    .iter()
                    .any(|it| first_line.contains(it)));
    let is_lost = shape == Shape::Opaque(ToolKind::Mcp)
        && (error.is_none() || LOST_ANSWER.iter().any(|words| wording.contains(words)));
    let outcome = match () {
        () if is_cut_short => Outcome::Interrupted,
        () if is_lost => Outcome::Unknown,
        () => Outcome::Failed,
    };
    Ending(outcome, evidence.into())
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Interrupted, Succeeded, Unknown};
    use Provider::{Claude, Codex, Cursor, OpenCode};
    use serde_json::{Value, json};

    use super::*;

    fn reported(provider: Provider, event: &str, tool: &str, mut fields: Value) -> ReportTool {
        (fields["hook_event_name"], fields["tool_name"]) = (event.into(), tool.into());
        report(provider, &serde_json::from_value(fields).unwrap())
    }

    #[test]
    fn an_outcome_is_only_what_the_client_says() {
        let cases = [
            (Claude, "Bash", json!({"stdout": "hi", "interrupted": false}), Succeeded),
            (Claude, "Bash", json!({"interrupted": true}), Interrupted),
            (Claude, "Bash", json!({"backgroundTaskId": "b1"}), Unknown),
            (Codex, "Bash", json!("Exit code: 0\n"), Unknown),
            (Codex, "apply_patch", json!("Exit code: 0\nWall time: 0.2 seconds\n"), Succeeded),
            (Codex, "mcp__a__b", json!({"content": []}), Succeeded),
            (Codex, "mcp__a__b", json!({"content": [], "isError": true}), Failed),
            (Cursor, "Shell", json!(r#"{"exitCode":0}"#), Succeeded),
            (Cursor, "Shell", json!(r#"{"exitCode":1}"#), Failed),
            (OpenCode, "bash", json!({"metadata": {"exit": 3}}), Failed),
            (OpenCode, "bash", json!({"metadata": {"exit": null}}), Interrupted),
            (OpenCode, "shell", json!({"metadata": {"timeout": true}}), Interrupted),
            (OpenCode, "shell", json!({"metadata": {"status": "running"}}), Unknown),
            (OpenCode, "read", json!({"output": "text", "metadata": {}}), Succeeded),
            (OpenCode, "bash", json!(null), Unknown),
        ];
        for (provider, tool, response, outcome) in cases {
            let field = if provider == Cursor { "tool_output" } else { "tool_response" };
            let report = reported(provider, "PostToolUse", tool, json!({field: response}));
            assert_eq!(report.outcome, outcome, "{provider:?} {tool} {response}");
        }
    }

    #[test]
    fn a_failure_is_told_from_a_lost_answer_and_from_a_command_that_was_cut_short() {
        let cases = [
            (Claude, "mcp__a__b", "No such issue", Failed),
            (Claude, "mcp__a__b", "Connection closed", Unknown),
            (Claude, "mcp__a__b", "", Unknown),
            (OpenCode, "a_b", "MCP error -32001: Request timed out", Unknown),
            (Cursor, "MCP:b", "socket hang up", Unknown),
            (OpenCode, "read", "File not found: connection.rs", Failed),
            (Claude, "Bash", "Exit code 1\n2 tests timed out", Failed),
            (Claude, "Bash", "Exit code 143\nCommand timed out after 2m", Interrupted),
            (OpenCode, "bash", "Tool execution aborted", Interrupted),
        ];
        for (provider, tool, error, outcome) in cases {
            let report = reported(provider, "PostToolUseFailure", tool, json!({"error": error}));
            assert_eq!((report.outcome, report.evidence.is_empty()), (outcome, false), "{error}");
        }
    }

    #[test]
    fn a_failure_keeps_the_start_of_its_error() {
        let long = "é".repeat(20_000);
        let cases = [
            (Claude, json!({"error": long}), Failed),
            (Claude, json!({"error": long, "is_interrupt": true}), Interrupted),
            (Cursor, json!({"error_message": long, "failure_type": "error"}), Failed),
            (Cursor, json!({"error_message": long, "failure_type": "timeout"}), Interrupted),
        ];
        for (provider, fields, outcome) in cases {
            let report = reported(provider, "PostToolUseFailure", "Bash", fields);
            assert_eq!((report.outcome, report.evidence), (outcome, "é".repeat(500)));
        }
    }
}
