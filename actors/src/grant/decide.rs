//! What a grant allows.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use checkrein_events::event::{CONFINED, DELEGATE, GrantIssued, Quorum, RESEARCH};
use checkrein_events::{Action, Error, Name, Result, Shape, Terms, Timestamp, visible};

use super::state::GrantState;
use crate::input::check_programs;
use crate::limits::APPROVERS_MAX;
use crate::services::Registered;

/// The command that would issue a grant for `capabilities`.
fn grant_command(account: &Name, agent: Option<&Name>, capabilities: &[&Name]) -> String {
    let mut allowed: Vec<&str> = capabilities.iter().map(|name| name.as_str()).collect();
    allowed.sort_unstable();
    allowed.dedup();
    allowed.extend(allowed.is_empty().then_some("CAP,…"));
    let agent = agent.map(|agent| format!(" --agent {agent}")).unwrap_or_default();
    format!(
        "An operator can run: checkrein grant {account} --allow {} --for 8h{agent}",
        allowed.join(",")
    )
}

pub(super) fn live(state: &GrantState, now: Timestamp) -> Result<&Arc<GrantIssued>> {
    let Some(grant) = &state.issued else {
        return Err(Error::input(
            "no_such_grant",
            "there is no such grant",
            "See `checkrein grants`.",
        ));
    };
    let ended = |code, how| {
        let message = format!("grant {} {how}", grant.grant.short());
        Err(Error::refused(code, message, "Issue a new grant, then propose the mission again."))
    };
    if state.revoked {
        ended("grant_revoked", "was revoked")
    } else if state.seen_expired || now >= grant.expires {
        ended("grant_expired", "has expired")
    } else {
        Ok(grant)
    }
}

pub(crate) fn allows(grant: &GrantIssued, action: &Action) -> Result<()> {
    let refuse = |code, what: String| {
        let message = format!("grant {} does not allow {what}", grant.grant.short());
        let mut hint = grant_command(&grant.account, grant.agent.as_ref(), &[&action.capability]);
        // Without this the new grant would allow every program.
        if grant.programs.is_some() && action.program.is_some() {
            hint += " --programs PROGRAM,…";
        }
        Err(Error::refused(code, message, hint))
    };
    match (&grant.programs, &action.program) {
        _ if !grant.capabilities.contains(&action.capability) => {
            refuse("capability_not_granted", format!("`{}`", action.capability))
        }
        (Some(allowed), Some(program)) if !allowed.iter().any(|it| action.is_admitted_by(it)) => {
            let (program, allowed) = (visible(program), allowed.join(", "));
            refuse(
                "program_not_granted",
                format!(
                    "{} `{program}`, only {}",
                    if action.capability == *"request" { "the request" } else { "the program" },
                    visible(&allowed)
                ),
            )
        }
        _ => Ok(()),
    }
}

fn is_for(grant: &GrantIssued, terms: &Terms) -> bool {
    grant.account == terms.account
        && grant.agent == terms.agent
        && grant.mission.is_none_or(|mission| mission == terms.mission)
}

fn no_grant(terms: &Terms) -> Error {
    none_for(&terms.account, terms.agent.as_ref(), "on", &terms.shape.capabilities())
}

fn none_for(account: &Name, agent: Option<&Name>, doing: &str, capabilities: &[&Name]) -> Error {
    let who = agent.map_or("the operator".into(), |agent| format!("agent {agent}"));
    let message = format!("{who} has no live grant {doing} {account}");
    Error::refused("no_grant", message, grant_command(account, agent, capabilities))
}

/// The longest-lived of an account's `live` grants that lets this reader read it.
pub(super) fn choose_for_research(
    live: impl Iterator<Item = Arc<GrantIssued>>,
    account: &Name,
    agent: Option<&Name>,
) -> Result<Arc<GrantIssued>> {
    let research = Name::literal(RESEARCH);
    let covering = live
        .filter(|grant| grant.agent.as_ref() == agent && grant.capabilities.contains(&research));
    covering
        .max_by_key(|grant| grant.expires)
        .ok_or_else(|| none_for(account, agent, "to read", &[&research]))
}

pub(super) fn covers(grant: &GrantIssued, terms: &Terms) -> Result<()> {
    if !is_for(grant, terms) {
        return Err(no_grant(terms));
    }
    match &terms.shape {
        Shape::Fixed(actions) => actions.iter().try_for_each(|action| allows(grant, action)),
        Shape::Open { capabilities, .. } => capabilities.iter().try_for_each(|capability| {
            allows(grant, &Action { capability: capability.clone(), program: None })
        }),
    }
}

/// Of the `live` grants that cover the mission, the longest-lived of those that ask for the most signatures. So an
/// older, laxer grant does not undo a quorum. If none covers it, the answer is the most telling refusal.
pub(super) fn choose(mut live: Vec<Arc<GrantIssued>>, terms: &Terms) -> Result<Arc<GrantIssued>> {
    live.retain(|grant| is_for(grant, terms));
    live.sort_by_key(|grant| std::cmp::Reverse((Quorum::of(&grant.capabilities), grant.expires)));
    match live.iter().find(|grant| covers(grant, terms).is_ok()) {
        Some(grant) => check_strictest(grant, &live, terms).map(|()| Arc::clone(grant)),
        None => Err(live
            .first()
            .and_then(|g| covers(g, terms).err())
            .unwrap_or_else(|| no_grant(terms))),
    }
}

/// Refuses a mission that has escaped a stricter grant by having steps which that one does not allow as well.
fn check_strictest(chosen: &GrantIssued, live: &[Arc<GrantIssued>], terms: &Terms) -> Result<()> {
    let reaches = |grant: &GrantIssued| match &terms.shape {
        Shape::Fixed(actions) => actions.iter().any(|action| allows(grant, action).is_ok()),
        Shape::Open { capabilities, .. } => {
            capabilities.iter().any(|it| grant.capabilities.contains(it))
        }
    };
    let quorum = |grant: &GrantIssued| Quorum::of(&grant.capabilities);
    let Some(stricter) = live.iter().find(|it| quorum(it) > quorum(chosen) && reaches(it)) else {
        return Ok(());
    };
    let (id, needs) = (stricter.grant.short(), quorum(stricter));
    Err(Error::refused(
        "mixed_quorums",
        format!("some of its work needs {needs}, under grant {id}, which does not allow the rest"),
        "Split it into two missions.",
    ))
}

/// The grant that a mission brings with it: no more than its terms need, and for no longer.
pub(crate) fn own_grant(terms: &Terms) -> GrantIssued {
    fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
        items.collect::<BTreeSet<T>>().into_iter().collect()
    }
    let programs = match &terms.shape {
        Shape::Fixed(actions) => Some(distinct(actions.iter().filter_map(|a| a.program.clone()))),
        Shape::Open { programs, .. } => programs.clone(),
    };
    GrantIssued {
        grant: terms.mission.own_grant(),
        account: terms.account.clone(),
        agent: terms.agent.clone(),
        capabilities: distinct(terms.shape.capabilities().into_iter().cloned()),
        programs,
        expires: terms.deadline,
        mission: Some(terms.mission),
    }
}

/// The capabilities of a new grant, if what is asked for can be granted on an account of `adapter`.
pub(crate) fn check_new(
    adapter: &Registered,
    allow: &[String],
    lifetime: Duration,
    programs: Option<&[String]>,
) -> Result<Vec<Name>> {
    const LIFETIME_MAX: Duration = Duration::from_secs(3_650 * 86_400);
    let capabilities =
        allow.iter().map(|name| name.trim()).map(|name| match Quorum::in_entry(name) {
            Some(_) => name.parse(),
            None => adapter.grantable(name),
        });
    let capabilities = capabilities.collect::<Result<BTreeSet<Name>>>()?;
    if capabilities.iter().all(|it| *it == *CONFINED || Quorum::in_entry(it.as_str()).is_some()) {
        return Err(Error::input(
            "empty_grant",
            "the grant allows nothing",
            "Name at least one capability.",
        ));
    }
    if !(Duration::from_millis(1)..=LIFETIME_MAX).contains(&lifetime) {
        return Err(Error::input(
            "bad_duration",
            "a grant lasts from 1 ms to 3650 days",
            "Give it a time like 8h.",
        ));
    }
    programs.map_or(Ok(()), check_programs)?;
    let capabilities = Vec::from_iter(capabilities);
    check_quorum(&capabilities).map(|()| capabilities)
}

fn check_quorum(capabilities: &[Name]) -> Result<()> {
    let mut parts = capabilities.iter().filter_map(|it| Quorum::in_entry(it.as_str()));
    if parts.any(|it| !(1..=APPROVERS_MAX).contains(&it.approvers)) {
        let message = format!("a grant can require from 1 to {APPROVERS_MAX} approvers");
        return Err(Error::input("bad_quorum", message, "Give a number in that range."));
    }
    match capabilities.iter().find(|it| **it == *RESEARCH || **it == *DELEGATE) {
        Some(unapproved) if Quorum::of(capabilities) != Quorum::ANY_ONE => Err(Error::input(
            "bad_quorum",
            format!(
                "no operator approves what `{unapproved}` allows, so the approvers would have no say in it"
            ),
            format!("Give `{unapproved}` a grant of its own."),
        )),
        _ => Ok(()),
    }
}
