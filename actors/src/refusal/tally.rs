//! Which refusals are written to the log at once, and which are only counted.
//!
//! Between two flushes the tally holds a bounded number of entries, and each entry costs at most two events. That is
//! what bounds the rate at which refusals can grow the log.

use checkrein_events::event::RefusalRepeated;
use checkrein_events::{Name, Position, Principal, Timestamp};

const ENTRIES_MAX: usize = 32;
/// So that one caller cannot take all of the entries.
const ENTRIES_PER_CALLER_MAX: usize = 16;

/// What makes two refusals the same.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Refusal {
    pub by: Option<Principal>,
    pub call: &'static str,
    pub code: String,
    pub account: Option<Name>,
}

impl Refusal {
    /// Stands for every refusal that the tally had no room for.
    fn overflow() -> Self {
        Self { by: None, call: "", code: "too_many_refusals".into(), account: None }
    }
}

struct Entry {
    refusal: Refusal,
    /// Where the first of them is in the log, once it is.
    position: Option<Position>,
    /// How many have come since the last event about them.
    repeats: u64,
    latest: Timestamp,
}

#[derive(Default)]
pub(super) struct Tally(Vec<Entry>);

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Counts a refusal. The answer is what to record now, if it is the first of its kind.
    pub fn count(&mut self, refusal: Refusal, now: Timestamp) -> Option<Refusal> {
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.refusal == refusal) {
            (entry.repeats, entry.latest) = (entry.repeats + 1, now);
            return None;
        }
        let of_caller = self.0.iter().filter(|entry| entry.refusal.by == refusal.by).count();
        if refusal.by.is_some()
            && (self.0.len() >= ENTRIES_MAX || of_caller >= ENTRIES_PER_CALLER_MAX)
        {
            return self.count(Refusal::overflow(), now);
        }
        self.0.push(Entry { refusal: refusal.clone(), position: None, repeats: 0, latest: now });
        Some(refusal)
    }

    /// Notes where the first of a kind was recorded. With `None` it was not, and the next one is taken for the first.
    pub fn recorded(&mut self, refusal: &Refusal, position: Option<Position>) {
        self.0.retain_mut(|entry| {
            if entry.refusal == *refusal {
                entry.position = position;
            }
            entry.refusal != *refusal || position.is_some()
        });
    }

    /// The repeats that are not in the log yet.
    pub fn unrecorded(&self) -> impl Iterator<Item = RefusalRepeated> {
        let repeated = self.0.iter().filter(|entry| entry.repeats > 0);
        repeated.filter_map(|it| {
            Some(RefusalRepeated { refusal: it.position?, count: it.repeats, latest: it.latest })
        })
    }

    /// Takes those repeats, to be recorded, and forgets the kinds of refusal that have had none.
    pub fn flush(&mut self) -> Vec<RefusalRepeated> {
        let repeats = self.unrecorded().collect();
        self.0
            .retain_mut(|entry| entry.position.is_none() || std::mem::take(&mut entry.repeats) > 0);
        repeats
    }
}
