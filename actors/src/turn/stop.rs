//! Stopping a mission's work.

use std::rc::Rc;

use actix::{ActorFutureExt, AsyncContext, Context, Handler, Message};
use checkrein_adapters::Reply;
use checkrein_events::event::{Cause, Cessation, Outcome, Stop};
use checkrein_events::{MissionId, ReceiptId, Result, Stream};
use checkrein_projections::view::StopView;
use tokio::time::Instant;
use tracing::Instrument;

use super::flight::{UpService, held_back};
use super::link::Link;
use super::run::{Flight, Run, StopProgress};
use super::state::RunState;
use super::{Turn, Work, flight};
use crate::live::{StopState, Stopping};

/// Says that a fence has closed the gate of one of the account's missions.
#[derive(Message)]
#[rtype(result = "()")]
pub(super) struct GateClosed(pub MissionId);

impl Handler<GateClosed> for Turn {
    type Result = ();

    fn handle(&mut self, GateClosed(mission): GateClosed, context: &mut Context<Self>) {
        self.moved(mission, context);
    }
}

/// Stops one mission, even if it was never started. The answer comes at once, and is `None` if it has ended.
#[derive(Message)]
#[rtype(result = "Result<Option<Stopping>>")]
pub(crate) struct StopRun(pub MissionId, pub Cause);

impl Handler<StopRun> for Turn {
    type Result = Result<Option<Stopping>>;

    fn handle(
        &mut self,
        StopRun(mission, cause): StopRun,
        context: &mut Context<Self>,
    ) -> Self::Result {
        // Work that is under way stops even if the log cannot be read.
        let loaded = self.load(context);
        if !self.works.contains_key(&mission) {
            loaded?;
            let logged: RunState = self.services.log.fold(&Stream::Run(mission))?.state;
            if !logged.ended {
                self.works.insert(mission, self.work(Run::new(mission, logged, None)));
            }
        }
        let stopping = self.works.get(&mission).map(|work| work.gate.close(cause));
        self.moved(mission, context);
        Ok(stopping)
    }
}

impl Work {
    /// The open turn, if it has reached the account and its outcome is not known.
    fn turn_at_large(&self) -> Option<ReceiptId> {
        let at_large = matches!(self.run.flight, Flight::Out | Flight::Landed(Outcome::Unknown, _));
        at_large.then(|| self.run.mission.receipt(self.run.logged.turns))
    }
}

impl Turn {
    /// Begins to stop the mission if a fence has closed its gate.
    pub(super) fn heed_gate(&mut self, mission: MissionId, context: &mut Context<Self>) {
        if let Some((cause, _)) = self.works.get(&mission).and_then(|work| work.gate.closed()) {
            self.begin_stop(mission, cause, context);
        }
    }

    /// Closes the gate, and asks the account to stop if anything has reached it.
    pub(super) fn begin_stop(
        &mut self,
        mission: MissionId,
        cause: Cause,
        context: &mut Context<Self>,
    ) {
        let Some(work) = self.works.get_mut(&mission).filter(|work| work.run.stop.is_none()) else {
            return;
        };
        let span = tracing::info_span!("stop", %mission, ?cause, account = %self.account);
        span.in_scope(|| tracing::info!("stopping"));
        let Stopping { begun, .. } = work.gate.close(cause);
        if let Some((sink, _)) = &work.sending {
            sink.stop_waiting();
            if begun.is_none() {
                work.land(Ok(held_back())).map(|task| context.cancel_future(task));
            }
        }
        let last_sent = match work.run.flight {
            Flight::None | Flight::Landed(Outcome::NotSent, _) => work.run.logged.last_sent,
            Flight::Out | Flight::Landed(..) => work.run.logged.open_turn,
        };
        // A clock that has gone back must not date the stop before what it stops.
        let began = last_sent.into_iter().fold(self.services.now(), Ord::max);
        let stop = work.run.stop.insert(StopProgress { cause, began, cessation: None });
        let lost = cause == Cause::Disconnected && work.run.logged.leased;
        let must_look = |link: &&Rc<Link>| last_sent.is_some() || lost && link.is_real_time();
        let Some(link) = self.link.as_ref().filter(must_look) else {
            let evidence = match work.run.logged.turns {
                0 => "nothing was sent",
                _ => "nothing was sent since it last took the account",
            };
            stop.cessation = Some((Cessation::NothingSent, evidence.into()));
            return;
        };
        let target = checkrein_adapters::Work { mission, turn: work.turn_at_large() };
        let patience = self.services.limits.stop_patience;
        let until = Instant::now() + patience;
        let name = |turn| work.run.clearance.as_ref()?.directions_of(turn)?.name.clone();
        let service = |turn| UpService {
            turn,
            name: name(turn),
            output: work.service_outputs.get(&turn).cloned(),
        };
        let services = work.run.services().map(service).collect();
        let looking =
            flight::cease_with(services, Rc::clone(link), target, began, patience).instrument(span);
        work.looking = Some(context.spawn(actix::fut::wrap_future(looking).map(
            move |looked, this: &mut Self, context| {
                this.looked(mission, looked, until, context);
            },
        )));
    }

    fn looked(
        &mut self,
        mission: MissionId,
        looked: (Cessation, String),
        until: Instant,
        context: &mut Context<Self>,
    ) {
        let Some(work) = self.works.get_mut(&mission) else { return };
        work.looking = None;
        let at_rest = looked.0 != Cessation::Unknown;
        if let Some(stop) = &mut work.run.stop {
            stop.cessation = Some(match &work.run.ran_on {
                // What this host shows says nothing of that one, whose writer may even wake and send.
                Some(node) => {
                    let evidence =
                        format!("it ran on the node {node}, which cannot be looked at from here");
                    (Cessation::Unknown, evidence)
                }
                None => looked,
            });
        }
        if work.sending.is_none() {
            return self.moved(mission, context);
        }
        // Work that is at rest gets the remaining time to say how its turn ended.
        let grace = if at_rest {
            until.saturating_duration_since(Instant::now())
        } else {
            Default::default()
        };
        context.run_later(grace, move |this, context| {
            let silent = Reply::new(
                Outcome::Unknown,
                "it was sent, and no outcome came back before the stop gave up",
            );
            if let Some(task) = this.works.get_mut(&mission).and_then(|work| work.land(Ok(silent)))
            {
                context.cancel_future(task);
                this.moved(mission, context);
            }
        });
    }

    /// Once the log has failed, a stop that has run its course is reported without being recorded.
    ///
    /// The mission is kept, since this is now the only place where a later stop can learn what came of it.
    pub(super) fn give_up_recording(&self, mission: MissionId) {
        let Some(work) = self.works.get(&mission).filter(|work| work.unrecordable) else { return };
        if let Some(StopProgress { cause, began, cessation: Some((cessation, evidence)) }) =
            &work.run.stop
        {
            let stop = Stop { cause: *cause, began: *began, cessation: *cessation };
            let view = StopView::new(mission, self.account.clone(), stop, Some(evidence.clone()));
            work.gate.reach(StopState::Unrecorded(Box::new(view)));
        }
    }
}
