use serde::{Deserialize, Serialize};

use crate::{GrantId, MissionId, Name, ReceiptId, ResearchId, SessionId};

/// The history of one thing. Each event belongs to exactly one stream.
///
/// A stream's version is the position of its latest event, or 0 while it has none.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Stream {
    /// Each start of a writer, and each request to shut one down.
    Writer,
    /// The keys that may sign, their roles, and agents' tokens.
    Operators,
    /// Stop-all and resume.
    Dispatch,
    /// An account's enrolment, login, certificates and quarantine.
    Account(Name),
    /// A grant's issue and end. Spending stays out of it, or every turn would conflict.
    ///
    /// A standing approval has such a stream too, which does hold its spending.
    Grant(GrantId),
    /// A mission's proposal and approval.
    Mission(MissionId),
    /// A mission's lease, turns and end.
    Run(MissionId),
    /// A mission's tombstone.
    Stop(MissionId),
    /// The removal of a mission's content.
    Erasure(MissionId),
    /// The verdicts on agents' steps, refused requests, gateways' notes and the summaries of pruned history.
    Screenings,
    /// A research turn's reads, calculations, report and erasure.
    Research(ResearchId),
    /// The tool policies that were approved for an agent.
    Policy(Name),
    /// A tool call's decision, approval and report.
    ///
    /// Each of the host's actors has such a stream too, under its [`ActorId`](crate::ActorId).
    ToolCall(ReceiptId),
    /// A launched agent's beginning and end.
    Session(SessionId),
    /// Agents' owners, and every task between them.
    Tasks,
}

/// How an event changes the set of streams that recovery must look at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mark {
    /// The stream has unfinished business on this account.
    Open(Name),
    /// The stream has none left.
    Close,
}
