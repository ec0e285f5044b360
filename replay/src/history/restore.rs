//! A restore, and the work that it must end before anything else happens.

use std::collections::HashSet;

use checkrein_events::event::{Cause, Cessation, LogRestored, MissionEnded};
use checkrein_events::{Envelope, Event, MissionId, Position, Timestamp};

use super::History;
use super::state::Phase;
use crate::findings::{Findings, require, require_lasting};

#[derive(Default)]
pub(super) struct Restoring {
    /// The position of the latest restore, or 0.
    pub latest: Position,
    /// The epoch of the latest restore. A runtime starts one of its own, so only the restore writes in this one.
    pub epoch: Option<u64>,
    /// The position of the latest writer's start. Its stream's version may be later, as shutdowns are in it too.
    writer_started: Position,
    /// The time of the latest event.
    last_time: Option<Timestamp>,
    /// The time of the last event before the latest writer's start.
    archive_ends: Option<Timestamp>,
    stop_all_is_next: bool,
    /// The missions that the restore has yet to end.
    missions_to_end: HashSet<MissionId>,
}

impl Restoring {
    /// A restore is one commit, so it lies wholly within a pruned prefix or wholly after it.
    pub fn forget_pruned(&mut self) {
        (self.stop_all_is_next, self.missions_to_end) = (false, HashSet::new());
    }
}

impl History {
    pub(super) fn restore(&mut self, at: &Envelope, event: &LogRestored, out: &mut Findings) {
        self.keys.admit(event.key, out);
        self.standing.end_all();
        let first = at.position.checked_sub(1) == Some(self.restoring.writer_started);
        let archive_ends = self.restoring.archive_ends.filter(|_| first);
        require!(
            out,
            archive_ends.is_some(),
            Restore,
            "it does not come straight after an archive and a writer's start"
        );
        let archive_ends = archive_ends.unwrap_or(at.time);
        let in_doubt = self.missions.live.iter().filter(|(_, mission)| {
            matches!(mission.phase, Phase::Queued | Phase::Running)
                || mission.approval.is_some_and(|approval| archive_ends < approval.expires)
        });
        self.restoring.missions_to_end.extend(in_doubt.map(|(id, _)| *id));
        self.restoring.stop_all_is_next = true;
        (self.restoring.latest, self.restoring.epoch) = (at.position, Some(at.epoch));
    }

    /// Checks that nothing else happens until the latest restore has stopped dispatch and ended the open missions.
    pub(super) fn check_restoring(&mut self, at: &Envelope, event: &Event, out: &mut Findings) {
        let restoring = &mut self.restoring;
        let before = restoring.last_time.replace(at.time);
        if let Event::WriterStarted(_) = event {
            (restoring.writer_started, restoring.archive_ends) = (at.position, before);
        }
        if std::mem::take(&mut restoring.stop_all_is_next) {
            let stops = matches!(event, Event::DispatchStopped(_));
            require!(out, stops, Restore, "dispatch was not stopped straight after the restore");
        } else if !restoring.missions_to_end.is_empty() {
            let ends_work = matches!(
                event,
                Event::TurnEnded(_) | Event::AccountQuarantined(_) | Event::MissionEnded(_)
            );
            require_lasting!(
                out,
                ends_work
                    && event.mission().is_some_and(|id| restoring.missions_to_end.contains(&id)),
                Restore,
                "the log goes on while a mission from before its restore has not been ended"
            );
        }
        if let Event::MissionEnded(ended) = event {
            self.end_after_restore(at, ended, out);
        }
    }

    fn end_after_restore(&mut self, at: &Envelope, event: &MissionEnded, out: &mut Findings) {
        let by_restore = event.stop.filter(|stop| stop.cause == Cause::Restored);
        // After a gap, a restore rejects each proposal and then ends it too, since it may have run.
        let rejected =
            self.missions.live.get(&event.mission).is_some_and(|it| it.phase == Phase::Rejected);
        let after_gap = rejected && by_restore.is_some() && self.restoring.epoch == Some(at.epoch);
        if !self.restoring.missions_to_end.remove(&event.mission) && !after_gap {
            require!(
                out,
                by_restore.is_none(),
                Restore,
                "it blames a restore that did not reach it"
            );
            return;
        }
        let unknown = by_restore.is_some_and(|stop| stop.cessation == Cessation::Unknown);
        require!(out, unknown, Restore, "it was open at a restore, so it can only end unknown");
        // A lane has one quarantine, which covers all the missions that the restore ends in it. A mission with an
        // unknown turn is the exception: the quarantine must name that mission.
        if let Some(mission) = self.missions.live.get_mut(&event.mission).filter(|_| unknown)
            && let Some(account) = self.accounts.get_mut(&mission.account)
            && let Some(quarantine) = account.quarantines.get_mut(&mission.lane)
        {
            (quarantine.ceased, quarantine.restored) = (false, true);
            mission.quarantined |= mission.turns.unknown.is_none();
        }
    }
}
