//! The latest records, already decoded and checked. Nearly every read is of one of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use checkrein_events::{Event, Position, Record};

const BYTES_MAX: usize = 6 << 20;
/// About what a decoded record takes beside its content.
const RECORD_BYTES: usize = 1 << 10;

const ENROLMENTS_MAX: usize = 256;

/// Consecutive records, up to the head.
#[derive(Default)]
pub(crate) struct Recent {
    records: VecDeque<Arc<Record>>,
    bytes: usize,
    /// Older enrolments that have been read. Every proposal and start needs its account's, and none has content.
    enrolments: RefCell<BTreeMap<Position, Arc<Record>>>,
}

fn size(record: &Record) -> usize {
    RECORD_BYTES + record.content.as_ref().map_or(0, |content| content.bytes().len())
}

impl Recent {
    pub fn push(&mut self, record: Arc<Record>) {
        self.bytes += size(&record);
        self.records.push_back(record);
        while self.bytes > BYTES_MAX
            && let Some(oldest) = self.records.pop_front()
        {
            self.bytes -= size(&oldest);
        }
    }

    /// Keeps `record`, which had to be read from the store, if it is of a kind that will be wanted again.
    pub fn note_read(&self, record: &Arc<Record>) {
        if let Event::AccountEnrolled(_) = record.event {
            let mut enrolments = self.enrolments.borrow_mut();
            if enrolments.len() >= ENROLMENTS_MAX {
                enrolments.clear();
            }
            enrolments.insert(record.envelope.position, Arc::clone(record));
        }
    }

    pub fn get(&self, position: Position) -> Option<Arc<Record>> {
        self.latest(position).cloned().or_else(|| self.enrolments.borrow().get(&position).cloned())
    }

    fn latest(&self, position: Position) -> Option<&Arc<Record>> {
        let index = position.checked_sub(self.records.front()?.envelope.position)?;
        self.records.get(usize::try_from(index).ok()?)
    }
}
