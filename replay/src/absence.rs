//! Telling content that was erased or lost from content that is missing or was withheld.
//!
//! An erasure comes after the events that it names, so an absence can be judged only at the end of the log.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;

use checkrein_events::{Event, Position, Subject};

use crate::findings::Findings;

use crate::{Audit, Rule};

/// How many absences are remembered one by one while the log may still be an export without content.
const WITHHELD_MAX: usize = 16_384;

#[derive(Default)]
pub(crate) struct Absences {
    any_present: bool,
    /// The absences that no erasure has named yet, each with what its event is about.
    unexplained: BTreeMap<Position, Option<Subject>>,
    overflow: Option<Overflow>,
    erased: u64,
    lost: u64,
}

/// The absences beyond [`WITHHELD_MAX`] in a log that has shown no content yet. They are summed, to bound memory.
struct Overflow {
    positions: RangeInclusive<Position>,
    unexplained: u64,
    /// Each absence adds its hash, and an erasure that names it subtracts the same hash, so zero means that all are
    /// explained. The hasher has a random key, so a forged log cannot be built to reach zero.
    balance: u64,
    hasher: RandomState,
}

impl Absences {
    pub fn note_present(&mut self) {
        self.any_present = true;
    }

    pub fn note_absent(&mut self, position: Position, subject: Option<Subject>) {
        if self.any_present || self.overflow.is_none() && self.unexplained.len() < WITHHELD_MAX {
            self.unexplained.insert(position, subject);
            return;
        }
        let overflow = self.overflow.get_or_insert_with(|| Overflow {
            positions: position..=position,
            unexplained: 0,
            balance: 0,
            hasher: RandomState::new(),
        });
        overflow.positions = *overflow.positions.start()..=position;
        overflow.unexplained += 1;
        overflow.balance = overflow.balance.wrapping_add(overflow.hash(position, subject));
    }

    /// If `event` gives a reason for absent content, explains the absences that it names and that are its subject's.
    pub fn explain(&mut self, event: &Event) {
        match (event, event.erasure_begun()) {
            (Event::ContentLost(lost), _) => self.lost += self.take(lost.subject, &lost.positions),
            (Event::ErasureCarried(carried), _) => {
                self.erased += self.take(Some(carried.subject), &carried.positions);
            }
            (_, Some((subject, positions))) => self.erased += self.take(Some(subject), positions),
            (_, None) => {}
        }
    }

    /// Forgets the absences of `subject` at `positions`, and counts them.
    fn take(&mut self, subject: Option<Subject>, positions: &[Position]) -> u64 {
        let mut taken = 0;
        for &position in positions {
            if self.unexplained.get(&position) == Some(&subject) {
                self.unexplained.remove(&position);
                taken += 1;
            } else if let Some(overflow) = &mut self.overflow
                && overflow.positions.contains(&position)
            {
                overflow.unexplained = overflow.unexplained.saturating_sub(1);
                overflow.balance = overflow.balance.wrapping_sub(overflow.hash(position, subject));
                taken += 1;
            }
        }
        taken
    }

    pub fn lost(&self) -> u64 {
        self.lost
    }

    fn unbalanced(&self) -> Option<&Overflow> {
        self.overflow.as_ref().filter(|overflow| overflow.balance != 0)
    }

    pub fn unexplained(&self) -> u64 {
        self.unexplained.len() as u64 + self.unbalanced().map_or(0, |it| it.unexplained.max(1))
    }

    pub fn erased(&self) -> u64 {
        self.erased
    }

    pub fn are_withheld(&self) -> bool {
        !self.any_present && self.unexplained() > 0
    }

    pub fn missing(&self) -> u64 {
        if self.any_present { self.unexplained() } else { 0 }
    }

    /// Puts what is missing among the violations, in log order.
    pub fn report(&self, out: &mut Findings) {
        if self.missing() == 0 {
            return;
        }
        let others = std::mem::take(&mut out.listed);
        if let Some(Overflow { positions, .. }) = self.unbalanced() {
            out.set_event(*positions.start(), None);
            let message = format!(
                "content is absent between here and event {}, and erasures do not account for it",
                positions.end()
            );
            out.flag(Rule::ContentMissing, message);
        }
        for (position, subject) in &self.unexplained {
            out.set_event(*position, *subject);
            let message = match subject {
                Some(Subject::Mission(_)) => {
                    "its content is absent, and no erasure of its mission names it"
                }
                _ => "content is absent that no erasure of it names",
            };
            out.flag(Rule::ContentMissing, message.into());
        }
        out.listed.splice(..0, others);
        out.listed.sort_by_key(|violation| violation.position);
        out.listed.truncate(Audit::VIOLATIONS_MAX);
    }
}

impl Overflow {
    fn hash(&self, position: Position, subject: Option<Subject>) -> u64 {
        self.hasher.hash_one((position, subject))
    }
}
