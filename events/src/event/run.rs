//! Events of a running mission.

use serde::{Deserialize, Serialize};

use super::Stop;
use crate::{Action, MissionId, Name, Position};

/// A mission joined its account's queue.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionStarted {
    /// The mission.
    pub mission: MissionId,
    /// Its account.
    pub account: Name,
}

/// The mission that is started by the next event needs only one lane of its account, until it ends or is suspended.
///
/// A mission with no such event needs the whole account.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaneChosen {
    /// The mission.
    pub mission: MissionId,
    /// The lane, as the account's adapter named it.
    pub lane: String,
}

/// A mission became the one controller of its lane or its account, until it ends or is suspended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeaseTaken {
    /// The mission.
    pub mission: MissionId,
}

/// The versions of the streams that an intent relied on. The journal refuses it if any has moved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    /// The grant's.
    pub grant: Position,
    /// The mission's, which is the position of its approval.
    pub mission: Position,
    /// Its tombstone's, which is 0.
    pub stop: Position,
    /// That of stop-all and resume.
    pub dispatch: Position,
}

/// A turn is about to be sent, at most once.
///
/// Content, for an open mission: the step's arguments as JSON, a `String`. A fixed step's arguments are in the plan, and are
/// repeated here, as they were sent, only if values were put into them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnIntended {
    /// The mission.
    pub mission: MissionId,
    /// The turn's number, counted from 1. Among fixed steps it is that of the step, so it passes over any that are not taken.
    pub turn: u32,
    /// What it does.
    pub action: Action,
    /// The authority that it rests on.
    pub relied_on: Versions,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It was sent and it worked.
    Succeeded,
    /// It was sent and it did not work.
    Failed,
    /// It was sent, and a stop ended it part way.
    Interrupted,
    /// It never reached the account.
    NotSent,
    /// It may or may not have taken effect.
    Unknown,
}

/// A turn's outcome. Content: its [`Report`](crate::content::Report).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnEnded {
    /// The mission.
    pub mission: MissionId,
    /// The turn's number.
    pub turn: u32,
    /// How it ended.
    pub outcome: Outcome,
}

/// A restart found an open mission between turns, or a mission that had taken no turn. It left the queue or gave up its lease, and keeps its spend.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionSuspended {
    /// The mission.
    pub mission: MissionId,
}

/// How a mission ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Its work is done.
    Succeeded,
    /// A turn failed or was refused.
    Failed,
    /// It was stopped, and that is verified.
    Stopped,
    /// An outcome or the cessation is unknown.
    Unknown,
}

/// A mission is over for good. Content, if it was stopped: the evidence, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionEnded {
    /// The mission.
    pub mission: MissionId,
    /// How it ended.
    pub ending: Ending,
    /// The stop that reached it, if one did.
    pub stop: Option<Stop>,
}
