//! Committing a batch, and finding out what became of one whose answer was lost.
//!
//! The statement does nothing unless epoch and head both match. So it is safe to send again: of the first copy, however
//! late, and the second, at most one takes effect.

use std::sync::atomic::Ordering;

use tokio::time::{Instant, sleep};

use super::Shared;
use super::link::{ANSWER_PATIENCE, Failure, RETRY_PAUSE, bigint, column, number};
use crate::store::{AppendError, Batch};
use crate::{Code, Error, Position, Result};

/// `fsync` can be turned off under an open session, so each commit looks at it.
const APPEND: &str = "
    WITH moved AS (
        UPDATE checkrein.partitions SET head = head + cardinality($4::bytea[]), bytes = bytes + $6
        WHERE id = $1 AND epoch = $2 AND head = $3 AND current_setting('fsync')::boolean
        RETURNING id, bytes
    ), written AS (
        INSERT INTO checkrein.events (partition, position, record, content)
        SELECT id, $3 + number, record, content
        FROM moved, unnest($4, $5::bytea[]) WITH ORDINALITY AS entries (record, content, number)
    )
    SELECT bytes FROM moved";

/// It is a write so that it waits for any commit in progress, and for the replicas to have all that it sees.
const REREAD_HEAD: &str = "
    UPDATE checkrein.partitions SET head = head WHERE id = $1
    RETURNING epoch, head, bytes, current_setting('fsync')::boolean AS fsync";

const HOLDS_RECORD: &str =
    "SELECT FROM checkrein.events WHERE partition = $1 AND position = $2 AND record = $3";

fn end_of(batch: &Batch) -> Position {
    batch.after.saturating_add(batch.entries.len() as u64)
}

impl Shared {
    pub(super) async fn append(&self, batch: &Batch) -> Result<(), AppendError> {
        let (until, mut in_doubt) = (Instant::now() + 2 * ANSWER_PATIENCE, false);
        loop {
            let error = match self.attempt(batch, &mut in_doubt).await {
                Ok(Ok(())) => {
                    self.seen.fetch_max(end_of(batch), Ordering::SeqCst);
                    return Ok(());
                }
                Ok(refused) => return refused,
                Err(error) => error,
            };
            let worth_waiting = !self.hold.time_left().is_zero() && Instant::now() < until;
            if !error.is(Code::StoreUnreachable) || !worth_waiting {
                let failure =
                    if in_doubt { AppendError::Indeterminate } else { AppendError::NotWritten };
                return Err(failure(error.message.clone()));
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn attempt(&self, batch: &Batch, in_doubt: &mut bool) -> Result<Result<(), AppendError>> {
        let records: Vec<&[u8]> = batch.entries.iter().map(|entry| &*entry.record).collect();
        let contents: Vec<_> = batch.entries.iter().map(|entry| entry.content.as_deref()).collect();
        let bytes = bigint(batch.entries.iter().map(|entry| entry.size() as u64).sum());
        let (epoch, after) = (bigint(batch.epoch), bigint(batch.after));
        let moved = self
            .appends
            .try_query(APPEND, &[&self.id, &epoch, &after, &records, &contents, &bytes])
            .await
            .inspect_err(|failure| {
                *in_doubt |= matches!(failure, Failure::Lost(_) | Failure::Unreplicated(_))
            })
            .map_err(Failure::into_error)?;
        let Some(moved) = moved.first() else { return self.explain(batch, *in_doubt).await };
        self.bytes.store(number(moved, "bytes").unwrap_or(0), Ordering::Relaxed);
        Ok(Ok(()))
    }

    /// Why the batch matched nothing, which may be that an earlier copy of it was committed.
    async fn explain(&self, batch: &Batch, in_doubt: bool) -> Result<Result<(), AppendError>> {
        let seen = self.seen();
        let found = self.appends.query(REREAD_HEAD, &[&self.id]).await?;
        let found = found.first().ok_or_else(|| self.vanished())?;
        self.check_head(seen, number(found, "head")?)?;
        if !column::<bool>(found, "fsync")? {
            return Err(self.fsync_off());
        }
        if let Some(last) = batch.entries.last().filter(|_| in_doubt) {
            // A record's hash covers all before it, so the last one stands for the batch.
            let position = bigint(end_of(batch));
            let held =
                self.appends.query(HOLDS_RECORD, &[&self.id, &position, &&*last.record]).await?;
            if !held.is_empty() {
                self.bytes.store(number(found, "bytes")?, Ordering::Relaxed);
                return Ok(Ok(()));
            }
        }
        Ok(Err(match number(found, "epoch")? == batch.epoch {
            true => AppendError::Conflict { head: number(found, "head")? },
            false => AppendError::Fenced,
        }))
    }

    fn fsync_off(&self) -> Error {
        let hint = "Set `fsync = on` for the server.".into();
        super::schema::not_durable(self.appends.database(), "`fsync` is off", hint)
    }
}
