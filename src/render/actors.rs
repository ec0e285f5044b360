//! The supervision tree, and one actor of it.

use checkrein_actors::api::{ActorState, ActorView, Inspected};
use checkrein_events::{Clock, SystemClock, visible};
use checkrein_projections::view::{HostActorView, word};
use serde_json::Value;

use super::layout::{Facts, hanging, width};
use super::system::event;
use super::words::{self, Tone, bold, count, dim, time, toned};

fn state(state: ActorState) -> String {
    let tone = match state {
        ActorState::Running => Tone::Good,
        ActorState::Restarting => Tone::Busy,
        ActorState::Failed => Tone::Bad,
    };
    toned(tone, word(&state))
}

fn padded(text: &str, to: usize) -> String {
    format!("{text}{}", " ".repeat(to.saturating_sub(width(text))))
}

pub(crate) fn tree(actors: &[ActorView]) -> String {
    let branch = |(index, actor): (usize, &ActorView)| match actor.parent {
        None => actor.actor.clone(),
        Some(_) if index + 1 == actors.len() => format!("{} {}", dim("└─"), actor.actor),
        Some(_) => format!("{} {}", dim("├─"), actor.actor),
    };
    let names: Vec<String> = actors.iter().enumerate().map(branch).collect();
    let widest = names.iter().map(|name| width(name)).max().unwrap_or(0);
    let headings = dim(format_args!("{:widest$}  STATE       MAILBOX  RESTARTS", "ACTOR"));
    let rows = names.iter().zip(actors).map(|(name, actor)| {
        let (name, state) = (padded(name, widest), padded(&state(actor.state), 10));
        format!("{name}  {state}  {:>7}  {:>8}", actor.mailbox, actor.restarts)
    });
    std::iter::once(headings).chain(rows).collect::<Vec<_>>().join("\n")
}

/// One of a series of trees.
pub(crate) fn tree_now(actors: &[ActorView]) -> String {
    format!("\n{}\n{}", bold(time(SystemClock.now())), tree(actors))
}

/// A value from an actor's memory, without JSON's punctuation.
fn remembered(value: &Value) -> String {
    let between = if value[0].is_object() { "\n\n" } else { "\n" };
    match value {
        Value::Null => dim("-"),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => visible(text).into_owned(),
        Value::Array(items) if items.is_empty() => dim("none"),
        Value::Array(items) => items.iter().map(remembered).collect::<Vec<_>>().join(between),
        Value::Object(fields) => {
            let field =
                |(name, value): (&String, _)| format!("{}: {}", label(name), remembered(value));
            fields.iter().map(field).collect::<Vec<_>>().join("\n")
        }
    }
}

fn label(field: &str) -> String {
    visible(field).replace('_', " ")
}

fn memory(memory: Option<&Value>) -> String {
    let Some(Value::Object(fields)) = memory else {
        return format!("  {}: it did not answer in time", toned(Tone::Unknown, "unknown"));
    };
    let widest = fields.keys().map(String::len).max().unwrap_or(0);
    let line = |(name, value): (&String, _)| {
        let lead = format!("  {}  ", dim(padded(&label(name), widest)));
        hanging(&lead, &remembered(value), width(&lead))
    };
    fields.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn inspected(inspected: &Inspected) -> String {
    let (actor, mut facts) = (&inspected.actor, Facts::default());
    facts.add("State", state(actor.state));
    facts.add("Mailbox", count(actor.mailbox, "message"));
    facts.add("Restarts", actor.restarts);
    let events = match &inspected.events[..] {
        [] => format!("  {}", dim("none lately")),
        events => events.iter().map(event).collect::<Vec<_>>().join("\n"),
    };
    format!(
        "{}\n\n{}\n{}\n\n{}\n{events}",
        facts.under(bold(format_args!("Actor {}", actor.actor))),
        bold("In memory"),
        memory(inspected.memory.as_ref()),
        bold("Latest events"),
    )
}

pub(crate) fn restarted(actor: &ActorView) -> String {
    let (name, state) = (&actor.actor, state(actor.state));
    match actor.state {
        ActorState::Running => format!("Actor {name} was rebuilt from the log, and is {state}."),
        _ => format!("Actor {name} is not back: it is {state}. See: checkrein tree"),
    }
}

pub(crate) fn host_actor(view: &HostActorView) -> String {
    let mut facts = Facts::default();
    facts.add("Events", view.events);
    for event in &view.latest {
        let by = event
            .by
            .as_ref()
            .map(|by| format!(" by {}", visible(&by.to_string())))
            .unwrap_or_default();
        let mission =
            event.mission.map(|it| format!(", with mission {}", it.short())).unwrap_or_default();
        let value = event.value.as_ref().map(|it| format!("{:.200}", it.to_string()));
        facts.add(
            "Event",
            format_args!(
                "{}, {}{by}{mission}\n{}",
                event.position,
                time(event.time),
                words::content(value.as_deref())
            ),
        );
    }
    if let Some(erasure) = &view.erasure {
        facts.add("Erased", words::who_and_when(erasure));
    }
    facts.under(bold(format_args!("Actor {}", visible(&view.actor))))
}
