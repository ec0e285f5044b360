//! The order in which an account's missions get their lanes.
//!
//! A mission waits for every earlier one whose lane overlaps its own. One that needs the whole account also holds back
//! all later ones, so that busy lanes cannot keep it waiting for ever.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use checkrein_events::MissionId;
use checkrein_projections::Lane;

/// It keeps nothing for a lane that has no mission.
#[derive(Debug, Default)]
pub(super) struct Queue {
    tickets_given: u64,
    places: BTreeMap<MissionId, (u64, Lane)>,
    lines: BTreeMap<Lane, VecDeque<MissionId>>,
    /// The first of each line, by ticket, until it is let in.
    next: BTreeMap<u64, MissionId>,
    /// Those that hold their lease, or are about to.
    admitted: BTreeSet<MissionId>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn len_of(&self, lane: &Lane) -> usize {
        self.lines.get(lane).map_or(0, VecDeque::len)
    }

    pub fn missions(&self) -> impl Iterator<Item = MissionId> {
        self.places.keys().copied()
    }

    pub fn admitted(&self) -> impl Iterator<Item = MissionId> {
        self.admitted.iter().copied()
    }

    pub fn is_admitted(&self, mission: MissionId) -> bool {
        self.admitted.contains(&mission)
    }

    /// A mission that `mission` is waiting for, if it is waiting.
    pub fn ahead_of(&self, mission: MissionId) -> Option<MissionId> {
        let (_, lane) = self.places.get(&mission).filter(|_| !self.is_admitted(mission))?;
        let in_line = self.lines.get(lane)?.front().copied().filter(|first| *first != mission);
        in_line.or_else(|| self.admitted().next())
    }

    /// Puts `mission` last. It is let in at once if nothing is in its way.
    pub fn join(&mut self, mission: MissionId, lane: Lane, lanes_max: usize) {
        self.tickets_given += 1;
        self.places.insert(mission, (self.tickets_given, lane.clone()));
        let line = self.lines.entry(lane).or_default();
        line.push_back(mission);
        if line.len() == 1 {
            self.next.insert(self.tickets_given, mission);
        }
        self.let_in(lanes_max);
    }

    /// Takes `mission` out, and gives the missions that are let in because of that.
    pub fn leave(&mut self, mission: MissionId, lanes_max: usize) -> Vec<MissionId> {
        let Some((ticket, lane)) = self.places.remove(&mission) else { return Vec::new() };
        self.next.remove(&ticket);
        self.admitted.remove(&mission);
        let line = self.lines.entry(lane.clone()).or_default();
        line.retain(|queued| *queued != mission);
        match line.front() {
            None => drop(self.lines.remove(&lane)),
            Some(first) if self.admitted.contains(first) => {}
            Some(first) => {
                self.next.extend(self.places.get(first).map(|(ticket, _)| (*ticket, *first)))
            }
        }
        self.let_in(lanes_max)
    }

    fn needs_whole(&self, mission: &MissionId) -> bool {
        self.places.get(mission).is_some_and(|(_, lane)| lane.is_none())
    }

    fn let_in(&mut self, lanes_max: usize) -> Vec<MissionId> {
        let mut let_in = Vec::new();
        while let Some((_, &mission)) = self.next.first_key_value() {
            // One that has the whole account is alone there, so it is enough to look at the first.
            let is_taken = self.admitted.first().is_some_and(|first| {
                self.needs_whole(first)
                    || self.needs_whole(&mission)
                    || self.admitted.len() >= lanes_max
            });
            if is_taken {
                break;
            }
            self.next.pop_first();
            self.admitted.insert(mission);
            let_in.push(mission);
        }
        let_in
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(number: u8) -> MissionId {
        MissionId([number; 16])
    }

    /// A queue of missions 1, 2 and so on, in these lanes. `*` is the whole account.
    fn queue(lanes: &str, lanes_max: usize) -> Queue {
        let mut queue = Queue::default();
        for (number, lane) in (1..).zip(lanes.chars()) {
            queue.join(id(number), (lane != '*').then(|| lane.into()), lanes_max);
        }
        queue
    }

    #[test]
    fn lanes_run_at_once_up_to_the_bound_and_each_keeps_its_order() {
        let mut queue = queue("aabc", 2);
        assert_eq!(Vec::from_iter(queue.admitted()), [id(1), id(3)]);
        assert_eq!(queue.ahead_of(id(2)), Some(id(1)));
        assert_eq!(queue.leave(id(3), 2), [id(4)]);
        assert_eq!(queue.leave(id(4), 2), []);
        assert_eq!(queue.leave(id(1), 2), [id(2)]);
    }

    #[test]
    fn the_whole_account_waits_for_earlier_lanes_and_holds_back_later_ones() {
        let mut queue = queue("aa*b*", 9);
        let order = [1, 2, 3, 4].map(|number| queue.leave(id(number), 9));
        assert_eq!(order, [[id(2)], [id(3)], [id(4)], [id(5)]]);
    }

    #[test]
    fn a_mission_that_gives_up_its_wait_frees_those_behind_it_and_leaves_nothing() {
        let mut queue = queue("a*ba", 9);
        assert_eq!(queue.leave(id(2), 9), [id(3)]);
        assert_eq!([4, 1, 3].map(|number| queue.leave(id(number), 9).len()), [0; 3]);
        assert!(queue.lines.is_empty() && queue.next.is_empty() && queue.admitted.is_empty());
    }
}
