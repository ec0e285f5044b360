//! Events of agents that run elsewhere: their sessions, and the calls of their own tools.
//!
//! The agent's client makes those calls, so all that the log can hold of their effect is that client's report.

use serde::{Deserialize, Serialize};

use super::{Outcome, Stop};
use crate::{Hash, Name, Position, ReceiptId, SessionId, Signed, Timestamp};

/// An operator signed a tool policy for an agent, in place of any earlier one. Content: the policy, a `String` of JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyApproved {
    /// The agent.
    pub agent: Name,
    /// The signature on the [`PolicyApproval`](crate::PolicyApproval).
    pub signed: Signed,
}

/// What a policy says of a tool call, from the most lenient to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    /// It may run.
    Allow,
    /// It may run once an operator has approved it.
    Ask,
    /// It may not run.
    Deny,
}

/// A tool call that is waiting for an operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The same for an identical call by the same agent in the same session under the same policy, which collects the answer.
    pub fingerprint: Hash,
    /// It can be approved and collected only before this time.
    pub expires: Timestamp,
}

/// An agent's client asked whether a tool may run. Content: the call and the policy's reason, a `String` of JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCalled {
    /// The call.
    pub call: ReceiptId,
    /// The agent.
    pub agent: Name,
    /// The tool's name.
    pub tool: String,
    /// The client's own id for this use of it.
    pub use_id: String,
    /// The position of the agent's policy.
    pub policy: Position,
    /// What that policy said.
    pub decision: Decision,
    /// Set if and only if it said to ask.
    pub question: Option<Question>,
}

/// A tool call was made in a session. It follows the call in the same commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallAttributed {
    /// The call.
    pub call: ReceiptId,
    /// The session, which is the same agent's.
    pub session: SessionId,
}

/// An operator signed for one run of a call that had to ask.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallApproved {
    /// The call.
    pub call: ReceiptId,
    /// The signature on the [`ToolApproval`](crate::ToolApproval).
    pub signed: Signed,
}

/// An operator turned down a call that had to ask. Content, if any: the reason, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallRejected {
    /// The call.
    pub call: ReceiptId,
}

/// An identical call collected the approval, which is now spent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallReleased {
    /// The call.
    pub call: ReceiptId,
    /// The client's id for the use that collected it.
    pub use_id: String,
}

/// The client said how a call that was allowed or released ended. Content, if it said how: its words, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallReported {
    /// The call.
    pub call: ReceiptId,
    /// The outcome, by the client's word.
    pub outcome: Outcome,
}

/// A call that the policy marks as outward was let through. It is in the same commit as the call or its release.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallOutward {
    /// The call.
    pub call: ReceiptId,
    /// The same for an identical call by the same agent, in any session and under any policy.
    pub fingerprint: Hash,
}

/// The client reported another command or other files than were judged. Content: those, a `String` of JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCallAltered {
    /// The call.
    pub call: ReceiptId,
}

/// `launch` is about to start an agent, or has found a new daemon. Content: the command line, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionBegan {
    /// The session.
    pub session: SessionId,
    /// The agent.
    pub agent: Name,
}

/// A session is no longer supervised. Content: the evidence, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionEnded {
    /// The session.
    pub session: SessionId,
    /// `Unknown` unless its launcher saw all of its processes end. Never `NotSent`.
    pub outcome: Outcome,
    /// The stop that reached it, if one did.
    pub stop: Option<Stop>,
}

/// A session whose end was unknown has none of its processes left. Content: the evidence or the note, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionSettled {
    /// The session.
    pub session: SessionId,
    /// An operator's signature on the [`SessionSettlement`](crate::SessionSettlement), or `None` if its launcher reported.
    pub decision: Option<Signed>,
}

/// The `tool` of a call that is a connection out of a cell.
pub const CONNECTION_TOOL: &str = "cell.connect";
/// The `tool` of a call that is a read through an HTTP gateway.
pub const HTTP_READ_TOOL: &str = "http.read";

/// The first process of a cell. The kernel ends all of the cell's processes before that one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FirstProcess {
    /// Its pid, outside the cell.
    pub pid: i32,
    /// When it started, in clock ticks since the machine did.
    pub started: u64,
    /// The id of the machine's boot, and the pid namespace in which `pid` holds.
    pub system: String,
}

/// A session's agent is about to start in a cell. Content: what is in force there, a `String` of JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SessionConfined {
    /// The session.
    pub session: SessionId,
    /// The cell is gone when this is.
    pub first: FirstProcess,
}

/// When in a session a snapshot was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Moment {
    /// Before its agent started.
    Start,
    /// As its agent was given a prompt.
    Prompt,
    /// After its agent had ended.
    End,
}

/// A session's launcher took a snapshot of the project. Content: the project's folder, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SnapshotTaken {
    /// The session.
    pub session: SessionId,
    /// When.
    pub moment: Moment,
    /// The digest of its names and contents.
    pub digest: Hash,
}
