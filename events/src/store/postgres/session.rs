//! One open connection, to a server or to a pooler in front of one.
//!
//! A server's session is ours alone, so it is set up once and keeps prepared statements. A pooler may lend a different
//! session for each transaction. There nothing is left behind: each statement is sent whole, and one that writes brings
//! its settings in a transaction of its own. Either way a statement takes one round trip.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::task::AbortHandle;
use tokio_postgres::error::DbError;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Error, Row, Statement};

use super::database::Login;

/// A pooler signs in to the server by itself, so only a session of our own has the name that we gave at the start.
const DESCRIBE: &str = "
    SELECT pg_is_in_recovery(), current_setting('transaction_read_only') = 'on',
           EXISTS (SELECT FROM pg_settings WHERE name = 'application_name' AND source = 'client' AND setting = $1)";

/// A value that knows its type in SQL, which spares asking the server for that.
pub(super) trait Parameter: ToSql + Sync {
    fn sql_type(&self) -> Type;
}

macro_rules! parameters {
    ($($rust:ty => $sql:ident),*) => {$(
        impl Parameter for $rust {
            fn sql_type(&self) -> Type {
                Type::$sql
            }
        }
    )*};
}

parameters!(
    bool => BOOL, i32 => INT4, i64 => INT8, &str => TEXT, String => TEXT, &[u8] => BYTEA,
    Vec<i64> => INT8_ARRAY, Vec<&[u8]> => BYTEA_ARRAY, Vec<Option<&[u8]>> => BYTEA_ARRAY
);

pub(super) type Parameters<'a> = &'a [&'a dyn Parameter];

/// Why a statement is not known to have worked.
pub(super) enum Fault {
    Failed(Error),
    /// The transaction around it failed, so it may have been committed whatever the error says.
    Unfinished(Error),
    /// It is committed on the server, and a replica that must have it may not.
    Unreplicated,
}

/// Aborts the task that reads and writes the socket, which closes the connection.
struct Socket(AbortHandle);

impl Drop for Socket {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub(super) struct Session {
    pub is_replica: bool,
    pub is_read_only: bool,
    is_pooled: bool,
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    /// What begins each transaction, behind a pooler.
    begin: Option<String>,
    wait_was_cancelled: Arc<AtomicBool>,
    _socket: Socket,
}

/// A cancelled wait for a replica cannot undo the commit, so the server reports success and only warns.
fn tells_of_cancelled_wait(notice: &DbError) -> bool {
    notice.routine() == Some("SyncRepWaitForLSN")
        || notice.message().contains("wait for synchronous replication")
}

impl Session {
    pub async fn open(login: &Login) -> Result<Self, Error> {
        let (client, mut connection) = login.config.connect(login.tls.clone()).await?;
        let wait_was_cancelled = Arc::new(AtomicBool::new(false));
        let heard = Arc::clone(&wait_was_cancelled);
        // A notice is handed over here before the answer that follows it reaches the caller.
        let socket = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await
            {
                if matches!(&message, AsyncMessage::Notice(it) if tells_of_cancelled_wait(it)) {
                    heard.store(true, Ordering::SeqCst);
                }
            }
        });
        let socket = Socket(socket.abort_handle());
        let name = login.config.get_application_name();
        let found = client.query_typed_one(DESCRIBE, &[(&name, Type::TEXT)]).await?;
        Ok(Self {
            is_replica: found.try_get(0)?,
            is_read_only: found.try_get(1)?,
            is_pooled: !found.try_get::<_, bool>(2)?,
            client,
            prepared: HashMap::new(),
            begin: None,
            wait_was_cancelled,
            _socket: socket,
        })
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    /// Runs all later statements as `read committed` and under `settings`, whose values are SQL expressions.
    pub async fn pin(&mut self, settings: &[(&str, &str)]) -> Result<(), Fault> {
        let is_local = self.is_pooled;
        let each =
            settings.iter().map(|(name, it)| format!("set_config('{name}', {it}, {is_local})"));
        let set = format!("SELECT {}", each.collect::<Vec<_>>().join(", "));
        if self.is_pooled {
            self.begin = Some(format!("BEGIN ISOLATION LEVEL READ COMMITTED; {set}"));
            return Ok(());
        }
        let script = format!("SET default_transaction_isolation = 'read committed'; {set}");
        self.client.batch_execute(&script).await.map_err(Fault::Failed)
    }

    async fn send(&self, sql: &str, parameters: Option<Parameters<'_>>) -> Result<Vec<Row>, Error> {
        let Some(parameters) = parameters else {
            return self.client.batch_execute(sql).await.map(|()| Vec::new());
        };
        let values: Vec<&(dyn ToSql + Sync)> = parameters.iter().map(|it| *it as _).collect();
        if let Some(prepared) = self.prepared.get(sql) {
            return self.client.query(prepared, &values).await;
        }
        let typed: Vec<_> = values.into_iter().zip(types_of(parameters)).collect();
        self.client.query_typed(sql, &typed).await
    }

    /// Runs one statement, or a script if there are no `parameters`, as one transaction.
    pub async fn run(
        &mut self,
        sql: &'static str,
        parameters: Option<Parameters<'_>>,
    ) -> Result<Vec<Row>, Fault> {
        if let Some(parameters) = parameters
            && !self.is_pooled
            && !self.prepared.contains_key(sql)
        {
            let prepared = self.client.prepare_typed(sql, &types_of(parameters)).await;
            self.prepared.insert(sql, prepared.map_err(Fault::Failed)?);
        }
        let rows = match &self.begin {
            None => self.send(sql, parameters).await,
            Some(begin) => {
                // Each is queued when it is first polled, so the three leave together and in this order.
                let (began, rows, committed) = futures_util::future::join3(
                    self.client.batch_execute(begin),
                    self.send(sql, parameters),
                    self.client.batch_execute("COMMIT"),
                )
                .await;
                began.and(committed).map_err(Fault::Unfinished)?;
                rows
            }
        };
        match self.wait_was_cancelled.swap(false, Ordering::SeqCst) {
            true => Err(Fault::Unreplicated),
            false => rows.map_err(Fault::Failed),
        }
    }
}

fn types_of(parameters: Parameters) -> Vec<Type> {
    parameters.iter().map(|parameter| parameter.sql_type()).collect()
}
