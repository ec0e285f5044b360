//! Whether an account takes a mission, and whether a mission takes a step.

use checkrein_events::event::AccountEnrolled;
use checkrein_events::{Action, Code, Error, MissionId, Name, Result, Shape, Terms, visible};
use checkrein_projections::view::QuarantineView;

use super::run::{Flight, Run};
use super::state::AccountState;
use crate::errors::{no_such_account, was_stopped};
use crate::grant;

pub(super) fn not_connected(account: &Name) -> Error {
    Code::NotConnected.error(
        format!("{account} is not connected"),
        format!(
            "Stop whatever else controls it, then run: checkrein connect {account} --previous-controller-stopped"
        ),
    )
}

pub(crate) fn mission_over(mission: MissionId) -> Error {
    let mission = mission.short();
    let hint = format!("See how with `checkrein show {mission}`. More work needs a new mission.");
    Error::refused("mission_over", format!("mission {mission} has ended"), hint)
}

pub(super) fn not_started(mission: MissionId) -> Error {
    let mission = mission.short();
    let message = format!("mission {mission} is not running");
    Code::NotStarted.error(message, format!("Run: checkrein start {mission}"))
}

pub(super) fn enrolled<'a>(state: &'a AccountState, account: &Name) -> Result<&'a AccountEnrolled> {
    state.enrolled.as_deref().ok_or_else(|| no_such_account(account))
}

fn quarantined(quarantine: &QuarantineView) -> Error {
    let cause = quarantine
        .mission
        .if_any()
        .map_or("a gap in the log".into(), |it| format!("mission {}", it.short()));
    let message = format!("{} is quarantined: {cause} left its state unknown", quarantine.what());
    Code::Quarantined.error(message, &*quarantine.hint)
}

/// Checks that anything at all may be sent to the account. `quarantine` is one that is in the way.
pub(super) fn reachable<'a>(
    state: &'a AccountState,
    (connected, quarantine): (bool, Option<QuarantineView>),
    account: &Name,
) -> Result<&'a AccountEnrolled> {
    let enrolled = enrolled(state, account)?;
    if let Some(quarantine) = quarantine {
        return Err(quarantined(&quarantine));
    }
    if enrolled.holds_login && !connected {
        return Err(not_connected(account));
    }
    Ok(enrolled)
}

pub(super) fn mission(
    state: &AccountState,
    standing: (bool, Option<QuarantineView>),
    terms: &Terms,
) -> Result<()> {
    let account = &terms.account;
    let enrolled = reachable(state, standing, account)?;
    let capabilities = terms.shape.capabilities();
    match capabilities.into_iter().find(|capability| !state.certified.contains(*capability)) {
        Some(capability) if enrolled.needs_pilot && !terms.pilot => Err(Error::refused(
            "not_certified",
            format!("`{capability}` is not certified on {account}"),
            format!(
                "Run it in a mission with `pilot = true`, then: checkrein certify {account} {capability} --receipt RECEIPT"
            ),
        )),
        _ => Ok(()),
    }
}

/// Checks that `run` is an open mission between turns, and so can take an order.
pub(super) fn order(run: &Run) -> Result<()> {
    let mission = run.mission.short();
    let wait = || format!("Wait for it, or run: checkrein stop {mission}");
    let clearance = run.clearance.as_ref().ok_or_else(|| not_started(run.mission))?;
    if run.stop.is_some() {
        Err(was_stopped(run.mission))
    } else if matches!(clearance.terms.shape, Shape::Fixed(_)) {
        Err(not_open(run.mission))
    } else if run.order.is_some() || matches!(run.flight, Flight::Out) {
        Err(Error::refused(
            "turn_in_flight",
            format!("mission {mission} has a turn in flight"),
            wait(),
        ))
    } else {
        Ok(())
    }
}

pub(crate) fn not_open(mission: MissionId) -> Error {
    let mission = mission.short();
    let message = format!("mission {mission} has fixed steps, so none can be picked");
    Error::refused("not_open", message, format!("Run: checkrein start {mission}"))
}

/// Checks a step against an open mission's bounds.
pub(crate) fn within_bounds(terms: &Terms, action: &Action) -> Result<()> {
    let mission = terms.mission;
    let Shape::Open { capabilities, programs, .. } = &terms.shape else {
        return Err(not_open(mission));
    };
    let refuse = |what: String, allowed: String| {
        let message = format!("{what} is outside the bounds of mission {}", mission.short());
        Err(Error::refused(
            "out_of_bounds",
            message,
            format!("It allows only: {}.", visible(&allowed)),
        ))
    };
    match (programs, &action.program) {
        _ if !capabilities.contains(&action.capability) => {
            let allowed: Vec<&str> = capabilities.iter().map(Name::as_str).collect();
            refuse(format!("`{}`", action.capability), allowed.join(", "))
        }
        (Some(allowed), Some(program)) if !allowed.iter().any(|it| action.is_admitted_by(it)) => {
            refuse(format!("the program `{}`", visible(program)), allowed.join(", "))
        }
        _ => Ok(()),
    }
}

/// `first` says that the mission heads the queue, and so holds the lease or is taking it.
pub(super) fn step(run: &Run, action: &Action, first: bool) -> Result<()> {
    order(run)?;
    let clearance = run.clearance.as_ref().ok_or_else(|| not_started(run.mission))?;
    within_bounds(&clearance.terms, action)?;
    if run.logged.turns >= clearance.terms.shape.turns_max() {
        return Err(mission_over(run.mission));
    }
    grant::allows(&clearance.grant, action)?;
    if !first {
        let (mission, account) = (run.mission.short(), &clearance.terms.account);
        let message = format!("mission {mission} is waiting for another to finish with {account}");
        return Err(Error::refused(
            "account_busy",
            message,
            format!("See `checkrein show {account}`, and try again later."),
        ));
    }
    Ok(())
}
