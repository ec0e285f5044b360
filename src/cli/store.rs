//! Which log a command means: the home's own, or a partition in PostgreSQL.

use checkrein_actors::api::Status;
use checkrein_events::store::Database;
use checkrein_events::{Error, Name, Result};

use super::args::{Cli, Command};
use super::partitions::PROBE_PATIENCE;
use crate::render;
use crate::{Home, Partition, config, daemon};

/// `home`, on the partition that the flags, the environment or its settings name.
pub(super) fn choose(home: Home, cli: &Cli) -> Result<Home> {
    // A mistake in the settings must not block a stop. Whatever starts the daemon reports it.
    let settings = config::read(&home).map(|config| config.store).unwrap_or_default();
    let url = given(&cli.store).or(settings.database.as_ref().map(Database::secret_url));
    let named = given(&cli.partition).map(str::parse::<Name>).transpose().map_err(|error| {
        let message = format!("--partition: {error}");
        error.with_message(message)
    })?;
    let membership = home.membership();
    let own = membership.as_ref().map_or(Name::literal("main"), |it| it.partition.clone());
    let name = named.or(settings.partition).unwrap_or_else(|| own.clone());
    let Some(url) = url else {
        return if name == own { Ok(home) } else { Err(no_store(&format!("partition `{name}`"))) };
    };
    let (variable, known) = (|name: &str| std::env::var_os(name), membership.map(|it| it.store));
    let mut database = Database::resolve_for_node(url, variable, known.as_deref());
    if matches!(cli.command, Command::Stop { .. } | Command::Revoke { .. } | Command::Down) {
        database = database.map(Database::despite_surroundings);
        // The daemon may have taken its host from variables that this shell lacks. Its socket needs none of them.
        let is_only_by_socket = known.is_some_and(|known| {
            !database.as_ref().is_ok_and(|it| it.to_string() == known)
                && given(&cli.store).is_none_or(|url| !Database::rules_out(url, variable, &known))
        });
        let is_for_all = matches!(cli.command, Command::Stop { every_partition: true, .. });
        if is_only_by_socket && !is_for_all && name == own && home.is_locked_as_node() {
            return Ok(home);
        }
    }
    let mut partition = Partition::new(database?, name);
    partition.takeover_after = settings.takeover_after.unwrap_or(partition.takeover_after);
    Ok(home.on(partition))
}

/// Fails if `home` is a node, and its database lacks an event that the node has seen. A replica's lag gets a note.
pub(super) fn check_not_set_back(home: Option<&Home>) -> Result<()> {
    if let Some(lag) = home.map(replica_lag).transpose()?.flatten() {
        render::note(&format!("note: {lag}, so the latest are left out."));
    }
    Ok(())
}

/// Says how far the replica that is read is behind, if it is. It fails if the database was set back.
pub(super) fn replica_lag(home: &Home) -> Result<Option<String>> {
    if home.partition().is_none() {
        return Ok(None);
    }
    // The daemon is asked first, so that the database has had time to get whatever the daemon has seen.
    let status =
        daemon::connect(home).and_then(|mut it| it.call_once(&Status {}, None, PROBE_PATIENCE));
    let behind = home.check_not_set_back(status.ok().map(|status| status.head))?;
    let events = render::count(behind as usize, "event");
    Ok((behind > 0)
        .then(|| format!("the replica that is read is {events} behind what this node has seen")))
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
