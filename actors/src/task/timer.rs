//! The actor that keeps the time for tasks. It notices deadlines, grants that expire and runtimes' replies.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use actix::{Actor, ActorFutureExt, AsyncContext, Context, Handler, Message, WrapFuture};
use checkrein_events::{Position, Timestamp};
use checkrein_projections::task::Load;
use serde_json::{Value, json};

use super::advance::{move_on, stop_unwanted};
use crate::directory::{ActorName, Mailbox};
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

/// How soon any of those is noticed.
const TICK: Duration = Duration::from_millis(200);

/// When a task is next looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum NextLook {
    /// After the look that is under way.
    Busy,
    /// Once the log has moved past this head, or this time has come.
    After(Position, Timestamp),
}

pub(crate) struct Timer {
    services: Rc<Services>,
    /// A live task that has no entry is looked at on the next tick.
    next_looks: BTreeMap<Position, NextLook>,
    ticking: bool,
    looks: u64,
}

impl Timer {
    fn new(services: Rc<Services>) -> Self {
        Self { services, next_looks: BTreeMap::new(), ticking: false, looks: 0 }
    }

    fn describe(&self) -> Value {
        let counts = self.services.query(|query| Ok((query.owners().len(), query.task_load())));
        let (owners, Load { tasks, messages, .. }) = counts.unwrap_or_default();
        json!({"owners": owners, "tasks": tasks, "messages": messages, "ticking": self.ticking, "looks": self.looks})
    }

    /// Keeps the timer going for as long as any task is live, and gives those tasks.
    fn keep_ticking(&mut self, context: &mut Context<Self>) -> BTreeSet<Position> {
        let live = self.services.query(|query| Ok(query.live_tasks())).unwrap_or_default();
        self.next_looks.retain(|task, _| live.contains(task));
        if !self.ticking && !live.is_empty() {
            self.ticking = true;
            context.run_later(TICK, Self::tick);
        }
        live
    }

    fn tick(&mut self, context: &mut Context<Self>) {
        self.ticking = false;
        let Ok(head) = self.services.check_open().and_then(|()| self.services.log.head()) else {
            return;
        };
        let (live, now) = (self.keep_ticking(context), self.services.now());
        for task in live {
            match self.next_looks.get(&task) {
                Some(NextLook::Busy) => continue,
                Some(&NextLook::After(seen, time)) if head <= seen && now < time => continue,
                _ => self.looks += 1,
            }
            self.next_looks.insert(task, NextLook::Busy);
            let services = Rc::clone(&self.services);
            let look = async move {
                let gathered = stop_unwanted(&services, task, None).await?;
                move_on(&services, &gathered)
                    .await
                    .map(|()| NextLook::After(head, gathered.lapses_at()))
            };
            context.spawn(look.into_actor(self).map(move |next, this, _| {
                this.next_looks.remove(&task);
                this.next_looks.extend(next.ok().map(|next| (task, next)));
            }));
        }
    }
}

impl Actor for Timer {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.keep_ticking(context);
    }
}

supervised!(Timer, |old| Self::new(Rc::clone(&old.services)));

impl Child for Timer {}

pub(crate) fn actor(services: &Rc<Services>) -> Mailbox<Timer> {
    supervisor::child(services, ActorName::Task, || Timer::new(Rc::clone(services)))
}

/// Tells the timer that there is a live task. It does not tick while there is none.
pub(crate) fn wake(services: &Rc<Services>) {
    actor(services).do_send(Wake);
}

#[derive(Message)]
#[rtype(result = "()")]
struct Wake;

impl Handler<Wake> for Timer {
    type Result = ();

    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        self.keep_ticking(context);
    }
}
