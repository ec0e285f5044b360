//! The tables, and the settings under which a commit to them is durable.

use tokio_postgres::Row;

use super::Database;
use super::link::{Link, column};
use crate::store::too_new;
use crate::{Error, Result};

const VERSION: i32 = 1;

pub(super) const DURABILITY: &str = "
    SELECT current_setting('synchronous_commit') AS synchronous_commit,
           current_setting('synchronous_standby_names') <> '' AS needs_replica,
           current_setting('fsync') AS fsync,
           current_setting('full_page_writes') AS full_page_writes,
           (SELECT min(relname::text) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
            WHERE nspname = 'checkrein' AND relkind = 'r' AND relpersistence <> 'p') AS unlogged";

pub(super) fn not_durable(database: &Database, why: &str, hint: String) -> Error {
    let message = format!("a commit to {database} would not be durable, because {why}");
    Error::unavailable("store_not_durable", message, hint)
}

pub(super) fn check_durable(database: &Database, settings: &Row) -> Result<()> {
    for name in ["fsync", "full_page_writes", "synchronous_commit"] {
        if column::<&str>(settings, name)? == "off" {
            let hint = format!("Set `{name} = on` for the server, the database and the role.");
            return Err(not_durable(database, &format!("`{name}` is off"), hint));
        }
    }
    if column::<&str>(settings, "synchronous_commit")? == "local"
        && column(settings, "needs_replica")?
    {
        let why =
            "`synchronous_commit` is local, so it would not wait for the synchronous replicas";
        let hint = "Set `synchronous_commit = on` for the server, the database and the role.";
        return Err(not_durable(database, why, hint.into()));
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
                link.database()
            )));
        }
    }
    Ok(true)
}

pub(super) async fn ensure(link: &Link) -> Result<()> {
    if exists(link).await? { Ok(()) } else { link.script(include_str!("schema.sql")).await }
}
