//! What an audit needs to know of a runbook without its content.

use serde::{Deserialize, Serialize};

use crate::MissionId;

/// The last steps of the mission that was just proposed are taken only after one of the others has failed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureStepsNamed {
    /// The mission.
    pub mission: MissionId,
    /// The number of the first of them, counted from 1 among all its steps.
    pub first: u32,
}

/// The work of the turn that has just succeeded goes on. So its mission can end only with a stop, which covers that work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceLeftUp {
    /// The mission.
    pub mission: MissionId,
    /// The turn's number.
    pub turn: u32,
}
