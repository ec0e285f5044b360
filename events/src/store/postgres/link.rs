//! One connection, which is made again after it is lost.
//!
//! Each statement is its own transaction, so a node that freezes between two holds no lock.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Client, Row, Statement};

use super::{Database, schema};
use crate::store::damaged;
use crate::{Code, Error, Result, visible};

/// Silence for this long loses the connection.
pub(super) const ANSWER_PATIENCE: Duration = Duration::from_secs(15);
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(50);
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

#[derive(Debug)]
pub(super) enum Failure {
    /// The statement was not sent.
    Unconnected(Error),
    /// The database rolled it back.
    Rejected(Option<SqlState>, Error),
    /// It may or may not have been committed.
    Lost(Error),
}

impl Failure {
    /// A `From` would change how `?` is inferred in every crate that uses [`Error`].
    pub fn into_error(self) -> Error {
        let (Self::Unconnected(error) | Self::Rejected(_, error) | Self::Lost(error)) = self;
        error
    }
}

pub(super) fn with_causes(error: &tokio_postgres::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let text = match error.as_db_error() {
        Some(said) => said.message().to_owned(),
        None => causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
    };
    visible(&text).into_owned()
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

struct OpenConnection {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    socket: AbortHandle,
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.socket.abort();
    }
}

impl OpenConnection {
    async fn run(
        &mut self,
        sql: &'static str,
        parameters: Option<Parameters<'_>>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let Some(parameters) = parameters else {
            return self.client.batch_execute(sql).await.map(|()| Vec::new());
        };
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql, self.client.prepare(sql).await?);
        }
        self.client.query(&self.prepared[sql], parameters).await
    }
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
    pub database: Database,
    purpose: LinkPurpose,
    connection: Mutex<Option<OpenConnection>>,
}

impl Link {
    pub fn new(database: &Database, purpose: LinkPurpose) -> Self {
        Self { database: database.clone(), purpose, connection: Mutex::default() }
    }

    pub fn unreachable(&self, why: impl std::fmt::Display) -> Error {
        let why = why.to_string();
        let hint = match why.contains("TLS") {
            true => {
                "Name the server's root certificate with sslrootcert=FILE, and use the host name that its certificate has. On a trusted network, sslmode=disable goes without."
            }
            false => "Check that the server is up, and the URL's host and port.",
        };
        let message = format!("{} cannot be reached: {why}", self.database);
        Code::StoreUnreachable.error(message, hint)
    }

    fn refusal(&self, error: &tokio_postgres::Error) -> Error {
        Error::unavailable(
            "store_refused",
            format!("{} refused: {}", self.database, with_causes(error)),
            "Check the URL's user, password and database, that role's rights, and the server's log.",
        )
    }

    fn failure(&self, error: &tokio_postgres::Error) -> Failure {
        match error.as_db_error().and_then(|said| said.parsed_severity()) {
            Some(Severity::Error) => Failure::Rejected(error.code().cloned(), self.refusal(error)),
            _ => Failure::Lost(self.unreachable(with_causes(error))),
        }
    }

    async fn connect(&self) -> Result<OpenConnection> {
        let mut config = self.database.config.clone();
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_PATIENCE);
        }
        let connected = config.connect(self.database.tls()?).await;
        let (client, socket) = connected.map_err(|error| {
            // Classes 57 and 53 are a server that is starting, leaving or full.
            let passing =
                |code: &SqlState| ["57", "53"].iter().any(|it| code.code().starts_with(it));
            match error.code() {
                Some(code) if !passing(code) => self.refusal(&error),
                None if with_causes(&error).contains("password missing") => self.refusal(&error),
                _ => self.unreachable(with_causes(&error)),
            }
        })?;
        let socket = tokio::spawn(socket).abort_handle();
        let mut connection = OpenConnection { client, prepared: HashMap::new(), socket };
        if self.purpose != LinkPurpose::Reading {
            let lock_patience = if self.purpose == LinkPurpose::Contending { "2s" } else { "0" };
            let settings = connection.run(schema::PIN_SETTINGS, Some(&[&lock_patience])).await;
            let settings = settings.map_err(|error| self.failure(&error).into_error())?;
            settings.iter().try_for_each(|row| schema::check_durable(&self.database, row))?;
        }
        Ok(connection)
    }

    async fn attempt(
        &self,
        sql: &'static str,
        parameters: Option<Parameters<'_>>,
    ) -> Result<Vec<Row>, Failure> {
        let silent = || self.unreachable(format_args!("no answer in {ANSWER_PATIENCE:?}"));
        let mut kept = self.connection.lock().await;
        let mut connection = match kept.take().filter(|connection| !connection.client.is_closed()) {
            Some(connection) => connection,
            None => {
                let connected = timeout(ANSWER_PATIENCE, self.connect()).await;
                connected.unwrap_or_else(|_| Err(silent())).map_err(Failure::Unconnected)?
            }
        };
        let answer = timeout(ANSWER_PATIENCE, connection.run(sql, parameters)).await;
        let answer = answer.map_err(|_| Failure::Lost(silent()))?.map_err(|it| self.failure(&it));
        if !matches!(answer, Err(Failure::Lost(_))) {
            *kept = Some(connection);
        }
        answer
    }

    /// Sends one statement, once.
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
