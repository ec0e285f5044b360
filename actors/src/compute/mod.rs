//! Owns calculations: their pool of threads, their stops and their ends. Research turns, which hold the budgets, are here too.
//!
//! ```text
//!  api ──▶ Compute ──▶ worker thread ──▶ wasmi
//!   │         └──◀── research(…) ──┘
//!   └──▶ read ◀┘ ──▶ Grant, then the account's Turn actor or the receipts
//! ```
//! Direct and nested reads take the same path, and the research turn's stream guards its budget.

mod calculate;
mod decide;
mod direct;
mod pool;
mod read;
#[cfg(feature = "compute")]
mod recompute;
mod record;
mod source;
mod state;

use std::collections::BTreeMap;
use std::rc::Rc;

use actix::{
    Actor, ActorFutureExt, AsyncContext, Context, Handler, Message, ResponseActFuture, WrapFuture,
};
use calculate::{Brake, Calculation};
use checkrein_events::event::Cause;
use checkrein_events::research::Program;
use checkrein_events::{Error, ResearchId, Result};
pub(crate) use decide::{ONE_CALCULATION, Within, check_key_unerased, report_draft};
pub(crate) use direct::{DirectReads, read_directly};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use pool::Pool;
#[cfg(feature = "compute")]
pub use recompute::recompute;
pub(crate) use record::{erase, wind_up};
pub(crate) use source::Permit;
pub(crate) use state::ResearchState;

use crate::api::Watcher;
use crate::journal::Asked;
use crate::services::Services;
use crate::supervisor::supervised;

/// A calculation that is running or waiting for a worker. Dropping this halts it.
struct Running {
    brake: Rc<Brake>,
    number: u32,
    ended: Ending,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.brake.halt();
    }
}

pub(crate) struct Compute {
    services: Rc<Services>,
    pool: Rc<Pool>,
    running: BTreeMap<ResearchId, Running>,
}

impl Compute {
    pub fn new(services: Rc<Services>) -> Self {
        Self {
            pool: Rc::new(Pool::new(services.compute.workers)),
            services,
            running: BTreeMap::new(),
        }
    }

    fn describe(&self) -> serde_json::Value {
        serde_json::json!({"workers": self.services.compute.workers, "calculating": self.running.keys().collect::<Vec<_>>()})
    }

    fn admit(
        &mut self,
        calculate: Calculate,
        context: &mut Context<Self>,
    ) -> Result<(u32, Ending)> {
        let (setup, research) = (&self.services.compute, calculate.within.research);
        self.services.check_open()?;
        if self.running.contains_key(&research) {
            return Err(decide::still_calculating(research));
        }
        if self.running.len() >= setup.workers + setup.queue {
            let message = format!(
                "{} calculations are running or waiting, which is the limit",
                self.running.len()
            );
            return Err(Error::unavailable("busy", message, "Try again when some have ended."));
        }
        let (calculation, begun) = Calculation::begin(&self.services, calculate)?;
        let (number, brake) = (calculation.number, Rc::new(Brake::default()));
        let ending =
            calculation.run(begun, Rc::clone(&self.pool), Rc::clone(&brake)).boxed_local().shared();
        self.running.insert(research, Running { brake, number, ended: ending.clone() });
        let watched = ending.clone().into_actor(self);
        context.spawn(watched.map(move |_, this, _| drop(this.running.remove(&research))));
        Ok((number, ending))
    }
}

type Ending = Shared<LocalBoxFuture<'static, Result<()>>>;

impl Actor for Compute {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let winding_up = wind_up(&self.services).map(|wound| {
            if let Err(error) = wound {
                tracing::error!("research that was left open could not be wound up: {error}");
            }
        });
        context.spawn(winding_up.into_actor(self));
    }
}

supervised!(Compute, |old| Self::new(Rc::clone(&old.services)));

/// Runs code. The answer is the calculation's number, and comes when its end is durable.
#[derive(Message)]
#[rtype(result = "Result<u32>")]
pub(crate) struct Calculate {
    pub within: Within,
    pub program: Program,
    pub asked: Asked,
    pub watcher: Option<Watcher>,
}

impl Handler<Calculate> for Compute {
    type Result = ResponseActFuture<Self, Result<u32>>;

    fn handle(&mut self, calculate: Calculate, context: &mut Context<Self>) -> Self::Result {
        let admitted = self.admit(calculate, context);
        let ended = async {
            let (number, ending) = admitted?;
            ending.await.map(|()| number)
        };
        Box::pin(ended.into_actor(self))
    }
}

/// Stops one research turn's calculation, or all. The answer names them, once their ends are recorded or cannot be.
#[derive(Message)]
#[rtype(result = "Result<Vec<(ResearchId, u32)>>")]
pub(crate) struct Interrupt(pub Option<ResearchId>, pub Cause);

impl Handler<Interrupt> for Compute {
    type Result = ResponseActFuture<Self, Result<Vec<(ResearchId, u32)>>>;

    fn handle(&mut self, Interrupt(only, cause): Interrupt, _: &mut Context<Self>) -> Self::Result {
        let mut stopping = Vec::new();
        for (research, running) in
            self.running.iter().filter(|(id, _)| only.is_none_or(|only| only == **id))
        {
            running.brake.pull(cause, self.services.now());
            stopping.push((*research, running.number, running.ended.clone()));
        }
        let stopped = async {
            let mut stopped = Vec::new();
            for (research, number, ended) in stopping {
                stopped.extend(ended.await.ok().map(|()| (research, number)));
            }
            Ok(stopped)
        };
        Box::pin(stopped.into_actor(self))
    }
}
