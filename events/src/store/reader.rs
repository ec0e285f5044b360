//! Reading a store as checked records.

use std::ops::RangeInclusive;

use super::{Detail, Entry, Source, damaged, too_new};
use crate::codec::DecodeError;
use crate::event::Span;
use crate::{Error, Head, Position, Record, Result};

/// `error`, once `store` has been told of it. A store does not look inside an entry, so it has not seen this damage.
fn noted(store: &dyn Source, position: Position, error: Error) -> Error {
    let error = error.at_event(position);
    store.damage_notes().inspect(|notes| notes.note(&error));
    error
}

fn decode_at(entry: &Entry, position: Position) -> Result<Record> {
    match Record::decode(entry) {
        Ok(record) if record.envelope.position == position => Ok(record),
        Ok(record) => Err(damaged(format_args!(
            "event {} stands where event {position} belongs",
            record.envelope.position
        ))),
        Err(DecodeError::Damaged(why)) => Err(damaged(format_args!("event {position}: {why}"))),
        Err(later) => Err(too_new(format_args!("event {position}: {later}"))),
    }
}

/// The record at `position`, which must exist.
pub fn read_record(store: &dyn Source, position: Position, detail: Detail) -> Result<Record> {
    match store.read(position, 1, detail)?.first() {
        Some(entry) => decode_at(entry, position).map_err(|error| noted(store, position, error)),
        None => Err(damaged(format_args!("event {position} is missing"))),
    }
}

const PAGE_ENTRIES: usize = 1_024;

/// The entries in a range of positions, read a page at a time. It ends after the first error.
pub struct Entries<'a> {
    store: &'a dyn Source,
    detail: Detail,
    positions: RangeInclusive<Position>,
    /// The stretches that come after `positions`.
    later: std::vec::IntoIter<Span>,
    page: std::vec::IntoIter<Entry>,
}

impl<'a> Entries<'a> {
    /// Reads `positions`, all of which must exist.
    pub fn new(store: &'a dyn Source, positions: RangeInclusive<Position>, detail: Detail) -> Self {
        Self { store, detail, positions, later: Default::default(), page: Default::default() }
    }

    /// Reads each of `spans` in turn.
    #[doc(hidden)]
    pub fn over(store: &'a dyn Source, spans: Vec<Span>, detail: Detail) -> Self {
        Self { later: spans.into_iter(), ..Self::new(store, RangeInclusive::new(1, 0), detail) }
    }

    /// The next entry, with its position.
    #[doc(hidden)]
    pub fn next_placed(&mut self) -> Option<Result<(Position, Entry)>> {
        if self.positions.is_empty() {
            self.positions = self.later.next().map(|span| span.first..=span.last)?;
        }
        let position = self.positions.next()?;
        let entry = self.at(position).inspect_err(|_| {
            (self.positions, self.later) = (RangeInclusive::new(1, 0), Default::default());
        });
        Some(entry.map(|entry| (position, entry)))
    }

    fn at(&mut self, position: Position) -> Result<Entry> {
        if self.page.len() == 0 {
            let left = usize::try_from(self.positions.end() - position).unwrap_or(usize::MAX);
            self.page =
                self.store.read(position, left.min(PAGE_ENTRIES - 1) + 1, self.detail)?.into_iter();
        }
        self.page.next().ok_or_else(|| damaged(format_args!("event {position} is missing")))
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_placed()?.map(|(_, entry)| entry))
    }
}

/// The records after a known head, in order, each checked against the one before. It ends after the first error.
pub struct Records<'a> {
    entries: Option<Entries<'a>>,
    head: Head,
    /// The last event of a pruned prefix, which may itself be gone.
    origin: Head,
}

impl<'a> Records<'a> {
    /// Reads from just after `head` up to and including the position `last`.
    pub fn between(store: &'a dyn Source, head: Head, last: Position, detail: Detail) -> Self {
        Self::over(Entries::new(store, head.position + 1..=last, detail), head)
    }

    pub(super) fn over(entries: Entries<'a>, origin: Head) -> Self {
        Self { entries: Some(entries), head: Head::EMPTY, origin }
    }

    fn follow(&mut self, position: Position, entry: &Entry) -> Result<Record> {
        let record = decode_at(entry, position)?;
        let mut known =
            [self.origin, self.head].into_iter().filter(|it| it.position + 1 == position);
        if known.any(|before| record.envelope.previous != before.hash) {
            return Err(damaged(format_args!("event {position} does not follow the one before")));
        }
        self.head = Head { position, hash: record.hash };
        Ok(record)
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        let entries = self.entries.as_mut()?;
        let store = entries.store;
        let record = entries.next_placed()?.and_then(|(position, entry)| {
            self.follow(position, &entry).map_err(|error| noted(store, position, error))
        });
        Some(record.inspect_err(|_| self.entries = None))
    }
}
