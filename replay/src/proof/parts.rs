//! The records of one turn, each in a field for its kind.

use checkrein_events::event::{
    AccountQuarantined, AccountReconciled, GrantIssued, MissionApproved, MissionEnded,
    MissionProposed, OperatorEndorsed, TurnEnded, TurnIntended,
};
use checkrein_events::{Content, Envelope, Event, Record};
use serde::de::DeserializeOwned;

pub(super) struct Part<E> {
    pub at: Envelope,
    pub event: E,
    content: Option<Content>,
}

impl<E> Part<E> {
    /// Its content, if that is here.
    pub fn open<T: DeserializeOwned>(&self) -> Result<Option<T>, String> {
        let opened = self.content.as_ref().map(Content::open).transpose();
        opened.map_err(|_| format!("the content of event {} does not decode", self.at.position))
    }
}

pub(super) struct WholeTurn {
    pub grant: Part<GrantIssued>,
    pub proposal: Part<MissionProposed>,
    pub approval: Part<MissionApproved>,
    pub intent: Part<TurnIntended>,
    pub outcome: Option<Part<TurnEnded>>,
    pub end: Option<Part<MissionEnded>>,
    pub quarantine: Option<Part<AccountQuarantined>>,
    pub reconciliation: Option<Part<AccountReconciled>>,
    pub endorsements: Vec<Part<OperatorEndorsed>>,
}

/// Like [`WholeTurn`], for a mission that may not have come as far as an intent.
#[derive(Default)]
pub(super) struct PartialTurn {
    grant: Option<Part<GrantIssued>>,
    proposal: Option<Part<MissionProposed>>,
    approval: Option<Part<MissionApproved>>,
    pub intent: Option<Part<TurnIntended>>,
    pub outcome: Option<Part<TurnEnded>>,
    pub end: Option<Part<MissionEnded>>,
    quarantine: Option<Part<AccountQuarantined>>,
    pub reconciliation: Option<Part<AccountReconciled>>,
    endorsements: Vec<Part<OperatorEndorsed>>,
}

impl PartialTurn {
    pub fn new(records: impl IntoIterator<Item = Record>) -> Result<Self, String> {
        let mut sorted = Self::default();
        for Record { envelope: at, event, content, .. } in records {
            let (label, position) = (event.label(), at.position);
            macro_rules! once {
                ($slot:ident, $event:ident) => {
                    sorted.$slot.replace(Part { at, event: $event, content }).is_none()
                };
            }
            let belongs = match event {
                Event::GrantIssued(event) => once!(grant, event),
                Event::MissionProposed(event) => once!(proposal, event),
                Event::MissionApproved(event) => once!(approval, event),
                Event::TurnIntended(event) => once!(intent, event),
                Event::TurnEnded(event) => once!(outcome, event),
                Event::MissionEnded(event) => once!(end, event),
                Event::AccountQuarantined(event) => once!(quarantine, event),
                Event::AccountReconciled(event) => once!(reconciliation, event),
                Event::OperatorEndorsed(event) => {
                    sorted.endorsements.push(Part { at, event, content });
                    true
                }
                _ => false,
            };
            if !belongs {
                return Err(format!("event {position}, {label}, has no place in the proof"));
            }
        }
        Ok(sorted)
    }

    pub fn whole(self) -> Result<WholeTurn, String> {
        Ok(WholeTurn {
            grant: self.grant.ok_or("the proof has no grant")?,
            proposal: self.proposal.ok_or("the proof has no proposal")?,
            approval: self.approval.ok_or("the proof has no approval")?,
            intent: self.intent.ok_or("the proof has no intent")?,
            outcome: self.outcome,
            end: self.end,
            quarantine: self.quarantine,
            reconciliation: self.reconciliation,
            endorsements: self.endorsements,
        })
    }
}
