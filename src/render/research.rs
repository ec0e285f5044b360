//! Research turns, their reads and their calculations.

use checkrein_actors::api::Stopped;
use checkrein_events::event::{Cause, Coverage};
use checkrein_events::{visible, visible_lines};
use checkrein_projections::view::{
    CalculationView, ReadView, ResearchState, ResearchView, Verdict, because, word,
};
use serde_json::Value;

use super::layout::Facts;
use super::receipt::outline;
use super::table::Listed;
use super::words::{self, Tone, bold, content, count, dim, time, toned};

pub(crate) fn json_text(value: Option<&Value>) -> String {
    visible_lines(&format!("{:#}", value.unwrap_or(&Value::Null))).into_owned()
}

/// Text as it is, and anything else as JSON.
pub(crate) fn data(data: Option<&Value>) -> String {
    match data {
        Some(Value::String(text)) => visible_lines(&text.replace("\r\n", "\n")).into_owned(),
        other => json_text(other),
    }
}

pub(crate) fn source(read: &ReadView) -> String {
    let how = match (read.coverage, &read.error) {
        (Some(Coverage::Complete), _) => toned(Tone::Good, "complete"),
        (Some(Coverage::Truncated), _) => toned(Tone::Unknown, "truncated"),
        (Some(Coverage::Stale), _) => {
            format!(
                "{}, as of {}",
                toned(Tone::Unknown, "stale"),
                read.observed_at.map_or("?".into(), time)
            )
        }
        (None, Some(error)) => {
            format!("{}: {}", toned(Tone::Bad, "failed"), visible(&error.message))
        }
        (None, None) => "no answer".into(),
    };
    format!("{} ({how})", content(read.source.as_deref()))
}

fn told_to_stop(cause: Cause, cessation: Verdict) -> String {
    let ceased = match cessation {
        Verdict::Verified => "That it ceased is verified.",
        _ => "Whether it ceased is unknown.",
    };
    format!("It was told to stop because {}. {ceased}", because(cause))
}

/// How a calculation ended, without its value.
fn ending(view: &CalculationView) -> String {
    let mut text =
        if view.in_flight { toned(Tone::Busy, "running") } else { words::outcome(view.outcome) };
    if let Some(fault) = &view.fault {
        let line = fault.line.map(|line| format!("line {line}: ")).unwrap_or_default();
        text += &format!(": {line}{} [{}]", visible(&fault.message), visible(&fault.code));
    }
    if let (Some(cause), Some(cessation)) = (view.cause, view.cessation) {
        text += &format!("\n{}", told_to_stop(cause, cessation));
        text.extend(
            view.stopped
                .iter()
                .map(|it| format!(" That was asked for {}.", words::who_and_when(it))),
        );
    }
    text
}

pub(crate) fn calculation(view: &CalculationView) -> String {
    let mut lines: Vec<String> =
        view.console.lines().map(|line| visible_lines(line).into_owned()).collect();
    lines.extend(view.sources.iter().map(|read| format!("{} {}", dim("Read"), source(read))));
    let name = dim(format_args!(
        "Calculation {} of research turn {}",
        view.calculation,
        view.research.short()
    ));
    lines.push(format!("{name} {}", ending(view)));
    lines.join("\n")
}

/// The calculations and reads that a stop found under way.
pub(crate) fn stopped_research(stopped: &Stopped) -> impl Iterator<Item = String> {
    let too_late = |was: bool| if was { "\nIt had ended before the stop reached it." } else { "" };
    let calculations = stopped
        .calculations
        .iter()
        .map(move |view| calculation(view) + too_late(view.cause.is_none()));
    calculations.chain(stopped.reads.iter().map(move |read| {
        let name =
            dim(format_args!("Read {} of research turn {}", read.read, read.research.short()));
        format!("{name} {}{}", source(read), too_late(read.coverage.is_some()))
    }))
}

/// Such as "a, b and c".
pub(crate) fn in_a_row(things: &[String]) -> String {
    match things {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => things.concat(),
    }
}

pub(crate) fn research(view: &ResearchView) -> String {
    let (mut facts, id) = (Facts::default(), view.research.short());
    facts.add("Question", content(view.question.as_deref()));
    facts.add(
        "For",
        view.agent.as_ref().map_or("the operator".into(), |agent| format!("agent {agent}")),
    );
    facts.add("Opened", time(view.opened_at));
    facts.add(
        "State",
        match view.state {
            ResearchState::Open if view.erasure.is_some() => "being erased".into(),
            ResearchState::Open => {
                let (reads, calculations) = (
                    count(view.reads_left as usize, "read"),
                    count(view.calculations_left as usize, "calculation"),
                );
                format!("open, with {reads} and {calculations} left")
            }
            over => word(&over),
        },
    );
    if let Some(erasure) = &view.erasure {
        facts.add("Content", words::erasure(erasure, view.state == ResearchState::Erased));
    }
    super::salvage::add_lost(&mut facts, &view.content_lost);
    facts.add_numbered("Sources", view.reads.iter().map(source).collect());
    let result = |it: &CalculationView| {
        ending(it)
            + &it.value.as_ref().map(|value| format!(": {}", outline(value))).unwrap_or_default()
    };
    facts.add_numbered("Calculations", view.calculations.iter().map(result).collect());
    view.report.iter().for_each(|report| facts.add("Report", visible_lines(report.trim_end())));
    let next = match view.state {
        ResearchState::Open if view.erasure.is_none() => format!(
            "checkrein research read SOURCE --research {id}\ncheckrein compute FILE --research {id}\ncheckrein research report {id} TEXT"
        ),
        _ => dim("Calculations and reports are no evidence that anything happened."),
    };
    format!("{}\n\n{next}", facts.under(bold(format_args!("Research turn {}", view.research))))
}

impl Listed for ResearchView {
    const HEADINGS: &[&str] =
        &["RESEARCH", "OPENED", "STATE", "FOR", "READS", "CALCULATIONS", "QUESTION"];
    const SPARE: &[&str] = &["CALCULATIONS", "READS", "OPENED"];
    const NONE: &str = "No research yet. Try: echo 'return 6 * 7' | checkrein compute -";

    fn id(&self) -> String {
        self.research.short()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.id(),
            time(self.opened_at),
            word(&self.state),
            self.agent.as_ref().map_or("operator".into(), ToString::to_string),
            self.reads.len().to_string(),
            self.calculations.len().to_string(),
            content(self.question.as_deref()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_cessation_casts_no_doubt_on_its_cause() {
        assert_eq!(
            told_to_stop(Cause::StopAll, Verdict::Unknown),
            "It was told to stop because everything was stopped. Whether it ceased is unknown."
        );
    }

    #[test]
    fn a_row_has_one_and() {
        let things = ["a", "b", "c"].map(String::from);
        assert_eq!([1, 2, 3].map(|len| in_a_row(&things[..len])), ["a", "a and b", "a, b and c"]);
    }
}
