//! Settling an unknown, by an operator's decision or by asking the account.

use checkrein_actors::api::{self, List, ListQuarantine, LookUp, SettleSession, Shown};
use checkrein_events::{Error, MissionId, Name, Result, visible};
use checkrein_projections::view::{QuarantineView, word};

use super::Exit;
use super::args::{Reconcile, RequestKeyFlag};
use super::invocation::Invocation;
use crate::render;

pub(super) fn reconcile(invocation: &mut Invocation, reconcile: Reconcile) -> Result<Exit> {
    let Reconcile { account, outcome, mission, look_up: _, session, note, key } = reconcile;
    invocation.operator_home("reconcile")?;
    let note = note.unwrap_or_default();
    let Some(account) = account else {
        return settle_session(invocation, session.unwrap_or_default(), note, &key);
    };
    let mission = mission.map(|given| mission_id(invocation, given)).transpose()?;
    let mut held = quarantines(invocation, &account, mission)?;
    let Some(outcome) = outcome else { return look_up(invocation, &account, held) };
    if held.len() > 1 {
        let message =
            format!("{account} has {} quarantines, and a decision settles one", held.len());
        let hint = format!("Add --mission ID, from: checkrein quarantine --account {account}");
        return Err(Error::input("several_quarantines", message, hint));
    }
    let quarantine = held.pop();
    let (log, position) = match &quarantine {
        Some(quarantine) => (quarantine.log, quarantine.position),
        // The daemon refuses this, unless the key shows it to be a retry.
        None => (invocation.call(&api::Status {})?.log, 0),
    };
    let signer = invocation.operator_key("reconcile")?;
    let decision = api::Reconcile::sign_at(&signer, log, account, position, outcome, note);
    let lifted = invocation.call_keyed(&decision, &key)?;
    // A retry gets its first answer, which says nothing of a quarantine that came later.
    let later = quarantines(invocation, &lifted.account, None)?.pop();
    let rest = lifted
        .mission
        .if_any()
        .filter(|it| invocation.call(&api::DraftRemaining::new(it.to_string())).is_ok());
    let rest = rest.map(|it| {
        format!("\nFor the steps that are left: checkrein run --remaining {}", it.short())
    });
    invocation.screen.show(&lifted, || {
        let (account, outcome) = (&lifted.account, word(&lifted.outcome));
        let settled = match (quarantine.filter(|it| it.lane.is_some() && it.mission == lifted.mission), later) {
            (Some(lane), _) => format!("Settled as {outcome}: {}.", lane.what()),
            (None, None) => format!("{account} is settled as {outcome}, and can be used again."),
            (None, Some(later)) => format!(
                "{account} was settled as {outcome}, but mission {} has left it quarantined again.\n{}",
                later.mission.short(),
                later.hint
            ),
        };
        settled + &rest.unwrap_or_default()
    });
    Ok(Exit::Done)
}

/// Asks the account about each of `held`. Its JSON is the list of what that settled.
fn look_up(invocation: &mut Invocation, account: &Name, held: Vec<QuarantineView>) -> Result<Exit> {
    if held.is_empty() {
        let hint = "There is nothing to settle. See `checkrein quarantine`.";
        return Err(Error::refused(
            "not_quarantined",
            format!("{account} is not quarantined"),
            hint,
        ));
    }
    let (mut settled, mut lines) = (Vec::new(), Vec::new());
    for quarantine in &held {
        let found = quarantine.mission.if_any().map(|it| invocation.call(&LookUp::new(it)));
        let (found, what) = (found.transpose()?.flatten(), quarantine.what());
        lines.push(match &found {
            Some(found) => format!(
                "Settled as {}: {what}. {}",
                word(&found.outcome),
                visible(found.note.as_deref().unwrap_or_default())
            ),
            None => format!(
                "Still unknown: {what}. The account's own history does not settle it.\n{}",
                quarantine.hint
            ),
        });
        settled.extend(found);
    }
    invocation.screen.show(&settled, || lines.join("\n"));
    Ok(if settled.len() == held.len() { Exit::Done } else { Exit::Unknown })
}

fn mission_id(invocation: &mut Invocation, id: String) -> Result<MissionId> {
    match invocation.call(&api::Show { id })? {
        Shown::Mission(mission) => Ok(mission.mission),
        Shown::Receipt(receipt) => Ok(receipt.mission),
        _ => Err(Error::input(
            "no_such_mission",
            "that is not a mission",
            "See `checkrein quarantine`.",
        )),
    }
}

fn settle_session(
    invocation: &mut Invocation,
    id: String,
    note: String,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    let Shown::Session(lost) = invocation.call(&api::Show { id })? else {
        return Err(Error::input(
            "no_such_session",
            "that is not a session",
            "See `checkrein sessions`.",
        ));
    };
    let (log, signer) =
        (invocation.call(&api::Status {})?.log, invocation.operator_key("reconcile")?);
    let settled =
        invocation.call_keyed(&SettleSession::sign(&signer, log, lost.session, note), key)?;
    invocation.screen.show(&settled, || render::session(&settled));
    Ok(Exit::Done)
}

fn quarantines(
    invocation: &mut Invocation,
    account: &Name,
    mission: Option<MissionId>,
) -> Result<Vec<QuarantineView>> {
    let (mut list, mut all) = (List::default(), Vec::new());
    (list.filter.account, list.filter.mission) = (Some(account.clone()), mission);
    loop {
        let page = invocation.call(&ListQuarantine(list.clone()))?;
        all.extend(page.items);
        list.before = page.next;
        if list.before.is_none() {
            return Ok(all);
        }
    }
}
