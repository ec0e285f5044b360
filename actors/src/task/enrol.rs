//! Giving agents their owners, and enrolling tasks between them.

use std::rc::Rc;
use std::time::Duration;

use checkrein_events::event::{
    DELEGATE, OwnerBound, Party, TaskBudget, TaskEnrolled, task_of_agent,
};
use checkrein_events::{
    Code, Error, Name, OwnerBinding, Position, Principal, PublicKey, Result, Signed, Stream,
    Timestamp,
};
use futures_util::future::join_all;
use serde_json::json;

use super::advance::{live_with, stop_unwanted};
use super::gather::{brief, find};
use super::rights::wrong_sender;
use super::{TaskInput, canonical, decide};
use crate::account;
use crate::append::{Append, Asked, Guard};
use crate::grant::{self, check_key, check_signature};
use crate::progress::Watcher;
use crate::services::Services;

/// Makes `key` the owner of `agent`, in place of the binding at `replaces`, and cancels the tasks of its last owner.
pub(crate) async fn bind_owner(
    services: &Rc<Services>,
    (agent, key): (&Name, PublicKey),
    (replaces, signed): (Position, Signed),
    enroll_with: Option<&str>,
    watcher: Option<&Watcher>,
    asked: &Asked,
) -> Result<()> {
    check_key(&key)?;
    check_signature(
        &signed,
        &OwnerBinding { log: services.log_id.get(), agent: agent.clone(), key, replaces },
    )?;
    // An enrolment is for good, so it waits until the signature has been checked.
    if let Some(adapter) = enroll_with {
        account::enroll(services, (agent, adapter), Default::default(), None, asked).await?;
    }
    if task_of_agent(&account::named(services, &asked.by, agent)?.account).is_some() {
        return Err(Error::input(
            "bad_name",
            format!("the name {agent} is kept for a task's own missions"),
            "Use another.",
        ));
    }
    let attempt = async || {
        let signer = grant::signer(services, signed.key, None, asked).await?;
        match owner_of(services, agent)? {
            Some((owner, _)) if owner == key => Ok(()),
            current if current.map_or(0, |(_, binding)| binding) != replaces => {
                Err(Error::refused(
                    "stale_binding",
                    format!("the owner of {agent} has changed since this was signed"),
                    "Look again, and repeat it if it is still wanted.",
                ))
            }
            _ => {
                let bound = asked.aside(OwnerBound { agent: agent.clone(), key, signed });
                let guards = [signer, services.log.guard(Stream::Tasks)?];
                services.journal.commit(Append::guarded(bound, guards)).await.map(drop)
            }
        }
    };
    services.journal.retrying(attempt).await?;
    let tasks = live_with(services, |party| party.agent == *agent)?;
    let stopped =
        join_all(tasks.into_iter().map(|task| stop_unwanted(services, task, watcher))).await;
    stopped.into_iter().try_for_each(|task| task.map(drop))
}

fn owner_of(services: &Services, agent: &Name) -> Result<Option<(PublicKey, Position)>> {
    services.query(|query| Ok(query.owners().get(agent).copied()))
}

/// `agent`'s side of a task with `other`, a guard on its grant, and when that lapses.
async fn party(
    services: &Services,
    agent: &Name,
    other: &Name,
) -> Result<(Party, Guard, Timestamp)> {
    let (owner, binding) = owner_of(services, agent)?.ok_or_else(|| {
        let hint = format!("An operator can run: checkrein task bind {agent} PUBLIC_KEY");
        Error::refused("no_owner", format!("agent {agent} has no owner"), hint)
    })?;
    let live = grant::live_for(services, agent, Some(other)).await?.into_iter();
    let covering = live.filter(|it| it.capabilities.iter().any(|name| *name == *DELEGATE));
    let (expires, grant) = covering.map(|it| (it.expires, it.grant)).max().ok_or_else(|| {
        let hint = format!("Both directions are needed. An operator can run: checkrein grant {other} --allow {DELEGATE} --for 8h --agent {agent}");
        Error::refused("no_grant", format!("agent {agent} has no live grant to exchange tasks with {other}"), hint)
    })?;
    // The guard names the grant's issue and not its latest event, so that a revocation since it was listed fails it.
    let stream = Stream::Grant(grant);
    let latest = services.log.record(services.log.version(&stream)?)?;
    let issued = Some(latest.envelope.previous_in_stream)
        .filter(|it| *it > 0)
        .unwrap_or(latest.envelope.position);
    Ok((Party { agent: agent.clone(), owner, binding, grant }, Guard(stream, issued), expires))
}

/// A task that is asked for.
pub(crate) struct NewTask {
    pub id: String,
    pub from: Name,
    pub to: Name,
    pub input: TaskInput,
    pub budget: TaskBudget,
}

/// Enrols a task, unless the very same one is there already, and gives its position.
pub(crate) async fn delegate(
    services: &Rc<Services>,
    new: &NewTask,
    asked: &Asked,
) -> Result<Position> {
    super::envelope::check_id("id", &new.id)?;
    new.input.check()?;
    let enrolled = services.journal.retrying(async || enrol(services, new, asked).await).await;
    if enrolled.as_ref().is_err_and(|error| error.is(Code::ActorRestarted)) {
        // It may be in the log all the same, and the timer must then hear of it.
        services.journal.barrier().await;
    }
    super::wake(services);
    enrolled
}

async fn enrol(
    services: &Services,
    NewTask { id, from, to, input, budget }: &NewTask,
    asked: &Asked,
) -> Result<Position> {
    let unchanged = services.log.guard(Stream::Tasks)?;
    let owner = owner_of(services, from)?.map(|(key, _)| Principal::Owner(key));
    if asked.by.agent() != Some(from) && owner.as_ref() != Some(&asked.by) {
        return Err(wrong_sender(format!("only {from} or its owner can delegate its tasks")));
    }
    if services.query(|query| query.task_named(id))?.is_some() {
        let mut same = find(services, &asked.by, id)?.filter(|task| {
            let terms = &task.terms;
            (&terms.requester.agent, &terms.worker.agent, &terms.budget) == (from, to, budget)
        });
        if let Some(task) = same.clone() {
            let brief = services.query_content(|query| brief(query, &task)).await?;
            same.take_if(|_| brief.is_none_or(|it| it.input != *input));
        }
        let taken = || {
            Error::refused(
                "task_exists",
                format!("the name {id} is another task's"),
                "Use a new name.",
            )
        };
        return same.map(|task| task.position).ok_or_else(taken);
    }
    let (requester, out, out_ends) = party(services, from, to).await?;
    let (worker, back, back_ends) = party(services, to, from).await?;
    if requester.owner == worker.owner {
        let message = format!("{from} and {to} have one key, and so one owner");
        return Err(Error::refused(
            "same_owner",
            message,
            "A task needs two owners. For your own agents, use a mission.",
        ));
    }
    account::prompt_action(services, &account::view(services, to)?)?;
    services.check_room()?;
    decide::admit(services.query(|query| Ok(query.task_load()))?, *budget, &services.limits.tasks)?;
    let deadline = services.now().plus(Duration::from_millis(budget.duration_ms));
    let enrolled =
        asked.aside(TaskEnrolled { id: id.clone(), requester, worker, budget: *budget, deadline });
    let enrolled = enrolled.with(services.seal(&canonical::canonical(&json!(input))?));
    let before = Some(out_ends.min(back_ends));
    services
        .journal
        .commit(Append { before, ..Append::guarded(enrolled, [unchanged, out, back]) })
        .await
}
