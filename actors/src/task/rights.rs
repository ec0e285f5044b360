//! Who may see a task, speak in it, cancel it and settle it.

use checkrein_events::event::{Party, Stage};
use checkrein_events::{Error, Position, Principal, PublicKey, Result};
use checkrein_projections::Query;
use checkrein_projections::task::{Message, Task, begins_turn};

/// A caller, together with the owners' bindings that say whom it speaks for.
pub(crate) struct Caller<'a> {
    pub by: &'a Principal,
    /// The position of its binding, if it is an agent that has an owner.
    binding: Option<Position>,
}

impl<'a> Caller<'a> {
    pub fn new(by: &'a Principal, query: &Query) -> Self {
        let binding =
            by.agent().and_then(|agent| query.owners().get(agent)).map(|(_, binding)| *binding);
        Self { by, binding }
    }

    pub fn is_operator(&self) -> bool {
        matches!(self.by, Principal::Operator(_))
    }

    /// Whether it is `party`'s agent, under the same owner still, or is that owner.
    pub fn speaks_for(&self, party: &Party) -> bool {
        match self.by {
            Principal::Agent(agent) => *agent == party.agent && self.binding == Some(party.binding),
            Principal::Owner(key) => *key == party.owner,
            Principal::Operator(_) => false,
        }
    }

    pub fn may_see(&self, task: &Task) -> bool {
        self.is_operator() || task.parties().into_iter().any(|party| self.speaks_for(party))
    }

    /// A message reaches the other side only once it is applied.
    pub fn may_read(&self, task: &Task, message: &Message) -> bool {
        let (sender, recipient) = task.route(message.header.kind);
        // The worker's owner must read what they are asked to let run, unless its sender's owner has kept it back.
        let decides = begins_turn(message.header.kind)
            && *self.by == Principal::Owner(recipient.owner)
            && !matches!(message.rejected, Some((Stage::Delivery, _)));
        self.is_operator() || self.speaks_for(sender) || decides || message.delivered.is_some()
    }
}

pub(super) fn wrong_sender(message: String) -> Error {
    Error::refused("wrong_sender", message, "Use that agent's connection, or its owner's.")
}

pub(crate) fn check_may_cancel(by: &Principal, task: &Task) -> Result<()> {
    if by.agent() == Some(&task.terms.worker.agent) {
        return Err(Error::refused(
            "wrong_sender",
            "a worker cannot cancel its task",
            "Send a failure, or ask your owner.",
        ));
    }
    Ok(())
}

/// Only the worker's present owner may say what became of an uncertain turn.
pub(super) fn check_may_settle(signer: PublicKey, worker: &Party, still_bound: bool) -> Result<()> {
    if signer == worker.owner && still_bound {
        return Ok(());
    }
    let message = format!("only the owner of {} can settle it", worker.agent);
    Err(Error::refused("wrong_owner", message, "Ask that owner, or an operator."))
}
