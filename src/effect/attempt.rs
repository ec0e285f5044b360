//! How one guarded call stands.

use checkrein_events::event::Finding;
use checkrein_events::{MissionId, ReceiptId};
use checkrein_projections::view::{MissionState, MissionView, because};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// How a guarded call stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    /// It has not begun. It needs an approval, or has one and is yet to be started.
    Waiting,
    /// It is queued or under way.
    Running,
    /// It took effect.
    Done,
    /// It did not take effect, and never will under this key.
    NotDone,
    /// It may or may not have taken effect. Ask again under the same key, and never under a new one.
    Unknown,
}

/// One guarded call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt<R> {
    /// How it stands.
    pub state: State,
    /// The mission by which operators know it.
    pub mission: MissionId,
    /// Its receipt, once it is about to be sent.
    pub receipt: Option<ReceiptId>,
    /// What the function returned. A call that was settled as done after an unknown has none.
    pub result: Option<R>,
    /// What was seen, or why it was not done, in a sentence.
    pub evidence: Option<String>,
}

impl<R: DeserializeOwned> From<MissionView> for Attempt<R> {
    fn from(mut mission: MissionView) -> Self {
        let receipt = mission.receipts.pop();
        let settled = mission.reconciliation;
        let state = match (mission.state, settled.as_ref().map(|it| it.outcome)) {
            (MissionState::Proposed | MissionState::Approved, _) => State::Waiting,
            (MissionState::Running, _) => State::Running,
            (MissionState::Succeeded, _) | (_, Some(Finding::Applied)) => State::Done,
            (MissionState::Unknown, None) => State::Unknown,
            _ => State::NotDone,
        };
        let (receipt, result, seen) =
            receipt.map_or((None, None, None), |it| (Some(it.receipt), it.result, it.evidence));
        let unsent = match mission.state {
            MissionState::Rejected => mission.rejection.or(Some("it was rejected".into())),
            MissionState::Expired => Some("its time ran out before it was started".into()),
            _ => mission.stop.map(|stop| format!("it was stopped because {}", because(stop.cause))),
        };
        Self {
            state,
            mission: mission.mission,
            receipt,
            result: result.and_then(|json| serde_json::from_value(json).ok()),
            evidence: settled.and_then(|it| it.note).or(seen).or(unsent),
        }
    }
}
