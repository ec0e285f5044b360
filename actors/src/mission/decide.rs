//! When a mission may be approved, rejected or started.

use checkrein_events::event::{GrantIssued, task_of_agent};
use checkrein_events::{Approval, Code, Error, LogId, MissionId, Name, Result, Subject, Timestamp};
use checkrein_projections::view::{MissionState, QuarantineView};

use super::state::{Proposal, ReviewState};
use crate::errors::{digest_mismatch, no_such_mission, was_stopped};

const PROPOSE_AGAIN: &str = "Propose it again if it is still wanted.";

fn expired(mission: MissionId, at: Timestamp) -> Error {
    let message = format!("mission {} expired, not run: its time ran out at {at}", mission.short());
    Error::refused("mission_expired", message, PROPOSE_AGAIN)
}

/// The proposal of a mission that has not been turned down.
fn standing(state: &ReviewState, mission: MissionId) -> Result<&Proposal> {
    let proposal = state.proposal.as_ref().ok_or_else(|| no_such_mission(mission.short()))?;
    if state.rejected {
        let message = format!("mission {} was rejected", mission.short());
        return Err(Error::refused("mission_rejected", message, PROPOSE_AGAIN));
    }
    Ok(proposal)
}

/// The proposal if it still needs an approval, or `None` if it has one.
pub(super) fn awaiting_approval(
    state: &ReviewState,
    mission: MissionId,
    stopped: bool,
    now: Timestamp,
) -> Result<Option<&Proposal>> {
    let proposal = standing(state, mission)?;
    if state.approval.is_some() {
        Ok(None)
    } else if stopped {
        Err(was_stopped(mission))
    } else if now >= proposal.terms.deadline {
        Err(expired(mission, proposal.terms.deadline))
    } else {
        Ok(Some(proposal))
    }
}

/// The widest approval that `proposal` can be given under `grant`.
pub(crate) fn approval_for(log: LogId, proposal: &Proposal, grant: &GrantIssued) -> Approval {
    let expires = proposal.terms.deadline.min(grant.expires);
    Approval { log, digest: proposal.digest, grant: grant.grant, expires }
}

/// Checks what was signed against the `widest` approval that could have been.
pub(crate) fn check_approval(
    mission: MissionId,
    signed: &Approval,
    widest: &Approval,
    now: Timestamp,
) -> Result<()> {
    let refuse = |why: &str| {
        let hint = format!("Sign what `checkrein review {}` gives.", mission.short());
        Err(Error::refused("bad_approval", format!("the approval {why}"), hint))
    };
    if signed.digest != widest.digest {
        Err(digest_mismatch(Subject::Mission(mission)))
    } else if signed.log != widest.log {
        refuse("was made for another log")
    } else if signed.grant != widest.grant {
        refuse("names another grant")
    } else if signed.expires > widest.expires {
        refuse("would outlast the mission's deadline or its grant")
    } else if now >= signed.expires {
        refuse("has already expired")
    } else {
        Ok(())
    }
}

/// Whether a rejection still has to be recorded.
pub(super) fn needs_rejection(
    state: &ReviewState,
    mission: MissionId,
    stopped: bool,
) -> Result<bool> {
    if state.rejected {
        return Ok(false);
    }
    standing(state, mission)?;
    if stopped {
        return Err(was_stopped(mission));
    }
    if state.approval.is_some() {
        let mission = mission.short();
        let message = format!("mission {mission} is already approved");
        return Err(Error::refused(
            "already_approved",
            message,
            format!("Run: checkrein stop {mission}"),
        ));
    }
    Ok(true)
}

pub(super) fn approved(
    state: &ReviewState,
    mission: MissionId,
    now: Timestamp,
) -> Result<(&Proposal, Approval)> {
    let proposal = standing(state, mission)?;
    let expires = state.approval.map_or(proposal.terms.deadline, |approval| approval.expires);
    match state.approval {
        _ if now >= expires => Err(expired(mission, expires)),
        Some(approval) => Ok((proposal, approval)),
        None => Err(Error::refused(
            "not_approved",
            format!("mission {} is waiting for approval", mission.short()),
            format!("An operator can run: checkrein review {}", mission.short()),
        )),
    }
}

/// A task's turns are approved by the task's owners, and started by the task.
pub(super) fn check_not_delegated(agent: Option<&Name>) -> Result<()> {
    let message = "this mission is a turn of a task, which only the task's two owners decide";
    match agent.and_then(task_of_agent) {
        Some(_) => Err(Error::refused(
            "owners_decide",
            message,
            "See `checkrein task list`. You can cancel the task.",
        )),
        None => Ok(()),
    }
}

/// Whether a mission's content may go now. It is false for one that must first be stopped. `quarantine` is the one that it caused.
pub(super) fn is_erasable(
    mission: MissionId,
    state: MissionState,
    quarantine: Option<QuarantineView>,
) -> Result<bool> {
    let id = mission.short();
    if !state.is_over() {
        let message = format!("mission {id} is not over, so it cannot be erased");
        return Err(Error::refused(
            "mission_not_over",
            message,
            format!("Let it end, or run: checkrein stop {id}"),
        ));
    }
    if let Some(quarantine) = quarantine {
        let what = quarantine.what();
        let message = format!(
            "{what} is quarantined because of mission {id}, whose content is the evidence for lifting that"
        );
        return Err(Code::Quarantined.error(message, quarantine.hint));
    }
    // Only the clock holds an expired mission back, and a clock can be set back.
    Ok(state != MissionState::Expired)
}
