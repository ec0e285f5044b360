//! Which log a command means: the home's own, or a partition in PostgreSQL.

use checkrein_actors::api::Status;
use checkrein_events::store::Database;
use checkrein_events::{Error, Name, Result};

use super::args::{Cli, Command};
use super::partitions::PROBE_PATIENCE;
use crate::{Home, Partition, config, daemon};

/// `home`, on the partition that the flags, the environment or its settings name.
pub(super) fn choose(home: Home, cli: &Cli) -> Result<Home> {
    // A mistake in the settings must not block a stop. Whatever starts the daemon reports it.
    let settings = config::read(&home).map(|config| config.store).unwrap_or_default();
    let url = given(&cli.store).or(settings.database.as_ref().map(Database::secret_url));
    let database = url.map(|url| Database::resolve(url, |name| std::env::var_os(name)));
    let named = given(&cli.partition).map(str::parse::<Name>).transpose().map_err(|error| {
        let message = format!("--partition: {error}");
        error.with_message(message)
    })?;
    let own = home.membership().map_or(Name::literal("main"), |it| it.partition);
    let name = named.or(settings.partition).unwrap_or_else(|| own.clone());
    let Some(database) = database else {
        return if name == own { Ok(home) } else { Err(no_store(&format!("partition `{name}`"))) };
    };
    // Nor must this shell's PG… variables, which may be wrong or may differ from those that the daemon began with.
    let leads_astray = database.as_ref().map_or(true, |database| {
        given(&cli.store).is_none()
            && home.membership().is_some_and(|it| it.store != database.to_string())
    });
    let stops = matches!(
        cli.command,
        Command::Stop { every_partition: false, .. } | Command::Revoke { .. } | Command::Down
    );
    if stops && leads_astray && name == own && home.is_locked_as_node() {
        return Ok(home);
    }
    let mut partition = Partition::new(database?, name);
    partition.takeover_after = settings.takeover_after.unwrap_or(partition.takeover_after);
    Ok(home.on(partition))
}

/// Fails if `home` is a node, and its database lacks an event that the node has seen.
pub(super) fn check_not_set_back(home: Option<&Home>) -> Result<()> {
    let Some(home) = home.filter(|home| home.partition().is_some()) else { return Ok(()) };
    // The daemon is asked first, so that the database has had time to get whatever the daemon has seen.
    let status =
        daemon::connect(home).and_then(|mut it| it.call_once(&Status {}, None, PROBE_PATIENCE));
    home.check_not_set_back(status.ok().map(|status| status.head))
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

pub(super) fn no_store(what: &str) -> Error {
    Error::input(
        "no_store",
        format!("{what} needs a PostgreSQL store, and none is named"),
        "Pass --store URL, set CHECKREIN_STORE, or put `store` in config.toml.",
    )
}
