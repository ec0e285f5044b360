//! What any node can ask of a database's partitions.

use std::time::Duration;

use serde::Serialize;
use tokio::time::{Instant, sleep};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;

use super::link::{Failure, Link, LinkPurpose, RETRY_PAUSE, column, number};
use super::worker::Worker;
use super::{Database, schema};
use crate::{Code, Error, Name, Position, Result};

/// One that is being restored has a space in its name, which no real one has.
const LIST: &str = "
    SELECT name, writer, epoch, head, bytes, tenure_ms, stop_asked > stop_answered AS stop_waiting,
           greatest(0, extract(epoch FROM now() - beat_at) * 1000)::bigint AS silent_ms
    FROM checkrein.partitions WHERE name NOT LIKE '% %' ORDER BY name";

const ASK_STOP: &str = "
    UPDATE checkrein.partitions SET stop_asked = stop_asked + 1, stop_by = $2 WHERE name = $1 RETURNING stop_asked";

const STOP_ANSWER: &str = "
    SELECT writer, CASE WHEN stop_answered >= $2 THEN stop_answer END AS answer
    FROM checkrein.partitions WHERE name = $1";

/// How a partition stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PartitionStatus {
    /// Its name.
    pub partition: Name,
    /// The node that last claimed it, unless that node has given it up.
    pub writer: Option<String>,
    /// Whether that node's tenure is still running, by the database's clock.
    pub live: bool,
    /// How many times it has been claimed.
    pub epoch: u64,
    /// How many events it has.
    pub events: Position,
    /// The size of its records and content.
    pub bytes: u64,
    /// A stop-all was asked for, and no writer has answered yet.
    pub stop_waiting: bool,
}

/// What came of asking a partition to stop all its work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StopAnswer {
    /// Its writer's answer.
    Answered(String),
    /// The request is recorded, and whoever writes the partition next obeys it before taking any work.
    Waiting {
        /// The writer that was silent, if there is one.
        writer: Option<String>,
    },
    /// The request may not have been recorded.
    Failed(Error),
}

fn status(row: &Row) -> Result<PartitionStatus> {
    let writer: Option<String> = column(row, "writer")?;
    Ok(PartitionStatus {
        partition: column::<&str>(row, "name")?.parse()?,
        live: writer.is_some() && number(row, "silent_ms")? < number(row, "tenure_ms")?,
        writer,
        epoch: number(row, "epoch")?,
        events: number(row, "head")?,
        bytes: number(row, "bytes")?,
        stop_waiting: column(row, "stop_waiting")?,
    })
}

pub(super) async fn list(link: &Link) -> Result<Vec<PartitionStatus>> {
    if !schema::exists(link).await? {
        return Ok(Vec::new());
    }
    link.query(LIST, &[]).await?.iter().map(status).collect()
}

pub(super) async fn no_such_partition(link: &Link, partition: &Name) -> Error {
    let known = list(link).await.unwrap_or_default();
    let names = known.iter().map(|it| it.partition.as_str());
    let error = Error::not_one_of(
        crate::Code::NoSuchPartition.text(),
        "partition",
        partition.as_str(),
        names,
    );
    let error = error.with_message(format!("{} has no partition `{partition}`", link.database()));
    if known.is_empty() {
        error.with_hint("It has none yet. `checkrein up` begins one.")
    } else {
        error
    }
}

/// What came of one attempt to record a request to stop.
enum StopAttempt {
    /// It is recorded, under this number.
    Recorded(i64),
    /// It may work if it is tried again. For example, a hung writer holds the row's lock until another takes over.
    Blocked(Error),
    /// The database could not be reached.
    Unreachable(Error),
    Failed(Error),
}

async fn ask_stop(link: &Link, partition: &Name, by: &str) -> StopAttempt {
    match link.try_query(ASK_STOP, &[&partition.as_str(), &by]).await {
        Ok(rows) => match rows.first() {
            Some(row) => {
                column(row, "stop_asked").map_or_else(StopAttempt::Failed, StopAttempt::Recorded)
            }
            None => StopAttempt::Failed(no_such_partition(link, partition).await),
        },
        Err(
            Failure::Lost(error)
            | Failure::Unreplicated(error)
            | Failure::Rejected(Some(SqlState::LOCK_NOT_AVAILABLE), error),
        ) => StopAttempt::Blocked(error),
        Err(Failure::Unconnected(error)) if error.is(Code::StoreUnreachable) => {
            StopAttempt::Unreachable(error)
        }
        Err(failure) => StopAttempt::Failed(failure.into_error()),
    }
}

async fn await_answer(link: &Link, partition: &Name, request: i64, until: Instant) -> StopAnswer {
    loop {
        let found = link.query(STOP_ANSWER, &[&partition.as_str(), &request]).await.ok();
        let row = found.as_ref().and_then(|rows| rows.first());
        let text = |name| column::<Option<String>>(row?, name).ok().flatten();
        match (text("answer"), text("writer")) {
            (Some(answer), _) => return StopAnswer::Answered(answer),
            (None, None) if row.is_some() => return StopAnswer::Waiting { writer: None },
            (None, writer) if Instant::now() >= until => return StopAnswer::Waiting { writer },
            _ => sleep(RETRY_PAUSE).await,
        }
    }
}

impl Database {
    /// Every partition, by name.
    pub fn partitions(&self) -> Result<Vec<PartitionStatus>> {
        let link = Link::new(self, LinkPurpose::Reading);
        Worker::start()?.wait(async move { list(&link).await })
    }

    /// Fails if a commit to it would not be durable. It changes nothing.
    pub fn check_durable(&self) -> Result<()> {
        let link = Link::new(self, LinkPurpose::Writing);
        Worker::start()?.wait(async move { link.script("SELECT").await })
    }

    /// Asks the writer of each partition to stop all its work, in the name of the operator `by`, and waits for
    /// `patience` at most. The answers are in the order of `partitions`.
    pub fn stop_all(
        &self,
        partitions: &[Name],
        by: &str,
        patience: Duration,
    ) -> Result<Vec<StopAnswer>> {
        let (link, partitions, by) =
            (Link::new(self, LinkPurpose::Contending), partitions.to_vec(), by.to_owned());
        Worker::start()?.wait(async move {
            let mut attempts = Vec::new();
            for partition in &partitions {
                attempts.push(ask_stop(&link, partition, &by).await);
            }
            let (until, mut answers) = (Instant::now() + patience, Vec::new());
            let is_blocked = |attempt: &StopAttempt| matches!(attempt, StopAttempt::Blocked(_));
            while attempts.iter().any(is_blocked) && Instant::now() < until {
                sleep(RETRY_PAUSE).await;
                for (partition, attempt) in
                    partitions.iter().zip(&mut attempts).filter(|(_, it)| is_blocked(it))
                {
                    *attempt = match ask_stop(&link, partition, &by).await {
                        // The database was there for the first attempt, so it may only be restarting.
                        StopAttempt::Unreachable(error) => StopAttempt::Blocked(error),
                        other => other,
                    };
                }
            }
            for (partition, attempt) in partitions.iter().zip(attempts) {
                answers.push(match attempt {
                    StopAttempt::Recorded(request) => {
                        await_answer(&link, partition, request, until).await
                    }
                    StopAttempt::Blocked(error)
                    | StopAttempt::Unreachable(error)
                    | StopAttempt::Failed(error) => StopAnswer::Failed(error),
                });
            }
            Ok(answers)
        })
    }
}
