//! Starting the daemon on demand.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use checkrein_adapters::RuntimeAdapter;
use checkrein_adapters::os;
use checkrein_events::{Code, Error, Result};
use serde::Deserialize;

use crate::endpoint::{Endpoint, STORE_VARIABLE, TOKEN_VARIABLE, URL_VARIABLE};
use crate::home::START_LOCK;
use crate::unusable::unusable;
use crate::{Ambition, Client, Home};

/// How long to wait for another daemon that has the log and is not listening, because it is starting or leaving.
const OTHER_DAEMON_PATIENCE: Duration = Duration::from_secs(30);
const LOCK_RETRY: Duration = Duration::from_millis(50);
const DAEMON_LOG_BYTES_MAX: u64 = 8 << 20;
/// The daemon outlives whoever starts it, so it keeps only these, the locale and what says where agent runtimes are.
const KEPT_VARIABLES: [&str; 5] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "LD_LIBRARY_PATH", "CHECKREIN_LOG", "RUST_BACKTRACE"];

/// This binary, told to use `home`.
pub(crate) fn own_command(home: &Home) -> Command {
    let mut command =
        Command::new(std::env::current_exe().unwrap_or_else(|_| os::procfs::OWN_PROGRAM.into()));
    aim(&mut command, home);
    command.env_remove(URL_VARIABLE).env_remove(TOKEN_VARIABLE);
    command
}

/// Tells `command` to use `home`. The store goes in its environment, since any user can read its arguments.
pub(crate) fn aim(command: &mut Command, home: &Home) {
    command.arg("--home").arg(home.path());
    if let Some(partition) = home.partition() {
        command.env(STORE_VARIABLE, partition.database.secret_url());
        command.env("CHECKREIN_PARTITION", partition.name.as_str());
    }
}

/// Connects as an operator to the home's daemon, if that serves the log which `home` names.
pub(crate) fn connect(home: &Home) -> Result<Client> {
    let client = Endpoint::operator_of(home).connect()?;
    let Some(wanted) = home.partition() else { return Ok(client) };
    let serves = match home.membership() {
        Some(it) if it.partition == wanted.name && it.store == wanted.database.to_string() => {
            return Ok(client);
        }
        Some(other) => format!("partition `{}` in {}", other.partition, other.store),
        None => "the home's own log".into(),
    };
    Err(Error::input(
        "other_log",
        format!(
            "this home's daemon serves {serves}, and not partition `{}` in {}",
            wanted.name, wanted.database
        ),
        "Run this on that partition's writer, which `checkrein partitions` names, or with another --home.",
    ))
}

/// Whoever holds this may start the daemon while the others wait. The kernel frees it however its holder ends.
pub(crate) fn start_lock(home: &Home) -> Result<File> {
    let path = home.private_folder("run")?.join(START_LOCK);
    File::create(&path)
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|error| unusable(&path, &error))
}

/// Connects as an operator, and starts the daemon first if there is none.
pub(crate) fn connect_or_start(home: &Home, ambition: Ambition) -> Result<Client> {
    let connect = || match connect(home) {
        Err(error) if error.is(Code::DaemonNotRunning) => home.check_no_service().map(|()| None),
        // A home that cannot be used at all is the likelier cause, and the one to name.
        Err(error) => home.private_folder("run").and(Err(error)),
        Ok(client) => Ok(Some(client)),
    };
    if let Some(client) = connect()? {
        return Ok(client);
    }
    let _lock = start_lock(home)?;
    let began = Instant::now();
    loop {
        if let Some(client) = connect()? {
            return Ok(client);
        }
        match start(home, ambition) {
            Ok(()) => return Endpoint::operator_of(home).connect(),
            Err(error)
                if error.is(Code::StoreLocked) && began.elapsed() < OTHER_DAEMON_PATIENCE =>
            {
                std::thread::sleep(LOCK_RETRY)
            }
            Err(error) => return Err(error),
        }
    }
}

/// The daemon's first line.
#[derive(Deserialize)]
struct Ready {
    error: Option<Error>,
}

fn start(home: &Home, ambition: Ambition) -> Result<()> {
    // The daemon is given only what could be used, and would not know what was left out.
    home.partition().map_or(Ok(()), |it| it.database.check_surroundings())?;
    let path = home.daemon_log();
    if path.metadata().is_ok_and(|log| log.len() > DAEMON_LOG_BYTES_MAX) {
        let _ = std::fs::rename(&path, path.with_extension("log.old"));
    }
    let log = OpenOptions::new().append(true).create(true).mode(0o600).open(&path);
    let log = log.map_err(|error| unusable(&path, &error))?;
    let failed = |why: &dyn std::fmt::Display| {
        Error::unavailable(
            "daemon_failed",
            format!("the daemon did not start: {why}"),
            format!("See {}.", path.display()),
        )
    };
    let kept = std::env::vars_os().filter(|(name, _)| {
        name.to_str().is_some_and(|name| {
            KEPT_VARIABLES.contains(&name)
                || RuntimeAdapter::PLACES.contains(&name)
                || name.starts_with("LC_")
        })
    });
    let mut daemon = own_command(home);
    let aimed = daemon.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
    let kept: Vec<_> =
        kept.chain(aimed).chain(crate::ComputeSetup::variables_for_fetching()).collect();
    daemon
        .args(["serve", "--json", "--detach"])
        .args((ambition == Ambition::Write).then_some("--no-standby"))
        .env_clear()
        .envs(kept)
        .current_dir("/")
        .stdin(Stdio::null())
        .stderr(log);
    spawn_ready(without_descriptors(&mut daemon), &failed).map(drop)
}

/// A daemon that kept a pipe of its starter's shell open would hang whoever reads that pipe.
#[allow(unsafe_code)]
fn without_descriptors(daemon: &mut Command) -> &mut Command {
    let before_exec = || {
        os::inherited::close_descriptors_on_exec();
        Ok(())
    };
    // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
    unsafe { std::os::unix::process::CommandExt::pre_exec(daemon, before_exec) }
}

/// Starts `daemon`, and waits for it to say that it is ready, or why it is not.
pub(super) fn spawn_ready(
    daemon: &mut Command,
    failed: &dyn Fn(&dyn std::fmt::Display) -> Error,
) -> Result<Child> {
    let mut daemon = daemon.stdout(Stdio::piped()).spawn().map_err(|error| failed(&error))?;
    let line = daemon.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
    match line.and_then(|line| serde_json::from_str::<Ready>(&line).ok()) {
        Some(Ready { error: None }) => Ok(daemon),
        said => {
            let status = daemon.wait().map_err(|error| failed(&error))?;
            Err(said.and_then(|said| said.error).unwrap_or_else(|| failed(&status)))
        }
    }
}
