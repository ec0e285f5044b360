//! Events about removing content.

use serde::{Deserialize, Serialize};

use crate::{MissionId, Name, Position, Subject};

/// An operator ordered the content of a mission that is over to be removed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErasureBegun {
    /// The mission.
    pub mission: MissionId,
    /// Its account.
    pub account: Name,
    /// The events whose content is to go, in order. It is what tells erased content from missing.
    pub positions: Vec<Position>,
}

/// That content is gone from the store's files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErasureFinished {
    /// The mission.
    pub mission: MissionId,
}

/// An operator ordered the content of a tool call, a session or a task to be removed.
///
/// Missions and research turns have events of their own for this. [`Event::erasure_begun`](super::Event::erasure_begun)
/// reads all three alike.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkErasureBegun {
    /// The work.
    pub subject: Subject,
    /// Its events that have content, in order.
    pub positions: Vec<Position>,
}

/// That content is gone from the store's files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkErasureFinished {
    /// The work.
    pub subject: Subject,
}
