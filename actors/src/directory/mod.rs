//! Where each actor is. This is wiring, not state, so it outlives any restart.
//!
//! It keeps mailboxes by name and does not know the actors' types, so that every actor can depend on it.

mod mailbox;
mod member;
mod name;
mod residents;

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use actix::Actor;
pub(crate) use mailbox::{Mailbox, Posted, Vitals, ask};
pub use member::{ActorState, ActorView};
pub(crate) use member::{Crash, Describe, Member};
pub use name::ActorName;
use tokio::task::JoinSet;

pub(crate) struct Directory {
    members: RefCell<BTreeMap<ActorName, Rc<dyn Member>>>,
    pub residents: residents::Residents,
    /// The tasks that run the actors. It is `None` after shutdown.
    running: RefCell<Option<JoinSet<()>>>,
}

impl Directory {
    pub fn new() -> Self {
        Self {
            members: RefCell::default(),
            residents: Default::default(),
            running: RefCell::new(Some(JoinSet::new())),
        }
    }

    pub fn member(&self, name: &ActorName) -> Option<Rc<dyn Member>> {
        self.members.borrow().get(name).cloned()
    }

    pub fn mailbox<A: Actor>(&self, name: &ActorName) -> Option<Mailbox<A>> {
        let member: Rc<dyn Any> = self.member(name)?;
        member.downcast_ref().cloned()
    }

    /// Every actor that is loaded, the root first.
    pub fn members(&self) -> Vec<(ActorName, Rc<dyn Member>)> {
        self.members.borrow().iter().map(|(name, it)| (name.clone(), Rc::clone(it))).collect()
    }

    /// Lists an actor, and spawns the future that runs it.
    pub fn add(
        &self,
        name: ActorName,
        member: impl Member,
        run: impl Future<Output = ()> + 'static,
    ) {
        self.members.borrow_mut().insert(name, Rc::new(member));
        if let Some(tasks) = &mut *self.running.borrow_mut() {
            while tasks.try_join_next().is_some() {}
            tasks.spawn_local(run);
        }
    }

    /// Whether the actor failed once too often, and will not be back.
    pub fn has_given_up_on(&self, name: &ActorName) -> bool {
        self.member(name).is_some_and(|member| !member.is_connected())
    }

    /// Forgets an actor, so that the next message for it starts a new one.
    pub fn retire(&self, name: &ActorName) {
        self.members.borrow_mut().remove(name);
    }

    /// Ends every actor where it stands.
    pub fn abort(&self) {
        self.running.take();
        self.members.take();
    }
}
