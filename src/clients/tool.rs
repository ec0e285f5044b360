//! The terms in which every client's tool calls, and the hook's answers to them, are put.

use checkrein_actors::api::ToolKind;
use checkrein_events::event::Outcome;
use serde_json::Value;

/// Where a tool's arguments say what it acts on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Command,
    ReadFile,
    /// Lists or searches a folder.
    Search,
    /// Finds files by a pattern of names.
    Glob,
    WriteFile,
    Patch,
    /// Judged by its name and kind alone.
    Opaque(ToolKind),
}

/// What the hook says of a call.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Position<'a> {
    /// The client's own rules decide.
    None,
    /// The client need not ask.
    Allow,
    Block(&'a str),
}

/// How a call ended, with a few words of evidence.
#[derive(Debug, PartialEq)]
pub(crate) struct Ending(pub Outcome, pub String);

impl Ending {
    pub fn new(outcome: Outcome, evidence: &str) -> Self {
        Self(outcome, evidence.into())
    }

    /// It came to its end, and the client did not say how. With any evidence, an unknown outcome counts as in doubt.
    pub fn not_reported() -> Self {
        Self::new(Outcome::Unknown, "")
    }

    pub(super) fn of_exit(code: &Value) -> Self {
        match code.as_i64() {
            Some(0) => Self::new(Outcome::Succeeded, "exit code 0"),
            Some(code) if was_cut_short(code) => {
                Self(Outcome::Interrupted, format!("exit code {code}"))
            }
            Some(code) => Self(Outcome::Failed, format!("exit code {code}")),
            None => Self::new(Outcome::Interrupted, "it ended without an exit code"),
        }
    }

    /// For a response that the client sends only when the tool has answered.
    pub(super) fn of_response(response: &Value) -> Self {
        match response["isError"] == true {
            true => Self::new(Outcome::Failed, "the tool returned an error"),
            false => Self::new(Outcome::Succeeded, "the client reported success"),
        }
    }
}

/// Whether this is the exit code of `timeout`, or a shell's for SIGINT, SIGKILL or SIGTERM.
pub(crate) fn was_cut_short(code: i64) -> bool {
    matches!(code, 124 | 130 | 137 | 143)
}
