//! Views of accounts, quarantine and grants.

use checkrein_events::event::Quorum;
use checkrein_events::store::Detail;
use checkrein_events::{GrantId, Name, Position, Result};

use super::Query;
use crate::rows::{AccountRow, GrantRow};
use crate::view::{AccountView, GrantView, QuarantineView, ReconciliationView, because, way_out};

impl Query<'_> {
    /// One account.
    pub fn account(&self, account: &Name) -> Result<Option<AccountView>> {
        let row = self.rows.accounts.get(self.rows.disk.as_ref(), account.as_str().as_bytes())?;
        row.map(|row| self.account_view(&row)).transpose()
    }

    pub(super) fn account_view(&self, row: &AccountRow) -> Result<AccountView> {
        let (record, enrolled) = event_at!(self, row.enrolled, Records, AccountEnrolled);
        let connected = row.connected.is_some_and(|at| at > self.rows.summary.writer_started);
        Ok(AccountView {
            account: enrolled.account,
            adapter: enrolled.adapter,
            settings: enrolled.settings,
            credentials: enrolled.credentials.map(|kept| format!("{}/{}", kept.root, kept.file)),
            enrolled_at: record.envelope.time,
            connected: enrolled.holds_login.then_some(connected),
            availability: None,
            certified: enrolled.needs_pilot.then(|| row.certified.iter().cloned().collect()),
            quarantined: row.quarantine.is_some(),
            lease: row.lease,
            waiting: row.waiting.clone(),
        })
    }

    /// The quarantine of one account, if it is in one.
    pub fn quarantine(&self, account: &Name) -> Result<Option<QuarantineView>> {
        let row = self.rows.accounts.get(self.rows.disk.as_ref(), account.as_str().as_bytes())?;
        let Some(position) = row.and_then(|row| row.quarantine) else { return Ok(None) };
        let (record, event) = event_at!(self, position, Records, AccountQuarantined);
        let stop = self.stop(event.mission)?;
        let receipt = event.turn.map(|turn| event.mission.receipt(turn));
        let unknown = match receipt {
            Some(receipt) => format!("turn {} may or may not have taken effect", receipt.short()),
            None if event.mission.if_any().is_none() => {
                "damage cost the log some events, and they may have acted on this account".into()
            }
            None => format!("mission {} may not have stopped", event.mission.short()),
        };
        let mut reason = match &stop {
            Some(stop) => format!("{unknown}; it was stopped because {}", because(stop.cause)),
            None => unknown,
        };
        if self.was_restored_after(position)? {
            reason += "; the log was then restored from an archive, so more may have happened";
        }
        Ok(Some(QuarantineView {
            hint: way_out(&event.account),
            account: event.account,
            reason,
            mission: event.mission,
            receipt,
            evidence: stop.and_then(|stop| stop.evidence),
            since: record.envelope.time,
            log: record.envelope.log,
            position,
        }))
    }

    /// The reconciliation that stands at `position`.
    pub fn reconciliation(&self, position: Position) -> Result<ReconciliationView> {
        let (record, event) = event_at!(self, position, WithContent, AccountReconciled);
        Ok(ReconciliationView {
            account: event.account,
            mission: event.mission,
            outcome: event.finding,
            operator: event.decision.map(|signed| self.operator_name(&signed.key)),
            note: record.open_content(),
            reconciled_at: record.envelope.time,
        })
    }

    /// One grant.
    pub fn grant(&self, grant: GrantId) -> Result<Option<GrantView>> {
        let row = self.rows.grants.get(self.rows.disk.as_ref(), &grant.0)?;
        row.map(|row| self.grant_view(&row)).transpose()
    }

    pub(super) fn grant_view(&self, row: &GrantRow) -> Result<GrantView> {
        let (record, issued) = event_at!(self, row.issued, Records, GrantIssued);
        let revoked = row.revoked.map(|at| self.record(at, Detail::Records)).transpose()?;
        Ok(GrantView {
            grant: issued.grant,
            state: row.state(self.now),
            account: issued.account,
            agent: issued.agent,
            quorum: Quorum::of(&issued.capabilities),
            capabilities: issued
                .capabilities
                .into_iter()
                .filter(|it| Quorum::in_entry(it.as_str()).is_none())
                .collect(),
            programs: issued.programs,
            mission: issued.mission,
            issued_by: record.envelope.by.clone(),
            issued_at: record.envelope.time,
            expires: issued.expires,
            revoked_at: revoked.as_ref().map(|record| record.envelope.time),
            revoked_by: revoked.and_then(|record| record.envelope.by.clone()),
        })
    }
}
