//! What the log says of a research turn.

use std::collections::BTreeSet;

use checkrein_events::event::ResearchOpened;
use checkrein_events::{Event, Position, Record};

use crate::log::Fold;

#[derive(Debug, Default)]
pub(crate) struct ResearchState {
    pub opened: Option<ResearchOpened>,
    pub reads: u32,
    /// The reads that have no end yet.
    pub reading: BTreeSet<u32>,
    pub calculations: u32,
    /// Whether the latest calculation has no end yet.
    pub calculating: bool,
    /// It has been reported or erased.
    pub over: bool,
    pub with_content: Vec<Position>,
    pub erased: bool,
}

impl Fold for ResearchState {
    fn apply(&mut self, record: &Record) {
        self.with_content.extend(record.envelope.content.map(|_| record.envelope.position));
        match &record.event {
            Event::ResearchOpened(opened) => self.opened = Some(opened.clone()),
            Event::ReadBegun(begun) => {
                self.reads = begun.read;
                self.reading.insert(begun.read);
            }
            Event::ReadEnded(ended) => drop(self.reading.remove(&ended.read)),
            Event::CalculationBegun(begun) => {
                (self.calculations, self.calculating) = (begun.calculation, true)
            }
            Event::CalculationEnded(_) => self.calculating = false,
            Event::ResearchReported(_) => self.over = true,
            Event::ResearchErasureBegun(_) => (self.over, self.erased) = (true, true),
            _ => {}
        }
    }
}
