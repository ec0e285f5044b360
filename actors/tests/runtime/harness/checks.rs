//! What must hold at the end of every run.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::event::Outcome;
use checkrein_events::store::Store;
use checkrein_events::{Event, Record};

use super::World;
use super::wire::Sent;

impl World {
    /// What was sent for a mission that has been pruned can no longer be held against the log.
    pub fn forget_pruned_sends(&self) {
        let kept =
            self.records().into_iter().filter(|it| matches!(it.event, Event::TurnIntended(_)));
        let kept = Vec::from_iter(kept.filter_map(|it| it.event.mission()));
        let is_kept = |sent: &Sent| kept.iter().any(|it| sent.turn.receipt.turn_of(*it).is_some());
        self.wire.sent.borrow_mut().retain(is_kept);
    }

    pub fn check(&self) {
        let sends = || check_sends(&self.records(), &self.wire.sent.borrow());
        if let Err(flaw) = audit(&*self.log()).and_then(|()| sends()) {
            panic!("{flaw} in {:?}", self.kinds_after(0));
        }
    }
}

pub fn audit(log: &dyn Store) -> Result<(), String> {
    let audit = checkrein_replay::audit_store(log, |_| ()).unwrap();
    if audit.ok { Ok(()) } else { Err(format!("{:?}", audit.violations)) }
}

/// Holds the log against what the accounts received, which no auditor can see.
pub fn check_sends(records: &[Record], sent: &[Sent]) -> Result<(), String> {
    let (mut intents, mut outcomes) = (BTreeMap::new(), BTreeMap::new());
    for record in records {
        match &record.event {
            Event::TurnIntended(intent) => {
                intents.insert(intent.mission.receipt(intent.turn), record.envelope.position);
            }
            Event::TurnEnded(end) => {
                outcomes.insert(end.mission.receipt(end.turn), end.outcome);
            }
            _ => {}
        }
    }
    let mut received = BTreeSet::new();
    for Sent { turn, durable } in sent {
        let receipt = turn.receipt;
        if intents.get(&receipt).is_none_or(|intent| intent > durable) {
            return Err(format!("{receipt} was sent before its intent was durable"));
        }
        if !received.insert(receipt) {
            return Err(format!("{receipt} was sent twice"));
        }
    }
    for (receipt, outcome) in outcomes.iter().filter(|(_, it)| **it != Outcome::Unknown) {
        let sent = received.contains(receipt);
        if sent == (*outcome == Outcome::NotSent) {
            return Err(format!("{receipt} is logged as {outcome:?}, and sent is {sent}"));
        }
    }
    Ok(())
}
