//! An owner's signed decisions, and cancelling.

use checkrein_actors::api::{
    AcceptTask, CancelState, CancelTask, DecideMessage, MessageState, SettleTask, ShowTask,
    TaskView,
};
use checkrein_events::event::{Finding, MessageKind};
use checkrein_events::{Error, Hash, Result};
use checkrein_projections::view::word;

use super::Party;
use crate::cli::Exit;
use crate::render;

pub(super) fn exit_of(task: &TaskView) -> Exit {
    if task.cancel == Some(CancelState::Requested) { Exit::Unknown } else { Exit::Done }
}

fn report(party: &Party, done: &str, task: &TaskView) -> Exit {
    party.invocation.screen.show(task, || render::task_after(done, task, &party.reader()));
    Exit::Done
}

/// The user gives the digest of what they read, and the key signs only if that matches.
fn mismatch(task: &TaskView, what: &str) -> Error {
    Error::refused(
        "digest_mismatch",
        format!("that is not the digest of the {what} of task {}", task.task),
        format!(
            "Read it with `checkrein task show {}`, and give the digest shown there.",
            task.task
        ),
    )
}

pub(super) fn decide(
    party: &mut Party,
    task: String,
    digest: Option<Hash>,
    approved: bool,
) -> Result<Exit> {
    let key = party.key(if approved { "task approve" } else { "task reject" })?;
    let task = party.call(&ShowTask { task })?;
    let not_yours = || {
        let message = format!("no message of task {} waits for your key", task.task);
        Error::refused("not_awaited", message, task.next.clone())
    };
    let held =
        task.messages.iter().find(|it| it.state == MessageState::Held).ok_or_else(not_yours)?;
    if digest.is_some_and(|digest| digest != held.digest) {
        return Err(mismatch(&task, "held message"));
    }
    let decision = DecideMessage::sign(&key, &task, held, approved).ok_or_else(not_yours)?;
    let (verb, stage) = (if approved { "approved" } else { "rejected" }, word(&decision.stage));
    let decided = party.call(&decision)?;
    Ok(report(party, &format!("You {verb} the {stage} of the {}.", word(&held.kind)), &decided))
}

pub(super) fn accept(party: &mut Party, task: String, digest: Hash) -> Result<Exit> {
    let key = party.key("task accept")?;
    let task = party.call(&ShowTask { task })?;
    let acceptance = AcceptTask::sign(&key, &task).ok_or_else(|| {
        let message = format!("task {} has no result to accept", task.task);
        Error::refused("no_result", message, task.next.clone())
    })?;
    let mut applied = task.messages.iter().filter(|it| it.state == MessageState::Applied);
    if applied.rfind(|it| it.kind == MessageKind::Result).is_none_or(|it| it.digest != digest) {
        return Err(mismatch(&task, "result"));
    }
    let accepted = party.call(&acceptance)?;
    Ok(report(party, "You accepted the result.", &accepted))
}

pub(super) fn settle(
    party: &mut Party,
    task: String,
    outcome: Finding,
    note: String,
) -> Result<Exit> {
    let key = party.key("task settle")?;
    let task = party.call(&ShowTask { task })?;
    let settlement =
        SettleTask::sign(&key, &task, outcome, note).ok_or_else(|| match task.uncertain {
            true => {
                let message = format!("only the owner of {} can settle it", task.worker.agent);
                Error::refused("wrong_owner", message, "Ask that owner, or an operator.")
            }
            false => {
                let message = format!("task {} has no turn to settle", task.task);
                Error::refused("not_uncertain", message, task.next.clone())
            }
        })?;
    let settled = party.call(&settlement)?;
    Ok(report(party, &format!("You settled the turn as {}.", word(&outcome)), &settled))
}

pub(super) fn cancel(party: &mut Party, task: String) -> Result<Exit> {
    let cancelled = party.call(&CancelTask { task })?;
    report(party, "The cancellation is recorded.", &cancelled);
    Ok(exit_of(&cancelled))
}
