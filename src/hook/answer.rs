//! What the hook says, in the form that each client obeys.

use std::io::{self, Write};
use std::process::ExitCode;

use checkrein_actors::api::{ToolKind, ToolUse};
use checkrein_events::Error;
use checkrein_projections::view::{ToolCallState, ToolCallView};
use serde_json::{Value, json};

use super::Provider;
use super::watchdog::Unfinished;

/// The one exit code that blocks a tool in every client. After any other failure the tool runs.
const BLOCK: u8 = 2;

#[derive(Debug, Default)]
pub(super) struct Answer {
    stdout: Option<Value>,
    stderr: Option<String>,
    exit: u8,
}

fn told(error: &Error) -> String {
    format!("{} ({}). {}", error.message, error.code, error.hint)
}

/// Claude Code's prompt is also how it leaves its sandbox, asks a question and has a plan accepted.
pub(super) fn keeps_prompt(call: &ToolUse) -> bool {
    call.kind == ToolKind::Internal
        || call.arguments.get("dangerouslyDisableSandbox").is_some_and(|flag| *flag != false)
}

impl Answer {
    /// Leaves the call to the client's own rules.
    pub fn no_position(provider: Provider) -> Self {
        // Cursor can count an empty answer as a failure.
        Self { stdout: (provider == Provider::Cursor).then(|| json!({})), ..Self::default() }
    }

    /// Mentions a failure, and decides nothing.
    pub fn warn(error: &Error) -> Self {
        Self { stderr: Some(format!("Checkrein: {}", told(error))), ..Self::default() }
    }

    /// Blocks a call for which no decision could be had.
    pub fn refuse(provider: Option<Provider>, error: &Error) -> Self {
        Self::block(provider, format!("Checkrein blocked this call: {}", told(error)))
    }

    pub fn to_lapse(provider: Option<Provider>, unfinished: &Unfinished) -> Self {
        if unfinished.tool_has_run {
            Self::warn(&unfinished.error)
        } else {
            Self::refuse(provider, &unfinished.error)
        }
    }

    pub fn to_decision(provider: Provider, decided: &ToolCallView, keeps_prompt: bool) -> Self {
        let id = &decided.receipt;
        let why = decided.reason.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
        let message = match decided.state {
            ToolCallState::Allowed => return Self::allow(provider, keeps_prompt || decided.passed),
            ToolCallState::Pending => format!(
                "Checkrein has not run this call: it is pending as {id}{why}. An operator can decide it with \
                 `checkrein review {id}`. Afterwards, repeat the identical call, which collects the decision."
            ),
            ToolCallState::Rejected => {
                format!("An operator rejected this call, {id}{why}. Do not try it another way.")
            }
            _ => format!("Checkrein denied this call, {id}{why}. Do not try it another way."),
        };
        Self::block(Some(provider), message)
    }

    fn allow(provider: Provider, keeps_prompt: bool) -> Self {
        let stdout = match provider {
            Provider::Claude if !keeps_prompt => Some(json!({"hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "permissionDecisionReason": "Allowed by Checkrein",
            }})),
            Provider::Cursor => Some(json!({"permission": "allow"})),
            // Codex counts an explicit allow as a failed hook.
            Provider::Claude | Provider::Codex | Provider::OpenCode => None,
        };
        Self { stdout, ..Self::default() }
    }

    fn block(provider: Option<Provider>, message: String) -> Self {
        let stdout = (provider == Some(Provider::Cursor)).then(
            || json!({"permission": "deny", "user_message": message, "agent_message": message}),
        );
        Self { stdout, stderr: Some(message), exit: BLOCK }
    }

    /// Prints the answer. `println!` would panic on a closed pipe, and so lose the exit code.
    pub fn give(self) -> ExitCode {
        if let Some(stdout) = self.stdout {
            let _ = io::stdout().write_all(format!("{stdout}\n").as_bytes());
        }
        if let Some(stderr) = self.stderr {
            let _ = io::stderr().write_all((stderr + "\n").as_bytes());
        }
        ExitCode::from(self.exit)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::hook::watchdog::{Watch, guard};

    fn answer_to_panic(provider: Provider, first: fn(&Watch)) -> Answer {
        let ended: Result<(), _> = guard(Duration::from_secs(60), move |watch| {
            first(watch);
            panic!("a fault in the hook")
        });
        Answer::to_lapse(Some(provider), &ended.unwrap_err())
    }

    #[test]
    fn a_panic_blocks_a_tool_unless_it_has_run() {
        for (_, provider) in Provider::NAMED {
            let before = answer_to_panic(provider, |_| ());
            assert_eq!(before.exit, BLOCK);
            assert!(before.stderr.unwrap().contains("hook_failed"));

            let after = answer_to_panic(provider, Watch::tool_has_run);
            assert_eq!((after.exit, after.stdout), (0, None));
        }
    }
}
