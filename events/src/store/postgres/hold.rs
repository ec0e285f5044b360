//! Winning, keeping and giving up a partition. No node's clock is compared with another's.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::Shared;
use super::link::{Failure, bigint, column, number};
use crate::os::machine::since_boot;
use crate::store::{AppendError, Claim, StopRequest};
use crate::{Code, Result};

/// The share of its tenure that a writer counts on. The rest covers clocks that run at different rates.
const TRUSTED_SHARE: f64 = 0.9;

const LOOK: &str = "
    SELECT writer, writer_token = $2 AS own, tenure_ms, beat, head FROM checkrein.partitions WHERE id = $1";

const CLAIM: &str = "
    UPDATE checkrein.partitions
    SET epoch = greatest(epoch, $3) + 1, writer = $4, writer_token = $5, tenure_ms = $6, beat = beat + 1, beat_at = now()
    WHERE id = $1 AND beat = $2 RETURNING epoch";

/// A row's `xmax` is the transaction that has it locked.
const END_LOCK_HOLDER: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE backend_xid = (SELECT xmax FROM checkrein.partitions WHERE id = $1 AND beat = $2)";

/// A database that was set back can give an epoch out a second time, so the token must match too.
const RENEW: &str = "
    UPDATE checkrein.partitions SET beat = beat + 1, beat_at = now()
    WHERE id = $1 AND epoch = $2 AND writer_token = $3
    RETURNING head, stop_asked, stop_answered, stop_by";

const ANSWER_STOP: &str = "
    UPDATE checkrein.partitions SET stop_answered = $3, stop_answer = $4
    WHERE id = $1 AND epoch = $2 AND stop_answered < $3";

const RELEASE: &str = "
    UPDATE checkrein.partitions SET writer = NULL, writer_token = NULL, beat = beat + 1, beat_at = now()
    WHERE id = $1 AND epoch = $2";

/// Another node's tenure, as this one has watched it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Watched {
    beat: u64,
    since: Duration,
    seen_alive: bool,
}

fn watch(before: Option<Watched>, beat: u64, now: Duration) -> Watched {
    match before {
        Some(before) if before.beat == beat => before,
        _ => Watched { beat, since: now, seen_alive: before.is_some() },
    }
}

#[derive(Default)]
pub(super) struct Hold {
    epoch: AtomicU64,
    /// In milliseconds since boot.
    until: AtomicU64,
    watched: Mutex<Option<Watched>>,
}

impl Hold {
    pub fn time_left(&self) -> Duration {
        Duration::from_millis(self.until.load(Ordering::SeqCst)).saturating_sub(since_boot())
    }

    pub fn was_won(&self) -> bool {
        self.epoch() > 0
    }

    /// The writer counts its time from before the request and a standby from after it, so the writer's ends first.
    fn extend(&self, asked: Duration, tenure: Duration) {
        let until = asked + tenure.mul_f64(TRUSTED_SHARE);
        self.until.store(until.as_millis() as u64, Ordering::SeqCst);
    }

    fn end(&self) {
        self.until.store(0, Ordering::SeqCst);
    }

    fn epoch(&self) -> i64 {
        bigint(self.epoch.load(Ordering::SeqCst))
    }

    fn watch(&self, beat: u64) -> Watched {
        let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        let now = watch(*watched, beat, since_boot());
        *watched.insert(now)
    }
}

impl Shared {
    /// The partition's row. It fails if that is gone or was set back, so that neither is claimed.
    async fn look(&self) -> Result<Row> {
        let seen = self.seen();
        let found = self.control.query(LOOK, &[&self.id, &self.node.token]).await?;
        let found = found.into_iter().next().ok_or_else(|| self.vanished())?;
        self.check_head(seen, number(&found, "head")?).map(|_| found)
    }

    pub(super) async fn try_claim(&self, floor: u64) -> Result<Claim> {
        loop {
            let found = &self.look().await?;
            let watched = self.hold.watch(number(found, "beat")?);
            let lapsed =
                since_boot() - watched.since >= Duration::from_millis(number(found, "tenure_ms")?);
            if let Some(writer) = column::<Option<String>>(found, "writer")?
                && column::<Option<bool>>(found, "own")? != Some(true)
                && !lapsed
            {
                return Ok(Claim::Held { writer, seen_alive: watched.seen_alive });
            }
            if let Some(epoch) = self.claim_at(bigint(watched.beat), bigint(floor)).await? {
                return Ok(Claim::Won(epoch));
            }
        }
    }

    /// Claims the partition unless its tenure has been renewed, or won by another, since `beat`.
    async fn claim_at(&self, beat: i64, floor: i64) -> Result<Option<u64>> {
        let (asked, node) = (since_boot(), &self.node);
        let tenure_ms = bigint(node.tenure.as_millis() as u64);
        let won = self
            .control
            .try_query(CLAIM, &[&self.id, &beat, &floor, &node.name, &node.token, &tenure_ms])
            .await;
        // A writer can freeze with its last statement half sent, and so keep the row locked.
        if let Err(Failure::Rejected(Some(SqlState::LOCK_NOT_AVAILABLE), locked)) = won {
            let ended = self.control.query(END_LOCK_HOLDER, &[&self.id, &beat]).await?;
            return if ended.is_empty() { Err(locked) } else { Ok(None) };
        }
        let epoch = won
            .map_err(Failure::into_error)?
            .first()
            .map(|row| number(row, "epoch"))
            .transpose()?;
        if let Some(epoch) = epoch {
            self.hold.epoch.store(epoch, Ordering::SeqCst);
            self.hold.extend(asked, node.tenure);
        }
        Ok(epoch)
    }

    pub(super) async fn renew(&self) -> Result<Result<Option<StopRequest>, AppendError>> {
        let (asked, seen) = (since_boot(), self.seen());
        let found =
            self.control.query(RENEW, &[&self.id, &self.hold.epoch(), &self.node.token]).await?;
        let Some(found) = found.first() else {
            self.hold.end();
            return Ok(Err(match self.look().await {
                Err(error) if !error.is(Code::StoreUnreachable) => {
                    AppendError::NotWritten(error.message.clone())
                }
                _ => AppendError::Fenced,
            }));
        };
        if let Err(error) = self.check_head(seen, number(found, "head")?) {
            self.hold.end();
            return Ok(Err(AppendError::NotWritten(error.message.clone())));
        }
        self.hold.extend(asked, self.node.tenure);
        let request =
            StopRequest { number: number(found, "stop_asked")?, by: column(found, "stop_by")? };
        Ok(Ok((request.number > number(found, "stop_answered")?).then_some(request)))
    }

    pub(super) async fn answer_stop(&self, request: u64, answer: String) -> Result<()> {
        let (epoch, request) = (self.hold.epoch(), bigint(request));
        let answered = self
            .control
            .insist(self.node.tenure, ANSWER_STOP, &[&self.id, &epoch, &request, &answer])
            .await;
        answered.map(drop)
    }

    pub(super) async fn release(&self) -> Result<()> {
        self.hold.end();
        self.control.query(RELEASE, &[&self.id, &self.hold.epoch()]).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenure_is_timed_from_the_first_sight_of_its_latest_beat() {
        let at = Duration::from_secs;
        let first = watch(None, 7, at(10));
        assert_eq!(first, Watched { beat: 7, since: at(10), seen_alive: false });
        assert_eq!(watch(Some(first), 7, at(15)), first);
        assert_eq!(
            watch(Some(first), 8, at(15)),
            Watched { beat: 8, since: at(15), seen_alive: true }
        );
    }
}
