//! How a tool call ended, as far as its client says.

use checkrein_actors::api::ReportTool;
use checkrein_events::event::Outcome;
use serde_json::Value;

use super::Provider;
use super::payload::{Event, Payload};
use crate::shorten::shortened;

/// The report holds none of the tool's output, but for the start of an error.
pub(super) fn report(provider: Provider, payload: &Payload) -> ReportTool {
    let (outcome, evidence) = match payload.hook_event_name {
        Event::AfterFailure => failure(payload),
        _ => ending(provider, payload),
    };
    ReportTool { use_id: payload.use_id(), outcome, evidence }
}

fn failure(payload: &Payload) -> (Outcome, String) {
    let cut_short =
        payload.is_interrupt == Some(true) || payload.failure_type.as_deref() == Some("timeout");
    let error = payload.error.as_str().unwrap_or("the client reported a failure");
    (if cut_short { Outcome::Interrupted } else { Outcome::Failed }, shortened(error, 500).into())
}

fn ending(provider: Provider, payload: &Payload) -> (Outcome, String) {
    let said = |outcome, evidence: &str| (outcome, evidence.to_owned());
    let unsaid = || said(Outcome::Unknown, "");
    let decoded: Value;
    let response = match &payload.tool_response {
        Value::Null => return unsaid(),
        Value::String(text) if provider == Provider::Cursor => {
            decoded = serde_json::from_str(text).unwrap_or_default();
            &decoded
        }
        response => response,
    };
    let exit = match provider {
        Provider::Cursor => response.get("exitCode").cloned(),
        Provider::OpenCode => response.pointer("/metadata/exit").cloned(),
        // Of a shell command Codex passes only the output, which could claim anything.
        Provider::Codex if payload.tool_name == "apply_patch" => patch_exit(response),
        Provider::Codex | Provider::Claude => None,
    };
    match exit.as_ref().map(Value::as_i64) {
        Some(Some(0)) => said(Outcome::Succeeded, "exit code 0"),
        Some(Some(code)) => (Outcome::Failed, format!("exit code {code}")),
        Some(None) => said(Outcome::Interrupted, "it ended without an exit code"),
        None if response["interrupted"] == true => said(Outcome::Interrupted, "it was interrupted"),
        None if response["isError"] == true => said(Outcome::Failed, "the tool returned an error"),
        None if response["backgroundTaskId"].is_string() => {
            said(Outcome::Unknown, "it went on in the background")
        }
        None if provider == Provider::OpenCode
            && ["bash", "shell"].contains(&&*payload.tool_name) =>
        {
            let is_set = |name: &str| {
                !matches!(response["metadata"][name], Value::Null | Value::Bool(false))
            };
            match ["timeout", "signal", "killed"].into_iter().any(is_set) {
                true => said(Outcome::Interrupted, "it was cut short"),
                false => unsaid(),
            }
        }
        // The others send this event only after a success.
        None if provider == Provider::Codex && !response["content"].is_array() => unsaid(),
        None => said(Outcome::Succeeded, "the client reported success"),
    }
}

fn patch_exit(response: &Value) -> Option<Value> {
    let code = response.as_str()?.lines().next()?.strip_prefix("Exit code: ")?;
    code.parse::<i64>().ok().map(Value::from)
}

#[cfg(test)]
mod tests {
    use Outcome::{Failed, Interrupted, Succeeded, Unknown};
    use Provider::{Claude, Codex, Cursor, OpenCode};
    use serde_json::json;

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
