//! One message of a task.

use checkrein_actors::api::{Inbox, MessageState, MessageView, TaskView};
use checkrein_events::event::{MessageKind, Stage};
use checkrein_events::visible;
use checkrein_projections::view::word;
use serde_json::Value;

use crate::render::layout::Facts;
use crate::render::words::{Tone, bold, dim, time, toned, who_and_when};

/// Each line is marked, so that an agent's words cannot pass for ours.
fn theirs(text: &Value) -> String {
    let lines = text.as_str().unwrap_or_default().split('\n');
    lines.map(|line| format!("{} {}", dim("│"), visible(line))).collect::<Vec<_>>().join("\n")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn name(id: &Value) -> String {
    visible(id.as_str().unwrap_or_default()).into_owned()
}

pub(super) fn heading(message: &MessageView) -> String {
    let state = match message.state {
        MessageState::Held => toned(Tone::Busy, "held"),
        MessageState::Applied => "delivered".into(),
        MessageState::Rejected => toned(Tone::Bad, "rejected"),
        MessageState::DuplicateTurn => "a repeat, not run again".into(),
        MessageState::Stopped => "never delivered".into(),
    };
    let (kind, at) = (bold(word(&message.kind)), time(message.received_at));
    format!("{}'s {kind} at {at}: {state}", message.sender)
}

/// A signature covers all of the payload, so all of it is shown.
pub(super) fn facts(message: &MessageView) -> Facts {
    let (mut facts, payload) = (Facts::default(), &message.payload);
    let input = &payload["input"];
    for (label, text) in [
        ("Requirement", &input["requirement"]),
        ("Criteria", &input["criteria"]),
        ("Text", &payload["text"]),
        ("Summary", &payload["summary"]),
    ] {
        if text.is_string() {
            facts.add(label, theirs(text));
        }
    }
    for excerpt in items(&input["excerpts"]) {
        facts
            .add("Excerpt", format_args!("{}\n{}", name(&excerpt["id"]), theirs(&excerpt["text"])));
    }
    match message.kind {
        MessageKind::Result => {
            facts.add(
                "Evidence",
                items(&payload["evidence"]).map(name).collect::<Vec<_>>().join(", "),
            );
        }
        MessageKind::Question => facts.add("Id", visible(&message.event_id)),
        _ => {}
    }
    if let Some(rejected) = &message.rejected {
        facts.add("Rejected", who_and_when(rejected));
    }
    facts
}

pub(super) fn add_approvals(facts: &mut Facts, task: &TaskView, message: &MessageView) {
    let (requester, worker) = (&task.requester.agent, &task.worker.agent);
    let recipient = if message.sender == *worker { requester } else { worker };
    for awaited in &message.awaiting {
        let what = match (awaited.stage, &awaited.mission) {
            (Stage::Delivery, _) => {
                format!("delivery: the owner of {} lets this go to {recipient}", message.sender)
            }
            (Stage::Execution, Some(approval)) => format!(
                "execution: the owner of {worker} lets it run one prompt on this, with tools off, by {}\n{}",
                time(approval.expires),
                dim(format_args!("That also signs the turn's mission, {}", approval.digest)),
            ),
            (Stage::Execution, None) => {
                format!("execution: the owner of {worker} closes this repeat, and nothing runs")
            }
        };
        facts.add("Needs", what);
    }
}

pub(crate) fn message(message: &MessageView) -> String {
    facts(message).under(heading(message))
}

pub(crate) fn inbox(inbox: &Inbox) -> String {
    let shown = |it: &MessageView| format!("Task {}, {}\n\n", it.task, message(it));
    let messages: String = inbox.messages.iter().map(shown).collect();
    match messages.is_empty() {
        true => "No new message has reached this agent.".into(),
        false => format!("{messages}For later ones: checkrein task inbox --after {}", inbox.cursor),
    }
}
