//! What the hook says, in the form that each client obeys.
//!
//! | | A person signed it, or a rule says `allow` | A rule says `pass` | Anything else |
//! |---|---|---|---|
//! | Claude Code | `permissionDecision: "allow"`, so there is no prompt | Nothing | Exit 2, with the reason on standard error |
//! | Cursor | `permission: "allow"` | `{}` | The same, and `permission: "deny"` with the reason |
//! | Codex, OpenCode | Nothing, so their own approvals still apply | Nothing | Exit 2, with the reason on standard error |
//!
//! A call that needs a person waits for up to `launch --wait`, and is then blocked as *pending*. The model is told its
//! id, that an operator can run `checkrein review ID`, and to repeat the identical call afterwards, which collects the
//! decision. In Codex's code mode it is told to make that one call in a new script, since the script's earlier calls
//! have run.

use std::io::{self, Write};
use std::process::ExitCode;

use checkrein_events::Error;
use checkrein_projections::view::{ToolCallState, ToolCallView};
use serde_json::Value;

use super::watchdog::Unfinished;
use crate::clients::Provider;
use crate::clients::tool::Position;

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

/// What an answer depends on, beside the decision.
pub(super) struct Manner {
    /// The client must still put its own prompt.
    pub keeps_prompt: bool,
    /// The call is one of several in a script.
    pub is_in_script: bool,
}

impl Answer {
    /// Leaves the call to the client's own rules.
    pub fn no_position(provider: Provider) -> Self {
        Self { stdout: provider.output(Position::None), ..Self::default() }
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

    pub fn to_decision(provider: Provider, decided: &ToolCallView, manner: Manner) -> Self {
        let id = &decided.receipt;
        let why = decided.reason.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
        let message = match decided.state {
            // An allow switches a client's own checks off, so a call that was only passed must not get one.
            ToolCallState::Allowed if manner.keeps_prompt || decided.passed => {
                return Self::no_position(provider);
            }
            ToolCallState::Allowed => {
                return Self { stdout: provider.output(Position::Allow), ..Self::default() };
            }
            ToolCallState::Pending => format!(
                "Checkrein has not run this call: it is pending as {id}{why}. An operator can decide it with \
                 `checkrein review {id}`. Afterwards, {}",
                if manner.is_in_script {
                    "make this one call again, in a new script that begins with it. Do not run this script \
                     again: its earlier calls have already run."
                } else {
                    "repeat the identical call, which collects the decision."
                }
            ),
            ToolCallState::Rejected => {
                format!("An operator rejected this call, {id}{why}. Do not try it another way.")
            }
            _ => format!("Checkrein denied this call, {id}{why}. Do not try it another way."),
        };
        Self::block(Some(provider), message)
    }

    fn block(provider: Option<Provider>, message: String) -> Self {
        let stdout = provider.and_then(|provider| provider.output(Position::Block(&message)));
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
        for provider in Provider::ALL {
            let before = answer_to_panic(provider, |_| ());
            assert_eq!(before.exit, BLOCK);
            assert!(before.stderr.unwrap().contains("hook_failed"));

            let after = answer_to_panic(provider, Watch::tool_has_run);
            assert_eq!((after.exit, after.stdout), (0, None));
        }
    }
}
