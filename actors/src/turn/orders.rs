//! What a mission's owner can ask for: a start, a step or a finish.

use std::sync::Arc;

use actix::{Context, Handler, Message, ResponseFuture};
use checkrein_adapters::Secrets;
use checkrein_events::event::Screening;
use checkrein_events::{Action, Error, MissionId, Result, Stream, Terms};
use checkrein_projections::Lane;
use tokio::sync::oneshot;

use super::decide::Place;
use super::run::{Clearance, Order, Run};
use super::state::RunState;
use super::{Turn, Work, admit};
use crate::append::{Asked, conflict};
use crate::errors::{restarted, was_stopped};
use crate::progress::{Progress, Watcher};

/// All of an account's lanes together take as many missions as this many full ones.
const FULL_LANES_MAX: usize = 16;

type Answer = oneshot::Receiver<Result<u32>>;

fn respond(answer: Result<Answer>) -> ResponseFuture<Result<u32>> {
    Box::pin(async { answer?.await.unwrap_or_else(|_| Err(restarted())) })
}

impl Turn {
    fn admit(&mut self, terms: &Terms, lane: &Lane, context: &mut Context<Self>) -> Result<()> {
        self.services.check_open()?;
        self.load(context)?;
        let quarantine = self.services.query(|query| {
            query
                .quarantine_barring(&self.account, lane)
                .map(|it| query.quarantine_at(it))
                .transpose()
        })?;
        admit::mission(&self.state.state, (self.is_connected(), quarantine), terms)?;
        let queue_max = self.services.limits.queue_per_account;
        let all_max = queue_max.saturating_mul(FULL_LANES_MAX);
        for (length, max) in [(self.queue.len_of(lane), queue_max), (self.queue.len(), all_max)] {
            if length >= max {
                let message = format!("the queue for {} is at its limit of {max}", self.account);
                return Err(Error::unavailable("busy", message, "Try again when some have ended."));
            }
        }
        let accounts_max = self.services.limits.accounts_at_once;
        if self.queue.len() == 0 && self.services.live.has_accounts_at_work(accounts_max) {
            let message = format!(
                "{accounts_max} accounts are at work, which is all that the limit on open files allows"
            );
            let hint = "Try again when some missions have ended, or start the daemon under a higher `ulimit -n`.";
            return Err(Error::unavailable("busy", message, hint));
        }
        Ok(())
    }

    fn give(&mut self, mission: MissionId, order: Order, context: &mut Context<Self>) -> Answer {
        let (reply, answer) = oneshot::channel();
        if let Some(work) = self.works.get_mut(&mission) {
            (work.run.order, work.reply) = (Some(order), Some(reply));
        }
        self.advance(mission, context);
        answer
    }

    /// The work of a mission that is to be given an order.
    fn running(&mut self, mission: MissionId, context: &mut Context<Self>) -> Result<&mut Work> {
        self.services.check_open()?;
        self.load(context)?;
        self.works.get_mut(&mission).ok_or_else(|| admit::not_started(mission))
    }

    fn start(
        &mut self,
        start: StartMission,
        context: &mut Context<Self>,
    ) -> Result<Option<Answer>> {
        let StartMission { clearance, environment, watcher, asked } = start;
        let mission = clearance.terms.mission;
        self.load(context)?;
        match self.works.get(&mission).map(|work| &work.run) {
            Some(Run { stop: Some(_), .. }) => return Err(was_stopped(mission)),
            Some(Run { clearance: Some(_), logged, .. }) if logged.started.is_some() => {
                return Ok(None);
            }
            // Its start or its suspension is being recorded.
            Some(_) => return Err(conflict()),
            None => {}
        }
        let logged: RunState = self.services.log.fold(&Stream::Run(mission))?.state;
        if logged.ended {
            return Err(admit::mission_over(mission));
        }
        self.admit(&clearance.terms, &clearance.lane, context)?;
        self.queue.join(mission, clearance.lane.clone(), self.services.limits.lanes_at_once);
        let work =
            Work { environment, watcher, ..self.work(Run::new(mission, logged, Some(clearance))) };
        if let Some(behind) = self.queue.ahead_of(mission) {
            work.tell(|| Progress::Waiting { behind });
        }
        self.works.insert(mission, work);
        self.wake_at_expiry(mission, context);
        Ok(Some(self.give(mission, Order::Start(asked), context)))
    }
}

/// Checks that the account would take a mission now.
#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct AdmitMission(pub Arc<Terms>, pub Lane);

impl Handler<AdmitMission> for Turn {
    type Result = Result<()>;

    fn handle(
        &mut self,
        AdmitMission(terms, lane): AdmitMission,
        context: &mut Context<Self>,
    ) -> Result<()> {
        self.admit(&terms, &lane, context)
    }
}

/// Puts a mission in the account's queue. The answer comes when that is durable.
#[derive(Message)]
#[rtype(result = "Result<u32>")]
pub(crate) struct StartMission {
    pub clearance: Clearance,
    pub environment: Option<Secrets>,
    pub watcher: Option<Watcher>,
    pub asked: Asked,
}

impl Handler<StartMission> for Turn {
    type Result = ResponseFuture<Result<u32>>;

    fn handle(&mut self, start: StartMission, context: &mut Context<Self>) -> Self::Result {
        match self.start(start, context).transpose() {
            Some(answer) => respond(answer),
            None => Box::pin(async { Ok(0) }),
        }
    }
}

/// Takes one turn of an open mission. The answer is the turn's number, and comes when its intent is durable.
#[derive(Message)]
#[rtype(result = "Result<u32>")]
pub(crate) struct TakeStep {
    pub mission: MissionId,
    pub action: Action,
    pub arguments: String,
    pub screening: Option<Screening>,
    pub environment: Option<Secrets>,
    pub watcher: Option<Watcher>,
    pub asked: Asked,
}

impl Handler<TakeStep> for Turn {
    type Result = ResponseFuture<Result<u32>>;

    fn handle(&mut self, step: TakeStep, context: &mut Context<Self>) -> Self::Result {
        let TakeStep { mission, action, arguments, screening, environment, watcher, asked } = step;
        let first = self.place(mission) != Place::Waiting;
        let admitted = self.running(mission, context).and_then(|work| {
            admit::step(&work.run, &action, first)?;
            (work.environment, work.watcher) = (environment, watcher);
            Ok(())
        });
        respond(admitted.map(|()| {
            self.give(mission, Order::Step { action, arguments, screening, asked }, context)
        }))
    }
}

/// Ends an open mission whose work is done.
#[derive(Message)]
#[rtype(result = "Result<u32>")]
pub(crate) struct FinishMission(pub MissionId, pub Asked);

impl Handler<FinishMission> for Turn {
    type Result = ResponseFuture<Result<u32>>;

    fn handle(
        &mut self,
        FinishMission(mission, asked): FinishMission,
        context: &mut Context<Self>,
    ) -> Self::Result {
        let admitted = self.running(mission, context).and_then(|work| admit::order(&work.run));
        respond(admitted.map(|()| self.give(mission, Order::Finish(asked), context)))
    }
}
