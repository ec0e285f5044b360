//! Finding the records that a turn's proof needs.

use checkrein_events::store::Detail;
use checkrein_events::{Error, Event, MissionId, Position, PublicKey, Record, Result, Stream};

use super::Proof;
use super::draft::{Selected, Selection};

/// Bounds memory. A proof that loses its chain of endorsements to this still verifies, and says so.
const ENDORSEMENTS_KEPT_MAX: usize = 65_536;

pub(super) struct TurnSelection {
    mission: MissionId,
    turn: u32,
    signer: PublicKey,
    proposal: Option<Position>,
    approval: Option<(Position, PublicKey)>,
    /// The intent, and the grant that it relied on.
    intent: Option<(Position, Position)>,
    outcome: Option<Position>,
    last_turn: u32,
    end: Option<Position>,
    quarantine: Option<Position>,
    reconciliation: Option<Position>,
    endorsements: Vec<Endorsement>,
    key_events: u64,
}

struct Endorsement {
    position: Position,
    after: u64,
    of: PublicKey,
    by: PublicKey,
}

impl TurnSelection {
    pub fn new(mission: MissionId, turn: u32, signer: PublicKey) -> Self {
        Self {
            mission,
            turn,
            signer,
            proposal: None,
            approval: None,
            intent: None,
            outcome: None,
            last_turn: 0,
            end: None,
            quarantine: None,
            reconciliation: None,
            endorsements: Vec::new(),
            key_events: 0,
        }
    }

    /// The endorsements that lead from `approver` to `key`, if any do, latest first.
    fn endorsed(&self, approver: PublicKey, mut key: PublicKey) -> Option<Vec<&Endorsement>> {
        let (mut chain, mut earlier) = (Vec::new(), self.endorsements.iter().rev());
        while key != approver {
            let link = earlier.find(|link| link.of == key)?;
            chain.push(link);
            key = link.by;
        }
        (chain.len() <= Proof::ENDORSEMENTS_MAX).then_some(chain)
    }
}

impl Selection for TurnSelection {
    fn see(&mut self, Record { envelope, event, .. }: &Record) {
        let (position, after) = (envelope.position, self.key_events);
        self.key_events += u64::from(event.stream() == Stream::Operators);
        match event {
            Event::OperatorEndorsed(event) if self.endorsements.len() < ENDORSEMENTS_KEPT_MAX => {
                let (of, by) = (event.key, event.signed.key);
                self.endorsements.push(Endorsement { position, after, of, by });
            }
            event if event.mission() != Some(self.mission) => {}
            Event::MissionProposed(_) => self.proposal = Some(position),
            Event::MissionApproved(event) => self.approval = Some((position, event.signed.key)),
            Event::TurnIntended(event) => {
                self.last_turn = event.turn;
                if event.turn == self.turn {
                    // A live grant's stream has one event, so its version is where it was issued.
                    self.intent = Some((position, event.relied_on.grant));
                }
            }
            Event::TurnEnded(event) if event.turn == self.turn => self.outcome = Some(position),
            Event::MissionEnded(_) => self.end = Some(position),
            Event::AccountQuarantined(_) => self.quarantine = Some(position),
            Event::AccountReconciled(_) => self.reconciliation = Some(position),
            _ => {}
        }
    }

    fn finish(self: Box<Self>) -> Result<Selected> {
        let Self { mission, turn, last_turn, .. } = *self;
        let Some(proposal) = self.proposal else {
            let message = format!("the log has no mission {mission}");
            return Err(Error::input("no_such_mission", message, "Check the id and the log."));
        };
        let Some((intent, grant)) = self.intent else {
            let hint = match last_turn {
                0 => "It has taken no turn, so there is nothing to prove yet.".into(),
                last => format!("Name a turn from 1 to {last}."),
            };
            let message = format!("mission {mission} has no turn {turn}");
            return Err(Error::input("no_such_receipt", message, hint));
        };
        let Some((approval, approver)) = self.approval.filter(|_| (1..intent).contains(&grant))
        else {
            return Err(Error::failed(
                "not_provable",
                format!("turn {turn} of mission {mission} has no approval or no grant in the log"),
                "Run `checkrein audit` to see what is wrong with the log.",
            ));
        };
        let mut positions = vec![grant, proposal, approval, intent];
        positions.extend(self.outcome);
        if turn == last_turn {
            positions
                .extend([self.end, self.quarantine, self.reconciliation].into_iter().flatten());
        }
        let endorsements = self.endorsed(approver, self.signer).unwrap_or_default();
        positions.extend(endorsements.iter().map(|link| link.position));
        Ok(Selected {
            records: positions.into_iter().map(|it| (it, Detail::WithContent)).collect(),
            signed_numbers: endorsements.iter().rev().map(|link| link.after).collect(),
        })
    }
}
