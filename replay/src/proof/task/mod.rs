//! One task, in a file that can be checked with nothing else.

mod answers;

mod select;
mod verify;

pub use answers::{
    AcceptanceAnswer, CancellationAnswer, DecisionAnswer, MessageAnswer, PartyAnswer, TaskAnswers,
    TaskTurnAnswer,
};
use checkrein_events::{Position, Signature};
pub(super) use select::TaskSelection;
use serde::{Deserialize, Serialize};
pub(super) use verify::check;

use super::Included;
use crate::{Checkpoint, json};

/// The records of one task and its turns, each with its inclusion path, under a signed checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskProof {
    pub(super) format: u32,
    pub(super) task: String,
    pub(super) checkpoint: Checkpoint,
    pub(super) records: Vec<Included>,
    /// For the requester's binding and the worker's, the position that its signature covers and its record leaves out.
    pub(super) replaces: [Position; 2],
    /// On the [`Contents`](super::Contents), by the checkpoint's key.
    pub(super) signature: Signature,
}

impl TaskProof {
    /// The text of its file.
    pub fn to_json(&self) -> String {
        json::write(self)
    }
}
