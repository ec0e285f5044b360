//! What is wrong, and how to fix it.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use checkrein_actors::api::{ListOperators, Status, StatusView};
use checkrein_events::store::{SledStore, Source};
use checkrein_events::{Clock, Code, Error, Result, SystemClock, format_duration};
use checkrein_projections::view::{Dispatch, way_out};
use serde::Serialize;
use serde_json::json;

use super::Exit;
use super::invocation::{Invocation, key_lost};
use crate::config::{self, Config};
use crate::daemon::Job;
use crate::render;
use crate::{Chromium, Home, Partition};

#[derive(Serialize)]
struct Check<'a> {
    name: &'a str,
    ok: bool,
    detail: &'a str,
    hint: Option<&'a str>,
}

type Finding = (&'static str, Result<String>);

fn check_receiver(home: &Home, receiver: &config::Receiver) -> Result<String> {
    let name = receiver.name();
    let Some(why) = crate::daemon::last_failure(home, receiver) else {
        return Ok(format!("its {name} has refused no notice since the last that it took"));
    };
    Err(Error::failed(
        "notify_failed",
        format!("its {name} did not take a notice: {why}"),
        "Mend it. Whatever still needs a person is then sent.",
    ))
}

fn check_job(home: &Home, job: Job) -> Result<()> {
    let hint = "Mend it. The daemon tries again by itself.";
    job.last_failure(home).map_or(Ok(()), |why| Err(Error::failed("upkeep_failed", why, hint)))
}

/// Checkpoints are a choice, and an idle log needs no new one, so only a failure to hand one over is a fault.
fn check_checkpoints(
    home: &Home,
    settings: Option<&config::Checkpoints>,
    status: Option<&StatusView>,
) -> Result<String> {
    let latest = crate::daemon::latest_checkpoint(home)
        .filter(|it| status.is_none_or(|status| status.log == it.log));
    let age = latest.map(|it| SystemClock.now().since(it.time));
    let said = latest.zip(age).map_or("none has been made here".into(), |(latest, age)| {
        format!(
            "the last is {} old, at position {}",
            format_duration(Duration::from_secs(age.as_secs())),
            latest.position
        )
    });
    if settings.is_none() {
        return Ok(format!("{said}; [checkpoints] in config.toml makes them at an interval"));
    }
    check_job(home, Job::Checkpoints).map(|()| said.clone()).map_err(|error| {
        let message = format!("{error}, and {said}");
        error.with_message(message)
    })
}

pub(super) fn doctor(invocation: &Invocation) -> Result<Exit> {
    let home = invocation.operator_home("doctor")?;
    let config = config::read(home);
    let receivers = config.as_ref().map(|it| it.notify.clone()).unwrap_or_default();
    let upkeep = config
        .as_ref()
        .map(|it| (it.checkpoints.clone(), it.retention.clone()))
        .unwrap_or_default();
    let mut findings: Vec<Finding> = vec![
        ("home", check_home(home)),
        ("config", config.as_ref().map_err(Error::clone).and_then(check_config)),
        (
            "key",
            check_key(home).and_then(|found| check_key_is_known(invocation, home).map(|()| found)),
        ),
        ("kernel", check_kernel()),
        ("cell", check_cell()),
        ("browser", check_browser(&config.unwrap_or_default().chromium)),
    ];
    let status = invocation.connect().and_then(|mut client| client.call(&Status {}));
    match status.clone() {
        Ok(status) => {
            findings.extend(check_running(&status, home.check_no_service().is_err()));
            findings
                .extend(render::unfinished_erasure(&status).map(|error| ("erasure", Err(error))));
        }
        Err(error) if error.is(Code::DaemonNotRunning) => {
            findings.extend([
                ("daemon", Ok("not running, so stops and quarantines are not checked; `checkrein up` starts it".into())),
                ("log", check_log(home).and_then(|found| home.known_damage().map_or(Ok(found), Err))),
            ]);
        }
        Err(error) => findings.push(("daemon", Err(error))),
    }
    findings.extend(home.partition().map(|it| ("database", check_database(home, it))));
    findings.extend(receivers.iter().map(|it| ("notify", check_receiver(home, it))));
    findings.push(("checkpoint", check_checkpoints(home, upkeep.0.as_ref(), status.as_ref().ok())));
    if upkeep.1.content.or(upkeep.1.history).is_some() || upkeep.1.archives.is_some() {
        findings.push((
            "retention",
            check_job(home, Job::Retention).map(|()| "its latest run did not fail".into()),
        ));
    }
    findings.extend(crate::install::check());
    let checks: Vec<Check> = findings
        .iter()
        .map(|(name, found)| match found {
            Ok(detail) => Check { name, ok: true, detail, hint: None },
            Err(error) => {
                Check { name, ok: false, detail: &error.message, hint: Some(&error.hint) }
            }
        })
        .collect();
    let worst = findings
        .iter()
        .filter_map(|(_, found)| found.as_ref().err())
        .map(|error| match Exit::from(error.kind) {
            Exit::Unavailable => Exit::Unavailable,
            _ => Exit::Failed,
        })
        .max();
    invocation
        .screen
        .show(&json!({"ok": worst.is_none(), "checks": checks}), || render::findings(&findings));
    Ok(worst.unwrap_or(Exit::Done))
}

/// All else works without a cell, so its lack is no fault.
fn check_cell() -> Result<String> {
    checkrein_cell::check_support(std::env::var_os("PATH").as_deref())
        .or_else(|error| Ok(format!("{error}. {}", error.hint)))
}

fn check_home(home: &Home) -> Result<String> {
    let path = home.path();
    let Ok(folder) = path.metadata() else {
        return Ok(format!("{} will be made on first use", path.display()));
    };
    if folder.permissions().mode() & 0o022 != 0 {
        let message = format!("other users can write to {}", path.display());
        return Err(Error::failed(
            "home_exposed",
            message,
            format!("Run: chmod 700 {}", render::quoted(&path.to_string_lossy())),
        ));
    }
    home.private_folder("run").map(|_| path.display().to_string())
}

fn check_config(config: &Config) -> Result<String> {
    if let Some(engine) = &config.compute.js_engine
        && let Err(error) = std::fs::File::open(engine)
    {
        let message = format!("js_engine, {}, cannot be read: {error}", engine.display());
        return Err(Error::failed(
            "engine_unreadable",
            message,
            "Give its whole path: `~` is not expanded.",
        ));
    }
    Ok("valid; a daemon reads it only as it starts".into())
}

fn check_key(home: &Home) -> Result<String> {
    let path = home.key_file();
    let Ok(file) = path.metadata() else {
        return Ok("none yet; the first approval makes one".into());
    };
    if file.permissions().mode() & 0o077 != 0 {
        let message = format!("other users could read {}", path.display());
        return Err(Error::failed(
            "key_exposed",
            message,
            format!("Run: chmod 600 {}", render::quoted(&path.to_string_lossy())),
        ));
    }
    Ok(home.operator_key()?.public().fingerprint())
}

/// Only a running daemon can say which keys the log accepts.
fn check_key_is_known(invocation: &Invocation, home: &Home) -> Result<()> {
    let Ok(listed) = invocation.connect().and_then(|mut client| client.call(&ListOperators {}))
    else {
        return Ok(());
    };
    let own =
        home.key_file().exists().then(|| home.operator_key()).transpose()?.map(|key| key.public());
    let known =
        listed.operators.iter().any(|view| view.revoked_at.is_none() && Some(view.key) == own);
    if known || listed.operators.is_empty() { Ok(()) } else { Err(key_lost(home)) }
}

fn check_kernel() -> Result<String> {
    use checkrein_adapters::os::{pidfd, procfs};
    let lacks = |what: &str| {
        let message =
            format!("{what}, so commands cannot be stopped with evidence and will not be run");
        Error::failed(
            "kernel_unfit",
            message,
            "Use Linux 5.3 or later, with /proc mounted and pidfd calls allowed.",
        )
    };
    pidfd::check_support().map_err(|_| lacks("pidfds are not available"))?;
    if !procfs::shows_own_pids().unwrap_or(false) {
        return Err(lacks("/proc does not show this process"));
    }
    Ok("process trees can be tracked and stopped".into())
}

/// A missing Chromium is a fault only if the settings name one, since only browser accounts need it.
fn check_browser(chromium: &Chromium) -> Result<String> {
    match chromium.find() {
        Err(_) if chromium.program.is_none() => {
            Ok("none on PATH; browser accounts need Chromium".into())
        }
        found => found
            .map(|path| path.display().to_string())
            .map_err(|error| Error::failed("no_browser", &error.message, &error.hint)),
    }
}

fn check_database(home: &Home, partition: &Partition) -> Result<String> {
    partition.database.check_durable()?;
    Ok(match super::store::replica_lag(home)? {
        Some(lag) => format!("its commits are durable, but {lag}"),
        None => "its commits are durable, and it has every event that this node has seen".into(),
    })
}

fn check_log(home: &Home) -> Result<String> {
    if let Some(Partition { database, name, .. }) = home.partition() {
        let found = database.partitions()?;
        let events = found.iter().find(|it| it.partition == *name).map_or(0, |it| it.events);
        return Ok(format!(
            "{} in partition {name} of {database}",
            render::count(events as usize, "event")
        ));
    }
    home.check_no_node()?;
    if !home.has_own_log() {
        return Ok("none yet".into());
    }
    let store = SledStore::open(home.path())?;
    let events = store.head()?;
    checkrein_events::store::Origin::of(&store)?;
    home.damage_notes().recheck(&store);
    store.close().map(|()| {
        format!("{}; `checkrein audit` checks them all", render::count(events as usize, "event"))
    })
}

fn check_running(status: &StatusView, is_service: bool) -> [Finding; 4] {
    let daemon = super::lifecycle::outdated(status)
        .map_or_else(|| Ok(format!("running as process {}", status.pid)), Err);
    let dispatch = match status.dispatch {
        Dispatch::Enabled => Ok("enabled".into()),
        Dispatch::Stopped => {
            Err(Error::failed("dispatch_stopped", "everything is stopped", "Run: checkrein resume"))
        }
    };
    let quarantine = status.quarantined.first().map_or(Ok("none".into()), |first| {
        let names: Vec<&str> = status.quarantined.iter().map(|name| name.as_str()).collect();
        Err(Error::failed(
            "quarantined",
            format!("the state of {} is unknown", names.join(", ")),
            way_out(first),
        ))
    });
    let log = status
        .problem
        .clone()
        .or_else(|| status.damage.clone())
        .map_or_else(|| Ok(render::count(status.head.position as usize, "event")), Err);
    [
        (if is_service { "service" } else { "daemon" }, daemon),
        ("log", log),
        ("dispatch", dispatch),
        ("quarantine", quarantine),
    ]
}
