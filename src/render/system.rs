//! The daemon and the log.

use checkrein_actors::api::{NodeView, Role, StatusView};
use checkrein_events::{Error, Result, visible};
use checkrein_iocalc::conformance::{Check, Outcome, Report};
use checkrein_projections::view::{Dispatch, EventView};

use super::layout::{Facts, columns, hanging, width};
use super::words::{self, Tone, bold, count, dim, time, toned};

pub(crate) fn status(status: &StatusView, socket: &str, isolated: bool) -> String {
    let mut facts = Facts::default();
    facts.add(
        "Dispatch",
        match status.dispatch {
            Dispatch::Enabled => toned(Tone::Good, "enabled"),
            Dispatch::Stopped => {
                format!("{}, until: checkrein resume", toned(Tone::Bad, "stopped"))
            }
        },
    );
    for (label, error) in [("Problem", &status.problem), ("Damage", &status.damage)] {
        let Some(error) = error else { continue };
        facts.add(
            label,
            format_args!("{}\n{}", toned(Tone::Bad, visible(&error.message)), error.hint),
        );
    }
    if let Some(error) = unfinished_erasure(status) {
        facts.add(
            "Erasure",
            format_args!(
                "{}\n{}",
                toned(Tone::Unknown, visible(&error.message)),
                visible(&error.hint)
            ),
        );
    }
    if let Some(pruned) = status.pruned {
        facts.add("Pruned", format_args!("through event {}", pruned.through));
    }
    if let Some(view) = &status.node {
        facts.add("Node", node(view));
    }
    facts.add(
        "Running",
        format_args!("{}, {}", count(status.running, "mission"), count(status.sessions, "session")),
    );
    if !status.quarantined.is_empty() {
        facts.add(
            "Quarantine",
            format_args!(
                "{}; see: checkrein quarantine",
                toned(Tone::Unknown, words::names(&status.quarantined))
            ),
        );
    }
    let (events, size) =
        (count(status.head.position as usize, "event"), bytesize::ByteSize(status.log_bytes));
    facts.add("Log", format_args!("{events}, {size}, head {:.16}", status.head.hash));
    facts.add("Socket", visible(socket));
    facts.add(
        "Isolation",
        match isolated {
            true => "the daemon is another user's, so its rules are enforced on this agent",
            false => "same user: an agent that has a shell is kept from accidents only",
        },
    );
    facts.under(bold(format_args!(
        "Checkrein {} is running as process {}",
        status.version, status.pid
    )))
}

pub(crate) fn unfinished_erasure(status: &StatusView) -> Option<Error> {
    let first = status.erasing.first()?;
    let others = if status.erasing.len() > 1 { " and of other work" } else { "" };
    Some(Error::failed(
        "erasure_unfinished",
        format!(
            "the content of {first}{others} may still be stored, since its erasure is not finished"
        ),
        format!("To finish it or learn why not, run: checkrein erase {}", super::quoted(first)),
    ))
}

pub(crate) fn node(node: &NodeView) -> String {
    let (name, partition) = (visible(&node.name), &node.partition);
    match (node.role, node.writer.as_deref()) {
        (Role::Writer, _) => format!("{name}, the writer of partition {partition}"),
        (Role::Standby, Some(writer)) => {
            format!("{name}, standing by partition {partition}, which {} writes", visible(writer))
        }
        (Role::Standby, None) => format!("{name}, standing by partition {partition}"),
        (Role::Deposed, _) => {
            format!("{name}, {} from partition {partition}", toned(Tone::Bad, "deposed"))
        }
    }
}

pub(crate) fn event(event: &EventView) -> String {
    let mission = event.mission.map(|mission| mission.short()).unwrap_or_default();
    let by = event.by.as_ref().map(|by| dim(format_args!("({by})"))).unwrap_or_default();
    let said = format!("{} {by}", visible(&event.summary));
    let (position, at) = (event.position, dim(time(event.time)));
    let lead = format!("{position:>6}  {at}  {:20}  {mission:10}", event.kind);
    let line = format!("{lead}  {}", said.trim()).trim_end().to_owned();
    match columns() {
        Some(columns) if width(&line) > columns => {
            hanging(lead.trim_end(), &format!("\n{}", said.trim()), 8)
        }
        _ => line,
    }
}

pub(crate) fn findings(findings: &[(&str, Result<String>)]) -> String {
    let line = |(name, found): &(&str, Result<String>)| {
        let (mark, text) = match found {
            Ok(detail) => (toned(Tone::Good, "ok "), visible(detail).into_owned()),
            Err(error) => (
                toned(Tone::Bad, "FIX"),
                format!("{}\n{}", visible(&error.message), visible(&error.hint)),
            ),
        };
        let lead = format!("{mark}  {name:10}  ");
        hanging(&lead, &text, width(&lead))
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn conformance(report: &Report) -> String {
    let line = |check: &Check| {
        let tone = match check.result {
            Outcome::Passed => Tone::Good,
            Outcome::Failed => Tone::Bad,
            Outcome::Unsupported => Tone::Unknown,
        };
        let lead = format!(
            "{} {:14} ",
            toned(tone, format_args!("{:11}", check.result.as_str())),
            check.name
        );
        hanging(&lead, &visible(&check.detail), width(&lead)) + "\n"
    };
    let verdict =
        if report.ok { "The game keeps the contract." } else { "The game breaks the contract." };
    format!("{}\n{verdict}", report.checks.iter().map(line).collect::<String>())
}
