use serde::{Deserialize, Serialize};

/// Where a task stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TaskStatus {
    /// It is enrolled, and no request has been applied.
    Open,
    /// The worker has a turn.
    Working,
    /// It waits for an answer, or after a rejection.
    Blocked,
    /// A result waits for the requester's owner.
    ResultReady,
    /// Its result was accepted.
    Accepted,
    /// It was cancelled. That alone does not say that its work has stopped.
    Cancelled,
    /// The worker gave up.
    Failed,
}

/// Why a task is not moving.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TaskWait {
    /// A question is open.
    Input,
    /// An owner rejected a message.
    ApprovalRejected,
    /// The worker gave up, or its turn ended with no reply.
    Failure,
}

/// What became of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum MessageState {
    /// It waits for approval.
    Held,
    /// It reached its recipient.
    Applied,
    /// An owner rejected it.
    Rejected,
    /// It was approved, and repeats a turn that there already was.
    DuplicateTurn,
    /// Its task was cancelled first.
    Stopped,
}

/// A task in brief, without its messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TaskOutline {
    /// Its name.
    pub task: String,
    /// The agent that asked for the work.
    pub from: checkrein_events::Name,
    /// The agent that does it.
    pub to: checkrein_events::Name,
    /// Where it stands.
    pub state: TaskStatus,
    /// When it was enrolled.
    pub enrolled_at: checkrein_events::Timestamp,
    /// How many messages it has.
    pub messages: usize,
}
