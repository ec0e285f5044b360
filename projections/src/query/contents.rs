//! Where a query gets the content of events.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use checkrein_events::store::{Detail, Source, read_record};
use checkrein_events::{Position, Record, Result};

use super::READ_BYTES_MAX;

/// Where a [`Query`](super::Query) gets the content of events.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    /// It reads the store, and waits for that.
    Stored,
    /// It has none, so its views are as if all content had been erased.
    Omitted,
    /// It has what was fetched beforehand, and notes what else it wanted.
    Fetched(&'a Fetched),
}

/// Content that was read from a remote store for one query.
///
/// The query is run, what it wanted is fetched on another thread, and it is run again until it wants nothing more.
#[derive(Default)]
pub struct Fetched {
    records: BTreeMap<Position, Arc<Record>>,
    wanted: RefCell<Vec<Position>>,
}

impl Fetched {
    pub(super) fn get(&self, position: Position) -> Option<Arc<Record>> {
        let found = self.records.get(&position).cloned();
        if found.is_none() {
            self.wanted.borrow_mut().push(position);
        }
        found
    }

    /// Whether the latest run of the query had all that it wanted.
    pub fn is_enough(&self) -> bool {
        self.wanted.borrow().is_empty()
    }

    /// Reads what the query wanted, in the order in which it did, up to as much as one page of a list can hold.
    pub fn fetch(mut self, store: &dyn Source) -> Result<Self> {
        let mut bytes = 0;
        for position in self.wanted.take() {
            if bytes < READ_BYTES_MAX && !self.records.contains_key(&position) {
                let record = read_record(store, position, Detail::WithContent)?;
                bytes += record.content.as_ref().map_or(0, |content| content.bytes().len());
                self.records.insert(position, Arc::new(record));
            }
        }
        Ok(self)
    }
}
