//! Filtering work by who proposed it and who signed for it.

use checkrein_events::store::Detail;
use checkrein_events::{Event, Principal, PublicKey, ReceiptId, Result, Subject};

use super::{Filter, Query};
use crate::Roster;
use crate::rows::MissionRow;

impl Filter {
    #[doc(hidden)]
    pub fn asks_about_people(&self) -> bool {
        self.approver.is_some() || self.proposer.is_some() || self.self_approved
    }

    pub(super) fn admits_people(
        &self,
        roster: &Roster,
        proposer: Option<&Principal>,
        signers: &[PublicKey],
    ) -> bool {
        // A connection that proved no key still gave a name.
        let behind = proposer.and_then(|by| roster.people_behind(by)).unwrap_or_default();
        let people =
            Vec::from_iter(behind.into_iter().chain(proposer.and_then(Principal::operator)));
        let is = |wanted: &str, key: &PublicKey| {
            roster.name_of(key).eq_ignore_ascii_case(wanted)
                || key.fingerprint().eq_ignore_ascii_case(wanted)
        };
        let proposed = |wanted: &str| {
            let agent = proposer.and_then(Principal::agent).map(|it| it.as_str());
            people.iter().copied().chain(agent).any(|name| name.eq_ignore_ascii_case(wanted))
                || proposer.and_then(Principal::key).is_some_and(|key| is(wanted, &key))
        };
        self.approver.as_deref().is_none_or(|wanted| signers.iter().any(|key| is(wanted, key)))
            && self.proposer.as_deref().is_none_or(proposed)
            && (!self.self_approved
                || signers.iter().any(|key| people.contains(&roster.name_of(key).as_str())))
    }
}

impl Query<'_> {
    /// A mission that a standing approval covered counts as signed for by whoever signed that.
    pub(super) fn admits_people_of(&self, filter: &Filter, row: &MissionRow) -> Result<bool> {
        if !filter.asks_about_people() {
            return Ok(true);
        }
        let mut signers = Vec::from_iter(row.signed.iter().map(|it| it.key));
        if let Some(standing) = row.standing {
            signers.extend(self.standing_row(standing)?.map(|it| it.signer));
        } else if let Some((position, _)) = row.approved {
            signers.push(event_at!(self, position, Records, MissionApproved).1.signed.key);
        }
        let proposal = self.record(row.proposed, Detail::Records)?;
        Ok(filter.admits_people(self.roster(), proposal.envelope.by.as_ref(), &signers))
    }

    /// A call that its policy let through was signed for by nobody.
    pub(super) fn admits_people_of_call(&self, filter: &Filter, call: ReceiptId) -> Result<bool> {
        if !filter.asks_about_people() {
            return Ok(true);
        }
        let stream = self.with(super::Contents::Omitted).short_stream(Subject::ToolCall(call))?;
        let signer = |event: &Event| {
            if let Event::ToolCallApproved(it) = event { Some(it.signed.key) } else { None }
        };
        let signers = Vec::from_iter(stream.iter().filter_map(|record| signer(&record.event)));
        Ok(filter.admits_people(
            self.roster(),
            stream.first().and_then(|it| it.envelope.by.as_ref()),
            &signers,
        ))
    }
}
