//! What each party is shown of a task.

use checkrein_events::event::{MessageKind, Outcome, Party, Stage};
use checkrein_events::{Approval, MissionId, Name, Position, Principal, Result, Subject};
use checkrein_projections::task::{Message, Task};
use checkrein_projections::view::{MissionView, Verdict};
use checkrein_projections::{Filter, Page, Query};
use serde_json::json;

use super::decide::Execution;
use super::gather::{Gathered, brief, caller, envelope_at, gather, named, row};
use super::rights::Caller;
use super::{Awaited, CancelState, Inbox, MessageView, OwnerView, TaskSpend, TaskUsage, TaskView};
use crate::errors::present;
use crate::mission;
use crate::services::Services;

/// The most tasks or messages in one answer.
const LISTED_MAX: usize = 32;

fn owner_view(party: &Party) -> OwnerView {
    OwnerView { agent: party.agent.clone(), owner: party.owner, binding: party.binding }
}

pub(crate) fn owners(services: &Services) -> Result<Vec<OwnerView>> {
    services.query(|query| {
        let owners = query.owners().iter();
        Ok(owners
            .map(|(agent, &(owner, binding))| OwnerView { agent: agent.clone(), owner, binding })
            .collect())
    })
}

fn to_sign(services: &Services, mission: MissionId) -> Result<Approval> {
    let MissionView { digest, deadline, .. } = mission::outline(services, mission)?;
    Ok(Approval {
        log: services.log_id.get(),
        digest,
        grant: mission.own_grant(),
        expires: deadline,
    })
}

fn message_view(
    (services, query): (&Services, &Query),
    caller: &Caller,
    task: &Task,
    message: &Message,
) -> Result<MessageView> {
    let header = message.header.clone();
    let awaited = |stage| {
        let mission = header.mission.filter(|_| stage == Stage::Execution);
        let mission = mission.map(|mission| to_sign(services, mission)).transpose()?;
        Ok(Awaited { stage, owner: task.decider(header.kind, stage).owner, mission })
    };
    // Nobody approves a cancellation, so its words would be a way round the owners.
    let withheld = header.kind == MessageKind::Cancel && caller.speaks_for(&task.terms.worker);
    let envelope = envelope_at(query, message.position)?.filter(|_| !withheld);
    Ok(MessageView {
        task: task.terms.id.clone(),
        awaiting: message.awaited().into_iter().map(awaited).collect::<Result<_>>()?,
        sender: task.route(header.kind).0.agent.clone(),
        payload: json!(envelope.map(|it| it.payload).unwrap_or_default()),
        event_id: header.event_id,
        kind: header.kind,
        seq: header.seq,
        turn_id: header.turn_id,
        in_reply_to: header.in_reply_to,
        digest: message.hash,
        state: message.state,
        rejected: query.who_and_when(message.rejected.map(|(_, at)| at))?,
        mission: header.mission,
        received_at: message.received_at,
        delivered: message.delivered,
    })
}

/// The tokens of every turn that was sent, unless one of them did not say or there is none.
fn tokens(query: &Query, task: &Task) -> Result<Option<u64>> {
    let mut sent = Vec::new();
    for (_, mission) in task.missions() {
        let receipt = query.last_receipt(mission)?.filter(|it| it.outcome != Outcome::NotSent);
        sent.extend(receipt.map(|it| it.result?.pointer("/usage/total_tokens")?.as_u64()));
    }
    Ok(sent.into_iter().reduce(|sum, tokens| Some(sum?.saturating_add(tokens?))).flatten())
}

fn cancel_state(services: &Services, gathered: &Gathered) -> Result<CancelState> {
    for &(mission, execution) in &gathered.executions {
        let ceased = match execution {
            Execution::Released | Execution::Running => false,
            Execution::Uncertain => services
                .query(|query| query.stop(mission))?
                .is_some_and(|stop| stop.cessation == Verdict::Verified),
            _ => true,
        };
        if !ceased {
            return Ok(CancelState::Requested);
        }
    }
    Ok(CancelState::Observed)
}

pub(crate) async fn view(services: &Services, by: &Principal, task: Position) -> Result<TaskView> {
    services.query_content(|query| view_in((services, query), by, task)).await
}

/// The task, with whatever content `query` has.
pub(crate) fn view_in(
    (services, query): (&Services, &Query),
    by: &Principal,
    task: Position,
) -> Result<TaskView> {
    let (gathered, caller) = (gather(services, task)?, caller(services, by)?);
    let (task, terms, situation) =
        (&gathered.task, &gathered.task.terms, gathered.situation(services));
    let readable = task.messages.iter().filter(|message| caller.may_read(task, message));
    let shows_input = !caller.speaks_for(&terms.worker)
        || readable.clone().any(|message| message.header.kind == MessageKind::Request);
    let (input, input_digest) = brief(query, task)?.map(|it| (it.input, it.digest)).unzip();
    let settles = caller.is_operator() || *by == Principal::Owner(terms.worker.owner);
    let ([turns, messages, progress], (cancel_cause, cancelled_at)) =
        (task.spent(), task.cancelled.unzip());
    let erasure = query.erasure(Subject::Task(task.position))?;
    Ok(TaskView {
        task: terms.id.clone(),
        log: services.log_id.get(),
        position: task.position,
        requester: owner_view(&terms.requester),
        worker: owner_view(&terms.worker),
        input: input.filter(|_| shows_input),
        input_digest: input_digest.unwrap_or_default(),
        status: task.status(),
        states: task.states.clone(),
        waiting: situation.waiting(),
        uncertain: situation.uncertain,
        quarantine: match settles && gathered.quarantine.is_some() {
            true => query.quarantine(&terms.worker.agent)?,
            false => None,
        },
        generation: task.generation(),
        cancel: cancel_cause.map(|_| cancel_state(services, &gathered)).transpose()?,
        cancel_cause,
        cancelled: query.who_and_when(cancelled_at)?,
        erased: query.is_erased(Subject::Task(task.position))?,
        erasure,
        content_lost: services.query(|query| query.content_lost(Subject::Task(task.position)))?,
        enrolled_at: task.enrolled_at,
        deadline: terms.deadline,
        budget: terms.budget,
        spent: TaskSpend { turns, messages, progress },
        usage: TaskUsage { tokens: tokens(query, task)?, model_requests: None, cost: None },
        messages: readable
            .map(|message| message_view((services, query), &caller, task, message))
            .collect::<Result<_>>()?,
        next: situation.next(),
    })
}

/// A page of the tasks that `by` may see, newest first. It reads on until the page is full, since a cursor that
/// named someone else's task would give that name away.
pub(crate) async fn list(
    services: &Services,
    by: &Principal,
    filter: &Filter,
    before: Option<&str>,
    limit: Option<usize>,
) -> Result<Page<TaskView>> {
    let mut end = before
        .map_or(Ok(Position::MAX), |name| named(services, by, name).map(|task| task.position))?;
    let (limit, mut page) =
        (limit.unwrap_or(LISTED_MAX).clamp(1, LISTED_MAX), Page::<TaskView>::default());
    while page.items.len() < limit {
        let (tasks, caller) = (
            services.query(|query| query.tasks_before(end, filter.pending))?,
            caller(services, by)?,
        );
        let Some(last) = tasks.last() else { break };
        end = last.position;
        let has_agent = |task: &Task| {
            filter
                .agent
                .as_ref()
                .is_none_or(|agent| task.parties().iter().any(|it| it.agent == *agent))
        };
        for task in tasks
            .iter()
            .filter(|task| {
                caller.may_see(task) && has_agent(task) && filter.admits_time(task.enrolled_at)
            })
            .take(limit - page.items.len())
        {
            page.items.push(view(services, by, task.position).await?);
        }
        tokio::task::yield_now().await;
    }
    page.next = page.items.get(limit - 1).map(|last| last.task.clone());
    Ok(page)
}

/// The messages that have reached `agent` since the position `after`.
pub(crate) async fn inbox(services: &Services, agent: &Name, after: Position) -> Result<Inbox> {
    services.query_content(|query| inbox_in((services, query), agent, after)).await
}

fn inbox_in(
    (services, query): (&Services, &Query),
    agent: &Name,
    after: Position,
) -> Result<Inbox> {
    let by = Principal::Agent(agent.clone());
    let (caller, mut messages, mut cursor) = (caller(services, &by)?, Vec::new(), after);
    for (delivered, task) in query.deliveries(agent, after, LISTED_MAX)? {
        let task = row(services, task)?;
        let message = present(task.messages.iter().find(|it| it.delivered == Some(delivered)))?;
        messages.push(message_view((services, query), &caller, &task, message)?);
        cursor = delivered;
    }
    Ok(Inbox { messages, cursor, transport_cursor: query.transport_cursor(agent)? })
}
