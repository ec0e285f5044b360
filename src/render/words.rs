//! Small pieces of text that several views share.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use checkrein_events::event::Outcome;
use checkrein_events::{Clock, Name, SystemClock, Timestamp, format_duration, visible};
use checkrein_projections::view::{MissionState, ReceiptView, StepView, WhoAndWhen, word};

use crate::quoting::request_lines;
pub(crate) use crate::quoting::{command_line, quoted};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    Good,
    Bad,
    Busy,
    /// Reserved for what is not known, so that it never looks like anything else.
    Unknown,
}

fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(super) fn toned(tone: Tone, text: impl Display) -> String {
    match tone {
        Tone::Plain => text.to_string(),
        Tone::Good => styled(AnsiColor::Green.on_default(), text),
        Tone::Bad => styled(AnsiColor::Red.on_default(), text),
        Tone::Busy => styled(AnsiColor::Cyan.on_default(), text),
        Tone::Unknown => styled(AnsiColor::Black.on(AnsiColor::Yellow).bold(), text),
    }
}

pub(crate) fn bold(text: impl Display) -> String {
    styled(Style::new().bold(), text)
}

pub(crate) fn dim(text: impl Display) -> String {
    styled(Style::new().dimmed(), text)
}

/// For what a person must not overlook.
pub(crate) fn warning(text: impl Display) -> String {
    styled(AnsiColor::Yellow.on_default().bold(), text)
}

/// Styled text without its styles.
pub(crate) fn plain(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

pub(super) fn state(state: MissionState) -> String {
    let tone = match state {
        MissionState::Succeeded => Tone::Good,
        MissionState::Failed => Tone::Bad,
        MissionState::Proposed | MissionState::Approved | MissionState::Running => Tone::Busy,
        MissionState::Rejected | MissionState::Expired | MissionState::Stopped => Tone::Plain,
        MissionState::Unknown => Tone::Unknown,
    };
    toned(tone, word(&state))
}

pub(super) fn outcome(outcome: Outcome) -> String {
    let tone = match outcome {
        Outcome::Succeeded => Tone::Good,
        Outcome::Failed => Tone::Bad,
        Outcome::Interrupted | Outcome::NotSent => Tone::Plain,
        Outcome::Unknown => Tone::Unknown,
    };
    toned(tone, word(&outcome))
}

pub(super) fn outcome_of(receipt: &ReceiptView) -> String {
    if receipt.in_flight { toned(Tone::Busy, "in flight") } else { outcome(receipt.outcome) }
}

pub(crate) use crate::quoting::count;

/// The local time, to the second.
pub(super) fn time(at: Timestamp) -> String {
    match jiff::Timestamp::from_millisecond(at.0) {
        Ok(time) => {
            time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
        }
        Err(_) => at.to_string(),
    }
}

/// The local time, and how far off it is.
pub(super) fn time_and_distance(at: Timestamp) -> String {
    let now = SystemClock.now();
    match at > now {
        true => format!("{} (in {})", time(at), format_duration(at.since(now))),
        false => format!("{} ({} ago)", time(at), format_duration(now.since(at))),
    }
}

pub(super) fn whose(agent: Option<&Name>) -> String {
    agent.map_or("the operator".into(), |agent| format!("agent {agent}"))
}

/// Text that comes from content, which may no longer be in the log.
pub(super) fn content(text: Option<&str>) -> String {
    text.map_or_else(
        || dim("(erased, being erased, or not in this copy)"),
        |text| visible(text).into_owned(),
    )
}

pub(super) fn names(names: &[Name]) -> String {
    names.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}

pub(super) fn programs(programs: Option<&[String]>) -> String {
    programs.filter(|programs| !programs.is_empty()).map_or_else(String::new, |programs| {
        format!(
            ", only {}",
            programs.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
        )
    })
}

/// A request as a first line and then a line for each other argument. Nothing in it is left out.
pub(crate) fn request(step: &StepView) -> Vec<String> {
    let Some(arguments) = &step.arguments else {
        let program = step.program.as_deref().map(quoted).unwrap_or_default();
        return vec![format!(
            "{} {program} {}",
            step.action,
            dim("(arguments not in this copy of the log)")
        )];
    };
    request_lines(&step.action, arguments)
}

/// What a runbook calls a step, to put before its command.
pub(super) fn step_label(step: &StepView) -> String {
    let Some(arguments) = step.arguments.as_ref().filter(|_| step.action == *"exec") else {
        return String::new();
    };
    let name =
        arguments.get("name").and_then(|it| it.as_str()).map(|it| format!("{}: ", visible(it)));
    format!(
        "{}{}",
        if arguments.contains_key("on_failure") { "on failure, " } else { "" },
        name.unwrap_or_default()
    )
}

/// The way out of a quarantine, with its command on a line of its own.
pub(super) fn way_out(account: &Name) -> String {
    command_apart(&checkrein_projections::view::way_out(account))
}

/// A hint with its command on a line of its own.
pub(super) fn command_apart(hint: &str) -> String {
    hint.replacen(": checkrein ", ":\ncheckrein ", 1)
}

/// Who asked for something and when, as in "by operator ann at 2030-01-01 09:00:00".
pub(super) fn who_and_when(WhoAndWhen { by, at, .. }: &WhoAndWhen) -> String {
    format!("{}at {}", by.as_ref().map(|by| format!("by {by} ")).unwrap_or_default(), time(*at))
}

/// What has become of content whose erasure was ordered.
pub(super) fn erasure(order: &WhoAndWhen, is_finished: bool) -> String {
    if is_finished {
        return format!("erased {}", who_and_when(order));
    }
    let state = toned(Tone::Unknown, "may still be stored");
    format!("{state}: the erasure ordered {} is not finished", who_and_when(order))
}
