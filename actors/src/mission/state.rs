use std::sync::Arc;

use checkrein_events::event::{GrantIssued, Quorum};
use checkrein_events::{Approval, Event, Hash, Position, Principal, PublicKey, Record, Terms};
use checkrein_projections::Roster;

use crate::grant::Ballot;
use crate::log::Fold;

#[derive(Debug, Clone)]
pub(crate) struct Proposal {
    pub terms: Arc<Terms>,
    pub digest: Hash,
    /// Where its plan is.
    pub position: Position,
    pub by: Principal,
    /// The signatures that it has so far, where its grant needs more.
    pub signatures: Vec<(Approval, PublicKey)>,
}

impl Proposal {
    /// Its signatures toward `approval`, which is under `grant`.
    pub fn ballot<'a>(
        &'a self,
        grant: &GrantIssued,
        approval: &'a Approval,
        roster: &'a Roster,
    ) -> Ballot<'a> {
        let (account, proposer, signatures) = (&self.terms.account, &self.by, &self.signatures);
        Ballot {
            quorum: Quorum::of(&grant.capabilities),
            roster,
            account,
            proposer,
            signatures,
            approval,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct ReviewState {
    pub proposal: Option<Proposal>,
    pub approval: Option<Approval>,
    pub rejected: bool,
}

impl Fold for ReviewState {
    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::MissionProposed(event) => {
                let (terms, position) = (Arc::new(event.terms.clone()), record.envelope.position);
                let by = record.envelope.by.clone().unwrap_or_else(|| Principal::unproved(""));
                self.proposal = Some(Proposal {
                    terms,
                    digest: event.digest,
                    position,
                    by,
                    signatures: Vec::new(),
                });
            }
            Event::MissionSigned(event) => self
                .proposal
                .iter_mut()
                .for_each(|it| it.signatures.push((event.approval, event.signed.key))),
            Event::MissionRejected(_) => self.rejected = true,
            event => self.approval = event.approval().or(self.approval),
        }
    }
}
