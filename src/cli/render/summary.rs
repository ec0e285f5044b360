//! What `launch` says of a session: when a call begins to wait, and at its end.

use checkrein_events::{Name, ReceiptId, SessionId};
use checkrein_projections::view::{CallCount, SessionTally, ToolCallView};

use super::layout::{Facts, columns, cut, hanging};
use super::tools::gist;
use super::words::{Tone, content, count, toned};

const EXAMPLES_SHOWN: usize = 3;
/// What a line has besides the call's own words.
const MARGIN: usize = 32;

pub(crate) fn call_waits(call: &ToolCallView) -> String {
    let id = call.receipt.short();
    format!(
        "Checkrein: call {id} waits for an operator: {}\n  Why: {}\n  To answer, in another terminal: checkrein inbox\n  Or: checkrein approve {id} --digest {}",
        cut(&gist(call), 200),
        content(call.reason.as_deref()),
        call.digest,
    )
}

/// `sessions` are those that the agent ran under, and `look_up` gives a call if it can.
pub(crate) fn summary(
    (agent, sessions): (&Name, &[SessionId]),
    tally: &SessionTally,
    mut look_up: impl FnMut(ReceiptId) -> Option<ToolCallView>,
) -> String {
    let number = |of: u64, noun| count(of as usize, noun);
    let SessionTally { pending, denied, rejected, outward, in_doubt, altered, .. } = tally;
    let mut heading = format!(
        "Checkrein: {agent} made {}, with {} and {}.",
        number(tally.calls, "call"),
        number(tally.questions, "question"),
        number(outward.count, "outward effect"),
    );
    let mut warnings = Vec::new();
    let troubles = [
        (pending.count + denied.count + rejected.count, "blocked", Tone::Bad),
        (in_doubt.count, "in doubt", Tone::Unknown),
        (altered.count, "altered", Tone::Unknown),
    ];
    for (how_many, state, tone) in troubles.into_iter().filter(|(how_many, ..)| *how_many > 0) {
        let verb = if how_many == 1 { "was" } else { "were" };
        warnings.push(toned(tone, format_args!("{how_many} {verb} {state}.")));
    }
    if !warnings.is_empty() {
        heading += &format!("\n{}", warnings.join(" "));
    }
    let (mut facts, room) = (Facts::default(), columns().unwrap_or(120) - MARGIN);
    let kinds = [
        ("Outward", outward),
        ("Left pending", pending),
        ("Denied", denied),
        ("Rejected", rejected),
        ("In doubt", in_doubt),
        ("Altered", altered),
    ];
    for (label, CallCount { count, examples, .. }) in
        kinds.into_iter().filter(|(_, it)| it.count > 0)
    {
        let latest = &examples[examples.len().saturating_sub(EXAMPLES_SHOWN)..];
        let line = |id: &ReceiptId| {
            let words = look_up(*id).map(|call| gist(&call)).unwrap_or_default();
            format!("{}  {}", id.short(), cut(&words, room))
        };
        let mut lines = Vec::from_iter(latest.iter().map(line));
        if *count > latest.len() as u64 {
            lines.push(format!("{count} in all"));
        }
        facts.add(label, lines.join("\n"));
    }
    if tally.calls > 0 {
        let commands =
            sessions.iter().map(|it| format!("checkrein calls --session {}", it.short()));
        facts.add("See more", Vec::from_iter(commands).join("\n"));
    }
    facts.under(hanging("", &heading, 2))
}
