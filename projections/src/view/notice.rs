use checkrein_events::{Name, Position, Timestamp};
use serde::{Deserialize, Serialize};

/// Why people are told of something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoticeKind {
    /// A mission, a tool call or a task waits for a decision.
    Waiting,
    /// An account's true state is unknown.
    Quarantined,
    /// Nothing can start: someone stopped everything, or the runtime has halted.
    Halted,
}

/// Something that needs a person, and still does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Notice {
    /// Why they are told.
    pub kind: NoticeKind,
    /// The event that brought it about.
    pub position: Position,
    /// When that was.
    pub time: Timestamp,
    /// What it is about: `mission`, `tool call`, `task`, `account`, `dispatch` or `runtime`.
    pub about: String,
    /// The id that `show` takes, if it has one that no agent chose.
    pub subject: Option<String>,
    /// The account.
    pub account: Option<Name>,
    /// The agent.
    pub agent: Option<Name>,
    /// One sentence, with the command to run. No agent wrote any of it but its own name.
    pub text: String,
    /// The beginning of a mission's title, a tool's name or a task's name. An agent may have written it.
    pub untrusted: Option<String>,
}

impl Notice {
    #[doc(hidden)]
    pub fn new(
        kind: NoticeKind,
        (position, time): (Position, Timestamp),
        about: &str,
        text: String,
    ) -> Self {
        Self {
            kind,
            position,
            time,
            about: about.into(),
            subject: None,
            account: None,
            agent: None,
            text,
            untrusted: None,
        }
    }
}
