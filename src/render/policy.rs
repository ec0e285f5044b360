//! Tool policies, and what they say of calls.

use std::collections::BTreeMap;

use checkrein_events::{Name, ReceiptId, visible, visible_lines};
use checkrein_policy::{Finding, Judgement, Preset, Verdict};
use checkrein_projections::view::{PolicyView, ToolCallView, word};
use serde::Serialize;
use serde_json::{Value, json};

use super::tools::gist;
use super::words::{Tone, count, dim, time, toned};

/// What `policy test` found.
#[derive(Serialize)]
pub(crate) struct Trial {
    pub decision: Verdict,
    pub reason: String,
    pub outward: bool,
    pub parts: Vec<Finding>,
    pub similar: Vec<Value>,
}

/// What `policy diff` found.
#[derive(Default, Serialize)]
pub(crate) struct Difference {
    pub calls: usize,
    /// The calls whose content is erased or lost.
    pub unreadable: usize,
    pub before: BTreeMap<Verdict, usize>,
    pub after: BTreeMap<Verdict, usize>,
    pub changed: usize,
    pub changes: Vec<Change>,
}

#[derive(Serialize)]
pub(crate) struct Change {
    receipt: ReceiptId,
    request: String,
    before: Verdict,
    after: Verdict,
    reason: String,
}

impl Change {
    pub fn of(call: &ToolCallView, before: Verdict, after: Judgement) -> Self {
        Self {
            receipt: call.receipt,
            request: gist(call),
            before,
            after: after.verdict,
            reason: after.reason,
        }
    }
}

pub(crate) fn policy(view: &PolicyView) -> String {
    let rules =
        view.policy.as_ref().and_then(|policy| toml::to_string(policy).ok()).unwrap_or_default();
    let (agent, approver, at) = (&view.agent, visible(&view.approver), time(view.approved_at));
    format!(
        "# The tool policy of {agent}, approved by {approver} at {at}.\n{}",
        visible_lines(&rules)
    )
}

/// Rules as they would stand in a policy file.
pub(crate) fn rules(rules: &[Value]) -> String {
    visible_lines(toml::to_string(&json!({"rules": rules})).unwrap_or_default().trim_end())
        .into_owned()
}

pub(crate) fn added_rules(call: &ToolCallView, added: &[Value]) -> String {
    match added {
        [] => String::new(),
        _ => format!("\n\nThe policy of {} now also has:\n{}", call.agent, rules(added)),
    }
}

/// What `launch` says when it has signed a policy, in which `kept` rules are the operator's own.
pub(crate) fn new_policy(agent: &Name, preset: Option<Preset>, kept: usize) -> String {
    let see = format!("To see the policy: checkrein policy show {agent}");
    let Some(preset) = preset else {
        return format!(
            "Agent {agent} now has the starter policy: it may read, and anything else waits for you.\n  To decide, in another terminal: checkrein inbox\n  {see}"
        );
    };
    let own =
        if kept > 0 { format!(", and {} of your own", count(kept, "rule")) } else { String::new() };
    format!("Agent {agent} now has the {preset} preset{own}.\n  {see}")
}

fn verdict(verdict: Verdict) -> String {
    let tone = match verdict {
        Verdict::Allow | Verdict::Pass => Tone::Good,
        Verdict::Ask => Tone::Busy,
        Verdict::Deny => Tone::Bad,
    };
    toned(tone, format_args!("{:5}", word(&verdict)))
}

pub(crate) fn trial(trial: &Trial) -> String {
    let meaning = match trial.decision {
        Verdict::Allow => "It would run, with no prompt from its client",
        Verdict::Pass => "It would be left to its client's own rules",
        Verdict::Ask => "It would wait for a person",
        Verdict::Deny => "It would be denied",
    };
    let mut text = format!("{meaning}: {}.\n", trial.reason);
    trial
        .parts
        .iter()
        .for_each(|part| text += &format!("\n  {}  {}", verdict(part.verdict), part.reason));
    if !trial.similar.is_empty() {
        text += &format!("\n\nTo allow calls like it, add:\n{}", rules(&trial.similar));
    }
    text
}

pub(crate) fn difference(difference: &Difference) -> String {
    let mut text = String::new();
    for Change { receipt, request, before, after, reason } in &difference.changes {
        text += &format!(
            "{}  {} → {}  {request:.100}\n{:12}{}\n",
            receipt.short(),
            verdict(*before),
            verdict(*after),
            "",
            dim(reason)
        );
    }
    let asks = |counts: &BTreeMap<Verdict, usize>, of| counts.get(&of).copied().unwrap_or(0);
    let Difference { calls, changed, before, after, unreadable, .. } = difference;
    text += &format!(
        "The draft decides {changed} of {} otherwise. Questions go from {} to {}, and denials from {} to {}.",
        count(*calls, "recorded call"),
        asks(before, Verdict::Ask),
        asks(after, Verdict::Ask),
        asks(before, Verdict::Deny),
        asks(after, Verdict::Deny),
    );
    if *unreadable > 0 {
        text += &format!(" The content of {} is gone.", count(*unreadable, "other"));
    }
    text
}
