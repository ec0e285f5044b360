//! What a task waits for its owners to sign.

use checkrein_actors::api::{
    Awaited, MessageView, OwnerView, Review, Reviewed, TaskStatus, TaskView,
};
use checkrein_events::event::Stage::{Delivery, Execution};
use checkrein_events::{PublicKey, Result, Timestamp};
use checkrein_projections::view::{QuarantineView, word};

use super::words::Text;
use crate::console::json::result_of;
use crate::console::visit::Visit;

#[derive(Clone)]
pub(super) enum Matter {
    Message(Box<MessageView>, Awaited),
    Result(Box<MessageView>),
    Uncertain(QuarantineView),
}

#[derive(Clone)]
pub(super) struct Decision {
    /// Without its messages.
    pub task: TaskView,
    pub matter: Matter,
    pub decider: OwnerView,
    /// Whether it is for the console's key. No other has buttons.
    pub own: bool,
    /// The mission that is signed along with it or is in doubt, once [`Self::with_turn`] has read that.
    pub turn: Option<Reviewed>,
}

/// A console that has lost its key still shows everything, and signs nothing.
pub(super) fn own_key(visit: &Visit) -> Option<PublicKey> {
    visit.console.backend.key().ok().map(|key| key.public())
}

impl Decision {
    pub fn all_of(task: &TaskView, key: Option<PublicKey>) -> Vec<Self> {
        let mut matters = Vec::new();
        for message in &task.messages {
            matters.extend(message.awaiting.iter().map(|awaited| {
                let asks = awaited.owner == task.requester.owner;
                let decider = if asks { &task.requester } else { &task.worker };
                (Matter::Message(message.clone().into(), awaited.clone()), decider)
            }));
        }
        let result = result_of(task).filter(|_| task.status == TaskStatus::ResultReady);
        matters.extend(result.map(|it| (Matter::Result(it.clone().into()), &task.requester)));
        matters.extend(task.quarantine.clone().map(|it| (Matter::Uncertain(it), &task.worker)));
        let decision = |(matter, decider): (Matter, &OwnerView)| {
            let (mut task, own) = (task.clone(), key == Some(decider.owner));
            task.messages = Vec::new();
            Self { task, matter, decider: decider.clone(), own, turn: None }
        };
        matters.into_iter().map(decision).collect()
    }

    pub async fn with_turn(mut self, visit: &Visit) -> Result<Self> {
        let mission = match &self.matter {
            Matter::Message(message, Awaited { mission: Some(_), .. }) => message.mission,
            Matter::Uncertain(held) => held.mission.if_any(),
            _ => None,
        };
        if let Some(mission) = mission {
            self.turn = Some(visit.read(Review { mission: mission.to_string() }).await?);
        }
        Ok(self)
    }

    pub fn asked_at(&self) -> Timestamp {
        match &self.matter {
            Matter::Message(message, _) | Matter::Result(message) => message.received_at,
            Matter::Uncertain(held) => held.since,
        }
    }

    /// The request whose outcome is unknown, once [`Self::with_turn`] has read that.
    pub fn request(&self) -> Option<String> {
        Some(self.turn.as_ref()?.mission.steps.last()?.text())
    }

    /// Other content has another id, so a page never changes what a button signs in place.
    pub fn id(&self) -> String {
        match &self.matter {
            Matter::Message(message, awaited) => format!("{:?}-{}", awaited.stage, message.digest),
            Matter::Result(message) => format!("Result-{}", message.digest),
            Matter::Uncertain(held) => format!("Uncertain-{}", held.position),
        }
    }

    pub fn question(&self) -> String {
        let worker = &self.task.worker.agent;
        match &self.matter {
            Matter::Message(message, awaited) => match (awaited.stage, word(&message.kind)) {
                (Delivery, kind) => format!("Let {} send this {kind}?", message.sender),
                (Execution, kind) => format!("Let {worker} act on this {kind}?"),
            },
            Matter::Result(_) => format!("Accept this result from {worker}?"),
            Matter::Uncertain(_) => format!("What became of the turn of {worker}?"),
        }
    }
}
