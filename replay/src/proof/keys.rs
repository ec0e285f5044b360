//! Finding the records that say whose the keys in a turn's proof are.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::{Event, Name, Position, PublicKey, Stream};

use super::Proof;

/// Bounds memory. A proof that loses records to this still verifies if it has no quorum, and says what it leaves open.
const KEPT_MAX: usize = 65_536;

#[derive(Default)]
pub(super) struct KeyRecords {
    changes: Vec<Change>,
    /// The first record that names each person as running each agent.
    holders: BTreeMap<(Name, String), Position>,
    owners: BTreeMap<(Name, PublicKey), Position>,
    events: u64,
}

/// One record about one key.
struct Change {
    position: Position,
    of: PublicKey,
    endorser: Option<PublicKey>,
    /// The count that its signature covers, if a proof checks that signature.
    after: Option<u64>,
}

/// Records, each with the count that its signature covers, if a proof checks that signature.
pub(super) type Chosen = BTreeMap<Position, Option<u64>>;

impl KeyRecords {
    pub fn see(&mut self, position: Position, event: &Event) {
        let after = Some(self.events);
        self.events += u64::from(event.stream() == Stream::Operators);
        if self.changes.len() + self.holders.len() + self.owners.len() >= KEPT_MAX {
            return;
        }
        let (of, endorser, after) = match event {
            Event::OperatorEndorsed(it) => (it.key, Some(it.signed.key), after),
            Event::RoleAssigned(it) => (it.key, None, after),
            Event::OperatorAdded(it) => (it.key, None, None),
            Event::LogRestored(it) => (it.key, None, None),
            Event::OperatorRevoked(it) => (it.key, None, None),
            Event::RevocationCarried(it) => (it.key, None, None),
            Event::TokenIssued(it) => {
                self.holders.entry((it.agent.clone(), it.holder.clone())).or_insert(position);
                return;
            }
            Event::OwnerBound(it) => {
                self.owners.entry((it.agent.clone(), it.key)).or_insert(position);
                return;
            }
            _ => return,
        };
        self.changes.push(Change { position, of, endorser, after });
    }

    /// The endorsements that lead from `approver` to `key`, if any do.
    pub fn chain(&self, approver: PublicKey, mut key: PublicKey) -> Option<Chosen> {
        let (mut chain, mut earlier) = (Chosen::new(), self.changes.iter().rev());
        while key != approver {
            let link = earlier.find(|link| link.of == key && link.endorser.is_some())?;
            chain.insert(link.position, link.after);
            key = link.endorser?;
        }
        (chain.len() <= Proof::ENDORSEMENTS_MAX).then_some(chain)
    }

    /// Whether the log had known only one key by the position `end`.
    pub fn is_one_person_before(&self, end: Position) -> bool {
        self.changes.get(1).is_none_or(|second| second.position > end)
    }

    /// All that the log said before the position `end` of `keys`, of their endorsers, and of who runs `agent`.
    pub fn about(
        &self,
        mut keys: BTreeSet<PublicKey>,
        agent: Option<&Name>,
        end: Position,
    ) -> Chosen {
        let owners =
            self.owners.iter().filter(|((owned, _), at)| Some(owned) == agent && **at < end);
        keys.extend(owners.clone().map(|((_, key), _)| key));
        let holders =
            self.holders.iter().filter(|((held, _), at)| Some(held) == agent && **at < end);
        let mut chosen = Chosen::from_iter(
            holders.map(|(_, at)| at).chain(owners.map(|(_, at)| at)).map(|at| (*at, None)),
        );
        // A key has its endorser's role until it is given its own. An endorser came earlier, so one pass back finds all.
        for change in self.changes.iter().rev().filter(|it| it.position < end) {
            if keys.contains(&change.of) {
                keys.extend(change.endorser);
                chosen.insert(change.position, change.after);
            }
        }
        chosen
    }
}
