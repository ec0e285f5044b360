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

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE_MS: i64 = 60_000;

    fn refusal(agent: &str, code: &str) -> Refusal {
        let by = Some(Principal::Agent(agent.parse().unwrap()));
        Refusal { by, call: "propose", code: code.into(), account: None }
    }

    /// Each repeat's first event, count and time.
    fn flushed(tally: &mut Tally) -> Vec<(Position, u64, i64)> {
        tally.flush().iter().map(|it| (it.refusal, it.count, it.latest.0)).collect()
    }

    #[test]
    fn repeats_are_folded_into_the_first_until_a_quiet_minute() {
        let (mut tally, same) = (Tally::default(), refusal("coder", "no_grant"));
        assert_eq!(tally.count(same.clone(), Timestamp(1)), Some(same.clone()));
        tally.recorded(&same, Some(7));
        for time in [2, 3] {
            assert_eq!(tally.count(same.clone(), Timestamp(time)), None);
        }
        assert_eq!(flushed(&mut tally), [(7, 2, 3)]);
        assert_eq!(tally.count(same.clone(), Timestamp(MINUTE_MS)), None);
        assert_eq!(flushed(&mut tally), [(7, 1, MINUTE_MS)]);
        assert_eq!(flushed(&mut tally), []);
        assert!(tally.is_empty());
        assert_eq!(tally.count(same.clone(), Timestamp(3 * MINUTE_MS)), Some(same));
    }

    #[test]
    fn another_caller_call_code_or_account_is_no_repeat() {
        let (mut tally, first) = (Tally::default(), refusal("coder", "no_grant"));
        for other in [
            first.clone(),
            refusal("other", "no_grant"),
            refusal("coder", "no_policy"),
            Refusal { call: "step", ..first.clone() },
            Refusal { account: Some("site".parse().unwrap()), ..first },
        ] {
            assert_eq!(tally.count(other.clone(), Timestamp(0)), Some(other));
        }
    }

    #[test]
    fn repeats_wait_for_the_first_to_be_recorded_and_a_failed_record_is_tried_again() {
        let (mut tally, same) = (Tally::default(), refusal("coder", "no_grant"));
        tally.count(same.clone(), Timestamp(1));
        tally.recorded(&same, None);
        assert_eq!(tally.count(same.clone(), Timestamp(2)), Some(same.clone()));
        tally.count(same.clone(), Timestamp(3));
        assert_eq!(flushed(&mut tally), []);
        tally.recorded(&same, Some(7));
        assert_eq!(flushed(&mut tally), [(7, 1, 3)]);
    }

    #[test]
    fn one_noisy_caller_leaves_room_for_others() {
        let mut tally = Tally::default();
        let noise = |number: usize| refusal("noisy", &format!("code_{number}"));
        let written =
            Vec::from_iter((0..100).filter_map(|it| tally.count(noise(it), Timestamp(0))));
        let expected = (0..ENTRIES_PER_CALLER_MAX).map(noise).chain([Refusal::overflow()]);
        assert_eq!(written, Vec::from_iter(expected));
        let quiet = refusal("quiet", "no_grant");
        assert_eq!(tally.count(quiet.clone(), Timestamp(0)), Some(quiet));
    }

    #[test]
    fn a_flood_costs_a_bounded_number_of_events_each_minute_and_all_of_it_is_counted() {
        let (mut tally, mut dice) = (Tally::default(), fastrand::Rng::with_seed(1));
        let (mut position, mut sent, mut counted) = (0, 0, 0);
        for minute in 0..50 {
            let (began, callers) = (position, dice.usize(1..200));
            for millisecond in 0..dice.i64(0..2_000) {
                let (agent, code) = (dice.usize(..callers), dice.usize(..20));
                let next = refusal(&format!("agent-{agent}"), &format!("code_{code}"));
                sent += 1;
                if let Some(first) = tally.count(next, Timestamp(minute * MINUTE_MS + millisecond))
                {
                    (position, counted) = (position + 1, counted + 1);
                    tally.recorded(&first, Some(position));
                }
            }
            for repeated in tally.flush() {
                (position, counted) = (position + 1, counted + repeated.count);
            }
            // The overflow has one entry more.
            assert!(position - began <= 2 * (ENTRIES_MAX as u64 + 1), "in minute {minute}");
            assert_eq!(counted, sent, "after minute {minute}");
        }
    }
}
