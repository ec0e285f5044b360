//! The records of one turn, each in a field for its kind.

use checkrein_events::event::{
    AccountQuarantined, AccountReconciled, FailureStepsNamed, GrantIssued, MissionApproved,
    MissionCovered, MissionEnded, MissionProposed, MissionSigned, StandingApproved, StandingSpent,
    TurnEnded, TurnIntended,
};
use checkrein_events::{Content, Envelope, Event, GrantId, Record, Stream};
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
    pub failure_steps: Option<Part<FailureStepsNamed>>,
    /// For a mission that was covered, the signature in it is the standing approval's.
    pub approval: Part<MissionApproved>,
    pub signatures: Vec<Part<MissionSigned>>,
    pub cover: Option<Cover>,
    pub intent: Part<TurnIntended>,
    pub outcome: Option<Part<TurnEnded>>,
    pub end: Option<Part<MissionEnded>>,
    pub quarantine: Option<Part<AccountQuarantined>>,
    pub reconciliation: Option<Part<AccountReconciled>>,
    /// What the log says of the keys in it, and of who runs its agent.
    pub keys: Vec<Record>,
}

/// What let a mission run with no person.
pub(super) struct Cover {
    pub standing: Part<StandingApproved>,
    pub spent: Part<StandingSpent>,
    /// The standing approval that the mission's own record names.
    pub named: GrantId,
}

/// Like [`WholeTurn`], for a mission that may not have come as far as an intent.
#[derive(Default)]
pub(super) struct PartialTurn {
    grant: Option<Part<GrantIssued>>,
    proposal: Option<Part<MissionProposed>>,
    failure_steps: Option<Part<FailureStepsNamed>>,
    approval: Option<Part<MissionApproved>>,
    pub intent: Option<Part<TurnIntended>>,
    pub outcome: Option<Part<TurnEnded>>,
    pub end: Option<Part<MissionEnded>>,
    quarantine: Option<Part<AccountQuarantined>>,
    pub reconciliation: Option<Part<AccountReconciled>>,
    signatures: Vec<Part<MissionSigned>>,
    standing: Option<Part<StandingApproved>>,
    spent: Option<Part<StandingSpent>>,
    covered: Option<Part<MissionCovered>>,
    keys: Vec<Record>,
}

impl PartialTurn {
    pub fn new(records: impl IntoIterator<Item = Record>) -> Result<Self, String> {
        let mut sorted = Self::default();
        for record in records {
            if matches!(record.event, Event::OwnerBound(_))
                || record.event.stream() == Stream::Operators
            {
                sorted.keys.push(record);
                continue;
            }
            let Record { envelope: at, event, content, .. } = record;
            let (label, position) = (event.label(), at.position);
            macro_rules! once {
                ($slot:ident, $event:ident) => {
                    sorted.$slot.replace(Part { at, event: $event, content }).is_none()
                };
            }
            let belongs = match event {
                Event::GrantIssued(event) => once!(grant, event),
                Event::MissionProposed(event) => once!(proposal, event),
                Event::FailureStepsNamed(event) => once!(failure_steps, event),
                Event::MissionApproved(event) => once!(approval, event),
                Event::TurnIntended(event) => once!(intent, event),
                Event::TurnEnded(event) => once!(outcome, event),
                Event::MissionEnded(event) => once!(end, event),
                Event::AccountQuarantined(event) => once!(quarantine, event),
                Event::AccountReconciled(event) => once!(reconciliation, event),
                Event::StandingApproved(event) => once!(standing, event),
                Event::StandingSpent(event) => once!(spent, event),
                Event::MissionCovered(event) => once!(covered, event),
                Event::MissionSigned(event) => {
                    sorted.signatures.push(Part { at, event, content });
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
        let (grant, proposal) = (
            self.grant.ok_or("the proof has no grant")?,
            self.proposal.ok_or("the proof has no proposal")?,
        );
        let (approval, cover) = match (self.approval, self.covered, self.standing, self.spent) {
            (Some(approval), None, None, None) => (approval, None),
            (None, Some(Part { at, event, content }), Some(standing), Some(spent)) => {
                let approved = MissionApproved {
                    mission: event.mission,
                    approval: event.approval,
                    signed: standing.event.signed,
                };
                (
                    Part { at, event: approved, content },
                    Some(Cover { standing, spent, named: event.standing }),
                )
            }
            (None, None, ..) => return Err("the proof has no approval".into()),
            _ => return Err("the proof has only part of a standing approval's records".into()),
        };
        Ok(WholeTurn {
            grant,
            proposal,
            approval,
            cover,
            failure_steps: self.failure_steps,
            signatures: self.signatures,
            intent: self.intent.ok_or("the proof has no intent")?,
            outcome: self.outcome,
            end: self.end,
            quarantine: self.quarantine,
            reconciliation: self.reconciliation,
            keys: self.keys,
        })
    }
}
