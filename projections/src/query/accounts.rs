//! Views of accounts and grants.

use checkrein_events::event::Quorum;
use checkrein_events::store::Detail;
use checkrein_events::{GrantId, Name, Position, Result};

use super::Query;
use crate::rows::{AccountRow, GrantRow};
use crate::view::{AccountView, GrantView, ReconciliationView};

impl Query<'_> {
    /// One account.
    pub fn account(&self, account: &Name) -> Result<Option<AccountView>> {
        let row = self.rows.accounts.get(self.rows.disk.as_ref(), account.as_str().as_bytes())?;
        row.map(|row| self.account_view(&row)).transpose()
    }

    /// The record that enrolled an account.
    pub fn enrolment(
        &self,
        account: &Name,
    ) -> Result<Option<std::sync::Arc<checkrein_events::Record>>> {
        let row = self.rows.accounts.get(self.rows.disk.as_ref(), account.as_str().as_bytes())?;
        row.map(|row| self.record(row.enrolled, Detail::Records)).transpose()
    }

    pub(super) fn account_view(&self, row: &AccountRow) -> Result<AccountView> {
        let (record, enrolled) = event_at!(self, row.enrolled, Records, AccountEnrolled);
        let connected = row.connected.is_some_and(|at| at > self.rows.summary.writer_started);
        let lanes = self.rows.summary.quarantined.get(&enrolled.account);
        let quarantined = lanes.is_some_and(|lanes| lanes.contains_key(&None));
        Ok(AccountView {
            account: enrolled.account,
            adapter: enrolled.adapter,
            settings: enrolled.settings,
            credentials: enrolled.credentials.map(|kept| format!("{}/{}", kept.root, kept.file)),
            enrolled_at: record.envelope.time,
            connected: enrolled.holds_login.then_some(connected),
            availability: None,
            certified: enrolled.needs_pilot.then(|| row.certified.iter().cloned().collect()),
            quarantined,
            lanes_quarantined: lanes.map_or(0, |lanes| lanes.len() - usize::from(quarantined)),
            lease: row.leases.first().copied(),
            leases: row.leases.clone(),
            waiting: row.waiting.clone(),
        })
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
