//! Decides whether an agent's own tool call is allowed, needs asking or is denied.
//!
//! Everything here is a pure function: it reads no file, clock or environment. A call is split into parts (the tool,
//! each command in a command line, and each path), each part is compared with the rules, and the strictest result wins.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod glob;
mod judge;
mod path;
mod programs;
mod read;
mod rule;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod tool_use;
mod word;

use checkrein_events::Result;
use checkrein_events::event::Decision;
use serde_json::Value;
pub use tool_use::{ToolKind, ToolUse};

/// A commented policy to start from, in TOML.
pub const STARTER_POLICY: &str = include_str!("starter.toml");

/// Rules for tool calls, and what to do with a call that none of them matches.
#[derive(Debug, Clone)]
pub struct Policy {
    default: Decision,
    rules: Vec<rule::Rule>,
    keeps_written_text: bool,
}

/// What a policy says of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    /// Whether the call is allowed, needs asking or is denied.
    pub decision: Decision,
    /// Names the rule, or the part of the call that could not be understood.
    pub reason: String,
}

impl Policy {
    /// Reads a policy from its parsed TOML or JSON.
    pub fn read(document: &Value) -> Result<Self> {
        read::policy(document)
    }

    /// Whether the log keeps the text of a written file even if no person has to review it.
    pub fn keeps_written_text(&self) -> bool {
        self.keeps_written_text
    }

    /// Judges every part of `call`. The strictest part decides.
    pub fn judge(&self, call: &ToolUse) -> Judgement {
        judge::call(self, call)
    }
}
