//! Views of operators' keys. They change seldom, so they are read straight from their stream.

use std::sync::Arc;

use checkrein_events::event::{OperatorRevoked, RevocationCarried};
use checkrein_events::store::{Detail, damaged};
use checkrein_events::{Event, Position, Record, Result};

use super::Query;
use crate::view::{Admission, OperatorView};

impl Query<'_> {
    /// The events of the operators' stream that come after `position`, newest first.
    fn key_events_after(&self, position: Position) -> Result<Vec<Arc<Record>>> {
        let (mut records, mut at) = (Vec::new(), self.rows.summary.operators_version);
        while at > position {
            let record = self.record(at, Detail::Records)?;
            if record.envelope.previous_in_stream >= at {
                return Err(damaged(format_args!("event {at} is out of place in its stream")));
            }
            at = record.envelope.previous_in_stream;
            records.push(record);
        }
        Ok(records)
    }

    pub(super) fn was_restored_after(&self, position: Position) -> Result<bool> {
        let records = self.key_events_after(position)?;
        Ok(records.iter().any(|record| matches!(record.event, Event::LogRestored(_))))
    }

    /// Every key that the log has known, oldest first, and the number of events in their stream.
    pub fn operators(&self) -> Result<(Vec<OperatorView>, u64)> {
        let records = self.key_events_after(0)?;
        let mut views: Vec<OperatorView> = Vec::new();
        for record in records.iter().rev() {
            let time = record.envelope.time;
            let (key, name, how, endorser) = match &record.event {
                Event::OperatorAdded(it) => (it.key, &it.name, Admission::First, None),
                Event::LogRestored(it) => (it.key, &it.name, Admission::Restored, None),
                Event::OperatorEndorsed(it) => {
                    (it.key, &it.name, Admission::Endorsed, Some(it.signed.key))
                }
                Event::OperatorRevoked(OperatorRevoked { key, .. })
                | Event::RevocationCarried(RevocationCarried { key }) => {
                    if let Some(view) = views.iter_mut().find(|view| view.key == *key) {
                        view.revoked_at = Some(time);
                    }
                    continue;
                }
                _ => continue,
            };
            if views.iter().all(|view| view.key != key) {
                views.push(OperatorView {
                    name: name.clone(),
                    key,
                    fingerprint: key.fingerprint(),
                    added_at: time,
                    how,
                    endorsed_by: endorser.map(|key| self.operator_name(&key)).transpose()?,
                    revoked_at: None,
                });
            }
        }
        Ok((views, records.len() as u64))
    }
}
