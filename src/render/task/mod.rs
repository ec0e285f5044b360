//! Tasks between two owners' agents.

mod message;
mod next;
mod rows;

use checkrein_actors::api::{
    CancelState, MessageState, MessageView, OwnerView, TaskStatus, TaskView, TaskWait,
};
use checkrein_events::event::{CancelCause, MessageKind};
use checkrein_events::{Name, PublicKey, visible};
use checkrein_projections::view::word;
pub(crate) use message::{inbox, message};
pub(super) use rows::waits_for;

use super::layout::Facts;
use super::words::{Tone, bold, content, time_and_distance, toned, who_and_when};

/// Whom a task is shown to, which decides the commands that it offers.
pub(crate) struct Reader {
    pub agent: Option<Name>,
    pub key: Option<PublicKey>,
}

impl Reader {
    fn owns(&self, party: &OwnerView) -> bool {
        self.key == Some(party.owner)
    }

    fn speaks_for(&self, party: &OwnerView) -> bool {
        self.owns(party) || self.agent.as_ref() == Some(&party.agent)
    }
}

fn is_over(task: &TaskView) -> bool {
    matches!(task.status, TaskStatus::Accepted | TaskStatus::Cancelled | TaskStatus::Failed)
}

/// Work that may still be going on is never called cancelled.
fn state(task: &TaskView) -> String {
    let tone = match task.status {
        _ if task.cancel == Some(CancelState::Requested) => {
            return toned(Tone::Unknown, "cancel requested");
        }
        _ if task.uncertain && !is_over(task) => return toned(Tone::Unknown, "uncertain"),
        TaskStatus::Accepted => Tone::Good,
        TaskStatus::Failed => Tone::Bad,
        TaskStatus::Cancelled => Tone::Plain,
        _ => Tone::Busy,
    };
    toned(tone, word(&task.status))
}

fn because(cause: CancelCause) -> &'static str {
    match cause {
        CancelCause::Requested => "by hand",
        CancelCause::Deadline => "because its time ran out",
        CancelCause::GrantEnded => "because one of its grants ended",
        CancelCause::OwnerChanged => "because one of its agents was bound again",
        CancelCause::Restored => "because the log was restored",
    }
}

fn standing(task: &TaskView) -> String {
    let is_held = task.messages.iter().any(|it| it.state == MessageState::Held);
    let cause = task.cancel_cause.map_or("", because);
    let detail = match (task.cancel, task.waiting) {
        (Some(CancelState::Requested), _) => {
            format!(
                " ({cause}). It takes no more messages, but its work is NOT known to have stopped."
            )
        }
        (Some(CancelState::Observed), _) => {
            format!(
                " {cause}, and {}: its work was never sent, was seen at rest, or has been settled.",
                toned(Tone::Good, "observed")
            )
        }
        _ if task.uncertain => ", since what became of a turn is unknown.".into(),
        _ if is_held || is_over(task) => String::new(),
        (_, Some(TaskWait::Input)) => ", since the worker has asked a question.".into(),
        (_, Some(TaskWait::ApprovalRejected)) => ", since an owner rejected a message.".into(),
        (_, Some(TaskWait::Failure)) => ", but its last turn left no reply.".into(),
        (_, None) => String::new(),
    };
    state(task) + &detail
}

fn side(party: &OwnerView, reader: &Reader) -> String {
    let whose = if reader.owns(party) { "your key" } else { "key" };
    format!("{}, owned by {whose} {}", party.agent, party.owner.fingerprint())
}

fn facts(task: &TaskView, reader: &Reader) -> String {
    let (mut facts, budget, spent) = (Facts::default(), task.budget, &task.spent);
    facts.add("State", standing(task));
    facts.add("From", side(&task.requester, reader));
    facts.add("To", side(&task.worker, reader));
    if !is_over(task) && task.status != TaskStatus::ResultReady {
        facts.add("Deadline", time_and_distance(task.deadline));
    }
    facts.add(
        "Spent",
        format_args!(
            "{}/{} turns, {}/{} messages, {}/{} reports of progress; tokens {}",
            spent.turns,
            budget.turns,
            spent.messages,
            budget.messages,
            spent.progress,
            budget.progress,
            task.usage.tokens.map_or("unknown".into(), |tokens| tokens.to_string()),
        ),
    );
    if let Some(cancelled) = &task.cancelled {
        facts.add("Cancelled", who_and_when(cancelled));
    }
    if let Some(erasure) = &task.erasure {
        facts.add("Content", super::words::erasure(erasure, task.erased));
    }
    super::salvage::add_lost(&mut facts, &task.content_lost);
    if let Some(quarantine) = &task.quarantine {
        facts.add("In doubt", visible(&quarantine.reason));
        facts.add("Seen", content(quarantine.evidence.as_deref()));
    }
    facts.under(bold(format_args!("Task {}", task.task)))
}

/// All of a task. What waits for a signature comes last, beside the command that gives it.
pub(crate) fn task(task: &TaskView, reader: &Reader) -> String {
    let mut parts = vec![facts(task, reader)];
    for shown in &task.messages {
        let mut facts = message::facts(shown);
        let awaits_acceptance = task.status == TaskStatus::ResultReady
            && (shown.kind, shown.state) == (MessageKind::Result, MessageState::Applied);
        message::add_approvals(&mut facts, task, shown);
        if shown.state == MessageState::Held || awaits_acceptance {
            facts.add("Digest", shown.digest);
        }
        parts.push(facts.under(message::heading(shown)));
    }
    parts.push(next::next(task, reader));
    parts.join("\n\n")
}

/// A task with only the message that waits for a signature.
pub(super) fn awaiting_signature(task: &TaskView, shown: &MessageView, reader: &Reader) -> String {
    let mut said = message::facts(shown);
    message::add_approvals(&mut said, task, shown);
    said.add("Digest", shown.digest);
    format!("{}\n\n{}", said.under(message::heading(shown)), facts(task, reader))
}

/// What was just `done` to a task, and where that leaves it.
pub(crate) fn task_after(done: &str, task: &TaskView, reader: &Reader) -> String {
    format!("{done}\nTask {}: {}\n\n{}", task.task, standing(task), next::next(task, reader))
}
