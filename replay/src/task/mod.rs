//! The rules of owners and tasks.
//!
//! They use nothing from the rest of the history, so they can also check the few records in a task's proof. As in
//! `history`, an event changes the state even when it breaks a rule.

mod closing;
mod decision;
mod enrolment;
mod message;
mod mission;
mod state;

use checkrein_events::event::DELEGATE;
use checkrein_events::{Envelope, Event, Hash};
pub(crate) use message::RUNTIME;
pub(crate) use state::Tasks;
use state::{Delegation, TaskStatus};

use crate::examine::Notes;

impl Tasks {
    /// Checks `event`, whose record has `hash`, and then remembers it.
    pub fn apply(&mut self, at: &Envelope, hash: Hash, event: &Event, out: &mut Notes) {
        let (proposed, released) = self.take_from_previous_event(event, out);
        match event {
            Event::OwnerBound(event) => self.bind(at, event, out),
            Event::TaskEnrolled(event) => self.enrol(at, event, out),
            Event::MessageReceived(event) => self.receive(at, hash, event, proposed, out),
            Event::MessageDecided(event) => self.decide(at, event, out),
            Event::TaskCancelled(event) => self.cancel(at, event, out),
            Event::TaskAccepted(event) => self.accept(at, event, out),
            Event::MissionProposed(event) => self.propose(&event.terms, out),
            Event::MissionApproved(event) => self.approve(at, event, released, out),
            Event::MissionEnded(event) => self.end(event.mission),
            Event::AccountReconciled(event) => self.settle(at, event, out),
            Event::GrantIssued(event) if event.mission.is_some() => {
                self.issue_own_grant(at, event, released, out);
            }
            Event::GrantIssued(event) if event.capabilities.iter().any(|it| *it == *DELEGATE) => {
                let (account, agent) = (event.account.clone(), event.agent.clone());
                let delegation = Delegation { account, agent, expires: event.expires };
                self.authority.grants.insert(event.grant, delegation);
            }
            Event::GrantRevoked(event) => drop(self.authority.grants.remove(&event.grant)),
            Event::GrantExpired(event) => drop(self.authority.grants.remove(&event.grant)),
            Event::LogRestored(_) => {
                let unfinished =
                    self.all.values_mut().filter(|it| it.status == TaskStatus::Unfinished);
                unfinished.for_each(|task| task.restored = true);
            }
            _ => {}
        }
    }
}
