//! Views of what approved a mission: signatures and standing approvals.

use std::ops::Bound;
use std::sync::Arc;

use checkrein_events::event::ArgumentLimit;
use checkrein_events::store::Detail;
use checkrein_events::{Approval, Event, GrantId, MissionId, Name, Position, Result, Timestamp};

use super::list::{ROWS_PER_PAGE, id_bytes};
use super::{Filter, Page, Query};
use crate::StandingRow;
use crate::disk::damaged;
use crate::rows::MissionRow;
use crate::view::{ApprovalView, CoverView, SignatureView, StandingState, StandingView, TotalView};

impl Query<'_> {
    pub(super) fn signature_view(&self, position: Position) -> Result<(SignatureView, Approval)> {
        let (record, event) = event_at!(self, position, WithContent, MissionSigned);
        let (approver, fingerprint) =
            (self.operator_name(&event.signed.key), event.signed.key.fingerprint());
        Ok((
            SignatureView {
                approver,
                fingerprint,
                signed_at: record.envelope.time,
                manner: record.open_content(),
            },
            event.approval,
        ))
    }

    pub(super) fn approval_view(&self, row: &MissionRow) -> Result<Option<ApprovalView>> {
        let Some((position, grant)) = row.approved else { return Ok(None) };
        let record = self.record(position, Detail::WithContent)?;
        let (key, standing) = match &record.event {
            Event::MissionApproved(approved) => (approved.signed.key, None),
            Event::MissionCovered(covered) => {
                let found = self.standing_row(covered.standing)?;
                let found =
                    found.ok_or_else(|| damaged("a mission's standing approval has no row"))?;
                (
                    found.signer,
                    Some(CoverView {
                        standing: covered.standing,
                        title: found.terms.title.clone(),
                        signed_at: found.approved_at,
                    }),
                )
            }
            _ => return Err(damaged("a row points at the wrong event")),
        };
        let (approver, mut cosigners) = (self.operator_name(&key), Vec::<SignatureView>::new());
        for signature in row.signed.iter().filter(|it| it.stood) {
            let (view, signed) = self.signature_view(signature.position)?;
            let is_new = view.approver != approver
                && cosigners.iter().all(|it| it.approver != view.approver);
            cosigners.extend(
                (is_new && signed.grant == grant && signed.expires >= row.expires).then_some(view),
            );
        }
        Ok(Some(ApprovalView {
            approver,
            fingerprint: key.fingerprint(),
            grant,
            approved_at: record.envelope.time,
            expires: row.expires,
            position,
            manner: record.open_content(),
            cosigners,
            standing,
        }))
    }

    /// One standing approval, as decisions need it.
    pub fn standing_row(&self, standing: GrantId) -> Result<Option<Arc<StandingRow>>> {
        self.rows.standing.get(self.rows.disk.as_ref(), &standing.0)
    }

    /// The standing approval that approved `mission`, if one did.
    pub fn cover_of(&self, mission: MissionId) -> Result<Option<Arc<StandingRow>>> {
        self.mission_row(mission)?
            .and_then(|row| row.standing)
            .map_or(Ok(None), |id| self.standing_row(id))
    }

    /// The standing approvals for `agent` on `account` that are neither revoked nor expired, oldest first.
    pub fn standing_for(
        &self,
        account: &Name,
        agent: Option<&Name>,
    ) -> Result<Vec<Arc<StandingRow>>> {
        let all = self.rows.summary.standing.iter();
        let own =
            all.filter(|(_, it)| it.0 == *account && it.1.as_ref() == agent && self.now < it.2);
        own.filter_map(|(id, _)| self.standing_row(*id).transpose()).collect()
    }

    /// How many standing approvals are neither revoked nor expired.
    pub fn standing_count(&self) -> usize {
        self.rows.summary.standing.values().filter(|(.., expires)| self.now < *expires).count()
    }

    /// One standing approval.
    pub fn standing(&self, standing: GrantId) -> Result<Option<StandingView>> {
        self.standing_row(standing)?.map(|row| self.standing_view(&row)).transpose()
    }

    fn standing_view(&self, row: &StandingRow) -> Result<StandingView> {
        let revoked = self.who_and_when(row.revoked)?;
        // No period begins once it has ended, so it keeps showing what its last one used.
        let last_moment =
            Timestamp(row.terms.expires.0 - 1).min(revoked.as_ref().map_or(self.now, |it| it.at));
        let (spending, mut totals) = (row.spending_at(last_moment), Vec::new());
        for (number, rule) in row.terms.rules.iter().enumerate() {
            for (index, argument) in rule.arguments.iter().enumerate() {
                if let ArgumentLimit::Between { total: Some(total), .. } = argument.limit {
                    let used = spending.totals.get(&(number, index)).copied().unwrap_or(0);
                    totals.push(TotalView {
                        action: rule.action.clone(),
                        argument: argument.path.join("."),
                        used,
                        total,
                    });
                }
            }
        }
        Ok(StandingView {
            standing: row.terms.standing,
            state: row.state(self.roster(), self.now),
            terms: row.terms.clone(),
            signer: self.operator_name(&row.signer),
            fingerprint: row.signer.fingerprint(),
            approved_at: row.approved_at,
            position: row.position,
            period_began: spending.began,
            count_used: spending.count,
            totals,
            revoked,
        })
    }

    /// Standing approvals, newest first.
    pub fn standing_approvals(
        &self,
        filter: &Filter,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Page<StandingView>> {
        let before = before.map(str::parse::<GrantId>).transpose()?;
        let end = before.as_ref().map_or(Bound::Unbounded, |id| Bound::Excluded(&id.0[..]));
        let rows = self.rows.standing.last(self.rows.disk.as_ref(), end, ROWS_PER_PAGE)?;
        self.page_of(
            &rows,
            limit,
            |(key, _)| GrantId(id_bytes(key)).to_string(),
            |(_, row)| {
                let admitted = filter.admits_owner(&row.terms.account, row.terms.agent.as_ref())
                    && filter.admits_time(row.approved_at)
                    && filter.admits_people(self.roster(), None, &[row.signer])
                    && (!filter.live || row.state(self.roster(), self.now) == StandingState::Live);
                admitted.then(|| self.standing_view(row)).transpose()
            },
        )
    }
}
