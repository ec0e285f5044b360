use checkrein_events::{MissionId, Position, Principal, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::WhoAndWhen;

/// An actor that an embedding service has defined, as the log has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HostActorView {
    /// Its kind and its id, as `KIND/ID`.
    pub actor: String,
    /// How many events it has.
    pub events: u64,
    /// Whether their content has been erased.
    pub erased: bool,
    /// Who ordered that, and when.
    pub erasure: Option<WhoAndWhen>,
    /// Its last 20 events, oldest first.
    pub latest: Vec<ActorEventView>,
}

/// One event of one of the host's actors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ActorEventView {
    /// Its place in the log.
    pub position: Position,
    /// When it was recorded.
    pub time: Timestamp,
    /// Who sent the command that led to it.
    pub by: Option<Principal>,
    /// The version of the host's events that it was written in.
    pub version: u32,
    /// The mission that the same decision proposed.
    pub mission: Option<MissionId>,
    /// The event as the host wrote it.
    pub value: Option<Value>,
}
