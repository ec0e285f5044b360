//! What the operators' stream says beyond the roster.

use checkrein_events::store::{Detail, damaged};
use checkrein_events::{Event, Position, PublicKey, Result};

use super::Query;
use crate::Roster;
use crate::view::OperatorView;

impl Query<'_> {
    /// Whether the log has been restored from an archive since `position`.
    pub fn was_restored_after(&self, position: Position) -> Result<bool> {
        let mut at = self.rows.summary.operators_version;
        while at > position {
            let record = self.record(at, Detail::Records)?;
            if let Event::LogRestored(_) = record.event {
                return Ok(true);
            }
            if record.envelope.previous_in_stream >= at {
                return Err(damaged(format_args!("event {at} is out of place in its stream")));
            }
            at = record.envelope.previous_in_stream;
        }
        Ok(false)
    }

    /// Every key that the log has known, oldest first, and the number of events in their stream.
    pub fn operators(&self) -> Result<(Vec<OperatorView>, u64)> {
        Ok((self.roster().operators(), self.roster().events))
    }

    pub(super) fn roster(&self) -> &Roster {
        &self.rows.summary.roster
    }

    pub(super) fn operator_name(&self, key: &PublicKey) -> String {
        self.roster().name_of(key)
    }
}
