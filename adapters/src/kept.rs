//! A bounded copy of a stream of any length.

use std::collections::VecDeque;

use checkrein_events::content::Captured;

/// The first and the last `BYTES` of a stream.
#[derive(Debug, Default)]
pub struct Kept<const BYTES: usize> {
    head: Vec<u8>,
    omitted: u64,
    tail: VecDeque<u8>,
}

impl<const BYTES: usize> Kept<BYTES> {
    /// Takes in the next `bytes`.
    pub fn add(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(BYTES);
        self.tail.drain(..excess);
        self.skip(excess as u64);
    }

    /// Counts `bytes` from the middle that it was never given.
    pub fn skip(&mut self, bytes: u64) {
        self.omitted = self.omitted.saturating_add(bytes);
    }

    /// What was kept.
    pub fn finish(self) -> Captured {
        Captured {
            head: self.head.into(),
            omitted: self.omitted,
            tail: Vec::from(self.tail).into(),
        }
    }
}
