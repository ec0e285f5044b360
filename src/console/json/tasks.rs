//! An owner's decisions on a task. As with missions, the key signs only what the page showed and posted back.

use checkrein_actors::api::{
    AcceptTask, CancelTask, DecideMessage, MessageState, MessageView, Say, SettleTask, ShowTask,
    TaskView,
};
use checkrein_events::event::{Finding, MessageKind, Stage};
use checkrein_events::{Approval, Hash, LogId, Position, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::signing::not_what_was_shown;
use crate::console::visit::Visit;

/// One task.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Task {
    /// Its name.
    pub task: String,
}

/// Approves or rejects one stage of a held message.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Decide {
    /// The task.
    task: String,
    /// The task's `log`.
    log: LogId,
    /// The message's digest.
    digest: Hash,
    /// The stage that awaits the console's key.
    stage: Stage,
    /// That stage's `mission`, if it has one.
    mission: Option<Approval>,
    /// Whether to approve it.
    approved: bool,
}

/// Answers a worker's question, in the requester's name. The answer is then held for both owners, like any other.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reply {
    /// The task.
    task: String,
    /// How many messages the task was shown to have, so that the same form sent twice is one answer.
    messages: usize,
    /// The question's `event_id`.
    question: String,
    /// The answer.
    text: String,
}

/// Accepts a result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Accept {
    /// The task.
    task: String,
    /// The task's `log`.
    log: LogId,
    /// The result's digest.
    digest: Hash,
}

/// Says what became of an uncertain turn.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settle {
    /// The task.
    task: String,
    /// The task's `log`.
    log: LogId,
    /// The `position` of the task's quarantine.
    quarantine: Position,
    /// What the owner found.
    outcome: Finding,
    /// How they found it.
    note: String,
}

/// The message that [`AcceptTask::sign`] signs for.
pub(crate) fn result_of(task: &TaskView) -> Option<&MessageView> {
    let applied = task.messages.iter().filter(|it| it.state == MessageState::Applied);
    applied.rev().find(|it| it.kind == MessageKind::Result)
}

pub(crate) async fn task(visit: Visit, Task { task }: Task) -> Result<TaskView> {
    visit.read(ShowTask { task }).await
}

async fn task_in(visit: &Visit, task: String, log: LogId) -> Result<TaskView> {
    let task = Some(visit.read(ShowTask { task }).await?).filter(|task| task.log == log);
    task.ok_or_else(|| not_what_was_shown("digest_mismatch", "that task was in another log"))
}

pub(crate) async fn decide_message(visit: Visit, shown: Decide) -> Result<TaskView> {
    let (task, key) = (task_in(&visit, shown.task, shown.log).await?, visit.console.backend.key()?);
    let message = task.messages.iter().find(|message| message.digest == shown.digest);
    let message = message.ok_or_else(|| {
        not_what_was_shown("digest_mismatch", "the task has no message with that digest")
    })?;
    let not_ours =
        || not_what_was_shown("not_awaited", "that decision does not await this console's key");
    let awaited = message.awaiting.iter().find(|awaited| awaited.owner == key.public());
    if awaited.filter(|it| it.stage == shown.stage).ok_or_else(not_ours)?.mission != shown.mission {
        return Err(not_what_was_shown("approval_changed", "that is not its turn's mission"));
    }
    let decision = DecideMessage::sign(&key, &task, message, shown.approved);
    visit.change(decision.ok_or_else(not_ours)?).await
}

pub(crate) async fn answer_task(visit: Visit, reply: Reply) -> Result<TaskView> {
    let answer = Say {
        task: reply.task,
        key: format!("console-{}", reply.messages),
        kind: MessageKind::Answer,
        payload: json!({"text": reply.text}),
        in_reply_to: Some(reply.question),
    };
    Ok(visit.console.backend.speak(answer).await?.task)
}

pub(crate) async fn accept_task(visit: Visit, shown: Accept) -> Result<TaskView> {
    let (task, key) = (task_in(&visit, shown.task, shown.log).await?, visit.console.backend.key()?);
    let result = result_of(&task).filter(|result| result.digest == shown.digest);
    let accept = result.and_then(|_| AcceptTask::sign(&key, &task)).ok_or_else(|| {
        not_what_was_shown("digest_mismatch", "that is not the digest of this task's result")
    })?;
    visit.change(accept).await
}

pub(crate) async fn settle_task(visit: Visit, shown: Settle) -> Result<TaskView> {
    let (task, key) = (task_in(&visit, shown.task, shown.log).await?, visit.console.backend.key()?);
    let held = task.quarantine.as_ref().filter(|held| held.position == shown.quarantine);
    let settle = held.and_then(|_| SettleTask::sign(&key, &task, shown.outcome, shown.note));
    let gone = || not_what_was_shown("not_uncertain", "the task has no such turn");
    visit.change(settle.ok_or_else(gone)?).await
}

pub(crate) async fn cancel_task(visit: Visit, Task { task }: Task) -> Result<TaskView> {
    visit.stop(CancelTask { task }).await
}
