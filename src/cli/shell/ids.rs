//! Which ids suit an argument, and asking the daemon for them.

use std::collections::BTreeSet;

use checkrein_actors::api::{
    ListAccounts, ListGrants, ListMissions, ListQuarantine, ListReceipts, ListResearch,
    ListSessions, ListTasks, ListToolCalls, Show, Shown, Tree,
};
use checkrein_events::Hash;
use checkrein_projections::view::{GrantState, MissionState, word};

use super::background::Link;
use super::candidates::Candidate;
use crate::render::{Listed, in_brief};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Missions,
    MissionsIn(MissionState),
    Receipts,
    Grants,
    LiveGrants,
    Accounts,
    Quarantined,
    Calls,
    PendingCalls,
    Sessions,
    RunningSessions,
    Research,
    Tasks,
    Actors,
    Agents,
}

/// What the argument with this name takes, in the command `verb`.
pub(super) fn wanted(verb: &str, argument: &str) -> &'static [Kind] {
    use Kind::*;
    use MissionState::{Approved, Proposed, Running};
    match (verb, argument) {
        ("review" | "approve" | "reject", "mission") => &[MissionsIn(Proposed), PendingCalls],
        ("start", "mission") => &[MissionsIn(Approved)],
        ("step" | "finish", "mission") => &[MissionsIn(Running), MissionsIn(Approved)],
        ("stop", "mission") => &[MissionsIn(Running), RunningSessions, MissionsIn(Approved)],
        ("erase", "mission") => &[Missions, Calls, Sessions, Research, Tasks],
        ("why" | "prove", "receipt") => &[Receipts, Calls, Sessions, Research, Tasks],
        ("show", "id") => &[Accounts, Missions, Receipts, Grants, Calls, Sessions, Research, Tasks],
        ("reconcile", "account") | ("quarantine", "before") => &[Quarantined],
        ("enroll", "account") => &[],
        (_, "mission") | ("missions", "before") => &[Missions],
        (_, "receipt") | ("receipts", "before") => &[Receipts],
        (_, "account") | ("accounts", "before") => &[Accounts],
        (_, "research") | ("research", "before") => &[Research],
        ("task", "task" | "before") => &[Tasks],
        ("task", "agent") => &[Accounts],
        (_, "grant") => &[LiveGrants],
        (_, "actor") => &[Actors],
        (_, "agent") => &[Agents],
        ("grants", "before") => &[Grants],
        ("calls", "before") => &[Calls],
        (_, "session") | ("sessions", "before") => &[Sessions],
        _ => &[],
    }
}

fn described<T: Listed>(noun: &str, items: impl IntoIterator<Item = T>) -> Vec<Candidate> {
    let candidate = |item: T| Candidate { word: item.id(), about: Some(in_brief(noun, &item)) };
    items.into_iter().map(candidate).collect()
}

pub(super) fn fetch(link: &mut Link, kind: Kind) -> Option<Vec<Candidate>> {
    Some(match kind {
        Kind::Missions => described("mission", link.list(ListMissions, |_| ())?),
        Kind::MissionsIn(state) => {
            described("mission", link.list(ListMissions, |only| only.state = Some(state))?)
        }
        Kind::Receipts => described("receipt", link.list(ListReceipts, |_| ())?),
        Kind::Grants => described("grant", link.list(ListGrants, |_| ())?),
        Kind::LiveGrants => {
            let grants = link.list(ListGrants, |_| ())?.into_iter();
            described("grant", grants.filter(|grant| grant.state == GrantState::Live))
        }
        Kind::Accounts => described("account", link.list(ListAccounts, |_| ())?),
        Kind::Quarantined => described("quarantined", link.list(ListQuarantine, |_| ())?),
        Kind::Calls => described("tool call", link.list(ListToolCalls, |_| ())?),
        Kind::PendingCalls => {
            described("tool call", link.list(ListToolCalls, |only| only.pending = true)?)
        }
        Kind::Sessions => described("session", link.list(ListSessions, |_| ())?),
        Kind::RunningSessions => {
            let sessions = link.list(ListSessions, |_| ())?.into_iter();
            described("session", sessions.filter(|session| session.running))
        }
        Kind::Research => described("research", link.list(ListResearch, |_| ())?),
        Kind::Tasks => described("task", link.list(ListTasks, |_| ())?),
        Kind::Actors => actors(link)?,
        Kind::Agents => agents(link)?,
    })
}

/// The tree, and then the turn actors that would be loaded on demand.
fn actors(link: &mut Link) -> Option<Vec<Candidate>> {
    let loaded = link.call(&Tree {})?.into_iter();
    let mut all: Vec<_> =
        loaded.map(|it| Candidate { about: Some(word(&it.state)), word: it.actor }).collect();
    for account in link.list(ListAccounts, |_| ())? {
        let word = format!("turn/{}", account.account);
        if all.iter().all(|known| known.word != word) {
            all.push(Candidate { word, about: Some("not loaded".into()) });
        }
    }
    Some(all)
}

/// Agents are not enrolled, so these are the ones that lately had a grant or a session.
fn agents(link: &mut Link) -> Option<Vec<Candidate>> {
    let granted = link.list(ListGrants, |_| ())?.into_iter().filter_map(|grant| grant.agent);
    let launched = link.list(ListSessions, |_| ())?.into_iter().map(|session| session.agent);
    let names: BTreeSet<String> = granted.chain(launched).map(|name| name.to_string()).collect();
    Some(names.into_iter().map(|word| Candidate { word, about: Some("agent".into()) }).collect())
}

/// The whole id and the digest of what `id` names.
fn signable(link: &mut Link, id: &str) -> Option<(String, Hash)> {
    match link.call(&Show { id: id.into() })? {
        Shown::Mission(mission) => Some((mission.mission.to_string(), mission.digest)),
        Shown::ToolCall(call) => Some((call.receipt.to_string(), call.digest)),
        _ => None,
    }
}

/// The digest stands for "I have read this", so it is offered only for what has been `reviewed`.
pub(super) fn digest(link: &mut Link, id: &str, reviewed: &[String]) -> Option<Candidate> {
    let (whole, digest) = signable(link, id)?;
    // A prefix is asked about again, since a newer id may share it with the one that was read.
    let mut likely = reviewed.iter().filter(|prefix| whole.starts_with(&prefix.to_lowercase()));
    let read = likely.any(|prefix| signable(link, prefix).is_some_and(|(it, _)| it == whole));
    read.then(|| Candidate { word: digest.to_string(), about: Some("as reviewed".into()) })
}
