//! Owns tombstones and stop-all, and resumes stops that were left unfinished.

mod follow;

use std::rc::Rc;

use actix::{Actor, AsyncContext, Context, Handler, Message, ResponseFuture, WrapFuture};
use checkrein_events::event::{
    Cause, DispatchResumed, DispatchStopped, StopRequested, StopSettled,
};
use checkrein_events::{Draft, MissionId, Name, Position, Result, Stream, Subject};
use checkrein_projections::view::{Dispatch, MissionState};
pub(crate) use follow::{Followed, see_through, settled};
use serde_json::{Value, json};

use crate::append::{Append, Asked, Guard};
use crate::directory::{ActorName, Mailbox, ask};
use crate::errors::{present, was_stopped};
use crate::fence::{Enforced, dispatch_guard, enforce};
use crate::live::{Live, Scope, StopState, Stopping};
use crate::services::Services;
use crate::supervisor::{self, Child, supervised};

pub(crate) struct Cancellation {
    services: Rc<Services>,
}

impl Cancellation {
    fn new(services: Rc<Services>) -> Self {
        Self { services }
    }

    fn describe(&self) -> Value {
        json!({"dispatch_stopped": self.services.query(|query| Ok(query.dispatch() == Dispatch::Stopped)).ok()})
    }

    /// Follows a tombstone's stop to its end, whatever becomes of the one who asked for it.
    fn follow(&self, mission: MissionId, account: Name, context: &mut Context<Self>) {
        let services = Rc::clone(&self.services);
        let work = async move {
            services.journal.barrier().await;
            let stream = Stream::Stop(mission);
            let Ok(version @ 1..) = services.log.version(&stream) else { return };
            let mut stopping =
                Stopping::unreached(Live::Mission(mission, account), Cause::Requested);
            if let StopState::Recorded = settled(&services, &mut stopping).await {
                let settle = || {
                    Ok(match services.log.version(&stream)? == version {
                        true => Append::guarded(
                            Draft::new(StopSettled { mission }),
                            [Guard(stream.clone(), version)],
                        ),
                        false => Append::default(),
                    })
                };
                // If the log has failed, the next start takes this up.
                let _ = services.journal.insist(settle).await;
            }
        };
        context.spawn(work.into_actor(self));
    }
}

impl Actor for Cancellation {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let unfinished = self.services.log.open_streams(|stream, account| match stream {
            Stream::Stop(mission) => Some((*mission, account.clone())),
            _ => None,
        });
        for (mission, account) in unfinished.unwrap_or_default() {
            self.follow(mission, account, context);
        }
    }
}

supervised!(Cancellation, |old| Self::new(Rc::clone(&old.services)));

impl Child for Cancellation {}

pub(crate) fn actor(services: &Rc<Services>) -> Mailbox<Cancellation> {
    supervisor::child(services, ActorName::Cancellation, || Cancellation::new(Rc::clone(services)))
}

/// One attempt at a mission's tombstone, for [`see_through`]. A mission that is over needs none.
pub(crate) async fn stop_mission(
    services: &Rc<Services>,
    mission: MissionId,
    asked: &Asked,
) -> Result<Enforced> {
    let state = present(services.query(|query| query.mission_state(mission))?)?;
    // An expired mission still needs one, since the clock could be set back.
    if state.is_over() && state != MissionState::Expired {
        return Ok(Enforced::needless());
    }
    let account = present(services.query(|query| query.account_of(mission))?)?;
    let version = services.log.version(&Stream::Mission(mission))?;
    ask(&actor(services), StopMission { mission, account, version, asked: asked.clone() }).await
}

/// Stops one mission that was not over when its stream was at `version`.
#[derive(Message)]
#[rtype(result = "Result<Enforced>")]
struct StopMission {
    mission: MissionId,
    account: Name,
    version: Position,
    asked: Asked,
}

impl Handler<StopMission> for Cancellation {
    type Result = ResponseFuture<Result<Enforced>>;

    fn handle(&mut self, stop: StopMission, context: &mut Context<Self>) -> Self::Result {
        let StopMission { mission, account, version, asked } = stop;
        let append = if self.services.log.version(&Stream::Stop(mission)).is_ok_and(|v| v > 0) {
            Append::default()
        } else {
            self.follow(mission, account.clone(), context);
            let tombstone = asked.answer(StopRequested { mission, account: account.clone() });
            let guards =
                [Guard(Stream::Mission(mission), version), Guard(Stream::Stop(mission), 0)];
            Append::guarded(tombstone, guards)
        };
        let enforced = enforce(
            &self.services,
            append,
            Scope::Work(Subject::Mission(mission)),
            Cause::Requested,
        );
        Box::pin(async move {
            let mut enforced = enforced.await?;
            // A mission that is not under way is ended too, but only on the strength of its tombstone.
            if enforced.recorded.is_ok() {
                let live = Live::Mission(mission, account);
                enforced
                    .stoppings
                    .entry(live.clone())
                    .or_insert(Stopping::unreached(live, Cause::Requested));
            }
            Ok(enforced)
        })
    }
}

#[derive(Message)]
#[rtype(result = "Result<Enforced>")]
pub(crate) struct StopDispatch(pub Asked);

impl Handler<StopDispatch> for Cancellation {
    type Result = ResponseFuture<Result<Enforced>>;

    fn handle(&mut self, StopDispatch(asked): StopDispatch, _: &mut Context<Self>) -> Self::Result {
        let append = Append::facts([asked.answer(DispatchStopped)]);
        Box::pin(enforce(&self.services, append, Scope::All, Cause::StopAll))
    }
}

#[derive(Message)]
#[rtype(result = "Result<()>")]
pub(crate) struct ResumeDispatch(pub Asked);

impl Handler<ResumeDispatch> for Cancellation {
    type Result = ResponseFuture<Result<()>>;

    fn handle(
        &mut self,
        ResumeDispatch(asked): ResumeDispatch,
        _: &mut Context<Self>,
    ) -> Self::Result {
        // A needless resume would move the stream, and so stop every mission that relies on it.
        let services = &self.services;
        let append =
            services.log.guard(Stream::Dispatch).map(|guard| match dispatch_guard(services) {
                Ok(_) => Append::default(),
                Err(_) => Append::guarded(asked.answer(DispatchResumed), [guard]),
            });
        let committed = append.map(|append| services.journal.commit(append));
        Box::pin(async { committed?.await.map(drop) })
    }
}

/// Checks that dispatch is enabled and that the mission has no tombstone. The answer is the dispatch stream's version.
#[derive(Message)]
#[rtype(result = "Result<Position>")]
pub(crate) struct CheckNotStopped(pub MissionId);

impl Handler<CheckNotStopped> for Cancellation {
    type Result = Result<Position>;

    fn handle(
        &mut self,
        CheckNotStopped(mission): CheckNotStopped,
        _: &mut Context<Self>,
    ) -> Self::Result {
        if self.services.log.version(&Stream::Stop(mission))? > 0 {
            return Err(was_stopped(mission));
        }
        dispatch_guard(&self.services).map(|Guard(_, version)| version)
    }
}
