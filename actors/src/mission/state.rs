use std::sync::Arc;

use checkrein_events::{Approval, Event, Hash, Position, Record, Terms};

use crate::log::Fold;

#[derive(Debug, Clone)]
pub(crate) struct Proposal {
    pub terms: Arc<Terms>,
    pub digest: Hash,
    /// Where its plan is.
    pub position: Position,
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
                self.proposal = Some(Proposal { terms, digest: event.digest, position });
            }
            Event::MissionApproved(event) => self.approval = Some(event.approval),
            Event::MissionRejected(_) => self.rejected = true,
            _ => {}
        }
    }
}
