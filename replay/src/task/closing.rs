//! Cancellation, acceptance and erasure.

use checkrein_events::event::{CancelCause, TaskAccepted, TaskCancelled};
use checkrein_events::{Envelope, Position, TaskAcceptance};

use super::state::{TaskStatus, Tasks, asked_by, named};
use crate::Rule;
use crate::erasure_state::ErasureState;
use crate::examine::{Notes, signature};
use crate::findings::require;

impl Tasks {
    /// A task can be cancelled without a live grant, budget or time left. Its mission may still record an intent
    /// afterwards, until that mission's own stop is recorded.
    pub(super) fn cancel(&mut self, at: &Envelope, event: &TaskCancelled, out: &mut Notes) {
        let Some(task) = named(&mut self.all, event.task, out) else { return };
        require!(out, !task.is_over(), Task, "it was cancelled when it was over");
        let entitled = match event.cause {
            CancelCause::Requested => {
                task.asked_by_person(at) || asked_by(at, &task.terms.requester)
            }
            _ => at.by.is_none(),
        };
        require!(out, entitled, Task, "whoever asked may not cancel it for that cause");
        (task.status, task.held) = (TaskStatus::Cancelled, None);
    }

    pub(super) fn accept(&mut self, at: &Envelope, event: &TaskAccepted, out: &mut Notes) {
        let Some(task) = named(&mut self.all, event.task, out) else { return };
        let result = match task.status {
            TaskStatus::ResultReady(position, hash) if position == event.result => hash,
            _ => {
                let fault = format!("event {} is not a result that awaits it", event.result);
                return out.flag(Rule::Acceptance, fault);
            }
        };
        task.check_standing(&self.authority, at, out);
        signature(&event.signed, &TaskAcceptance { log: at.log, result }, out);
        let (requester, key) = (&task.terms.requester, event.signed.key);
        require!(
            out,
            key == requester.owner,
            Acceptance,
            "key {} accepted it, which is for the owner of `{}`",
            key.fingerprint(),
            requester.agent
        );
        let by_person = task.asked_by_person(at);
        require!(out, by_person, Acceptance, "neither an owner nor an operator handed it in");
        task.status = TaskStatus::Accepted;
    }

    pub fn begin_erasure(&mut self, position: Position) -> Result<(), &'static str> {
        let task = self.all.get_mut(&position).ok_or("it was erased, but never enrolled")?;
        task.erasure.begin()?;
        if task.is_over() { Ok(()) } else { Err("it was erased before it was over") }
    }

    pub fn finish_erasure(&mut self, position: Position) -> Result<(), &'static str> {
        self.all.get_mut(&position).ok_or(ErasureState::NOT_UNDER_WAY)?.erasure.finish()
    }
}
