//! The proof of a tool call, a session or a research turn: its whole stream, and the few records that it rests on.

mod answers;
mod select;
mod verify;

pub use answers::{
    CalculationAnswer, RequestAnswer, SettlementAnswer, ToolCallAnswer, WorkAnswers,
};
use checkrein_events::Signature;
pub(super) use select::WorkSelection;
use serde::{Deserialize, Serialize};
pub(super) use verify::check;

use super::{Included, Provable};
use crate::Checkpoint;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WorkProof {
    pub format: u32,
    pub work: Provable,
    pub checkpoint: Checkpoint,
    pub records: Vec<Included>,
    /// On the [`Contents`](super::Contents), by the checkpoint's key.
    pub signature: Signature,
}
