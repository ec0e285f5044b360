//! Events of the actors that an embedding service defines. Checkrein keeps their JSON, and gives it no meaning.

use serde::{Deserialize, Serialize};

use crate::{MissionId, Name};

/// One event of one of the host's actors. Content: the event as JSON, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActorEvent {
    /// The kind of actor.
    pub kind: Name,
    /// Which one of that kind.
    pub id: String,
    /// The version of the host's events that it was written in.
    pub version: u32,
    /// The mission that the same decision proposed, just before it and in the same commit.
    pub mission: Option<MissionId>,
}

/// The state that an actor's events so far lead to, which saves reading them. Content: the state as JSON, a `String`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActorSnapshot {
    /// The kind of actor.
    pub kind: Name,
    /// Which one of that kind.
    pub id: String,
    /// The version of the host's state that it was written in.
    pub version: u32,
}
