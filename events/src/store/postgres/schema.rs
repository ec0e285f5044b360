//! The tables, and the settings under which a commit to them is durable.

use tokio_postgres::Row;

use super::Database;
use super::link::{Link, column};
use crate::store::too_new;
use crate::{Code, Error, Result};

const VERSION: i32 = 1;

/// Set for the session, `synchronous_commit` keeps its value when the server's settings are reloaded.
pub(super) const PIN_SETTINGS: &str = "
    SELECT set_config('synchronous_commit', current_setting('synchronous_commit'), false) AS synchronous_commit,
           set_config('default_transaction_isolation', 'read committed', false),
           set_config('lock_timeout', $1, false),
           current_setting('fsync') AS fsync,
           current_setting('full_page_writes') AS full_page_writes,
           current_setting('transaction_read_only') = 'on' AS read_only,
           (SELECT min(relname::text) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = 'checkrein' AND relkind = 'r' AND relpersistence <> 'p') AS unlogged";

pub(super) fn not_durable(database: &Database, why: &str, hint: String) -> Error {
    let message = format!("a commit to {database} would not be durable, because {why}");
    Error::unavailable("store_not_durable", message, hint)
}

pub(super) fn check_durable(database: &Database, settings: &Row) -> Result<()> {
    if column(settings, "read_only")? {
        return Err(Code::StoreUnreachable.error(
            format!("{database} is read-only"),
            "Name the primary. With several hosts, add target_session_attrs=read-write to the URL.",
        ));
    }
    for name in ["fsync", "full_page_writes", "synchronous_commit"] {
        if column::<&str>(settings, name)? == "off" {
            let hint = format!("Set `{name} = on` for the server, the database and the role.");
            return Err(not_durable(database, &format!("`{name}` is off"), hint));
        }
    }
    column::<Option<&str>>(settings, "unlogged")?.map_or(Ok(()), |table| {
        let hint = format!("Run: ALTER TABLE checkrein.{table} SET LOGGED");
        Err(not_durable(database, &format!("the table `{table}` is unlogged"), hint))
    })
}

/// Whether the tables are there. Those of a later release are refused.
pub(super) async fn exists(link: &Link) -> Result<bool> {
    let tables =
        "SELECT FROM pg_tables WHERE schemaname = 'checkrein' AND tablename = 'schema_version'";
    if link.query(tables, &[]).await?.is_empty() {
        return Ok(false);
    }
    for row in link.query("SELECT version FROM checkrein.schema_version", &[]).await? {
        let version: i32 = column(&row, "version")?;
        if version > VERSION {
            return Err(too_new(format_args!(
                "the schema in {} is version {version}",
                link.database
            )));
        }
    }
    Ok(true)
}

pub(super) async fn ensure(link: &Link) -> Result<()> {
    if exists(link).await? { Ok(()) } else { link.script(include_str!("schema.sql")).await }
}
