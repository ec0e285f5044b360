//! Removing pruned entries.
//!
//! The row at position 0 is no event. Its record says how far the partition is pruned, and writing it is what makes a
//! pruning take effect. Keeping it among the events needs no change to the tables of an earlier release.

use std::sync::atomic::Ordering;

use super::Shared;
use super::link::{bigint, column, number};
use crate::event::Span;
use crate::store::Pruned;
use crate::{Position, Result, codec};

/// Each statement holds the partition's row for a moment, and appends need that row too.
const ROWS_AT_ONCE: i64 = 4_096;

const READ: &str = "SELECT record FROM checkrein.events WHERE partition = $1 AND position = 0";

/// A node that has lost the partition must not prune it, since its successor may have built on what would go.
const MARK: &str = "
INSERT INTO checkrein.events (partition, position, record)
SELECT id, 0, $2 FROM checkrein.partitions WHERE id = $1 AND writer_token = $3
ON CONFLICT (partition, position) DO UPDATE SET record = excluded.record
RETURNING position";

const DELETE: &str = "
WITH some_rows AS (
  SELECT position FROM unnest($2::bigint[], $3::bigint[]) AS span (low, high), LATERAL (
    SELECT position FROM checkrein.events WHERE partition = $1 AND position BETWEEN low AND high LIMIT $4
  ) AS found LIMIT $4
), gone AS (
  DELETE FROM checkrein.events WHERE partition = $1 AND position = ANY (ARRAY (SELECT position FROM some_rows))
  RETURNING length(record) + coalesce(length(content), 0) AS size
)
UPDATE checkrein.partitions SET bytes = bytes - (SELECT coalesce(sum(size), 0) FROM gone) WHERE id = $1
RETURNING bytes, (SELECT count(*) FROM gone) AS count";

const SKIP: &str = "UPDATE checkrein.partitions SET head = $2 WHERE id = $1 AND head < $2";

impl Shared {
    pub(super) async fn pruned(&self) -> Result<Option<Pruned>> {
        let Some(row) = self.fetch(READ, &[&self.id]).await?.pop() else { return Ok(None) };
        let pruned = codec::decode(column(&row, "record")?);
        pruned
            .map(Some)
            .map_err(|_| self.damaged("has a row 0 that does not say how far it is pruned"))
    }

    pub(super) async fn prune(&self, pruned: Pruned, dropped: Vec<Span>) -> Result<()> {
        let (link, patience, mark) = (&self.erasures, self.node.tenure, codec::encode(&pruned));
        if link.insist(patience, MARK, &[&self.id, &&mark[..], &self.node.token]).await?.is_empty()
        {
            return Err(crate::store::held_by(&self.partition, None));
        }
        let mut removed_any = false;
        // A salvage tells that a summary took effect by the absence of the last event that it drops, so that goes first.
        let last = dropped.last().map(|span| Span { first: span.last, ..*span });
        let (lows, highs): (Vec<i64>, Vec<i64>) =
            last.iter().chain(&dropped).map(|it| (bigint(it.first), bigint(it.last))).unzip();
        loop {
            let rows =
                link.insist(patience, DELETE, &[&self.id, &lows, &highs, &ROWS_AT_ONCE]).await?;
            let row = rows.first().ok_or_else(|| self.vanished())?;
            self.bytes.store(number(row, "bytes")?, Ordering::Relaxed);
            if number(row, "count")? == 0 {
                break;
            }
            removed_any = true;
        }
        // Autovacuum would free the space too, only later.
        if removed_any && let Err(error) = link.script("VACUUM checkrein.events").await {
            tracing::warn!("the pruned rows are left for autovacuum, because {error}");
        }
        Ok(())
    }

    pub(super) async fn skip_to(&self, last: Position) -> Result<()> {
        self.appends.query(SKIP, &[&self.id, &bigint(last)]).await.map(drop)
    }
}
