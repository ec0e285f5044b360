//! Audits, proofs and the past.

use checkrein_events::event::Outcome;
use checkrein_events::visible;
use checkrein_projections::view::{StepView, Verdict, because, word};
use checkrein_replay::{Answers, Audit, Recomputed, Standing, Verified};

use super::layout::{Facts, hanging};
use super::receipt::without_stop;
use super::table::{Listed, table};
use super::task_proof;
use super::words::{self, Tone, bold, content, count, time, toned};
use crate::work_end::WorkEnd;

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
    if let Some(checkpoint) = &audit.checkpoint {
        facts.push((
            "Checkpoint",
            format!(
                "at position {}, signed by {} at {}",
                checkpoint.position, checkpoint.signer, checkpoint.time
            ),
        ));
    }
    if let Some(Recomputed { matched, differed, skipped, .. }) = audit.recomputed {
        facts.push((
            "Recomputed",
            format!("{matched} the same, {differed} different, {skipped} that cannot be compared"),
        ));
    }
    facts.extend(audit.content_withheld.then(|| ("Content", "withheld from this copy".into())));
    for (label, number) in [("Erased", audit.content_erased), ("Missing", audit.content_missing)] {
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
    facts
}

fn bullets(heading: &str, items: &[String]) -> String {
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
        (true, _) => toned(
            Tone::Good,
            "The log is sound: its chain, its signatures and the promises all hold.",
        ),
        (false, true) => toned(
            Tone::Bad,
            format_args!("The log has {}.", count(audit.violations_total as usize, "violation")),
        ),
        (false, false) => {
            toned(Tone::Unknown, "The audit is incomplete: part of the log could not be checked.")
        }
    };
    facts.under(verdict) + &bullets("It cannot rule out", &audit.cannot_rule_out)
}

pub(crate) fn verified(verified: &Verified) -> String {
    let said = verified.answers.as_ref().map(three_answers);
    match said.or_else(|| verified.task.as_ref().map(task_proof::answers)) {
        Some(said) => said + &bullets("What this proof alone does not show", &verified.not_shown),
        None => {
            toned(Tone::Bad, "The proof does not verify.") + &bullets("Why", &verified.violations)
        }
    }
}

pub(super) fn work_end(answers: &Answers) -> WorkEnd<'_> {
    WorkEnd::of(answers.outcome, None, answers.evidence.as_deref())
}

fn three_answers(answers: &Answers) -> String {
    let Answers { grant, approval, checkpoint, .. } = answers;
    let request =
        StepView::of(answers.action.clone(), answers.program.clone(), answers.arguments.clone());
    let mut about = Facts::default();
    about.add("Receipt", answers.receipt);
    about.add(
        "Mission",
        format_args!(
            "{}, turn {}: {}",
            answers.mission.short(),
            answers.turn,
            content(answers.title.as_deref())
        ),
    );
    about.add("Request", words::request(&request).join("\n"));
    about.add(
        "Checkpoint",
        format_args!("position {}, signed by {}", checkpoint.position, checkpoint.signer),
    );

    let mut who = Facts::default();
    let (allowed, programs) =
        (words::names(&grant.capabilities), words::programs(grant.programs.as_deref()));
    who.add("Approved", time(approval.approved_at));
    who.add("Digest", answers.digest);
    who.add(
        "Grant",
        format_args!(
            "{}: {allowed} on {} for {}{programs}, until {}",
            grant.grant.short(),
            answers.account,
            words::whose(answers.agent.as_ref()),
            time(grant.expires)
        ),
    );

    let mut once = Facts::default();
    once.add("Intent", time(answers.intended_at));
    once.add(
        "Outcome",
        format_args!(
            "{}: {}",
            words::outcome(answers.outcome),
            content(answers.evidence.as_deref())
        ),
    );
    let ran = match answers.outcome {
        Outcome::NotSent => "No: it was never sent.".into(),
        Outcome::Unknown => toned(Tone::Unknown, "Unknown."),
        _ => toned(Tone::Good, "It ran.") + " Only an audit shows that it ran no more than once.",
    };

    let mut ceased = Facts::default();
    let stopped = match &answers.stop {
        None => without_stop(&mut ceased, work_end(answers)),
        Some(stop) => {
            ceased.add("Stopped", format_args!("because {}", because(stop.cause)));
            ceased.add("Evidence", content(stop.evidence.as_deref()));
            if stop.cessation == Verdict::Verified {
                toned(Tone::Good, "Yes, verified.")
            } else {
                toned(Tone::Unknown, "Unknown.")
            }
        }
    };
    if let Some(settled) = &answers.reconciliation {
        let who = settled
            .signer
            .as_ref()
            .map_or("the account's own history".into(), |key| format!("key {key}"));
        ceased.add(
            "Settled",
            format_args!(
                "{}, by {who}: {}",
                word(&settled.outcome),
                content(settled.note.as_deref())
            ),
        );
    }
    [
        about.under(toned(Tone::Good, "The proof verifies.")),
        who.under(format_args!(
            "{} The holder of key {}",
            bold("Who allowed this?"),
            approval.signer
        )),
        once.under(format_args!("{} {ran}", bold("Did it run once?"))),
        ceased.under(format_args!("{} {stopped}", bold("Did it really stop?"))),
    ]
    .join("\n\n")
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
    [
        format!("At position {position}, {at}, dispatch was {dispatch}."),
        section("Grants", &standing.grants, limit),
        section("Missions", &standing.missions, limit),
        section("Quarantine", &standing.quarantine, limit),
    ]
    .join("\n\n")
}
