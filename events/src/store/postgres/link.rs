//! One connection, which is made again after it is lost.
//!
//! Each statement is its own transaction, so a node that freezes between two holds no lock.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::Row;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::FromSql;

use super::errors::{self, with_causes};
use super::route::{Place, Route};
use super::session::{Fault, Parameters, Session};
use super::{Database, schema};
use crate::store::damaged;
use crate::{Code, Error, Result};

/// Silence for this long loses the connection.
pub(super) const ANSWER_PATIENCE: Duration = Duration::from_secs(15);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(50);

/// Whatever the server's settings become, a commit waits for the disk and for each replica that is required.
const SYNCHRONOUS_COMMIT: &str = "
    CASE WHEN current_setting('synchronous_commit') IN ('off', 'local') THEN 'on'
         ELSE current_setting('synchronous_commit') END";

#[derive(Debug)]
pub(super) enum Failure {
    /// The statement was not sent.
    Unconnected(Error),
    /// The database rolled it back.
    Rejected(Option<SqlState>, Error),
    /// It may or may not have been committed.
    Lost(Error),
    /// It is committed, but a replica that must have it may not. The connection is sound.
    Unreplicated(Error),
}

impl Failure {
    /// A `From` would change how `?` is inferred in every crate that uses [`Error`].
    pub fn into_error(self) -> Error {
        let (Self::Unconnected(error)
        | Self::Rejected(_, error)
        | Self::Lost(error)
        | Self::Unreplicated(error)) = self;
        error
    }
}

pub(super) fn column<'row, T: FromSql<'row>>(row: &'row Row, name: &str) -> Result<T> {
    row.try_get(name).map_err(|error| damaged(format_args!("`{name}`: {}", with_causes(&error))))
}

pub(super) fn number(row: &Row, name: &str) -> Result<u64> {
    let number = column::<i64>(row, name)?;
    number.try_into().map_err(|_| damaged(format_args!("`{name}` is {number}")))
}

/// No stored number comes near the largest, so one that is cut down to it matches nothing.
pub(super) fn bigint(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// What a connection is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkPurpose {
    Reading,
    /// Its commits must be durable.
    Writing,
    /// As for writing, and it waits only briefly for a lock.
    Contending,
}

pub(super) struct Link {
    route: Arc<Route>,
    purpose: LinkPurpose,
    connection: Mutex<Option<(Place, Session)>>,
}

impl Link {
    /// A link that chooses its host by itself.
    pub fn new(database: &Database, purpose: LinkPurpose) -> Self {
        Self::on(&Arc::new(Route::new(database, purpose != LinkPurpose::Reading)), purpose)
    }

    pub fn on(route: &Arc<Route>, purpose: LinkPurpose) -> Self {
        Self { route: Arc::clone(route), purpose, connection: Mutex::default() }
    }

    pub fn database(&self) -> &Database {
        &self.route.database
    }

    pub fn unreachable(&self, why: impl std::fmt::Display) -> Error {
        errors::unreachable(self.database(), &why.to_string())
    }

    fn failure(&self, fault: Fault) -> Failure {
        let database = self.database();
        let error = match fault {
            Fault::Failed(error) => error,
            Fault::Unfinished(error) => {
                return Failure::Lost(self.unreachable(with_causes(&error)));
            }
            Fault::Unreplicated => {
                let why = "its wait for a synchronous replica was cancelled";
                return Failure::Unreplicated(errors::held_up(database, why));
            }
        };
        let (severity, why) =
            (error.as_db_error().and_then(|it| it.parsed_severity()), with_causes(&error));
        match error.code() {
            // A pooler that has lost its server cannot know what became of the statement.
            Some(code) if severity == Some(Severity::Error) && !code.code().starts_with("08") => {
                let error = if errors::may_pass(code) { errors::held_up } else { errors::refused };
                Failure::Rejected(Some(code.clone()), error(database, &why))
            }
            _ => Failure::Lost(self.unreachable(why)),
        }
    }

    /// Waits for the answer to `work`, unless the host stays silent or another takes its place.
    async fn await_answer<T>(
        &self,
        place: Place,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Failure> {
        let why = tokio::select! {
            biased;
            answer = timeout(ANSWER_PATIENCE, work) => match answer {
                Ok(answer) => return answer.map_err(|fault| self.failure(fault)),
                Err(_) => format!("no answer in {ANSWER_PATIENCE:?}"),
            },
            () = self.route.until_moved_from(place) => "a host fell silent, and another took its place".into(),
        };
        Err(Failure::Lost(self.unreachable(why)))
    }

    async fn connect(&self) -> Result<(Place, Session)> {
        let (place, mut session) = self.route.connect().await?;
        // Only a warning tells of a commit that a replica lacks.
        let mut pinned =
            vec![("synchronous_commit", SYNCHRONOUS_COMMIT), ("client_min_messages", "'warning'")];
        match self.purpose {
            LinkPurpose::Reading => return Ok((place, session)),
            LinkPurpose::Writing => pinned.push(("lock_timeout", "'0'")),
            // A claim ends a frozen writer's session only after the lock's own timeout, so none may come sooner.
            LinkPurpose::Contending => {
                pinned.extend([("lock_timeout", "'2s'"), ("statement_timeout", "'0'")])
            }
        }
        let set_up = async {
            let settings = session.run(schema::DURABILITY, Some(&[])).await?;
            session.pin(&pinned).await.map(|()| settings)
        };
        let settings = self.await_answer(place, set_up).await.map_err(Failure::into_error)?;
        settings.iter().try_for_each(|row| schema::check_durable(self.database(), row))?;
        Ok((place, session))
    }

    async fn attempt(
        &self,
        sql: &'static str,
        parameters: Option<Parameters<'_>>,
    ) -> Result<Vec<Row>, Failure> {
        let mut kept = self.connection.lock().await;
        let (place, mut session) = match kept.take() {
            Some((place, session)) if self.route.leads_to(place) && !session.is_closed() => {
                (place, session)
            }
            _ => self.connect().await.map_err(Failure::Unconnected)?,
        };
        let until = Instant::now() + ANSWER_PATIENCE;
        loop {
            let answer = self.await_answer(place, session.run(sql, parameters)).await;
            match &answer {
                // It was cancelled, as by `statement_timeout`. It changed nothing, so any statement can be sent again.
                Err(Failure::Rejected(Some(SqlState::QUERY_CANCELED), _))
                    if Instant::now() < until =>
                {
                    sleep(RETRY_PAUSE).await;
                    continue;
                }
                Err(
                    Failure::Lost(_)
                    | Failure::Rejected(Some(SqlState::READ_ONLY_SQL_TRANSACTION), _),
                ) => {}
                _ => *kept = Some((place, session)),
            }
            return answer;
        }
    }

    /// Runs one statement, at most once.
    pub async fn query(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.try_query(sql, parameters).await.map_err(Failure::into_error)
    }

    /// Like [`Link::query`], for a caller that must know how far the statement got.
    pub async fn try_query(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Failure> {
        self.attempt(sql, Some(parameters)).await
    }

    /// Runs several statements as one transaction.
    pub async fn script(&self, sql: &'static str) -> Result<()> {
        self.attempt(sql, None).await.map(drop).map_err(Failure::into_error)
    }

    /// Sends a statement that is safe to repeat, until it is answered or `patience` has passed.
    pub async fn insist(
        &self,
        patience: Duration,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>> {
        let until = Instant::now() + patience;
        loop {
            match self.query(sql, parameters).await {
                Err(error) if error.is(Code::StoreUnreachable) && Instant::now() < until => {
                    sleep(RETRY_PAUSE).await;
                }
                answer => return answer,
            }
        }
    }
}
