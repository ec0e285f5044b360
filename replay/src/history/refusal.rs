//! Refused requests, and the counts of their repeats.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use checkrein_events::event::{RefusalRepeated, RequestRefused};
use checkrein_events::{Envelope, Position};

use super::History;
use crate::findings::{Findings, require};

const MESSAGE_BYTES_MAX: usize = 300;
/// How many refusals of one epoch are remembered.
const RECENT_MAX: usize = 16_384;

/// The positions of the current epoch's refusals.
#[derive(Default)]
pub(super) struct Refusals {
    /// Oldest first.
    recent: VecDeque<Position>,
    /// From the first refusal that was forgotten to the last. A repeat may name any position in between.
    forgotten: Option<RangeInclusive<Position>>,
}

impl Refusals {
    pub fn forget_through(&mut self, position: Position) {
        self.forgotten = Some(1..=position);
    }

    fn remember(&mut self, position: Position) {
        self.recent.push_back(position);
        if self.recent.len() > RECENT_MAX
            && let Some(oldest) = self.recent.pop_front()
        {
            let first = self.forgotten.as_ref().map_or(oldest, |range| *range.start());
            self.forgotten = Some(first..=oldest);
        }
    }

    fn may_include(&self, position: Position) -> bool {
        self.recent.binary_search(&position).is_ok()
            || self.forgotten.as_ref().is_some_and(|range| range.contains(&position))
    }
}

impl History {
    pub(super) fn refuse(&mut self, at: &Envelope, event: &RequestRefused, out: &mut Findings) {
        check_no_content(at, out);
        let short = event.message.len() <= MESSAGE_BYTES_MAX;
        require!(out, short, Refusal, "its message is over {MESSAGE_BYTES_MAX} bytes");
        if let Some(account) = &event.account {
            self.accounts.named(account, out);
        }
        self.refusals.remember(at.position);
    }

    pub(super) fn repeat_refusal(
        &self,
        at: &Envelope,
        event: &RefusalRepeated,
        out: &mut Findings,
    ) {
        check_no_content(at, out);
        require!(out, event.count > 0, Refusal, "it counts no repeat");
        let (first, known) = (event.refusal, self.refusals.may_include(event.refusal));
        require!(out, known, Refusal, "event {first} is not an earlier refusal of this epoch");
    }
}

/// A refusal belongs to no piece of work, so nothing could ever erase its content.
fn check_no_content(at: &Envelope, out: &mut Findings) {
    require!(out, at.content.is_none(), Refusal, "it has content");
}
