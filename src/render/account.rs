//! Accounts and grants.

use checkrein_adapters::Settings;
use checkrein_events::visible;
use checkrein_projections::view::{AccountView, Availability, GrantView, word};

use super::layout::Facts;
use super::words::{self, Tone, bold, quoted, time, toned, way_out};

pub(super) fn settings(settings: &Settings) -> String {
    settings
        .iter()
        .map(|(name, value)| format!("{}={}", quoted(name), quoted(value)))
        .collect::<Vec<_>>()
        .join(" ")
}

pub(super) fn state(account: &AccountView) -> String {
    match (account.lease, account.connected) {
        (_, Some(false)) if account.quarantined => {
            toned(Tone::Unknown, "quarantined") + ", not connected"
        }
        _ if account.quarantined => toned(Tone::Unknown, "quarantined"),
        _ if account.lanes_quarantined > 0 => toned(
            Tone::Unknown,
            format_args!("{} quarantined", super::count(account.lanes_quarantined, "lane")),
        ),
        _ if account.leases.len() > 1 => {
            toned(Tone::Busy, format_args!("in use in {} lanes", account.leases.len()))
        }
        (Some(mission), _) => toned(Tone::Busy, format_args!("in use by {}", mission.short())),
        (None, Some(false)) => "not connected".into(),
        (None, Some(true)) => "connected".into(),
        (None, None) => "free".into(),
    }
}

pub(crate) fn account(account: &AccountView) -> String {
    let mut facts = Facts::default();
    facts.add("State", state(account));
    facts.add("Adapter", format_args!("{} {}", account.adapter, settings(&account.settings)));
    if let Some(certified) = &account.certified {
        facts.add(
            "Certified",
            if certified.is_empty() { "nothing yet".into() } else { words::names(certified) },
        );
    }
    if let Some(found) = &account.availability {
        let line = |(name, it): (&checkrein_events::Name, &Availability)| match it {
            Availability::Available => format!("{name}: {}", toned(Tone::Good, "available")),
            Availability::Unknown { lacks } => format!(
                "{name}: {}, since the client lacks {}",
                toned(Tone::Unknown, "unknown"),
                visible(lacks)
            ),
        };
        facts.add("Capabilities", found.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
    if let Some(file) = &account.credentials {
        facts.add("Credentials", format_args!("in the vault, from {}", visible(file)));
    }
    if !account.waiting.is_empty() {
        facts.add(
            "Waiting",
            account.waiting.iter().map(|mission| mission.short()).collect::<Vec<_>>().join(", "),
        );
    }
    facts.add("Enrolled", time(account.enrolled_at));
    if account.quarantined {
        facts.add("Way out", way_out(&account.account));
    } else if account.lanes_quarantined > 0 {
        facts.add("Way out", format_args!("checkrein quarantine --account {}", account.account));
    }
    if account.connected == Some(false) {
        let settles = if account.quarantined {
            "Its own history may settle it, once it is connected:\n"
        } else {
            ""
        };
        facts.add(
            "To connect",
            format_args!(
                "{settles}checkrein connect {} --previous-controller-stopped",
                account.account
            ),
        );
    }
    facts.under(bold(format_args!("Account {}", account.account)))
}

/// What a grant allows, where and for whom.
pub(crate) fn scope(grant: &GrantView) -> String {
    let (allowed, programs) =
        (words::names(&grant.capabilities), words::programs(grant.programs.as_deref()));
    let only = if grant.mission.is_some() { ", for one mission" } else { "" };
    format!(
        "{allowed} on {} for {}{programs}{only}",
        grant.account,
        words::whose(grant.agent.as_ref())
    )
}

pub(super) fn by(who: Option<&checkrein_events::Principal>) -> String {
    who.map(|who| format!(" by {who}")).unwrap_or_default()
}

pub(crate) fn grant(grant: &GrantView) -> String {
    let mut facts = Facts::default();
    facts.add("State", word(&grant.state));
    facts.add("Allows", scope(grant));
    if grant.quorum != checkrein_events::event::Quorum::ANY_ONE {
        facts.add("Needs", grant.quorum);
    }
    facts.add("Issued", time(grant.issued_at) + &by(grant.issued_by.as_ref()));
    facts.add("Expires", words::time_and_distance(grant.expires));
    if let Some(at) = grant.revoked_at {
        facts.add("Revoked", time(at) + &by(grant.revoked_by.as_ref()));
    }
    facts.under(bold(format_args!("Grant {}", grant.grant)))
}
