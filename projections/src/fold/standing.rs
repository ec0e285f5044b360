//! The rows of standing approvals.

use checkrein_events::event::{MissionCovered, StandingApproved};
use checkrein_events::{Event, GrantId, MissionId, Position, Record, Result};

use crate::{Projections, Spending, StandingRow};

impl Projections {
    pub(super) fn fold_standing(&mut self, id: GrantId, record: &Record) -> Result<()> {
        let (position, time) = (record.envelope.position, record.envelope.time);
        if let Event::StandingApproved(StandingApproved { terms, signed }) = &record.event {
            self.summary.standing.retain(|_, (.., expires)| time < *expires);
            self.summary
                .standing
                .insert(id, (terms.account.clone(), terms.agent.clone(), terms.expires));
            let row = StandingRow {
                version: position,
                terms: terms.clone(),
                signer: signed.key,
                position,
                approved_at: time,
                revoked: None,
                missions: Default::default(),
                latest: Spending::none(time),
            };
            self.standing.insert(&id.0, row);
        }
        let Some(row) = self.standing.get_mut(self.disk.as_ref(), &id.0)? else { return Ok(()) };
        row.version = position;
        match &record.event {
            Event::StandingSpent(spent) => {
                row.latest = row.spending_at(time);
                row.latest.add(&row.terms, &spent.steps);
            }
            Event::StandingRevoked(_) => {
                row.revoked = Some(position);
                self.summary.standing.remove(&id);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn fold_cover(&mut self, covered: &MissionCovered, record: &Record) -> Result<()> {
        if let Some(row) = self.standing.get_mut(self.disk.as_ref(), &covered.standing.0)? {
            // Nothing is recorded when a mission lapses unstarted.
            row.missions.retain(|_, expires| record.envelope.time < *expires);
            row.missions.insert(covered.mission, covered.approval.expires);
        }
        Ok(())
    }

    pub(super) fn end_cover(&mut self, standing: GrantId, mission: MissionId) -> Result<()> {
        if let Some(row) = self.standing.get_mut(self.disk.as_ref(), &standing.0)? {
            row.missions.remove(&mission);
        }
        Ok(())
    }

    /// More may have been drawn on each standing approval after the archive was made, so none outlasts a restore.
    pub(super) fn end_all_standing(&mut self, restore: Position) -> Result<()> {
        for id in std::mem::take(&mut self.summary.standing).into_keys() {
            if let Some(row) = self.standing.get_mut(self.disk.as_ref(), &id.0)? {
                row.revoked = Some(restore);
            }
        }
        Ok(())
    }
}
