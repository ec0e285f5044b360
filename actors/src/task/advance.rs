//! Bringing a task's missions into line with the task. Every step can be taken again, so a crash between two loses nothing.

use std::rc::Rc;

use checkrein_events::event::{CancelCause, Cause, Party, TaskCancelled};
use checkrein_events::{Code, Draft, MissionId, Position, Principal, Result, Subject};
use checkrein_projections::Query;
use futures_util::future::join_all;

use super::decide::Execution;
use super::gather::{Gathered, as_task, brief, gather, required};
use super::{TaskView, messages, reply};
use crate::append::{Append, Asked};
use crate::cancellation;
use crate::errors::restarted;
use crate::fence::Enforced;
use crate::live::Scope;
use crate::mission::{self, Attendance};
use crate::progress::Watcher;
use crate::services::Services;

fn unwanted_missions(services: &Services, gathered: &Gathered) -> Result<Vec<MissionId>> {
    let (situation, epoch) = (gathered.situation(services), services.log.writer_started()?);
    let missions = gathered.task.missions().zip(&gathered.executions);
    let unwanted = missions.filter(|((turn, _), (_, it))| situation.is_unwanted(turn, *it, epoch));
    Ok(unwanted.map(|((_, mission), _)| mission).collect())
}

/// Records the cancellation that `by` asks for, or else one that is due.
async fn record_cancellation(
    services: &Services,
    task: Position,
    by: Option<&Principal>,
) -> Result<()> {
    let gathered = gather(services, task)?;
    let cancelled = |cause| Draft::new(TaskCancelled { task, cause });
    let cancelled = match (by, gathered.situation(services).lapse()) {
        (Some(by), _) if !gathered.task.is_over() => {
            cancelled(CancelCause::Requested).by(by.clone())
        }
        (_, Some(cause)) => cancelled(cause),
        (_, None) => return Ok(()),
    };
    // Only the tasks' own stream guards it: a grant's end must not get in its way.
    services
        .journal
        .commit(Append::guarded(cancelled, gathered.guards.first().cloned()))
        .await
        .map(drop)
}

/// One attempt at all the stopping that a task needs. With `by`, that is who cancels it.
///
/// The cancellation is durable before any mission is told to stop.
pub(crate) async fn stop(
    services: &Rc<Services>,
    task: Position,
    by: Option<&Principal>,
) -> Result<Enforced> {
    services.journal.retrying(async || record_cancellation(services, task, by).await).await?;
    let (asked, unwanted) = (as_task(task), unwanted_missions(services, &gather(services, task)?)?);
    let stops =
        unwanted.into_iter().map(|mission| cancellation::stop_mission(services, mission, &asked));
    Ok(join_all(stops).await.into_iter().fold(Enforced::needless(), Enforced::and))
}

/// The tasks that still have work to stop, and that have an `affected` party.
pub(crate) fn live_with(
    services: &Services,
    affected: impl Fn(&Party) -> bool,
) -> Result<Vec<Position>> {
    services.query(|query| {
        let tasks = query.live_tasks().into_iter().filter_map(|task| query.task(task).transpose());
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        Ok(tasks
            .iter()
            .filter(|task| task.parties().into_iter().any(&affected))
            .map(|task| task.position)
            .collect())
    })
}

/// Cancels the task if it has lapsed, and gives it as it stands once it has no mission that it does not want.
pub(super) async fn stop_unwanted(
    services: &Rc<Services>,
    task: Position,
    watcher: Option<&Watcher>,
) -> Result<Gathered> {
    loop {
        let gathered = gather(services, task)?;
        if gathered.situation(services).lapse().is_none()
            && unwanted_missions(services, &gathered)?.is_empty()
        {
            return Ok(gathered);
        }
        let scope = (Scope::Work(Subject::Task(task)), Cause::Requested);
        let followed = cancellation::see_through(services, scope, watcher, async || {
            stop(services, task, None).await
        })
        .await;
        services.check_open()?;
        if !followed.recorded {
            return Err(restarted());
        }
    }
}

/// Starts the turn that was released, or takes in its reply.
pub(super) async fn move_on(services: &Rc<Services>, gathered: &Gathered) -> Result<()> {
    let Some(mission) = gathered.task.active_turn().and_then(|turn| turn.header.mission) else {
        return Ok(());
    };
    let asked = as_task(gathered.task.position);
    match gathered.execution(mission) {
        Some(Execution::Released) => begin_turn(services, mission, &asked).await,
        _ if gathered.situation(services).reply_is_due() => {
            collect_reply(services, gathered, mission, &asked).await
        }
        _ => Ok(()),
    }
}

/// A turn that is refused is ended, or it would go out by itself long after, when a stop-all or a quarantine is lifted.
async fn begin_turn(services: &Rc<Services>, mission: MissionId, asked: &Asked) -> Result<()> {
    match mission::start(services, mission, &Attendance::default(), asked).await {
        Err(error) if !error.is(Code::ActorRestarted) && !error.is(Code::Conflict) => {
            let scope = (Scope::Work(Subject::Mission(mission)), Cause::Requested);
            let stop = async || cancellation::stop_mission(services, mission, asked).await;
            cancellation::see_through(services, scope, None, stop).await;
            Ok(())
        }
        started => started,
    }
}

/// Makes a held message of what the runtime said.
async fn collect_reply(
    services: &Rc<Services>,
    gathered: &Gathered,
    mission: MissionId,
    asked: &Asked,
) -> Result<()> {
    services.check_room()?;
    let read = |query: &Query| Ok((brief(query, &gathered.task)?, query.last_receipt(mission)?));
    let (brief, receipt) = services.query_content(read).await?;
    let brief = required(brief)?;
    let said = receipt.and_then(|receipt| receipt.stdout?.text).unwrap_or_default();
    let (kind, payload) = reply::read(&said, &brief.input);
    let envelope =
        messages::compose(&gathered.task, &brief, reply::event_id(mission), kind, payload, None);
    messages::take_in(services, (gathered, &brief), &envelope, None, asked).await.map(drop)
}

/// The task as `by` sees it, once its missions are in line with it.
pub(crate) async fn advanced(
    services: &Rc<Services>,
    by: &Principal,
    task: Position,
) -> Result<TaskView> {
    // This may be the answer to a cancellation, which must not be given while a turn could still go out.
    let gathered = stop_unwanted(services, task, None).await?;
    // What fails here is tried again by the timer, and the view says how far it got.
    let _ = move_on(services, &gathered).await;
    super::view(services, by, task).await
}
