//! Research turns, with their reads and calculations. The actor owns the pool of threads that calculations run on.
//!
//! ```text
//!  request ──▶ Compute ──▶ worker thread ──▶ sandbox
//!   │             └──◀── research(…) ──┘
//!   └──▶ read ◀───┘ ──▶ Grant, then the account's Turn actor or the receipts
//! ```
//! Direct and nested reads take the same path, and the research turn's stream guards its budget.

mod calculate;
mod decide;
mod pool;
mod read;
#[cfg(feature = "compute")]
mod recompute;
mod record;
mod source;
mod state;

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, AsyncContext, Context, Handler, Message, ResponseFuture, WrapFuture};
use calculate::Calculation;
use checkrein_events::research::Program;
use checkrein_events::{Error, Name, ResearchId, Result, Stream};
use checkrein_projections::view::ResearchView;
pub(crate) use decide::{Within, program};
use pool::Pool;
pub(crate) use read::{read, read_lost};
#[cfg(feature = "compute")]
pub use recompute::recompute;
pub(crate) use record::{erasable, open, recover, report, stop, unended};
use serde_json::{Value, json};
use state::ResearchState;
use tokio::sync::oneshot;

use crate::append::Asked;
use crate::directory::{ActorName, Mailbox, ask};
use crate::errors::{present, restarted};
use crate::live::Live;
use crate::progress::Watcher;
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

pub(crate) async fn view(services: &Services, research: ResearchId) -> Result<ResearchView> {
    present(services.query_content(|query| query.research(research)).await?)
}

/// A research turn's read or calculation with this number, counted from 1.
pub(crate) fn numbered<T>(items: Vec<T>, number: u32) -> Result<T> {
    present(items.into_iter().nth((number as usize).wrapping_sub(1)))
}

/// The account that a read of `source` is of, if that can be told.
pub(crate) fn account_in(source: &str) -> Option<Name> {
    source::Locator::parse(source).ok().map(|locator| locator.account)
}

/// Runs `program` in the `named` research turn or a new one, and resolves once its end is durable.
pub(crate) async fn calculate(
    services: &Rc<Services>,
    named: Option<ResearchId>,
    program: Program,
    watcher: Option<&Watcher>,
    asked: &Asked,
) -> Result<(ResearchId, u32)> {
    services.check_room()?;
    let (engine, language) = (Arc::clone(&services.engine), program.language);
    if !engine.is_ready(language) {
        tokio::task::spawn_blocking(move || engine.prepare(language))
            .await
            .map_err(|_| restarted())??;
    }
    let within = Within::new(services, named, decide::ONE_CALCULATION);
    let calculate = || Calculate {
        within: within.clone(),
        program: program.clone(),
        asked: asked.clone(),
        watcher: watcher.cloned(),
    };
    let number =
        services.journal.retrying(async || ask(&actor(services), calculate()).await).await?;
    Ok((within.research, number))
}

pub(crate) struct Compute {
    services: Rc<Services>,
    pool: Rc<Pool>,
}

impl Compute {
    fn new(services: Rc<Services>) -> Self {
        Self { pool: Rc::new(Pool::new(services.compute.workers)), services }
    }

    /// The research turns that have a calculation running or waiting for a worker.
    fn calculating(&self) -> Vec<ResearchId> {
        let research =
            |live: &Live| if let Live::Calculation(id, _) = live { Some(*id) } else { None };
        self.services.live.all().iter().filter_map(|gate| research(&gate.label.live)).collect()
    }

    fn describe(&self) -> Value {
        json!({"workers": self.services.compute.workers, "calculating": self.calculating()})
    }

    fn admit(&self, research: ResearchId) -> Result<()> {
        let (setup, calculating) = (&self.services.compute, self.calculating());
        self.services.check_open()?;
        if calculating.contains(&research) {
            return Err(decide::still_calculating(research));
        }
        if calculating.len() >= setup.workers + setup.queue {
            let message = format!(
                "{} calculations are running or waiting, which is the limit",
                calculating.len()
            );
            return Err(Error::unavailable("busy", message, "Try again when some have ended."));
        }
        Ok(())
    }
}

impl Actor for Compute {
    type Context = Context<Self>;

    /// An actor that fails drops its calculations, so its successor records them as lost.
    fn started(&mut self, context: &mut Context<Self>) {
        let services = Rc::clone(&self.services);
        let open = services.log.open_streams(|stream, _| {
            if let Stream::Research(id) = stream { Some(*id) } else { None }
        });
        let recovering = async move {
            for research in open.unwrap_or_default() {
                if let Err(error) = recover(&services, research).await {
                    tracing::error!("a lost calculation could not be recorded: {error}");
                }
            }
        };
        context.spawn(recovering.into_actor(self));
    }
}

supervised!(Compute, |old| Self::new(Rc::clone(&old.services)));

impl Child for Compute {}

pub(crate) fn actor(services: &Rc<Services>) -> Mailbox<Compute> {
    supervisor::child(services, ActorName::Compute, || Compute::new(Rc::clone(services)))
}

/// Runs code. The answer is the calculation's number, and comes when its end is durable.
#[derive(Message)]
#[rtype(result = "Result<u32>")]
struct Calculate {
    within: Within,
    program: Program,
    asked: Asked,
    watcher: Option<Watcher>,
}

impl Handler<Calculate> for Compute {
    type Result = ResponseFuture<Result<u32>>;

    fn handle(&mut self, calculate: Calculate, context: &mut Context<Self>) -> Self::Result {
        let admitted = self
            .admit(calculate.within.research)
            .and_then(|()| Calculation::begin(&self.services, calculate));
        let ((reply, answer), pool) = (oneshot::channel(), Rc::clone(&self.pool));
        let run = async move {
            let (calculation, begun) = admitted?;
            calculation.run(begun, pool).await
        };
        // It runs in the actor's context, and so ends if the actor fails.
        context.spawn(async { drop(reply.send(run.await)) }.into_actor(self));
        Box::pin(async { answer.await.unwrap_or_else(|_| Err(restarted())) })
    }
}
