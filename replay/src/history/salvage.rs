//! What a restore may and must record when its archive was salvaged.

use checkrein_events::event::{AccountQuarantined, EventsLost};
use checkrein_events::{Envelope, MissionId, Position};

use super::History;
use super::quarantine::Quarantine;
use super::state::Phase;
use crate::findings::{Findings, require};

impl History {
    /// These events bear no signature, so only a restore, which every audit reports, may record them.
    pub(super) fn check_salvaging(&self, at: &Envelope, out: &mut Findings) {
        let restoring = self.restoring.epoch == Some(at.epoch);
        require!(out, restoring, Salvage, "it is not part of a restore");
    }

    /// Checks an event that explains why the content at `positions` is absent.
    pub(super) fn leave_out(&self, at: &Envelope, positions: &[Position], out: &mut Findings) {
        self.check_salvaging(at, out);
        let ordered = [&0].into_iter().chain(positions).chain([&at.position]);
        let ordered = ordered.is_sorted_by(|one, next| one < next);
        require!(out, ordered, Salvage, "its positions are not ascending and earlier than itself");
    }

    pub(super) fn quarantine_for_gap(
        &mut self,
        at: &Envelope,
        event: &AccountQuarantined,
        out: &mut Findings,
    ) {
        self.check_salvaging(at, out);
        require!(out, event.turn.is_none(), Salvage, "it names a turn, and no mission");
        let account = self.accounts.named(&event.account, out);
        let replaced =
            account.put_in_quarantine(None, Quarantine::new(at.position, MissionId::NONE));
        require!(out, replaced.is_none(), Quarantine, "it replaces an unreconciled quarantine");
    }

    /// The lost events could have been anything, so by now nothing that they could have changed may be usable.
    pub(super) fn lose_events(&mut self, at: &Envelope, lost: &EventsLost, out: &mut Findings) {
        self.check_salvaging(at, out);
        // With no event kept, a writer's start stands in for the archive.
        let placed = lost.kept.max(1).checked_add(2) == Some(self.restoring.latest);
        let placed = placed || self.restoring.epoch != Some(at.epoch);
        require!(out, placed, Salvage, "the restore does not follow event {}", lost.kept);
        let ordered = lost.is_in_order();
        require!(out, ordered, Salvage, "what is missing is not in order, and within the gap");

        let mut open = 0;
        for account in self.accounts.all() {
            for quarantine in account.quarantines.values_mut() {
                (quarantine.ceased, quarantine.restored) = (false, true);
            }
            open += usize::from(!account.quarantines.contains_key(&None));
        }
        require!(out, open == 0, Salvage, "it leaves {open} of the accounts out of quarantine");
        require!(out, !self.grants.any_unended(), Salvage, "it leaves a grant live");
        let awaited = self.missions.live.values().any(|it| it.phase == Phase::Proposed);
        require!(out, !awaited, Salvage, "it leaves a proposal that may have run since");
    }
}
