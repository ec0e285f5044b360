//! What `launch` says of a session: when a call begins to wait, and at its end.

use checkrein_cell::KeptOut;
use checkrein_events::{Name, ReceiptId, SessionId, visible};
use checkrein_projections::view::{
    CallCount, MissionView, SessionTally, ToolCallState, ToolCallView,
};

use super::layout::{Facts, columns, cut, hanging};
use super::tools::gist;
use super::words::{Tone, content, count, toned};

const EXAMPLES_SHOWN: usize = 3;
const FILES_SHOWN: usize = 6;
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
    (tally, changed, kept_out): (&SessionTally, Option<usize>, &[KeptOut]),
    writes: &[&MissionView],
    mut look_up: impl FnMut(ReceiptId) -> Option<ToolCallView>,
) -> String {
    let number = |of: u64, noun| count(of as usize, noun);
    let SessionTally { pending, denied, rejected, outward, in_doubt, altered, .. } = tally;
    let written = super::WriteCounts::of(writes.iter().copied());
    let mut heading = format!(
        "Checkrein: {agent} made {}{}, with {} and {}.",
        number(tally.calls, "call"),
        if tally.connections > 0 {
            format!(" and {}", number(tally.connections, "connection"))
        } else {
            String::new()
        },
        number(tally.questions + written.asked, "question"),
        number(outward.count + written.sent, "outward effect"),
    );
    let mut warnings = Vec::new();
    let troubles = [
        (
            pending.count + denied.count + rejected.count + written.pending + written.rejected,
            "blocked",
            Tone::Bad,
        ),
        (in_doubt.count + written.in_doubt, "in doubt", Tone::Unknown),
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
    if tally.writes > 0 {
        facts.add("Effects", super::writes::lines(writes, tally.writes, room));
    }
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
            let call = look_up(*id);
            let words = call.as_ref().map(gist).unwrap_or_default();
            let host = call
                .iter()
                .filter(|it| it.state != ToolCallState::Allowed)
                .flat_map(|it| &it.similar)
                .find_map(|rule| rule.get("host"));
            let allowing = host
                .map(|host| {
                    format!("\n{:12}to allow it: {{ decision = \"allow\", host = {host} }}", "")
                })
                .unwrap_or_default();
            format!("{}  {}{allowing}", id.short(), cut(&words, room))
        };
        let mut lines = Vec::from_iter(latest.iter().map(line));
        if *count > latest.len() as u64 {
            lines.push(format!("{count} in all"));
        }
        facts.add(label, lines.join("\n"));
    }
    if !kept_out.is_empty() {
        let line = |KeptOut { path, line }: &KeptOut| {
            let allowing = line
                .as_ref()
                .map(|it| format!("\n  to allow it, in the policy's [cell]: {}", visible(it)));
            format!("{}{}", visible(path), allowing.unwrap_or_default())
        };
        let mut lines = Vec::from_iter(kept_out.iter().take(FILES_SHOWN).map(line));
        lines.extend((kept_out.len() > FILES_SHOWN).then(|| format!("{} in all", kept_out.len())));
        facts.add("Kept from", lines.join("\n"));
    }
    if let Some((changed @ 1.., id)) = changed.zip(sessions.first().map(SessionId::short)) {
        facts.add(
            "Changed",
            format!(
                "{}\ncheckrein changes {id} --patch\ncheckrein undo {id}",
                count(changed, "file")
            ),
        );
    }
    if tally.calls + tally.connections > 0 {
        let commands =
            sessions.iter().map(|it| format!("checkrein calls --session {}", it.short()));
        facts.add("See more", Vec::from_iter(commands).join("\n"));
    }
    facts.under(hanging("", &heading, 2))
}

/// The warning about what a confined agent has made that could run by itself outside its cell.
pub(crate) fn runnable(paths: &[std::path::PathBuf]) -> Option<String> {
    let named = paths.iter().take(20).map(|it| format!("\n  {}", visible(&it.to_string_lossy())));
    (!paths.is_empty()).then(|| {
        let heading = "warning: these are new or changed, and can run by themselves outside the cell. Look at each before you open its folder:";
        toned(Tone::Unknown, heading) + &String::from_iter(named)
    })
}
