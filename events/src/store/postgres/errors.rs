//! Telling a database that may serve later from one that has refused, and wording each.

use tokio_postgres::error::SqlState;

use super::Database;
use crate::{Code, Error, visible};

/// PgBouncer gives all its errors one code, so only their words tell which of them will last.
const POOLER_REFUSALS: [&str; 6] = [
    "authentication failed",
    "no such database",
    "no such user",
    "unsupported startup parameter",
    "SSL required",
    "login rejected",
];
/// The client's own errors have no code.
const CLIENT_REFUSALS: [&str; 2] = ["password missing", "authentication error"];

pub(super) fn with_causes(error: &tokio_postgres::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let text = match error.as_db_error() {
        Some(said) => said.message().to_owned(),
        None => causes.map(ToString::to_string).collect::<Vec<_>>().join(": "),
    };
    visible(&text).into_owned()
}

/// Whether the error tells of the server's state, and not of what was asked: a lost connection (08), a transaction that
/// gave way to another (40), a lack of room (53), a timeout or a shutdown (57), a lock, or a primary that is one no more.
pub(super) fn may_pass(code: &SqlState) -> bool {
    ["08", "40", "53", "57"].iter().any(|class| code.code().starts_with(class))
        || [SqlState::LOCK_NOT_AVAILABLE, SqlState::READ_ONLY_SQL_TRANSACTION].contains(code)
}

/// Whether an attempt to connect would fail in the same way if it were made again.
pub(super) fn is_refused_entry(error: &tokio_postgres::Error) -> bool {
    let says = |words: &[&str]| words.iter().any(|words| with_causes(error).contains(words));
    match error.code() {
        Some(&SqlState::PROTOCOL_VIOLATION) => says(&POOLER_REFUSALS),
        Some(code) => !may_pass(code),
        None => says(&CLIENT_REFUSALS),
    }
}

pub(super) fn unreachable(database: &Database, why: &str) -> Error {
    let hint = if why.contains("TLS") {
        "Name the server's certificate, or the one that signed it, with sslrootcert=FILE, and use the host name that the certificate has. On a trusted network, sslmode=disable goes without, if it is in the URL or in a service that the URL names. PGSSLMODE and PGSERVICE cannot turn TLS off."
    } else if why.contains("read-only") || why.contains("not a replica") {
        "Only the primary can be written. List it among the URL's hosts, and check target_session_attrs."
    } else if why.contains("pooling mode") {
        "Set the pooler's pool_mode to transaction or session."
    } else {
        "Check that the server is up, and the URL's host and port."
    };
    Code::StoreUnreachable.error(format!("{database} cannot be reached: {why}"), hint)
}

/// The database was reached, and did not finish a statement that it may finish later.
pub(super) fn held_up(database: &Database, why: &str) -> Error {
    let hint = "Check the server's log, its locks and its replicas, and try again.";
    Code::StoreUnreachable.error(format!("{database} did not finish a statement: {why}"), hint)
}

pub(super) fn refused(database: &Database, why: &str) -> Error {
    Error::unavailable(
        "store_refused",
        format!("{database} refused: {why}"),
        "Check the URL's user, password and database, that role's rights, and the server's log.",
    )
}
