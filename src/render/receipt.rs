//! Receipts and stops.

use checkrein_events::{visible, visible_lines};
use checkrein_projections::view::{
    ReceiptView, ReconciliationView, StopView, Story, Verdict, because, way_out_of_lane, word,
};
use serde_json::Value;

use super::account::{by, scope};
use super::layout::{Facts, cut};
use super::words::{self, Tone, bold, content, dim, time, toned, way_out};
use checkrein_projections::view::WorkEnd;

fn verdict(stop: &StopView) -> String {
    let tone = if stop.cessation == Verdict::Verified { Tone::Good } else { Tone::Unknown };
    toned(tone, word(&stop.cessation))
}

fn settlement(settled: &ReconciliationView) -> String {
    let who = settled.operator.as_deref().map_or("the account's own history".into(), visible);
    let (outcome, at) = (word(&settled.outcome), time(settled.reconciled_at));
    format!("{outcome}, by {who} at {at}: {}", content(settled.note.as_deref()))
}

fn add_stop(facts: &mut Facts, stop: &StopView) {
    facts.add(
        "Stopped",
        format_args!(
            "because {}{}, at {}",
            because(stop.cause),
            by(stop.by.as_ref()),
            time(stop.began_at)
        ),
    );
    facts
        .add("Cessation", format_args!("{}: {}", verdict(stop), content(stop.evidence.as_deref())));
}

fn add_quarantine(facts: &mut Facts, stop: &StopView, settled: Option<&ReconciliationView>) {
    match settled {
        Some(settled) => facts.add("Settled", settlement(settled)),
        None if stop.quarantined
            && let Some(lane) = &stop.lane =>
        {
            let (quarantined, account) = (toned(Tone::Unknown, "quarantined"), &stop.account);
            let way_out = words::command_apart(&way_out_of_lane(account, stop.mission));
            facts.add(
                "Account",
                format_args!(
                    "the lane `{}` of {account} is {quarantined}\n{way_out}",
                    visible(lane)
                ),
            );
        }
        None if stop.quarantined => {
            let quarantined = toned(Tone::Unknown, "quarantined");
            facts.add(
                "Account",
                format_args!(
                    "{} is {quarantined}, and nothing is sent to it\n{}",
                    stop.account,
                    way_out(&stop.account)
                ),
            );
        }
        None => {}
    }
}

/// Answers "Did it really stop?" for a turn that no stop reached, and adds what the adapter ended to `facts`.
pub(super) fn without_stop(facts: &mut Facts, end: WorkEnd) -> String {
    if let WorkEnd::ByAdapter(how) = end {
        facts.add("Ended", visible(how));
    }
    let tone = match end {
        WorkEnd::ByItself | WorkEnd::ByAdapter(_) => Tone::Good,
        WorkEnd::NeverSent | WorkEnd::NotShown => Tone::Plain,
        WorkEnd::Unknown => Tone::Unknown,
    };
    toned(tone, end.answer())
}

pub(super) fn stop(stop: &StopView, settled: Option<&ReconciliationView>) -> String {
    let mut facts = Facts::default();
    add_stop(&mut facts, stop);
    add_quarantine(&mut facts, stop, settled);
    facts.under("").trim_start_matches('\n').to_owned()
}

pub(crate) fn stops(stops: &[StopView]) -> String {
    let one = |view: &StopView| {
        format!("Mission {} on {}\n{}", view.mission.short(), view.account, stop(view, None))
    };
    if stops.is_empty() {
        "Nothing was running.".into()
    } else {
        stops.iter().map(one).collect::<Vec<_>>().join("\n")
    }
}

fn outcome(receipt: &ReceiptView) -> String {
    match receipt.in_flight {
        true => words::outcome_of(receipt),
        false => {
            format!("{}: {}", words::outcome_of(receipt), content(receipt.evidence.as_deref()))
        }
    }
}

/// The most columns of a result that fit on one line of a receipt. `--json` has all of it.
const RESULT_COLUMNS_MAX: usize = 200;
const FIELD_COLUMNS_MAX: usize = 64;

/// A short result whole, and of a long one the beginning of each field.
pub(super) fn outline(result: &Value) -> String {
    let whole = visible(&result.to_string()).into_owned();
    match result.as_object().filter(|_| whole.len() > RESULT_COLUMNS_MAX) {
        None => cut(&whole, RESULT_COLUMNS_MAX * 10),
        Some(fields) => {
            let line =
                |(name, value)| cut(&visible(&format!("{name} = {value}")), FIELD_COLUMNS_MAX);
            let lines: Vec<String> = fields.iter().map(line).collect();
            format!("{}\n{}", lines.join("\n"), dim("(--json has all of it)"))
        }
    }
}

pub(crate) fn receipt(receipt: &ReceiptView, with_output: bool) -> String {
    let mut facts = Facts::default();
    facts.add(
        "Turn",
        format_args!(
            "{} of mission {} on {}",
            receipt.turn,
            receipt.mission.short(),
            receipt.account
        ),
    );
    facts.add("Request", words::request(&receipt.request).join("\n  "));
    if receipt.erased {
        facts.add("Content", "erased");
    }
    super::salvage::add_lost(&mut facts, &receipt.content_lost);
    facts.add("Began", time(receipt.intended_at));
    facts.add("Outcome", outcome(receipt));
    if let Some(result) = &receipt.result {
        facts.add("Result", outline(result));
    }
    for file in &receipt.attachments {
        let (name, id) = (visible(&file.name), receipt.receipt.short());
        facts.add(
            "File",
            format_args!(
                "{name}, {}. To save it:\ncheckrein show {id} --save .",
                bytesize::ByteSize(file.bytes)
            ),
        );
    }
    if let Some(refusal) = &receipt.refusal {
        facts.add("Next", visible(&refusal.hint));
    }
    if let Some(stop) = &receipt.stop {
        add_stop(&mut facts, stop);
        add_quarantine(&mut facts, stop, receipt.reconciliation.as_ref());
    }
    let mut text = facts.under(bold(format_args!("Receipt {}", receipt.receipt)));
    for (name, output) in [("stdout", &receipt.stdout), ("stderr", &receipt.stderr)] {
        if let Some(output) = output.as_ref().filter(|_| with_output) {
            let kept = output.text.as_deref().unwrap_or_default().replace("\r\n", "\n");
            text += &format!(
                "\n\n{}\n{}",
                dim(format_args!("{name}, {} bytes", output.bytes)),
                visible_lines(kept.trim_end())
            );
        }
    }
    text
}

/// The most columns of a request that `why` shows, so that it stays on one screen.
const REQUEST_CHARS_MAX: usize = 200;

/// A turn, with the facts behind each of the three answers under its line.
pub(super) fn story(story: &Story, [allowed, ran, stopped]: [String; 3]) -> String {
    let Story { turn, grant, approval, .. } = story;
    let request = words::request(&turn.request).join("; ");
    let mut about = Facts::default();
    about.add(
        "Mission",
        format_args!(
            "{}, turn {}: {:.100}",
            turn.mission.short(),
            turn.turn,
            content(story.title.as_deref())
        ),
    );
    about.add(
        "Request",
        match request.chars().count() > REQUEST_CHARS_MAX {
            true => format!(
                "{request:.REQUEST_CHARS_MAX$}… (all of it: checkrein show {})",
                turn.receipt.short()
            ),
            false => request,
        },
    );

    let mut who = Facts::default();
    if let Some(by) = &story.proposed_by {
        who.add("Proposed", format_args!("by {by}"));
    }
    for signed in &approval.cosigners {
        who.add("Signed", super::team::signature(signed));
    }
    let manner = approval
        .manner
        .filter(|_| !approval.cosigners.is_empty())
        .map(|it| format!(" by {}, {it}", visible(&approval.approver)));
    match &approval.standing {
        Some(cover) => {
            who.add(
                "Signed",
                format_args!("{}, with key {}", time(cover.signed_at), approval.fingerprint),
            );
            who.add(
                "Covered",
                format_args!("{}, and no person saw it", time(approval.approved_at)),
            );
        }
        None => who.add(
            "Approved",
            format_args!(
                "{}{}, with key {}",
                time(approval.approved_at),
                manner.unwrap_or_default(),
                approval.fingerprint
            ),
        ),
    }
    who.add("Digest", story.digest);
    who.add("Grant", format_args!("{}: {:.100}", grant.grant.short(), scope(grant)));
    who.add(
        "Issued",
        format_args!(
            "{}{}, until {}",
            time(grant.issued_at),
            by(grant.issued_by.as_ref()),
            time(grant.expires)
        ),
    );

    let mut once = Facts::default();
    once.add(
        "Intent",
        format_args!(
            "recorded at {} (event {}), before any send",
            time(turn.intended_at),
            story.intent_position
        ),
    );
    once.add("Outcome", outcome(turn));

    let mut ceased = Facts::default();
    if let Some(stop) = &turn.stop {
        add_stop(&mut ceased, stop);
        add_quarantine(&mut ceased, stop, turn.reconciliation.as_ref());
    } else if let WorkEnd::ByAdapter(how) =
        WorkEnd::of(turn.outcome, turn.result.as_ref(), turn.evidence.as_deref())
    {
        ceased.add("Ended", visible(how));
    }
    let about = about.under(bold(format_args!("Receipt {}", turn.receipt)));
    [about, who.under(allowed), once.under(ran), ceased.under(stopped)].join("\n\n")
}
