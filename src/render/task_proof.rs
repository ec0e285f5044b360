//! What the proof of a task says.

use checkrein_events::event::Outcome;
use checkrein_events::visible;
use checkrein_projections::view::{Verdict, because, word};
use checkrein_replay::{MessageAnswer, TaskAnswers, TaskTurnAnswer};

use super::layout::Facts;
use super::proof::work_end;
use super::words::{self, Tone, bold, content, count, time, toned};
use checkrein_projections::view::WorkEnd;

pub(super) fn answers(task: &TaskAnswers) -> String {
    let (mut about, checkpoint) = (Facts::default(), &task.checkpoint);
    about.add("Task", format_args!("{}: {}", visible(&task.task), task.status));
    about.add(
        "Checkpoint",
        format_args!("position {}, signed by {}", checkpoint.position, checkpoint.signer),
    );
    [about.under(toned(Tone::Good, "The proof verifies.")), allowed(task), ran(task), stopped(task)]
        .join("\n\n")
}

fn allowed(task: &TaskAnswers) -> String {
    let mut facts = Facts::default();
    for (label, party) in [("Requester", &task.requester), ("Worker", &task.worker)] {
        let (agent, owner, binder) = (&party.agent, &party.owner, &party.bound_by);
        facts.add(
            label,
            format_args!("{agent}, whose owner holds key {owner}\nbound by key {binder}"),
        );
    }
    task.messages.iter().for_each(|message| facts.add("Message", decided(task, message)));
    if let Some(accepted) = &task.acceptance {
        let (agent, at) = (&task.requester.agent, time(accepted.accepted_at));
        facts.add("Accepted", format_args!("by the owner of {agent}, {at}"));
    }
    facts.under(format_args!(
        "{} Each owner decided for their own agent.",
        bold("Who allowed this?")
    ))
}

fn decided(task: &TaskAnswers, message: &MessageAnswer) -> String {
    let decisions = message.decisions.iter().map(|it| {
        let party = if it.signer == task.requester.owner { &task.requester } else { &task.worker };
        let verdict = if it.approved { "approved" } else { "rejected" };
        format!("\n{} {verdict} by the owner of {}", word(&it.stage), party.agent)
    });
    let undecided = if message.decisions.is_empty() { ", with no decision" } else { "" };
    let (kind, position) = (word(&message.kind), message.position);
    format!("{kind}, at event {position}{undecided}{}", String::from_iter(decisions))
}

fn outcome(turn: &TaskTurnAnswer) -> Option<Outcome> {
    turn.receipt.as_ref().map(|receipt| receipt.outcome)
}

fn ran(task: &TaskAnswers) -> String {
    let mut facts = Facts::default();
    for (turn, number) in task.turns.iter().zip(1..) {
        let said = turn.receipt.as_ref().map_or("it has no intent".into(), |it| {
            let evidence = it.evidence.as_deref().map(|text| format!(": {}", content(Some(text))));
            let (outcome, receipt) = (words::outcome(it.outcome), it.receipt.short());
            format!("receipt {receipt}, {outcome}{}", evidence.unwrap_or_default())
        });
        facts.add("Turn", format_args!("{number}: {said}"));
    }
    let sent =
        Vec::from_iter(task.turns.iter().filter_map(outcome).filter(|it| *it != Outcome::NotSent));
    // A restore leaves a turn in doubt that has no intent in the log.
    let lost = |turn: &TaskTurnAnswer| turn.receipt.is_none() && !has_ceased(turn);
    let verdict = if sent.contains(&Outcome::Unknown) || task.turns.iter().any(lost) {
        toned(Tone::Unknown, "Unknown.")
    } else if sent.is_empty() {
        "No: nothing was sent.".into()
    } else {
        toned(Tone::Good, format_args!("{} ran.", count(sent.len(), "turn")))
            + " Only an audit shows that none ran twice."
    };
    facts.under(format_args!("{} {verdict}", bold("Did it run once?")))
}

fn has_ceased(turn: &TaskTurnAnswer) -> bool {
    match &turn.stop {
        Some(stop) => stop.cessation == Verdict::Verified,
        None => !matches!(outcome(turn), Some(Outcome::Unknown | Outcome::Interrupted)),
    }
}

fn stopped(task: &TaskAnswers) -> String {
    let mut facts = Facts::default();
    if let Some(cancelled) = &task.cancellation {
        facts.add(
            "Cancelled",
            format_args!("{}: {}", time(cancelled.cancelled_at), word(&cancelled.cause)),
        );
    }
    let ends = Vec::from_iter(task.turns.iter().map(|turn| turn.receipt.as_ref().map(work_end)));
    for ((turn, end), number) in task.turns.iter().zip(&ends).zip(1..) {
        if let Some(WorkEnd::ByAdapter(how)) = end {
            facts.add("Ended", format_args!("turn {number}: {}", visible(how)));
        }
        if let Some(stop) = &turn.stop {
            let (cause, evidence) = (because(stop.cause), content(stop.evidence.as_deref()));
            facts.add("Stopped", format_args!("turn {number}, because {cause}: {evidence}"));
        }
        if let Some(settled) = &turn.reconciliation {
            let who = settled.signer.as_ref().map(|key| format!("key {key}"));
            let who = who.unwrap_or_else(|| "the account's own history".into());
            let (finding, note) = (word(&settled.outcome), content(settled.note.as_deref()));
            facts.add("Settled", format_args!("turn {number}, {finding}, by {who}: {note}"));
        }
    }
    let verdict = if !task.turns.iter().all(has_ceased) {
        toned(Tone::Unknown, "Unknown.")
    } else if task.status == "unfinished" {
        "The task was not over yet.".into()
    } else if task.turns.iter().any(|turn| turn.ending.is_none()) {
        toned(Tone::Unknown, "Unknown.") + " A turn had no end yet."
    } else if task.turns.iter().any(|turn| turn.stop.is_some()) {
        toned(Tone::Good, "Yes, verified.")
    } else if task.turns.is_empty() {
        "There was nothing to stop.".into()
    } else if ends.iter().any(|end| matches!(end, Some(WorkEnd::ByAdapter(_)))) {
        toned(Tone::Good, "Yes, but not every turn by itself.")
    } else if ends.contains(&Some(WorkEnd::NotShown)) {
        WorkEnd::NotShown.answer().into()
    } else {
        toned(Tone::Good, "Each turn ended by itself.")
    };
    facts.under(format_args!("{} {verdict}", bold("Did it really stop?")))
}
