//! What a salvaged log lacks: the rows that say so, and the request keys that saved rows can give back.

use std::ops::Bound;
use std::path::Path;

use checkrein_events::event::{CarriedKey, ContentLost, ErasureCarried};
use checkrein_events::{Event, Position, Record, Result, Subject};
use serde::{Deserialize, Serialize};

use crate::Projections;
use crate::disk::Disk;
use crate::rows::subject_key;
use crate::state::request_key;

const KEYS_PER_PAGE: usize = 256;

/// Why some of the content of one piece of work is absent, if no erasure in this log says so.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LossRow {
    /// The events whose content damage destroyed.
    pub content: Vec<Position>,
    /// The event that carried its erasure across a gap.
    pub erased: Option<Position>,
}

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
            Event::EventsLost(_) => self.summary.last_gap = position,
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn losses_of(&self, subject: Subject) -> Result<LossRow> {
        let row = self.losses.get(self.disk.as_ref(), &subject_key(subject))?;
        Ok(row.as_deref().cloned().unwrap_or_default())
    }

    /// The request keys that the saved rows at `path` have for the events that are `wanted`, as far as they can be read.
    ///
    /// Opening the file writes to it, so give this a copy.
    pub fn saved_request_keys(path: &Path, wanted: impl Fn(Position) -> bool) -> Vec<CarriedKey> {
        let (Ok(disk), table) = (Disk::open(path), Self::in_memory().requests) else {
            return Vec::new();
        };
        let (mut keys, mut end) = (Vec::new(), Bound::<Vec<u8>>::Unbounded);
        while let Ok(rows) = table.last(Some(&disk), end.as_ref().map(Vec::as_slice), KEYS_PER_PAGE)
            && let Some((last, _)) = rows.last()
        {
            end = Bound::Excluded(last.clone());
            keys.extend(rows.iter().filter(|(_, at)| wanted(**at)).filter_map(|(name, _)| {
                let (agent, key) = str::from_utf8(name).ok()?.split_once('\0')?;
                Some(CarriedKey { agent: agent.parse().ok(), key: key.into() })
            }));
        }
        keys
    }
}
