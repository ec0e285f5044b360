//! What a salvaged log lacks: the rows that say so, and the request keys that saved rows can give back.

use std::path::Path;

use checkrein_events::event::{CarriedKey, ContentLost, ErasureCarried};
use checkrein_events::{Event, Position, Record, Result, Subject};

use crate::Projections;
use crate::disk::Disk;
use crate::rows::{LossRow, Summary, VERSION, subject_key};
use crate::state::{SUMMARY_KEY, request_key};

impl Projections {
    pub(crate) fn fold_losses(&mut self, record: &Record) -> Result<()> {
        let position = record.envelope.position;
        match &record.event {
            Event::ContentLost(ContentLost { subject: Some(subject), positions }) => {
                let mut row = self.losses_of(*subject)?;
                row.content.extend(positions);
                self.losses.insert(&subject_key(*subject), row);
            }
            Event::ErasureCarried(ErasureCarried { subject, .. }) => {
                let row = LossRow { erased: Some(position), ..self.losses_of(*subject)? };
                self.losses.insert(&subject_key(*subject), row);
            }
            Event::RequestKeysCarried(carried) => {
                for CarriedKey { agent, key } in &carried.keys {
                    let name = request_key(agent.as_ref(), key);
                    // A key that this log has the answer to keeps that answer.
                    if self.requests.get(self.disk.as_ref(), &name)?.is_none() {
                        self.requests.insert(&name, position);
                    }
                }
            }
            Event::EventsLost(_) => {
                (self.summary.last_gap, self.summary.gap_is_fresh) = (position, true)
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn losses_of(&self, subject: Subject) -> Result<LossRow> {
        let row = self.losses.get(self.disk.as_ref(), &subject_key(subject))?;
        Ok(row.as_deref().cloned().unwrap_or_default())
    }
}

/// The saved rows of a damaged home, which may know of events that its log has lost.
pub struct SavedRows(Disk);

impl SavedRows {
    /// Opening the file writes to it, so give this a copy.
    pub fn open(path: &Path) -> Result<Self> {
        Disk::open_unchecked(path).map(Self)
    }

    /// The last event that they hold, if that can be read.
    pub fn reached(&self) -> Option<Position> {
        let summary = self.0.get::<Summary>(SUMMARY_KEY).ok()??;
        (summary.version == VERSION).then_some(summary.head.position)
    }

    /// The request keys of the events that are `wanted`, and whether every row could be read.
    pub fn request_keys(&self, wanted: impl Fn(Position) -> bool) -> (Vec<CarriedKey>, bool) {
        let carried = |name: &[u8]| {
            let (agent, key) = str::from_utf8(name).ok()?.split_once('\0')?;
            Some(CarriedKey { agent: agent.parse().ok(), key: key.into() })
        };
        let mut keys = Vec::new();
        let is_whole =
            self.0.sound_rows(Projections::in_memory().requests.tag, |name, position| {
                keys.extend(carried(name).filter(|_| wanted(position)));
            });
        (keys, is_whole)
    }
}
