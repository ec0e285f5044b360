//! Reading a store as checked records.

use std::ops::RangeInclusive;

use super::{Detail, Entry, Source, damaged, too_new};
use crate::codec::DecodeError;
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
    page: std::vec::IntoIter<Entry>,
}

impl<'a> Entries<'a> {
    /// Reads `positions`, all of which must exist.
    pub fn new(store: &'a dyn Source, positions: RangeInclusive<Position>, detail: Detail) -> Self {
        Self { store, detail, positions, page: Vec::new().into_iter() }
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
        let position = self.positions.next()?;
        Some(self.at(position).inspect_err(|_| self.positions = RangeInclusive::new(1, 0)))
    }
}

/// The records after a known head, in order, each checked against the one before. It ends after the first error.
pub struct Records<'a> {
    entries: Option<Entries<'a>>,
    head: Head,
}

impl<'a> Records<'a> {
    /// Reads from just after `head` up to and including the position `last`.
    pub fn between(store: &'a dyn Source, head: Head, last: Position, detail: Detail) -> Self {
        Self { entries: Some(Entries::new(store, head.position + 1..=last, detail)), head }
    }

    fn follow(&mut self, entry: &Entry) -> Result<Record> {
        let position = self.head.position + 1;
        let record = decode_at(entry, position)?;
        if record.envelope.previous != self.head.hash {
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
        let (store, position) = (entries.store, self.head.position + 1);
        let record = entries
            .next()?
            .and_then(|entry| self.follow(&entry).map_err(|error| noted(store, position, error)));
        Some(record.inspect_err(|_| self.entries = None))
    }
}
