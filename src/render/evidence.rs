//! Audits and the past.

use checkrein_events::visible;
use checkrein_projections::view::{TaskOutline, word};
use checkrein_replay::{Audit, Change, Changes, Recomputed, Rejudged, Standing};

use super::layout::{Facts, hanging};
use super::table::{Listed, table};
use super::words::{Tone, bold, count, time, toned};

/// What an audit covered, as plain labelled text.
pub(crate) fn audit_facts(audit: &Audit) -> Vec<(&'static str, String)> {
    let counted = [
        (audit.events, "event"),
        (audit.missions, "mission"),
        (audit.turns, "turn"),
        (audit.signatures, "signature"),
    ];
    let mut facts = vec![
        ("Checked", counted.map(|(number, noun)| count(number as usize, noun)).join(", ")),
        ("Head", audit.head.hash.to_string()),
    ];
    facts.extend((!audit.signers.is_empty()).then(|| ("Signers", audit.signers.join("\n"))));
    if let Some(begins) = &audit.beginning {
        let (position, dropped) = (begins.position, count(begins.dropped as usize, "event"));
        let what =
            format!("{dropped} from before {} are pruned, by key {}", begins.before, begins.signer);
        facts.push(("Begins", format!("after position {position}: {what}")));
    }
    if let Some(checkpoint) = &audit.checkpoint {
        let (position, signer, time) = (checkpoint.position, &checkpoint.signer, checkpoint.time);
        let earlier = Some(audit.checkpoints.len().saturating_sub(1)).filter(|it| *it > 0);
        let earlier = earlier.map(|it| format!(", and {it} earlier")).unwrap_or_default();
        let but = match audit.checkpoints.iter().filter(|it| it.pruned).count() {
            0 => String::new(),
            pruned => format!("; {pruned} not compared, since the events are pruned"),
        };
        facts.push((
            "Checkpoint",
            format!("at position {position}, signed by {signer} at {time}{earlier}{but}"),
        ));
    }
    if let Some(Rejudged { matched, differed, skipped, .. }) =
        audit.rejudged.filter(|it| *it != Rejudged::default())
    {
        facts.push((
            "Tool calls",
            format!("{matched} within their policy, {differed} not, {skipped} without content"),
        ));
    }
    if let Some(Recomputed { matched, differed, skipped, .. }) = audit.recomputed {
        facts.push((
            "Recomputed",
            format!("{matched} the same, {differed} different, {skipped} that cannot be compared"),
        ));
    }
    facts.extend(audit.content_withheld.then(|| ("Content", "withheld from this copy".into())));
    for (label, number) in [
        ("Erased", audit.content_erased),
        ("Lost", audit.content_lost),
        ("Missing", audit.content_missing),
    ] {
        facts.extend(
            (number > 0)
                .then(|| (label, format!("the content of {}", count(number as usize, "event")))),
        );
    }
    facts.extend(audit.restores.iter().map(|restore| {
        let (position, name, key) = (restore.position, &restore.name, &restore.fingerprint);
        (
            "Restored",
            format!("at event {position} by {name}, whose key {key} needed no endorsement"),
        )
    }));
    facts.extend(audit.gaps.iter().map(|gap| ("Gap", gap.to_string())));
    facts
}

pub(super) fn bullets(heading: &str, items: &[String]) -> String {
    let lines: String =
        items.iter().map(|item| format!("\n{}", hanging("  - ", &visible(item), 4))).collect();
    if items.is_empty() { lines } else { format!("\n\n{}{lines}", bold(heading)) }
}

pub(crate) fn audit(audit: &Audit) -> String {
    let mut facts = Facts::default();
    audit_facts(audit).into_iter().for_each(|(label, value)| facts.add(label, value));
    for violation in &audit.violations {
        let mission = violation
            .mission
            .map(|mission| format!(", mission {}", mission.short()))
            .unwrap_or_default();
        let place = format!("event {}, rule {}{mission}", violation.position, violation.rule);
        facts.add(
            "Violation",
            format_args!("{}: {}", toned(Tone::Bad, place), visible(&violation.message)),
        );
    }
    let verdict = match (audit.ok, audit.complete) {
        (true, _) if !audit.gaps.is_empty() => toned(
            Tone::Unknown,
            "The log is sound, but it was salvaged, and says itself that events are lost.",
        ),
        (false, false)
            if audit.violations_total == 0 && audit.checkpoints.iter().all(|it| !it.pruned) =>
        {
            toned(
                Tone::Unknown,
                "This is not the whole log. It is sound up to its gap, and beyond that only hashes were checked.",
            )
        }
        (true, _) => toned(
            Tone::Good,
            "The log is sound: its chain, its signatures and the promises all hold.",
        ),
        (false, complete) if complete || audit.violations_total > 0 => {
            let violations = count(audit.violations_total as usize, "violation");
            let and = if complete { "" } else { ", and the audit is incomplete" };
            toned(Tone::Bad, format_args!("The log has {violations}{and}."))
        }
        (false, _) => {
            toned(Tone::Unknown, "The audit is incomplete: part of the log could not be checked.")
        }
    };
    facts.under(verdict) + &bullets("It cannot rule out", &audit.cannot_rule_out)
}

pub(crate) fn standing(standing: &Standing, limit: usize) -> String {
    fn section<T: Listed>(heading: &str, items: &[T], limit: usize) -> String {
        let cut = if items.len() == limit {
            format!(" (the latest {limit}; see --limit)")
        } else {
            String::new()
        };
        let body = if items.is_empty() { "None.".into() } else { table(items, &[]) };
        format!("{}{cut}\n{body}", bold(heading))
    }
    let (position, at, dispatch) =
        (standing.head.position, time(standing.time), word(&standing.dispatch));
    let gap = standing.gap.iter();
    let gap =
        gap.map(|gap| toned(Tone::Unknown, format_args!("This is not the whole log: {gap}.")));
    let stranded = (!standing.stranded.is_empty()).then(|| {
        let cut = if standing.stranded.len() == limit { " (the latest; see --limit)" } else { "" };
        let events = Vec::from_iter(standing.stranded.iter().map(super::event));
        format!("{}{cut}\n{}", bold("Beyond the gap"), events.join("\n"))
    });
    let stood = [
        format!("At position {position}, {at}, dispatch was {dispatch}."),
        section("Grants", &standing.grants, limit),
        section("Missions", &standing.missions, limit),
        section("Quarantine", &standing.quarantine, limit),
    ];
    let others = [
        (
            standing.standing_approvals.is_empty(),
            section("Standing approvals", &standing.standing_approvals, limit),
        ),
        (standing.sessions.is_empty(), section("Sessions", &standing.sessions, limit)),
        (standing.tool_calls.is_empty(), section("Tool calls", &standing.tool_calls, limit)),
        (standing.research.is_empty(), section("Research", &standing.research, limit)),
        (standing.tasks.is_empty(), section("Tasks", &standing.tasks, limit)),
        (standing.refusals.is_empty(), section("Refusals", &standing.refusals, limit)),
    ];
    let others = others.into_iter().filter_map(|(is_empty, text)| (!is_empty).then_some(text));
    Vec::from_iter(gap.chain(stood).chain(others).chain(stranded)).join("\n\n")
}

impl Listed for TaskOutline {
    const HEADINGS: &[&str] = &["ENROLLED", "STATE", "FROM", "TO", "TASK"];
    const NONE: &str = "No tasks.";

    fn id(&self) -> String {
        visible(&self.task).into_owned()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            time(self.enrolled_at),
            word(&self.state),
            self.from.to_string(),
            self.to.to_string(),
            self.id(),
        ]
    }
}

impl Listed for Change {
    const HEADINGS: &[&str] = &["KIND", "ID", "CHANGE"];
    const NONE: &str = "Nothing changed.";

    fn id(&self) -> String {
        let id = self.id.parse().map(|id: checkrein_events::ReceiptId| id.short());
        id.unwrap_or_else(|_| visible(&self.id).into_owned())
    }

    fn cells(&self) -> Vec<String> {
        let change = match (&self.from, &self.to) {
            (None, Some(to)) => format!("new, {to}"),
            (Some(from), Some(to)) if from != to => format!("{from} → {to}"),
            (_, Some(to)) => format!("still {to}; changed: {}", self.fields.join(", ")),
            (_, None) => "lifted".into(),
        };
        vec![self.kind.clone(), self.id(), visible(&change).into_owned()]
    }
}

pub(crate) fn changes_between(Changes { from, to, changes, .. }: &Changes) -> String {
    format!("From position {} to {}:\n{}", from.position, to.position, super::list(changes))
}
