//! Quorums, tokens and standing approvals.

use std::time::Duration;

use checkrein_actors::api::AgentToken;
use checkrein_events::event::{StandingTerms, StepRule};
use checkrein_events::{format_duration, visible};
use checkrein_projections::view::{
    QuorumView, SignatureView, StandingState, StandingView, TokenState, TokenView, word,
};

use super::layout::Facts;
use super::table::Listed;
use super::words::{self, Tone, bold, quoted, time, time_and_distance, toned};

fn people(names: &[String]) -> String {
    if names.is_empty() { "nobody".into() } else { visible(&names.join(", ")).into_owned() }
}

pub(super) fn add_quorum(facts: &mut Facts, quorum: &QuorumView) {
    facts.add("Needs", quorum.needs);
    facts.add("Signed", people(&quorum.signed));
    facts.add("Can sign", people(&quorum.can_sign));
    if quorum.needs.not_proposer {
        facts.add("May not", people(&quorum.barred));
    }
}

/// How many signatures a mission still needs, and whose.
pub(super) fn still_needs(quorum: &QuorumView) -> String {
    let more = (quorum.needs.approvers as usize).saturating_sub(quorum.signed.len()).max(1);
    let whose = match quorum.can_sign.len() < more {
        true => format!(
            "but those who can sign are: {}. An administrator can add approvers with `checkrein operator invite`, and they can then sign",
            people(&quorum.can_sign)
        ),
        false => format!("from among {}", people(&quorum.can_sign)),
    };
    format!(
        "It has {} of {}. It waits for {more} more, {whose}",
        quorum.signed.len(),
        words::count(quorum.needs.approvers as usize, "signature")
    )
}

pub(super) fn signature(signed: &SignatureView) -> String {
    let manner = signed.manner.map(|it| format!(", {it}")).unwrap_or_default();
    format!(
        "{} by {}{manner}, with key {}",
        time(signed.signed_at),
        visible(&signed.approver),
        signed.fingerprint
    )
}

pub(crate) fn new_token(issued: &TokenView, token: &AgentToken, url: &str, mcp: &str) -> String {
    let mut facts = Facts::default();
    facts.add("Agent", &issued.agent);
    facts.add("Holder", visible(&issued.holder));
    facts.add("Expires", time_and_distance(issued.expires));
    format!(
        "{}\n\nIt is shown only this once. Where the agent runs:\n  export CHECKREIN_URL={}\n  export CHECKREIN_TOKEN={token}\nOr give an MCP client {} with that token as its bearer.",
        facts.under(bold(format_args!("Token {:.10}", issued.token))),
        quoted(url),
        visible(mcp)
    )
}

impl Listed for TokenView {
    const HEADINGS: &[&str] = &["TOKEN", "STATE", "AGENT", "ISSUED", "EXPIRES", "HOLDER"];
    const SPARE: &[&str] = &["ISSUED"];
    const NONE: &str = "No agent has a token. See `checkrein token issue --help`.";

    fn id(&self) -> String {
        format!("{:.10}", self.token)
    }

    fn cells(&self) -> Vec<String> {
        let state = if self.state == TokenState::Live {
            toned(Tone::Good, "live")
        } else {
            word(&self.state)
        };
        vec![
            self.id(),
            state,
            self.agent.to_string(),
            time(self.issued_at),
            time(self.expires),
            visible(&self.holder).into_owned(),
        ]
    }
}

fn rule(rule: &StepRule) -> String {
    let arguments = rule.arguments.iter().map(|argument| format!("\n  {argument}"));
    format!("{}{}", rule.action, String::from_iter(arguments))
}

fn counted(terms: &StandingTerms) -> &'static str {
    if terms.exact { "mission" } else { "step" }
}

fn bounds(terms: &StandingTerms) -> Facts {
    let mut facts = Facts::default();
    facts.add(
        "Covers",
        format_args!("missions on {} for {}", terms.account, words::whose(terms.agent.as_ref())),
    );
    facts.add_numbered(
        if terms.exact { "Exactly" } else { "Actions" },
        terms.rules.iter().map(rule).collect(),
    );
    let count = terms.count.map_or("no limit on their number".into(), |count| {
        format!("at most {}", words::count(count as usize, counted(terms)))
    });
    facts.add(
        "Period",
        format_args!("{}, with {count}", format_duration(Duration::from_millis(terms.period_ms))),
    );
    facts.add("Expires", time_and_distance(terms.expires));
    facts
}

pub(crate) fn standing_draft(terms: &StandingTerms) -> String {
    bounds(terms).under(bold(visible(&terms.title)))
}

fn used(view: &StandingView) -> String {
    let count = match view.terms.count {
        Some(most) => {
            format!("{} of {}", view.count_used, words::count(most as usize, counted(&view.terms)))
        }
        None => words::count(view.count_used as usize, counted(&view.terms)),
    };
    let totals = view
        .totals
        .iter()
        .map(|it| format!(", {} of {} {}", it.used, it.total, visible(&it.argument)));
    count + &String::from_iter(totals)
}

fn state(view: &StandingView) -> String {
    if view.state == StandingState::Live { toned(Tone::Good, "live") } else { word(&view.state) }
}

pub(crate) fn standing_approval(view: &StandingView) -> String {
    let mut facts = bounds(&view.terms);
    facts.add("Used", format_args!("{}, since {}", used(view), time(view.period_began)));
    facts.add(
        "Signed",
        format_args!(
            "{} by {}, with key {}",
            time(view.approved_at),
            visible(&view.signer),
            view.fingerprint
        ),
    );
    facts.add("State", state(view));
    if let Some(revoked) = &view.revoked {
        facts.add("Ended", words::who_and_when(revoked));
    }
    facts.under(bold(format_args!(
        "Standing approval {}: {}",
        view.standing.short(),
        visible(&view.terms.title)
    )))
}

impl Listed for StandingView {
    const HEADINGS: &[&str] =
        &["STANDING", "STATE", "ACCOUNT", "FOR", "SIGNER", "EXPIRES", "USED", "TITLE"];
    const SPARE: &[&str] = &["EXPIRES", "SIGNER", "FOR"];
    const NONE: &str = "There are no standing approvals. See `checkrein standing add --help`.";

    fn id(&self) -> String {
        self.standing.short()
    }

    fn cells(&self) -> Vec<String> {
        let StandingTerms { account, agent, expires, title, .. } = &self.terms;
        let agent = agent.as_ref().map_or("operators".into(), ToString::to_string);
        vec![
            self.id(),
            state(self),
            account.to_string(),
            agent,
            visible(&self.signer).into_owned(),
            time(*expires),
            used(self),
            visible(title).into_owned(),
        ]
    }
}
