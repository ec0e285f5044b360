//! Binding an agent to its owner, and enrolling a task.

use checkrein_events::event::{OwnerBound, TaskEnrolled, task_of_agent};
use checkrein_events::{Envelope, Name, OwnerBinding, Position};

use super::state::{NameHash, Task, Tasks, asked_by};
use crate::examine::{Notes, signature};
use crate::findings::require;

impl Tasks {
    /// The position of `agent`'s binding, or 0. The next binding's signature covers it, though it is not stored there.
    fn binding(&self, agent: &Name) -> Position {
        self.authority.bindings.get(agent).copied().unwrap_or(0)
    }

    /// Sets the position of an earlier binding that a proof names, but does not include.
    pub fn assume_binding(&mut self, agent: &Name, position: Position) {
        self.authority.bindings.insert(agent.clone(), position);
    }

    pub(super) fn bind(&mut self, at: &Envelope, event: &OwnerBound, out: &mut Notes) {
        let (agent, key, replaces) = (&event.agent, event.key, self.binding(&event.agent));
        let statement = OwnerBinding { log: at.log, agent: agent.clone(), key, replaces };
        signature(&event.signed, &statement, out);
        require!(out, key.is_sound(), Owner, "key {} is weak, or no key at all", key.fingerprint());
        require!(out, task_of_agent(agent).is_none(), Owner, "`{agent}` is a task's own agent");
        self.authority.owners.insert(agent.clone(), key);
        self.authority.bindings.insert(agent.clone(), at.position);
    }

    pub(super) fn enrol(&mut self, at: &Envelope, terms: &TaskEnrolled, out: &mut Notes) {
        let TaskEnrolled { requester, worker, .. } = terms;
        self.authority.check(terms, at.time, out);
        require!(out, requester.owner != worker.owner, Owner, "both sides have one owner");
        require!(out, asked_by(at, requester), Task, "its requester did not ask for it");
        require!(
            out,
            self.names.insert(NameHash::of(&terms.id)),
            Task,
            "its name is another task's"
        );
        self.all.insert(at.position, Task::new(terms));
    }
}
