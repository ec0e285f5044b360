//! The root of the tree. It keeps each child's restart budget, and halts the runtime when one is spent.
//!
//! actix's own supervisor neither catches panics nor backs off, so each actor's context is polled under `catch_unwind`.
//! A failed actor keeps its address and queue, and loses its state and tasks. It comes back after 10 ms, doubling up to
//! 1 s, once everything that it wrote is in the log. Past its budget the runtime halts: all work is stopped and no more
//! is taken. A Turn actor that is rebuilt treats its turn in flight as a restart of the process would: unknown. One
//! that is past its budget drops its connection, and the next start winds its missions up.

mod budget;
mod child;

use std::collections::BTreeMap;
use std::rc::Rc;

use actix::{Actor, Context, Handler, Message, MessageResult};
use budget::{Budget, Response};
use checkrein_events::event::Cause;
use checkrein_events::{Code, Error};
pub(crate) use child::{Child, child};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::directory::{ActorName, Mailbox};
use crate::live::{Scope, Stoppings};
use crate::services::Services;

/// Gives `$actor` the handlers that every [`Child`] needs. `$fresh` is the blank actor that replaces one that failed.
///
/// The actor must have a `describe` method, which gives what it holds in memory.
macro_rules! supervised {
    ($actor:ty, |$old:ident| $fresh:expr) => {
        impl actix::Supervised for $actor {
            fn restarting(&mut self, _: &mut actix::Context<Self>) {
                let $old = &*self;
                *self = $fresh;
            }
        }

        impl<M: actix::Message> actix::Handler<$crate::directory::Posted<M>> for $actor
        where
            Self: actix::Handler<M> + actix::Actor<Context = actix::Context<Self>>,
        {
            type Result = ();

            fn handle(
                &mut self,
                posted: $crate::directory::Posted<M>,
                context: &mut actix::Context<Self>,
            ) {
                posted.deliver(self, context);
            }
        }

        impl actix::Handler<$crate::directory::Describe> for $actor {
            type Result = actix::MessageResult<$crate::directory::Describe>;

            fn handle(
                &mut self,
                _: $crate::directory::Describe,
                _: &mut actix::Context<Self>,
            ) -> Self::Result {
                actix::MessageResult(self.describe())
            }
        }

        impl actix::Handler<$crate::directory::Crash> for $actor {
            type Result = ();

            fn handle(&mut self, _: $crate::directory::Crash, _: &mut actix::Context<Self>) {
                std::panic::resume_unwind(Box::new("a crash was asked for"));
            }
        }
    };
}

pub(crate) use supervised;

/// Refuses all new work and stops all running work, because of `problem`.
pub(crate) fn halt(services: &Services, problem: Error) {
    if !problem.is(Code::ShuttingDown) {
        tracing::error!("halting: {problem}");
    }
    services.closed.borrow_mut().get_or_insert(problem);
    services.live.fence(Scope::All, Cause::Halted, &mut Stoppings::new());
    services.log.wake_all();
}

/// The root's mailbox. It is started if need be.
pub(crate) fn actor(services: &Rc<Services>) -> Mailbox<Supervisor> {
    child(services, ActorName::Supervisor, || Supervisor::new(Rc::clone(services)))
}

pub(crate) struct Supervisor {
    services: Rc<Services>,
    budgets: BTreeMap<ActorName, Budget>,
}

impl Supervisor {
    fn new(services: Rc<Services>) -> Self {
        Self { services, budgets: BTreeMap::new() }
    }

    fn describe(&self) -> Value {
        let failed = self.budgets.iter().filter(|(_, budget)| !budget.is_whole(Instant::now()));
        let failed: Vec<String> = failed.map(|(child, _)| child.to_string()).collect();
        json!({"restarts_per_minute": self.services.limits.restarts_per_minute, "failed_in_the_last_minute": failed})
    }
}

impl Actor for Supervisor {
    type Context = Context<Self>;
}

supervised!(Supervisor, |old| Self::new(Rc::clone(&old.services)));

impl Child for Supervisor {
    /// It writes nothing, and the journal may be waiting for it.
    async fn before_restart(_: &Rc<Services>) {}
}

#[derive(Message)]
#[rtype(result = "Response")]
struct ChildFailed(ActorName);

impl Handler<ChildFailed> for Supervisor {
    type Result = MessageResult<ChildFailed>;

    fn handle(&mut self, ChildFailed(child): ChildFailed, _: &mut Context<Self>) -> Self::Result {
        let (now, restarts_max) = (Instant::now(), self.services.limits.restarts_per_minute);
        self.budgets.retain(|_, budget| !budget.is_whole(now));
        MessageResult(self.budgets.entry(child).or_default().spend(now, restarts_max))
    }
}
