//! The accounts, which know what really happened, and an adapter that reaches them badly but never lies.

use std::cell::RefCell;
use std::rc::Rc;

use checkrein_adapters::{
    Account, Adapter, Channel, Connection, Lookup, Observation, Output, Prepared, Profile, Reading,
    Reply, Settings, Step, Turn, Unsettled, Work, async_trait,
};
use checkrein_events::store::Source;
use checkrein_events::{Error, MissionId, Position, Result};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};

use super::dice::give_way;
use super::faults::Fault;
use super::sim::Sim;
use crate::harness::{Duration, Finding, Outcome, QUESTION, RESULT, SECOND, Sent};

/// What a turn set going. It goes on whatever becomes of the runtime.
pub struct Job {
    pub sent: Sent,
    /// The life of the process that sent it.
    pub life: u32,
    began: Instant,
    ends: Instant,
    interrupted: bool,
}

#[derive(Default)]
pub struct Remote {
    /// In order of arrival.
    pub jobs: RefCell<Vec<Job>>,
    /// The path of each read in order of arrival, and how much of the log was durable then.
    pub reads: RefCell<Vec<(String, Position)>>,
    cut_short: Notify,
}

impl Remote {
    /// When the work of `mission` that goes on past `moment` began, if there is any.
    pub fn at_work(&self, mission: MissionId, moment: Instant) -> Option<Instant> {
        let going = |job: &&Job| job.sent.turn.mission == mission && job.ends > moment;
        self.jobs.borrow().iter().find(going).map(|job| job.began)
    }
}

#[derive(Clone)]
pub struct Reach {
    sim: Rc<Sim>,
    name: &'static str,
}

impl Reach {
    pub fn new(sim: &Rc<Sim>, name: &'static str) -> Self {
        Self { sim: Rc::clone(sim), name }
    }

    fn may_panic(&self) {
        if self.sim.strikes(Fault::AdapterPanic) {
            std::panic::resume_unwind(Box::new("the seed asks for a panic"));
        }
    }

    async fn may_lag(&self, fault: Fault) {
        if self.sim.strikes(fault) {
            self.sim.dice.dawdle(2_000).await;
        }
    }
}

#[async_trait(?Send)]
impl Adapter for Reach {
    fn profile(&self) -> Profile {
        let mut profile =
            Profile::new(self.name, &[if self.name == "runtime" { "prompt" } else { "act" }]);
        profile.holds_login = self.name == "login";
        profile
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        Ok(settings)
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        Ok(Prepared { arguments: step.arguments, program: None })
    }

    fn lane(&self, _: &Settings, step: &Step) -> Option<String> {
        step.arguments.get("lane")?.as_str().map(Into::into)
    }

    async fn open(&self, _: Account) -> Result<Rc<dyn Connection>> {
        self.may_lag(Fault::SlowOpen).await;
        self.may_panic();
        Ok(Rc::new(self.clone()))
    }
}

#[async_trait(?Send)]
impl Connection for Reach {
    async fn check(&self, _: &Turn) -> Result<()> {
        self.may_lag(Fault::SlowCheck).await;
        if self.sim.strikes(Fault::CheckRacesStop) {
            let _ = timeout(SECOND / 5, self.sim.stop_asked.notified()).await;
            give_way(self.sim.dice.below(6)).await;
        }
        self.may_panic();
        match self.sim.strikes(Fault::RefusedCheck) {
            true => Err(Error::refused("scripted", "it would not go", "Try another seed.")),
            false => Ok(()),
        }
    }

    async fn send(&self, turn: &Turn, output: &dyn Output) -> Reply {
        let (sim, remote, began) = (&self.sim, &self.sim.remote, Instant::now());
        tracing::info!("the account received it");
        let ends = began + sim.dice.span(if sim.strikes(Fault::LongWork) { 16_000 } else { 16 });
        let sent = Sent { turn: turn.clone(), durable: sim.disk.head().unwrap() };
        let (index, life) = (remote.jobs.borrow().len(), sim.process.life());
        remote.jobs.borrow_mut().push(Job { sent, life, began, ends, interrupted: false });
        self.may_panic();
        if sim.strikes(Fault::UnseenOutcome) {
            return Reply::new(Outcome::Unknown, "the line went dead");
        }
        let ends = || remote.jobs.borrow()[index].ends;
        while Instant::now() < ends() {
            let _ = timeout_at(ends(), remote.cut_short.notified()).await;
        }
        if sim.strikes(Fault::LostReply) {
            return std::future::pending().await;
        }
        self.may_lag(Fault::LateReply).await;
        if turn.capability == *"prompt" {
            // A first turn asks or finishes, and an answer always gets its result.
            let may_ask =
                turn.arguments["text"].as_str().is_some_and(|it| it.contains("requirement"));
            let said = if may_ask && sim.dice.one_in(2) { QUESTION } else { RESULT };
            output.write(Channel::Stdout, said.as_bytes()).await;
        }
        let outcome = match remote.jobs.borrow()[index].interrupted {
            true => Outcome::Interrupted,
            false if turn.arguments.get("ends").is_some_and(|it| it == "badly") => Outcome::Failed,
            false => Outcome::Succeeded,
        };
        Reply::new(outcome, "it ended")
    }

    async fn read(&self, path: &str) -> Result<Reading> {
        self.sim.remote.reads.borrow_mut().push((path.into(), self.sim.disk.head().unwrap()));
        if self.sim.strikes(Fault::SlowRead) {
            self.sim.dice.dawdle(200).await;
        }
        self.may_panic();
        match self.sim.strikes(Fault::FailedRead) {
            true => Err(Error::unavailable("scripted", "it is away", "Try another seed.")),
            false => Ok(Reading { data: path.into(), truncated: false }),
        }
    }

    async fn stop(&self, work: Work) {
        self.may_panic();
        if self.sim.strikes(Fault::IgnoredStop) {
            return;
        }
        let soon = Instant::now() + self.sim.dice.span(8);
        for job in self.sim.remote.jobs.borrow_mut().iter_mut() {
            if job.sent.turn.mission == work.mission && job.ends > soon {
                (job.ends, job.interrupted) = (soon, true);
            }
        }
        self.sim.remote.cut_short.notify_waiters();
    }

    async fn observe(&self, work: Work) -> Observation {
        self.may_panic();
        if self.sim.strikes(Fault::BlindLook) {
            return Observation::Unknowable("there is no telling".into());
        }
        let now = Instant::now();
        let at_rest = match self.sim.remote.at_work(work.mission, now) {
            None => Some(now),
            // It was true just before the work began.
            Some(began) if self.sim.strikes(Fault::StaleLook) => {
                Some(began - Duration::from_millis(1))
            }
            Some(_) => None,
        };
        self.may_lag(Fault::SlowLook).await;
        match at_rest {
            Some(seen) => Observation::Ceased { evidence: "at rest".into(), age: seen.elapsed() },
            None => Observation::Active("still at work".into()),
        }
    }

    async fn look_up(&self, &Unsettled { receipt, .. }: &Unsettled) -> Option<Lookup> {
        self.may_lag(Fault::SlowLook).await;
        self.may_panic();
        let came = self.sim.remote.jobs.borrow().iter().any(|job| job.sent.turn.receipt == receipt);
        let finding = if came { Finding::Applied } else { Finding::NotApplied };
        self.sim.dice.one_in(2).then(|| Lookup { finding, evidence: "its history says so".into() })
    }
}
