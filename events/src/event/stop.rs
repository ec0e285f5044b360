//! Events about stopping.

use serde::{Deserialize, Serialize};

use crate::{MissionId, Name, Subject, Timestamp};

/// A mission's tombstone: nothing more is sent for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopRequested {
    /// The mission.
    pub mission: MissionId,
    /// Its account.
    pub account: Name,
}

/// The mission has ended, so its stop need not be resumed after a restart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopSettled {
    /// The mission.
    pub mission: MissionId,
}

/// Someone asked for a session, a research turn's calculation and reads, or a waiting tool call to be stopped.
///
/// A tool call can then never be let through. A mission has its [`StopRequested`] instead, and a task its cancellation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkStopRequested {
    /// The work.
    pub subject: Subject,
}

/// An operator asked the writer to shut down while work was running, which stops that work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShutdownRequested;

/// Stop-all: nothing is sent for any mission until dispatch is resumed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DispatchStopped;

/// Missions may be started again. None that was stopped is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DispatchResumed;

/// Why a mission was stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// Someone stopped this mission.
    Requested,
    /// An operator stopped everything.
    StopAll,
    /// Its grant was revoked.
    Revoked,
    /// Its grant expired.
    GrantExpired,
    /// Its approval expired.
    ApprovalExpired,
    /// Its deadline passed.
    Deadline,
    /// The runtime was shut down.
    Shutdown,
    /// The runtime, or the account's actor, was restarted under it.
    Restart,
    /// One of its turns had an unknown outcome.
    UnknownOutcome,
    /// Its account was quarantined while it waited.
    Quarantined,
    /// The runtime could no longer work safely.
    Halted,
    /// The log was restored from an archive, so what became of the mission since is not in it.
    Restored,
    /// Its account's login was lost.
    Disconnected,
    /// One of its turns breached a protection of its account.
    Protection,
    /// It had no step left to take, and it had started a service. It ends as its steps decided.
    StepsOver,
}

/// Whether stopped work is known to have ceased.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cessation {
    /// Verified: nothing was sent since the mission last took the lease.
    NothingSent,
    /// Verified: the account was seen at rest at this time, after the stop began.
    Observed(Timestamp),
    /// Not verified.
    Unknown,
}

/// A stop and what came of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    /// Why.
    pub cause: Cause,
    /// When the runtime began to stop the work.
    pub began: Timestamp,
    /// What is known of the result.
    pub cessation: Cessation,
}
