//! A mission's end, and what it claims about a stop.

use checkrein_events::MissionId;
use checkrein_events::event::{Cessation, Ending, MissionEnded, Stop};

use super::History;
use super::lease::Lease;
use super::state::{Mission, Phase};
use super::turn::AllowedSteps;
use crate::Rule;
use crate::findings::{Findings, require};

impl History {
    pub(super) fn end_mission(&mut self, event: &MissionEnded, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        if let Some(turn) = &mission.turns.open {
            out.flag(Rule::TurnOrder, format!("it ended with turn {} open", turn.number));
        }
        if let Some(stop) = &event.stop {
            check_cessation(stop, mission.lease.as_ref(), out);
            let elsewhere = mission.lease.as_ref().is_some_and(|lease| lease.node != self.node);
            let claimed = matches!(stop.cessation, Cessation::Observed(_));
            require!(
                out,
                !(elsewhere && claimed),
                Cessation,
                "it claims to have seen rest on another node"
            );
        }
        let ceased = event.stop.is_none_or(|stop| stop.cessation != Cessation::Unknown);
        let known = ceased && mission.turns.unknown.is_none();
        check_ending(mission, event, known, out);
        match (known, mission.quarantined) {
            (false, false) => {
                out.flag(Rule::Quarantine, "it left an unknown, but no quarantine".into());
            }
            (true, true) => {
                out.flag(Rule::Quarantine, "it caused a quarantine, but left no unknown".into());
            }
            (false, true) => self.accounts.note_end(event.mission, &mission.account, ceased),
            (true, false) => {}
        }
        self.forget(event.mission);
    }

    /// Drops all that was kept for a mission.
    pub(super) fn forget(&mut self, id: MissionId) {
        if let Some(mut mission) = self.missions.live.remove(&id) {
            self.accounts.leave_queue_and_lease(id, &mut mission);
            self.grants.release(id, &mission);
        }
    }
}

/// `known` says that neither an outcome nor the cessation is unknown.
fn check_ending(mission: &Mission, event: &MissionEnded, known: bool, out: &mut Findings) {
    let (turns, stopped) = (&mission.turns, event.stop.is_some());
    if event.ending == Ending::Unknown {
        require!(out, !known, Ending, "it ended unknown, but no outcome or cessation is");
    } else {
        require!(out, known, Ending, "its ending hides an unknown outcome or cessation");
    }
    if let (Ending::Succeeded, AllowedSteps::Fixed(steps)) = (event.ending, &mission.allowed) {
        let done = turns.last_unsuccessful.is_none()
            && turns.count as usize >= mission.usual_steps(steps.len());
        require!(out, done, Ending, "it claims success, but not every step succeeded");
    }
    if !stopped {
        require!(out, event.ending != Ending::Stopped, Ending, "it ended stopped, with no stop");
        require!(
            out,
            !mission.runbook.has_service,
            Cessation,
            "it ended with a service up, and no stop"
        );
        require!(out, !turns.interrupted, Ending, "a turn was interrupted, with no stop");
        let started = matches!(mission.phase, Phase::Queued | Phase::Running);
        require!(out, started, Ending, "it ended with no stop while {}", mission.phase.describe());
    }
}

pub(super) fn check_cessation(stop: &Stop, lease: Option<&Lease>, out: &mut Findings) {
    let (began, last_sent) = (stop.began, lease.and_then(|lease| lease.last_sent));
    match stop.cessation {
        Cessation::NothingSent => {
            let sent = last_sent.is_some();
            require!(out, !sent, Cessation, "it claims that nothing was sent, but a turn was");
        }
        Cessation::Observed(seen) => {
            let fresh = seen >= began;
            require!(out, fresh, Cessation, "rest was seen at {seen}, before the stop at {began}");
            if let Some(intent) = last_sent {
                let after = began >= intent;
                require!(
                    out,
                    after,
                    Cessation,
                    "the stop at {began} predates an intent at {intent}"
                );
            }
        }
        Cessation::Unknown => {}
    }
}
