//! The one stop. A request, a revocation, a stop-all and a shutdown differ only in what they record and whom they reach.

use std::collections::BTreeMap;
use std::rc::Rc;

use checkrein_events::event::{Cause, ShutdownRequested};
use checkrein_events::{Draft, Error, Kind, MissionId, Position, Principal, Result, Subject};
use checkrein_projections::Query;
use checkrein_projections::view::{
    CalculationView, Dispatch, ReadView, SessionView, StopView, ToolCallView, Verdict,
};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::unsettled;
use crate::append::{Append, Asked};
use crate::cancellation::{self, Followed, StopDispatch};
use crate::directory::ask;
use crate::errors::present;
use crate::fence::{self, Enforced};
use crate::grant::{self, RevokeGrant};
use crate::live::{Live, Scope, StopState};
use crate::progress::Watcher;
use crate::services::Services;
use crate::task::{self, CancelState, TaskView};
use crate::{compute, host, session, tool_call};

/// What came of a stop or a revocation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Stopped {
    /// False if the work was halted but the log could not take that, so a restart will not know of it.
    pub recorded: bool,
    /// Each mission that it stopped, and each within its reach whose earlier stop is still unknown.
    pub stops: Vec<StopView>,
    /// Each calculation that was running. One that came to its own end first has no `cause`.
    pub calculations: Vec<CalculationView>,
    /// Each direct read that was under way.
    pub reads: Vec<ReadView>,
    /// Each launched agent that it stopped, and the latest 100 within its reach that may still be running.
    pub sessions: Vec<SessionView>,
    /// The tool call that was named, as it now stands.
    #[serde(default)]
    pub tool_calls: Vec<ToolCallView>,
    /// The task that was named, as it now stands.
    #[serde(default)]
    pub tasks: Vec<TaskView>,
    /// Why some of the work within its reach cannot be shown, if its records are damaged or lost. That work may still be running.
    #[serde(default)]
    pub unreadable: Option<Error>,
}

impl Stopped {
    /// Whether any of the work has not been seen to cease, and has not been settled.
    pub fn may_still_run(&self) -> bool {
        self.unreadable.is_some()
            || self.stops.iter().any(|stop| stop.quarantined && stop.cessation == Verdict::Unknown)
            || self.calculations.iter().any(|it| it.cessation == Some(Verdict::Unknown))
            || self.sessions.iter().any(|it| it.running || it.is_unsettled())
            || self.tasks.iter().any(|it| it.cancel == Some(CancelState::Requested))
    }

    fn of_missions(recorded: bool, stops: Vec<StopView>) -> Self {
        let (calculations, reads, sessions, tool_calls, tasks) = Default::default();
        Self { recorded, stops, calculations, reads, sessions, tool_calls, tasks, unreadable: None }
    }
}

/// Stops the work in `scope`, and resolves once all of it has ended or has been given up on.
pub(crate) async fn stop(
    services: &Rc<Services>,
    scope: Scope,
    asked: &Asked,
    watcher: Option<&Watcher>,
) -> Result<Stopped> {
    let cause = match scope {
        Scope::All => Cause::StopAll,
        Scope::Grant(_) => Cause::Revoked,
        Scope::Work(_) => Cause::Requested,
    };
    if let Scope::Work(Subject::Task(task)) = scope {
        task::check_may_cancel(&asked.by, &*task::row(services, task)?)?;
    }
    if let Scope::Work(Subject::Actor(_)) = scope {
        return Err(host::acts_on_nothing());
    }
    let was_live = matches!(scope, Scope::Work(subject) if services.live.runs(subject));
    let attempt =
        async || record(services, scope, was_live, &without_spent_key(services, asked)).await;
    let mut unended = compute::unended(services, scope).unwrap_or_default();
    let mut lost = services.lost_calculations.subscribe();
    let mut followed = cancellation::see_through(services, (scope, cause), watcher, attempt).await;
    // A calculation whose actor failed has no gate, and the successor may not yet have recorded it as lost.
    unended.extend(compute::unended(services, scope).unwrap_or_default());
    // Both the beginning and the loss of one may have reached the log between those two looks.
    let lost = (0..lost.len()).filter_map(|_| lost.try_recv().ok());
    unended.extend(lost.filter(|(id, _)| scope.reaches(Subject::Research(*id), || None)));
    for (research, number) in unended {
        followed.recorded &= compute::recover(services, research).await.is_ok();
        let live = Live::Calculation(research, number);
        if followed.reached.iter().all(|(reached, _)| *reached != live) {
            followed.reached.push((live, StopState::Recorded));
        }
    }
    let killed = unsettled::end(services, scope).await;
    let answer = |query: &Query| {
        let mut stopped = report(query, &followed)?;
        if let Scope::Work(subject) = scope {
            add_named((services, query), subject, &asked.by, &mut stopped)?;
        }
        unsettled::name(query, scope, &killed, &mut stopped).map(|()| stopped)
    };
    services.query_readable(answer).await
}

/// Stops each of `missions`, all at once.
pub(crate) async fn stop_missions(
    services: &Rc<Services>,
    missions: Vec<MissionId>,
    asked: &Asked,
    watcher: Option<&Watcher>,
) -> Result<Stopped> {
    let each = missions
        .into_iter()
        .map(|mission| stop(services, Scope::Work(Subject::Mission(mission)), asked, watcher));
    join_all(each).await.into_iter().try_fold(
        Stopped::of_missions(true, Vec::new()),
        |mut all, one| {
            let one = one?;
            (all.recorded, all.unreadable) =
                (all.recorded && one.recorded, all.unreadable.take().or(one.unreadable));
            all.stops.extend(one.stops);
            Ok(all)
        },
    )
}

/// One attempt to record the stop and fence what it reaches.
async fn record(
    services: &Rc<Services>,
    scope: Scope,
    was_live: bool,
    asked: &Asked,
) -> Result<Enforced> {
    match scope {
        Scope::All => ask(&cancellation::actor(services), StopDispatch(asked.clone())).await,
        Scope::Grant(grant) => {
            let revoked =
                ask(&grant::actor(services), RevokeGrant { grant, asked: asked.clone() }).await?;
            // Its tasks' turns run under grants of their own, and must be fenced before this is acknowledged.
            let stops = match task::live_with(services, |party| party.grant == grant) {
                Ok(tasks) => {
                    join_all(tasks.into_iter().map(|task| task::stop(services, task, None))).await
                }
                Err(error) => vec![Err(error)],
            };
            Ok(stops.into_iter().fold(revoked, Enforced::and))
        }
        Scope::Work(subject) => match subject.kind() {
            Kind::Mission(mission) => cancellation::stop_mission(services, mission, asked).await,
            Kind::ToolCall(call) => tool_call::stop(services, call, asked).await,
            Kind::Session(session) => session::stop(services, session, asked).await,
            Kind::Research(research) => compute::stop(services, research, was_live, asked).await,
            Kind::Task(task) => task::stop(services, task, Some(&asked.by)).await,
            Kind::Actor(_) => Err(host::acts_on_nothing()),
        },
    }
}

/// `asked` without its key, if an attempt whose answer was lost has already put that key in the log.
fn without_spent_key(services: &Services, asked: &Asked) -> Asked {
    let answer = |key| services.log.read(|rows| rows.answer_to(&asked.by, key));
    match asked.request.as_ref().map(|request| answer(&request.key)) {
        Some(Ok(Some(_))) => asked.unkeyed(),
        _ => asked.clone(),
    }
}

/// Says what became of each running thing that a stop reached.
fn report(query: &Query, Followed { recorded, reached }: &Followed) -> Result<Stopped> {
    let mut stopped = Stopped::of_missions(*recorded, Vec::new());
    for (live, state) in reached {
        match (live, state) {
            (_, StopState::Unrecorded(stop)) => stopped.stops.push(StopView::clone(stop)),
            // A mission that ended by itself as the stop came has no stop to show.
            (&Live::Mission(mission, _), _) => stopped.stops.extend(query.stop(mission)?),
            // Work whose beginning was never recorded has no view, and is left out.
            (&Live::Session(session), _) => stopped.sessions.extend(query.session(session)?),
            (&Live::Calculation(id, number), _) => stopped.calculations.extend(
                query.research(id)?.and_then(|it| compute::numbered(it.calculations, number).ok()),
            ),
            (&Live::Read(id, number), _) => {
                let mut read =
                    query.research(id)?.and_then(|it| compute::numbered(it.reads, number).ok());
                read.iter_mut().for_each(|read| read.data = None);
                stopped.reads.extend(read);
            }
        }
    }
    Ok(stopped)
}

/// Adds how the work that was named now stands, where the stop itself has not shown that.
fn add_named(
    (services, query): (&Services, &Query),
    subject: Subject,
    by: &Principal,
    stopped: &mut Stopped,
) -> Result<()> {
    match subject.kind() {
        Kind::Mission(mission) if stopped.stops.is_empty() => {
            stopped.stops.extend(query.stop_as_it_stands(mission)?)
        }
        Kind::Mission(_) | Kind::Session(_) | Kind::Research(_) | Kind::Actor(_) => {}
        Kind::ToolCall(call) => {
            let call = present(query.tool_call(call)?)?;
            tool_call::check_at_rest(&call)?;
            stopped.tool_calls.push(call);
        }
        Kind::Task(task) => {
            // The evidence of the worker's stop is not for the requester to read.
            stopped.stops.retain(|_| matches!(by, Principal::Operator(_)));
            stopped.tasks.push(task::view_in((services, query), by, task)?);
        }
    }
    Ok(())
}

/// The missions that the stop-all at `position` stopped, and whatever is still unknown.
pub(crate) async fn stopped_by(services: &Services, position: Position) -> Result<Stopped> {
    let mut stops = services
        .pages(None, usize::MAX, |query, before| query.stops_by(position, before))
        .await?
        .items;
    stops.reverse();
    let killed = unsettled::end(services, Scope::All).await;
    let answer = |query: &Query| {
        let mut stopped = Stopped::of_missions(true, stops.clone());
        unsettled::name(query, Scope::All, &killed, &mut stopped).map(|()| stopped)
    };
    services.query_readable(answer).await
}

/// How the work that a stop-all `ended` stands now. It acts on nothing.
pub(crate) fn as_it_stands(query: &Query, ended: &[Subject]) -> Result<Stopped> {
    let mut stopped = Stopped::of_missions(true, Vec::new());
    for subject in ended {
        match subject.kind() {
            Kind::Mission(mission) => stopped.stops.extend(query.stop_as_it_stands(mission)?),
            Kind::Session(session) => stopped.sessions.extend(query.session(session)?),
            Kind::Research(research) => {
                let all = query.research(research)?.into_iter().flat_map(|it| it.calculations);
                stopped.calculations.extend(all.rev().find(|it| it.cause == Some(Cause::StopAll)));
            }
            Kind::ToolCall(_) | Kind::Task(_) | Kind::Actor(_) => {}
        }
    }
    if query.dispatch() == Dispatch::Stopped {
        unsettled::name(query, Scope::All, &BTreeMap::new(), &mut stopped)?;
    }
    Ok(stopped)
}

/// Stops the work that cannot outlast a shutdown. If there is any, and an operator asked, the log says who.
pub(crate) async fn stop_for_shutdown(
    services: &Rc<Services>,
    by: Option<Principal>,
) -> Result<Stopped> {
    let stops_work = services.live.all().iter().any(|gate| !gate.outlasts_shutdown());
    let request = by.filter(|_| stops_work).map(|by| Draft::new(ShutdownRequested).by(by));
    let attempt = async || {
        fence::enforce(services, Append::facts(request.clone()), Scope::All, Cause::Shutdown).await
    };
    let followed =
        cancellation::see_through(services, (Scope::All, Cause::Shutdown), None, attempt).await;
    // A second shutdown reaches nothing, and finds the projections closed.
    if followed.reached.is_empty() {
        return Ok(Stopped::of_missions(followed.recorded, Vec::new()));
    }
    services.query_readable(|query| report(query, &followed)).await
}
