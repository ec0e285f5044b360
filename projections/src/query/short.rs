//! Reading the kinds of work whose whole stream is short: research turns, tool calls and sessions.

use std::ops::Bound;
use std::sync::Arc;

use checkrein_events::store::Detail;
use checkrein_events::{Position, ReceiptId, Record, Result, Subject};

use super::list::{ROWS_PER_PAGE, id_bytes, indexed_rows};
use super::{Filter, Page, Query};
use crate::disk::damaged;
use crate::rows::{ShortRow, subject_key};
use crate::view::WhoAndWhen;

/// Makes the subject of one kind that has an id.
pub(super) type OfKind = fn([u8; 16]) -> Subject;

impl Query<'_> {
    pub(super) fn short_row(&self, subject: Subject) -> Result<Option<Arc<ShortRow>>> {
        self.rows.short.get(self.rows.disk.as_ref(), &subject_key(subject))
    }

    /// The stream's events in order, or none if there is no such thing.
    pub(super) fn short_stream(&self, subject: Subject) -> Result<Vec<Arc<Record>>> {
        let mut position = self.short_row(subject)?.map_or(0, |row| row.version);
        let mut records = Vec::new();
        while position > 0 {
            let record = self.record(position, Detail::WithContent)?;
            if record.envelope.previous_in_stream >= position {
                return Err(damaged("a stream runs forwards"));
            }
            position = record.envelope.previous_in_stream;
            records.push(record);
        }
        records.reverse();
        Ok(records)
    }

    /// Who asked for the stop whose end is recorded at `end`, and when.
    pub(super) fn stopped_by(&self, subject: Subject, end: Position) -> Result<Option<WhoAndWhen>> {
        self.who_and_when(
            self.short_row(subject)?.and_then(|row| row.stopped_by.get(&end).copied()),
        )
    }

    /// A page of what `view` makes of each id that `filter` admits by its agent and its time.
    ///
    /// `candidates` spares a scan where an index knows the ids, newest first.
    pub(super) fn short_page<T>(
        &self,
        (kind, candidates): (OfKind, Option<Vec<[u8; 16]>>),
        (filter, before, limit): (&Filter, Option<&str>, usize),
        view: impl Fn([u8; 16]) -> Result<Option<T>>,
    ) -> Result<Page<T>> {
        // Every kind of id is shown alike, so a receipt's stands for all of them here.
        let rows = match candidates {
            Some(ids) => indexed_rows(ids, before, ReceiptId, |id| self.short_row(kind(id)))?,
            None => {
                let before = before.map(str::parse::<ReceiptId>).transpose()?;
                let [start, end] = [[0; 16], before.map_or([u8::MAX; 16], |id| id.0)]
                    .map(|id| subject_key(kind(id)));
                let disk = self.rows.disk.as_ref();
                let rows = self.rows.short.last_between(
                    disk,
                    &start,
                    Bound::Excluded(&end),
                    ROWS_PER_PAGE,
                )?;
                rows.into_iter().map(|(key, row)| (ReceiptId(id_bytes(&key)), row)).collect()
            }
        };
        self.page_of(
            &rows,
            limit,
            |(id, _)| id.to_string(),
            |(id, row)| {
                let wanted = filter.admits_time(row.opened_at)
                    && (filter.agent.is_none() || filter.agent == row.agent);
                if wanted { view(id.0) } else { Ok(None) }
            },
        )
    }
}
