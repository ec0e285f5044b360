//! Gathering all that a decision on one task rests on.

use std::sync::Arc;

use checkrein_events::event::task_agent;
use checkrein_events::{
    Code, Error, MissionId, Position, Principal, Result, Stream, Timestamp, visible,
};
use checkrein_projections::Query;
use checkrein_projections::task::{Load, Task};
use checkrein_projections::view::{GrantState, MissionState, QuarantineView};
use serde_json::json;

use super::decide::{Brief, Execution, Situation};
use super::envelope::Envelope;
use super::rights::Caller;
use super::{TaskInput, canonical};
use crate::append::{Asked, Guard};
use crate::errors::present;
use crate::services::Services;

/// A task as it stands, and the guards under which a decision on it still holds.
///
/// It takes no content to gather, so a task can be stopped whatever has become of that.
pub(crate) struct Gathered {
    pub task: Arc<Task>,
    /// The worker's quarantine, if one of this task's missions holds it.
    pub quarantine: Option<QuarantineView>,
    pub executions: Vec<(MissionId, Execution)>,
    /// The first is on the tasks' own stream, and the others on its grants.
    pub guards: Vec<Guard>,
    /// When the first of its grants lapses. No guard sees that.
    pub grants_end: Timestamp,
    grants_live: bool,
    still_bound: bool,
    load: Load,
}

pub(super) fn caller<'a>(services: &Services, by: &'a Principal) -> Result<Caller<'a>> {
    services.query(|query| Ok(Caller::new(by, query)))
}

/// The task with this name, if `by` may see it. To anyone but its parties and operators there is none.
pub(crate) fn find(services: &Services, by: &Principal, name: &str) -> Result<Option<Arc<Task>>> {
    services.query(|query| {
        Ok(query.task_named(name)?.filter(|task| Caller::new(by, query).may_see(task)))
    })
}

pub(crate) fn named(services: &Services, by: &Principal, name: &str) -> Result<Arc<Task>> {
    find(services, by, name)?.ok_or_else(|| {
        let message = format!("there is no task `{:.100}`", visible(name));
        Code::NoSuchTask.error(message, "See `checkrein task list`.")
    })
}

pub(crate) fn row(services: &Services, task: Position) -> Result<Arc<Task>> {
    present(services.query(|query| query.task(task))?)
}

pub(super) fn gather(services: &Services, position: Position) -> Result<Gathered> {
    let task = row(services, position)?;
    let mut guards = vec![services.log.guard(Stream::Tasks)?];
    let (mut grants_live, mut grants_end) = (true, Timestamp(i64::MAX));
    for grant in task.parties().map(|party| party.grant) {
        let view = present(services.query(|query| query.grant(grant))?)?;
        grants_live &= view.state == GrantState::Live;
        grants_end = grants_end.min(view.expires);
        guards.push(services.log.guard(Stream::Grant(grant))?);
    }
    let (still_bound, load) = services.query(|query| {
        Ok((task.parties().into_iter().all(|it| query.still_binds(it)), query.task_load()))
    })?;
    let quarantine = services.query(|query| query.quarantine(&task.terms.worker.agent))?;
    let standing = |(_, mission)| Ok((mission, execution(services, mission, quarantine.as_ref())?));
    let executions = task.missions().map(standing).collect::<Result<_>>()?;
    let quarantine =
        quarantine.filter(|it| task.missions().any(|(_, mission)| mission == it.mission));
    Ok(Gathered {
        task,
        quarantine,
        executions,
        guards,
        grants_end,
        grants_live,
        still_bound,
        load,
    })
}

impl Gathered {
    pub fn execution(&self, mission: MissionId) -> Option<Execution> {
        self.executions.iter().find(|(id, _)| *id == mission).map(|(_, execution)| *execution)
    }

    /// When time alone would cancel it.
    pub fn lapses_at(&self) -> Timestamp {
        self.task.terms.deadline.min(self.grants_end)
    }

    pub fn situation<'a>(&'a self, services: &'a Services) -> Situation<'a> {
        Situation {
            task: &self.task,
            limits: &services.limits.tasks,
            load: self.load,
            still_bound: self.still_bound,
            grants_live: self.grants_live,
            execution: self
                .task
                .active_turn()
                .and_then(|turn| self.execution(turn.header.mission?)),
            uncertain: self.executions.iter().any(|(_, it)| *it == Execution::Uncertain),
            now: services.now(),
        }
    }
}

/// `quarantine` is that of the mission's account.
fn execution(
    services: &Services,
    mission: MissionId,
    quarantine: Option<&QuarantineView>,
) -> Result<Execution> {
    // A restore leaves one quarantine for all of an account's doubtful missions.
    let shares = |held: &QuarantineView| {
        services.query(|query| {
            let since_then = query.stop(mission)?.is_some_and(|it| it.began_at >= held.since);
            Ok(since_then && query.reconciled_at(mission)?.is_none())
        })
    };
    Ok(match (present(services.query(|query| query.mission_state(mission))?)?, quarantine) {
        (_, Some(held)) if held.mission == mission => Execution::Uncertain,
        (MissionState::Unknown, Some(held)) if shares(held)? => Execution::Uncertain,
        (MissionState::Proposed, _) => Execution::Proposed,
        (MissionState::Approved, _) => Execution::Released,
        (MissionState::Expired, _) => Execution::Expired,
        (MissionState::Running, _) => Execution::Running,
        (MissionState::Succeeded, _) => Execution::Succeeded,
        _ => Execution::Fruitless,
    })
}

/// The JSON that is the content of a task's event, unless it was erased or left out of a restored archive.
fn content_at<T: serde::de::DeserializeOwned>(
    query: &Query,
    position: Position,
) -> Result<Option<T>> {
    let text = query.text_at(position)?;
    text.map(|text| present(serde_json::from_str(&text).ok())).transpose()
}

pub(super) fn envelope_at(query: &Query, position: Position) -> Result<Option<Envelope>> {
    content_at(query, position)
}

pub(super) fn brief(query: &Query, task: &Task) -> Result<Option<Brief>> {
    let Some(input) = content_at::<TaskInput>(query, task.position)? else { return Ok(None) };
    let (terms, budget) = (&task.terms, task.terms.budget);
    let budget = json!({
        "turns": budget.turns, "messages": budget.messages, "progress": budget.progress,
        "durationMs": budget.duration_ms,
    });
    let digest = canonical::digest(&json!({
        "id": terms.id, "from": terms.requester.agent, "to": terms.worker.agent,
        "actor": terms.requester.owner, "input": input, "budget": budget,
    }))?;
    Ok(Some(Brief { input, digest }))
}

/// For content without which a task cannot go on.
pub(super) fn required<T>(content: Option<T>) -> Result<T> {
    content.ok_or_else(|| {
        let hint = "If it was erased, delegate a new task. Otherwise restore an archive that has its content.";
        Error::refused("content_absent", "the task's content is not in the log", hint)
    })
}

/// The agent that a task's missions belong to, as the one who asks.
pub(super) fn as_task(task: Position) -> Asked {
    Asked::by(Principal::Agent(task_agent(task)))
}
