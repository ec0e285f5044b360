//! Runs one actor, and brings it back when it fails.
//!
//! actix's own supervisor neither catches panics nor backs off. Polling the context's future here keeps the address
//! and the queued messages while the actor itself is replaced.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use actix::dev::ContextFut;
use actix::{Actor, ActorContext, AsyncContext, Context, Handler, Supervised};
use checkrein_events::{Code, Error};
use futures_util::FutureExt;
use tokio::time::Instant;

use super::budget::{Budget, Response};
use super::{ChildFailed, halt};
use crate::directory::{ActorName, Crash, Describe, Mailbox, Posted, Vitals};
use crate::services::Services;

/// An actor that the supervisor keeps running.
pub(crate) trait Child:
    Supervised + Actor<Context = Context<Self>> + Handler<Posted<Describe>> + Handler<Posted<Crash>>
{
    /// What the old actor wrote must be in the log before the new one reads it.
    async fn before_restart(services: &Rc<Services>) {
        services.journal.barrier().await;
    }

    /// It has failed once too often.
    fn give_up(services: &Rc<Services>, problem: Error) {
        halt(services, problem);
    }
}

/// The mailbox of the actor `name`, which `new` makes if it is not loaded.
///
/// Send at once: a mailbox that is kept could outlive the actor's retirement.
pub(crate) fn child<A: Child>(
    services: &Rc<Services>,
    name: ActorName,
    new: impl FnOnce() -> A,
) -> Mailbox<A> {
    if let Some(mailbox) = services.actors.mailbox(&name) {
        return mailbox;
    }
    let mut context = Context::new();
    // A capacity of 0 is no limit. Admission is bounded at the handles instead, where stops can go past it.
    context.set_mailbox_capacity(0);
    let mailbox = Mailbox::new(context.address());
    let running =
        supervise(Rc::clone(services), (name.clone(), Arc::clone(&mailbox.vitals)), context, new());
    services.actors.add(name, mailbox.clone(), running);
    mailbox
}

fn kept_failing(actor: &ActorName) -> Error {
    Code::Halted.error(
        format!("the runtime has halted, because its {actor} actor kept failing"),
        "Read daemon.log in the home for the cause, then run `checkrein down` and `checkrein up`.",
    )
}

struct Running<A: Actor<Context = Context<A>>>(ContextFut<A, Context<A>>);

impl<A: Actor<Context = Context<A>>> Drop for Running<A> {
    fn drop(&mut self) {
        // Otherwise actix polls the actor once more as it is dropped.
        self.0.ctx().terminate();
    }
}

fn supervise<A: Child>(
    services: Rc<Services>,
    (name, vitals): (ActorName, Arc<Vitals>),
    context: Context<A>,
    actor: A,
) -> impl Future<Output = ()> {
    let mut running = Running(context.into_future(actor));
    async move {
        let mut own_budget = Budget::default();
        loop {
            let _ = AssertUnwindSafe(&mut running.0).catch_unwind().await;
            // This drops the old state and everything that it had under way. It fails for an actor that has retired.
            if !running.0.restart() {
                return;
            }
            vitals.note_failure();

            let response = match name {
                _ if vitals.excused.swap(false, Ordering::Relaxed) => {
                    Some(Response::RestartAfter(Duration::ZERO))
                }
                ActorName::Supervisor => None,
                _ => super::actor(&services).send(ChildFailed(name.clone())).await.ok(),
            };
            let restarts_max = services.limits.restarts_per_minute;
            match response.unwrap_or_else(|| own_budget.spend(Instant::now(), restarts_max)) {
                Response::Escalate => return A::give_up(&services, kept_failing(&name)),
                Response::RestartAfter(delay) => {
                    tracing::warn!(actor = %name, ?delay, "restarting an actor that failed");
                    tokio::time::sleep(delay).await;
                }
            }
            A::before_restart(&services).await;
            vitals.down.store(false, Ordering::Relaxed);
        }
    }
}
