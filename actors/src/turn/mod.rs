//! One actor for each account. It owns the leases, the spend, the quarantines and the only handle to the adapter.
//!
//! Every message and every finished task changes a [`Run`] and then calls `advance`, which asks [`decide`] what to
//! record. A mission has one append in flight at most, and its turn goes out only after that append is durable.
//!
//! A lane belongs to a mission and not to a step, so a mission takes one lease and cannot deadlock with another. A Turn
//! actor keeps its lanes in one queue, and reads their quarantines from the projections. So a lane costs no actor, and
//! one fence reaches them all.

mod account;
mod admit;
mod advance;
mod decide;
mod flight;
mod stop;

mod link;
mod look_up;

mod orders;
mod output;
mod queue;
mod read;
mod recover;
mod run;
mod search;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

pub(crate) use account::{
    CertifyCapability, ConnectAccount, DisconnectAccount, EnrollAccount, ReconcileAccount,
    account_exists, not_quarantined,
};
use actix::{Actor, ActorContext, AsyncContext, Context, SpawnHandle};
pub(crate) use admit::{mission_over, not_open, within_bounds};
use checkrein_adapters::Secrets;
use checkrein_events::{MissionId, Name, Position, Result, Shape, Stream};
use link::Link;
pub(crate) use look_up::{AwaitLookUp, LookUpNow};
pub(crate) use orders::{AdmitMission, FinishMission, StartMission, TakeStep};
use output::Sink;
use queue::Queue;
pub(crate) use read::{Permit, Probe, ReadAccount, Wanted};
pub(crate) use recover::Recover;
pub(crate) use run::Clearance;
use run::Run;
use state::AccountState;
use stop::GateClosed;
pub(crate) use stop::StopRun;
use tokio::sync::oneshot;

use crate::directory::{ActorName, Mailbox};
use crate::live::{Gate, Label, Live};
use crate::log::Folded;
use crate::progress::Watcher;
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

/// How soon a jump of the wall clock is noticed.
const TICK: Duration = Duration::from_millis(500);
const IDLE_TICKS_MAX: u32 = 120;

/// A mission's [`Run`], with the tasks and channels that serve it.
struct Work {
    run: Run,
    recording: bool,
    /// The log has failed, so its stop can be reported but not recorded.
    unrecordable: bool,
    sending: Option<(Rc<Sink>, SpawnHandle)>,
    /// What each of its services has written since it was up, by turn.
    service_outputs: BTreeMap<u32, Rc<Sink>>,
    /// The task that is stopping it.
    looking: Option<SpawnHandle>,
    environment: Option<Secrets>,
    watcher: Option<Watcher>,
    /// Answers the run's order, with the number of turns recorded by then.
    reply: Option<oneshot::Sender<Result<u32>>>,
    gate: Rc<Gate>,
}

impl Work {
    fn answer(&mut self, answer: Result<u32>) {
        self.run.order = None;
        if let Some(reply) = self.reply.take() {
            let _ = reply.send(answer);
        }
    }
}

pub(crate) struct Turn {
    services: Rc<Services>,
    account: Name,
    state: Folded<AccountState>,
    link: Option<Rc<Link>>,
    works: BTreeMap<MissionId, Work>,
    queue: Queue,
    searches: look_up::Searches,
    /// The quarantines whose lifting is being recorded.
    lifting: BTreeSet<Position>,
    recovered: bool,
    idle_ticks: u32,
}

impl Turn {
    fn new(services: Rc<Services>, account: Name) -> Self {
        Self {
            services,
            account,
            state: Folded::default(),
            link: None,
            works: BTreeMap::new(),
            queue: Queue::default(),
            searches: Default::default(),
            lifting: BTreeSet::new(),
            recovered: false,
            idle_ticks: 0,
        }
    }

    /// Takes up a mission, behind a gate of its own.
    fn work(&self, run: Run) -> Work {
        let (mission, clearance) = (run.mission, run.clearance.as_ref());
        let grant = clearance.map(|clearance| clearance.grant.grant);
        let (services, account) = (Rc::downgrade(&self.services), self.account.clone());
        let tell = move || {
            if let Some(services) = services.upgrade() {
                actor(&services, &account).do_send(GateClosed(mission));
            }
        };
        let gate = self.services.live.open(Label {
            tell: Some(Box::new(tell)),
            grant: grant.or_else(|| self.services.query(|query| query.grant_of(mission)).ok()?),
            outlasts_shutdown: clearance
                .is_some_and(|it| matches!(it.terms.shape, Shape::Open { .. })),
            ..Label::new(Live::Mission(mission, self.account.clone()))
        });
        Work {
            run,
            recording: false,
            unrecordable: false,
            sending: None,
            service_outputs: BTreeMap::new(),
            looking: None,
            environment: None,
            watcher: None,
            reply: None,
            gate,
        }
    }

    fn describe(&self) -> serde_json::Value {
        let account = &self.state.state;
        let quarantine =
            self.services.query(|query| query.quarantine(&self.account)).ok().flatten();
        let missions = self.works.values().map(|Work { run, sending, .. }| {
            serde_json::json!({
                "mission": run.mission,
                "lane": run.lane,
                "holds_lease": run.logged.leased,
                "turns": run.logged.turns,
                "turn_in_flight": sending.is_some(),
                "stopping": run.stop.as_ref().map(|stop| stop.cause),
            })
        });
        serde_json::json!({
            "adapter": account.enrolled.as_ref().map(|enrolled| &enrolled.adapter),
            "connected": self.holds_login().then(|| self.is_connected()),
            "certified": account.certified,
            "quarantined_by": quarantine.map(|quarantine| quarantine.mission),
            "look_ups_to_retry": self.searches.waiting(),
            "missions": missions.collect::<Vec<_>>(),
        })
    }

    fn stream(&self) -> Stream {
        Stream::Account(self.account.clone())
    }

    /// Brings the account's state up to date. The first time, it also takes up whatever a predecessor left open.
    fn load(&mut self, context: &mut Context<Self>) -> Result<()> {
        self.idle_ticks = 0;
        self.services.log.catch_up(&self.stream(), &mut self.state)?;
        if self.link.is_none() {
            let enrolled = self.state.state.enrolled.clone();
            self.link = enrolled.map(|enrolled| Link::new(Rc::clone(&self.services), enrolled));
        }
        if !self.recovered {
            self.recover(context)?;
            self.recovered = true;
            self.take_up_searches()?;
        }
        Ok(())
    }

    fn holds_login(&self) -> bool {
        self.state.state.enrolled.as_ref().is_some_and(|enrolled| enrolled.holds_login)
    }

    fn is_connected(&self) -> bool {
        self.link.as_ref().is_some_and(|link| link.handed_over.get())
    }

    fn tick(&mut self, context: &mut Context<Self>) {
        for mission in self.works.keys().copied().collect::<Vec<_>>() {
            self.advance(mission, context);
            self.wake_at_expiry(mission, context);
        }
        self.retry_searches(context);
        // Any task that is still at work on the account holds the link.
        let in_use = self.link.as_ref().is_some_and(|link| Rc::strong_count(link) > 1);
        let idle = self.works.is_empty()
            && self.searches.waiting() == 0
            && !in_use
            && !self.is_connected();
        self.idle_ticks = if idle { self.idle_ticks + 1 } else { 0 };
        if self.idle_ticks > IDLE_TICKS_MAX {
            self.services.actors.retire(&ActorName::Turn(self.account.clone()));
            context.stop();
        } else {
            context.run_later(TICK, Self::tick);
        }
    }

    /// Ticks are too coarse for an expiry that falls before the next one.
    fn wake_at_expiry(&self, mission: MissionId, context: &mut Context<Self>) {
        let running = self.works.get(&mission).filter(|work| work.run.stop.is_none());
        let expires = running.and_then(|work| work.run.clearance.as_ref()).map(|c| c.expires);
        let left = expires.map(|expires| expires.since(self.services.now()));
        if let Some(left) = left.filter(|left| *left < TICK) {
            context.run_later(left, move |this, context| this.advance(mission, context));
        }
    }
}

impl Actor for Turn {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        // Every message tries again, and passes the error on to its sender.
        if let Err(error) = self.load(context) {
            tracing::error!(account = %self.account, "the account cannot be loaded: {error}");
        }
        context.run_later(TICK, Self::tick);
    }
}

supervised!(Turn, |old| Self::new(Rc::clone(&old.services), old.account.clone()));

impl Child for Turn {}

/// The account's actor, which is loaded if need be.
pub(crate) fn actor(services: &Rc<Services>, account: &Name) -> Mailbox<Turn> {
    supervisor::child(services, ActorName::Turn(account.clone()), || {
        Turn::new(Rc::clone(services), account.clone())
    })
}
