//! What the shell says of its own: its help, its notices and the words beside an id.

use std::fmt::Display;

use checkrein_actors::api::TaskView;
use checkrein_projections::view::{MissionView, QuarantineView, ToolCallView};

use super::layout::{Facts, columns, cut};
use super::table::Listed;
use super::task::waits_for;
use super::tools::gist;
use super::words::{Tone, bold, content, dim, plain, toned, whose};

/// The width of a notice when the terminal's is not known.
const NOTICE_COLUMNS: usize = 80;
const DESCRIPTION_COLUMNS_MAX: usize = 120;
/// The columns of a list that tell its entries apart at a glance.
const TELLING: [&str; 11] = [
    "STATE",
    "OUTCOME",
    "ADAPTER",
    "ACCOUNT",
    "AGENT",
    "TITLE",
    "REQUEST",
    "ALLOWS",
    "COMMAND",
    "QUESTION",
    "WAITS FOR",
];

/// Commands by what they are for. Each group's names are separated by spaces.
pub(crate) fn overview<'a>(groups: impl Iterator<Item = (&'static str, &'a str)>) -> String {
    let mut facts = Facts::default();
    groups.for_each(|(purpose, names)| facts.add(purpose, names.replace(' ', ", ")));
    facts.under(bold("Commands"))
}

/// An entry of a list in a few plain words, to go beside its id.
pub(crate) fn in_brief<T: Listed>(noun: &str, item: &T) -> String {
    let cells = T::HEADINGS.iter().zip(item.cells()).skip(1);
    let telling = cells.filter(|(heading, _)| TELLING.contains(heading));
    let words: Vec<String> =
        std::iter::once(noun.into()).chain(telling.map(|(_, cell)| plain(&cell))).collect();
    cut(&words.join(" · "), DESCRIPTION_COLUMNS_MAX)
}

fn headline(tone: Tone, what: &str, rest: impl Display, command: impl Display) -> String {
    format!("{} {rest}. {} {command}", toned(tone, format_args!("● {what}")), dim("See:"))
}

/// Others' text has an indented line to itself, and is cut to fit, so that it cannot pass for the shell's own.
fn notice(headline: String, theirs: &str) -> String {
    format!("{headline}\n  {}", cut(theirs, columns().unwrap_or(NOTICE_COLUMNS) - 3))
}

pub(crate) fn mission_notice(mission: &MissionView) -> String {
    let by = format!("by {} on {}", whose(mission.agent.as_ref()), mission.account);
    let next = format!("review {}", mission.id());
    notice(headline(Tone::Busy, "Proposed", by, next), &content(mission.title.as_deref()))
}

pub(crate) fn call_notice(call: &ToolCallView) -> String {
    let (by, next) = (format!("by agent {}", call.agent), format!("review {}", call.id()));
    notice(headline(Tone::Busy, "Tool call", by, next), &gist(call))
}

pub(crate) fn quarantine_notice(quarantine: &QuarantineView) -> String {
    let headline = headline(Tone::Unknown, "Quarantined", &quarantine.account, "quarantine");
    let lane = quarantine.lane.as_ref().map(|lane| format!("lane {lane}: ")).unwrap_or_default();
    notice(headline, &content(Some(&(lane + &quarantine.reason))))
}

pub(crate) fn task_notice(task: &TaskView) -> String {
    let (waits, id) = (waits_for(task), &task.task);
    headline(
        Tone::Busy,
        "Task",
        format_args!("{id} waits for {waits}"),
        format_args!("task show {id}"),
    )
}

pub(crate) fn more_notices(left_out: usize) -> String {
    let lists = "missions --state proposed, calls --pending, task list, quarantine";
    headline(Tone::Plain, "And", format_args!("{left_out} more"), lists)
}
