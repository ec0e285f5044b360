//! Finding the records that a turn's proof needs.

use std::collections::{BTreeSet, HashMap};

use checkrein_events::event::{Quorum, task_of_agent};
use checkrein_events::store::Detail;
use checkrein_events::{
    Error, Event, GrantId, MissionId, Name, Position, Principal, PublicKey, Record, Result,
};

use super::draft::{Selected, Selection};
use super::keys::KeyRecords;

pub(super) struct TurnSelection {
    mission: MissionId,
    turn: u32,
    signer: PublicKey,
    proposal: Option<Position>,
    failure_steps: Option<Position>,
    approval: Option<(Position, PublicKey)>,
    /// The intent, and the grant that it relied on.
    intent: Option<(Position, Position)>,
    outcome: Option<Position>,
    last_turn: u32,
    /// The turn left a service up, so the mission's stop is also its own.
    is_service: bool,
    end: Option<Position>,
    quarantine: Option<Position>,
    reconciliation: Option<Position>,
    /// The other signatures, or the standing approval and the spending on it.
    behind_approval: Vec<Position>,
    /// The keys of its proposer and of all who signed.
    people: BTreeSet<PublicKey>,
    agent: Option<Name>,
    standing: HashMap<GrantId, (Position, PublicKey)>,
    /// Where each grant that has a quorum was issued.
    quorum_grants: BTreeSet<Position>,
    keys: KeyRecords,
}

impl TurnSelection {
    pub fn new(mission: MissionId, turn: u32, signer: PublicKey) -> Self {
        Self {
            mission,
            turn,
            signer,
            proposal: None,
            failure_steps: None,
            approval: None,
            intent: None,
            outcome: None,
            last_turn: 0,
            is_service: false,
            end: None,
            quarantine: None,
            reconciliation: None,
            behind_approval: Vec::new(),
            people: BTreeSet::new(),
            agent: None,
            standing: HashMap::new(),
            quorum_grants: BTreeSet::new(),
            keys: KeyRecords::default(),
        }
    }
}

impl Selection for TurnSelection {
    fn see(&mut self, Record { envelope, event, .. }: &Record) {
        let position = envelope.position;
        self.keys.see(position, event);
        match event {
            Event::StandingApproved(event) if self.proposal.is_none() => {
                self.standing.insert(event.terms.standing, (position, event.signed.key));
            }
            Event::GrantIssued(event) if Quorum::of(&event.capabilities) != Quorum::ANY_ONE => {
                self.quorum_grants.insert(position);
            }
            event if event.mission() != Some(self.mission) => {}
            Event::MissionProposed(event) => {
                (self.proposal, self.agent) = (Some(position), event.terms.agent.clone());
                self.people.extend(envelope.by.as_ref().and_then(Principal::key));
            }
            Event::FailureStepsNamed(_) => self.failure_steps = Some(position),
            Event::MissionSigned(event) => {
                self.behind_approval.push(position);
                self.people.insert(event.signed.key);
            }
            Event::StandingSpent(_) => self.behind_approval.push(position),
            Event::MissionCovered(event) => {
                let standing = self.standing.get(&event.standing);
                self.behind_approval.extend(standing.map(|(approved, _)| approved));
                self.approval = standing.map(|(_, signer)| (position, *signer));
            }
            Event::MissionApproved(event) => self.approval = Some((position, event.signed.key)),
            Event::TurnIntended(event) => {
                self.last_turn = event.turn;
                if event.turn == self.turn {
                    // A live grant's stream has one event, so its version is where it was issued.
                    self.intent = Some((position, event.relied_on.grant));
                }
            }
            Event::TurnEnded(event) if event.turn == self.turn => self.outcome = Some(position),
            Event::ServiceLeftUp(event) => self.is_service |= event.turn == self.turn,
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
        positions.extend(self.failure_steps.into_iter().chain(self.outcome));
        if turn == last_turn {
            positions
                .extend([self.end, self.quarantine, self.reconciliation].into_iter().flatten());
        }
        positions.extend(self.end.filter(|_| self.is_service && turn != last_turn));
        positions.extend(&self.behind_approval);
        let mut keys = self.keys.chain(approver, self.signer).unwrap_or_default();
        // A task's turn is signed by an owner, whom the log gives no name.
        let is_of_task = self.agent.as_ref().and_then(task_of_agent).is_some();
        // The proof of one person's own approval stays as release 0.1.0 reads it.
        if !self.behind_approval.is_empty()
            || self.quorum_grants.contains(&grant)
            || !is_of_task && !self.keys.is_one_person_before(approval)
        {
            let people = self.people.iter().copied().chain([approver]).collect();
            keys.extend(self.keys.about(people, self.agent.as_ref(), approval));
        }
        positions.extend(keys.keys());
        Ok(Selected {
            records: positions.into_iter().map(|it| (it, Detail::WithContent)).collect(),
            signed_numbers: keys.into_values().flatten().collect(),
        })
    }
}
