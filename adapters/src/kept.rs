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

    /// Up to `count` of the latest bytes, and how many came before those.
    pub fn latest(&self, count: usize) -> (u64, Vec<u8>) {
        // After a gap, the head no longer leads up to the tail.
        let head = if self.omitted == 0 { &self.head[..] } else { &[] };
        let passed = (head.len() + self.tail.len()).saturating_sub(count);
        let latest = Vec::from_iter(head.iter().chain(&self.tail).skip(passed).copied());
        let kept = self.head.len() + self.tail.len();
        (self.omitted.saturating_add((kept - latest.len()) as u64), latest)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_bytes_never_span_a_gap() {
        let mut kept = Kept::<3>::default();
        kept.add(b"abcde");
        assert_eq!([kept.latest(4), kept.latest(9)], [(1, b"bcde".into()), (0, b"abcde".into())]);
        kept.add(b"fg");
        assert_eq!(kept.latest(9), (4, b"efg".into()));
    }
}
