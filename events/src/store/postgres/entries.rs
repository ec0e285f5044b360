//! Reading entries, and erasing their content.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::timeout;
use tokio_postgres::Row;

use super::Shared;
use super::link::{bigint, column, number};
use super::session::Parameters;
use crate::event::Span;
use crate::store::{Detail, Entry, READ_BYTES_MAX, pruned_away};
use crate::{Error, Event, Position, Record, Result};

const PAGE_ENTRIES_MAX: usize = 4_096;
const READ_PATIENCE_MIN: Duration = Duration::from_secs(2);

/// The head comes from the same snapshot, so a missing row is told from the end of the log.
const READ: &str = "
    SELECT head, position, record, content
    FROM checkrein.partitions LEFT JOIN (
        SELECT position, record, CASE WHEN $4 THEN content END AS content,
               sum(length(record) + CASE WHEN $4 THEN coalesce(length(content), 0) ELSE 0 END)
                   OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
        FROM checkrein.events WHERE partition = $1 AND position BETWEEN $2 AND $3
    ) AS page ON position <= head AND coalesce(bytes_before, 0) <= $5
    WHERE id = $1 ORDER BY position";

const RECORD: &str = "SELECT record FROM checkrein.events WHERE partition = $1 AND position = $2";

const ERASE: &str = "
    WITH held AS (
        SELECT position, length(content) AS size FROM checkrein.events
        WHERE partition = $1 AND position = ANY($2) AND content IS NOT NULL FOR UPDATE
    ), erased AS (
        UPDATE checkrein.events SET content = NULL FROM held
        WHERE partition = $1 AND events.position = held.position RETURNING size
    )
    UPDATE checkrein.partitions SET bytes = bytes - (SELECT coalesce(sum(size), 0) FROM erased)
    WHERE id = $1 RETURNING bytes";

impl Shared {
    /// A writer's actors wait for their reads, and must be free to stop its work when its tenure ends.
    pub(super) async fn fetch(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>> {
        let fetched = self.reads.insist(self.node.tenure, sql, parameters);
        if !self.hold.was_won() {
            return fetched.await;
        }
        let patience = self.hold.time_left().max(READ_PATIENCE_MIN);
        let silent = |_| Err(self.reads.unreachable(format_args!("no answer in {patience:.1?}")));
        timeout(patience, fetched).await.unwrap_or_else(silent)
    }

    pub(super) async fn head(&self) -> Result<Position> {
        let sql = "SELECT head, bytes FROM checkrein.partitions WHERE id = $1";
        let seen = self.seen();
        let found = self.fetch(sql, &[&self.id]).await?;
        let found = found.first().ok_or_else(|| self.vanished())?;
        self.bytes.store(number(found, "bytes")?, Ordering::Relaxed);
        self.check_head(seen, number(found, "head")?)
    }

    pub(super) async fn is_on_replica(&self) -> Result<bool> {
        Ok(!self.fetch("SELECT WHERE pg_is_in_recovery()", &[]).await?.is_empty())
    }

    pub(super) async fn read(
        &self,
        from: Position,
        limit: usize,
        detail: Detail,
    ) -> Result<Vec<Entry>> {
        if from == 0 || limit == 0 {
            return Ok(Vec::new());
        }
        let last = from.saturating_add(limit.min(PAGE_ENTRIES_MAX) as u64 - 1);
        let (range, budget) = ([from, last].map(bigint), READ_BYTES_MAX as i64);
        let (with_content, seen) = (detail == Detail::WithContent, self.seen());
        let rows =
            self.fetch(READ, &[&self.id, &range[0], &range[1], &with_content, &budget]).await?;
        let head = number(rows.first().ok_or_else(|| self.vanished())?, "head")?;
        self.check_head(seen, head)?;
        let (mut page, mut bytes, mut rows) = (Vec::new(), 0, rows.iter());
        for position in from..=last.min(head) {
            let is_it = |row: &&_| number(row, "position") == Ok(position);
            let Some(row) = rows.next().filter(is_it) else {
                return Err(self.absent(position).await?);
            };
            let content = column::<Option<&[u8]>>(row, "content")?.map(Bytes::copy_from_slice);
            let entry = Entry { record: Bytes::copy_from_slice(column(row, "record")?), content };
            bytes += entry.size();
            page.push(entry);
            if bytes > READ_BYTES_MAX {
                break;
            }
        }
        Ok(page)
    }

    /// Why there is no row at `position`. Only the summary can tell that it was pruned, and not lost.
    async fn absent(&self, position: Position) -> Result<Error> {
        if let Some(pruned) = self.pruned().await?.filter(|it| position <= it.through) {
            let row = self.fetch(RECORD, &[&self.id, &bigint(pruned.summary)]).await?.pop();
            let record =
                row.map(|row| column(&row, "record").map(Bytes::copy_from_slice)).transpose()?;
            let summary =
                record.and_then(|record| Record::decode(&Entry { record, content: None }).ok());
            if let Some(Event::HistoryPruned(summary)) = summary.map(|it| it.event)
                && Span::holding(&summary.spans(), position).is_some()
            {
                return Ok(pruned_away(position));
            }
        }
        Ok(self.damaged(format_args!("lacks event {position}")).at_event(position))
    }

    pub(super) async fn erase(&self, positions: Vec<Position>) -> Result<()> {
        for positions in positions.chunks(PAGE_ENTRIES_MAX) {
            let positions: Vec<i64> = positions.iter().copied().map(bigint).collect();
            let left =
                self.erasures.insist(self.node.tenure, ERASE, &[&self.id, &positions]).await?;
            let left = left.first().ok_or_else(|| self.vanished())?;
            self.bytes.store(number(left, "bytes")?, Ordering::Relaxed);
        }
        Ok(())
    }
}
