//! The event that a client writes to the hook's standard input.

use std::io::{BufReader, Read};

use checkrein_events::{Error, Hash, Result};
use serde::Deserialize;
use serde_json::Value;

const INPUT_BYTES_MAX: usize = 4 << 20;
const USE_ID_BYTES_MAX: usize = 200;

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
pub(crate) enum Event {
    #[default]
    #[serde(rename = "PreToolUse", alias = "preToolUse")]
    Before,
    #[serde(rename = "PostToolUse", alias = "postToolUse")]
    After,
    #[serde(rename = "PostToolUseFailure", alias = "postToolUseFailure")]
    AfterFailure,
    #[serde(rename = "UserPromptSubmit")]
    Prompt,
}

/// The fields that matter, of all the clients together.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct Payload {
    pub hook_event_name: Event,
    pub tool_name: String,
    pub cwd: Option<String>,
    #[serde(default)]
    pub tool_input: Value,
    #[serde(default, alias = "tool_output")]
    pub tool_response: Value,
    #[serde(default, alias = "error_message")]
    pub error: Value,
    pub failure_type: Option<String>,
    pub is_interrupt: Option<bool>,
    tool_use_id: Option<String>,
    session_id: Option<String>,
    cursor_version: Option<String>,
}

/// Enough to close a call, when the rest is too large or too damaged to hold.
#[derive(Deserialize)]
struct Heading {
    hook_event_name: Event,
    tool_use_id: Option<String>,
}

fn unusable(why: impl std::fmt::Display) -> Error {
    Error::input(
        "bad_hook_input",
        format!("the hook's input cannot be used: {:.300}", why.to_string()),
        "An operator can check the hook's registration with: checkrein doctor",
    )
}

impl Payload {
    pub fn read(mut input: impl Read) -> Result<Self> {
        let mut bytes = Vec::with_capacity(8 << 10);
        input
            .by_ref()
            .take(INPUT_BYTES_MAX as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(unusable)?;
        let whole = if bytes.len() > INPUT_BYTES_MAX {
            let message = format!("the call is larger than {INPUT_BYTES_MAX} bytes");
            Err(Error::input("too_large", message, "Split it into smaller calls."))
        } else {
            serde_json::from_slice(&bytes).map_err(unusable)
        };
        // A tool's output can be of any size and encoding, and must not turn its report into a refusal. A prompt has no tool.
        let all = bytes.as_slice().chain(input);
        whole.or_else(|error| match serde_json::from_reader(BufReader::new(all)) {
            Ok(Heading { hook_event_name, tool_use_id }) if hook_event_name != Event::Before => {
                Ok(Self { hook_event_name, tool_use_id, ..Self::default() })
            }
            _ => Err(error),
        })
    }

    pub fn is_cursors(&self) -> bool {
        self.cursor_version.is_some()
    }

    /// What ties the events before and after one call together.
    pub fn use_id(&self) -> String {
        let derived = |from: &str| Hash::of("checkrein tool use", &[from.as_bytes()]).to_string();
        match self.tool_use_id.as_deref() {
            None | Some("") => {
                derived(&format!("{:?} {:?} {}", self.session_id, self.tool_name, self.tool_input))
            }
            Some(id) if id.len() > USE_ID_BYTES_MAX => derived(id),
            Some(id) => id.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn use_id(event: &str, id: Value, command: &str) -> String {
        let payload = json!({
            "hook_event_name": event, "tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command},
        });
        Payload::read(payload.to_string().as_bytes()).unwrap().use_id()
    }

    #[test]
    fn a_missing_or_long_id_becomes_a_short_one_that_both_events_share() {
        assert_eq!(use_id("PreToolUse", json!("toolu_1"), "ls"), "toolu_1");
        for id in [json!(null), json!(""), json!("x".repeat(201))] {
            let before = use_id("PreToolUse", id.clone(), "ls");
            assert!((1..=USE_ID_BYTES_MAX).contains(&before.len()));
            assert_eq!(before, use_id("PostToolUse", id, "ls"));
            assert_ne!(before, use_id("PreToolUse", json!(null), "pwd"));
        }
    }

    #[test]
    fn half_a_character_spoils_a_call_but_not_a_report() {
        let read = |event: &str| {
            let text = format!(
                r#"{{"tool_name":"Bash","tool_input":"\ud83d","hook_event_name":"{event}","tool_use_id":"u1"}}"#
            );
            Payload::read(text.as_bytes())
        };
        assert_eq!(read("PreToolUse").unwrap_err().code, "bad_hook_input");
        assert_eq!(read("PostToolUse").unwrap().use_id(), "u1");
    }
}
