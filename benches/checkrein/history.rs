//! What a long log costs: memory, restarts, replay, audit, questions to its archive and throughput.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use checkrein::api::{Audit, List, ListMissions};
use serde_json::json;

use crate::Outcome;
use crate::daemon::Daemon;
use crate::workload::{EVENTS_PER_MISSION, Until, millis, rounded};

const LANES: usize = 64;
const WINDOW: Until = Until::Elapsed(Duration::from_secs(4));
const ROUNDS: u32 = 5;

/// Starts a daemon, and times it from the spawn until it has answered a query.
fn first_answer(home: &Path) -> Outcome<(Daemon, Duration)> {
    let began = Instant::now();
    let daemon = Daemon::start(home)?;
    daemon.client()?.call(&ListMissions(List { limit: Some(1), ..List::default() }))?;
    Ok((daemon, began.elapsed()))
}

/// Times the binary with these arguments, with its home and its cache in `folder`.
fn timed(folder: &Path, arguments: &[&str], file: &OsStr) -> Outcome<f64> {
    let mut command = Command::new(crate::binary());
    command.arg("--home").arg(folder).args(arguments).arg(file);
    let began = Instant::now();
    let output = command.env("XDG_CACHE_HOME", folder.join("cache")).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(millis(began.elapsed()))
}

/// Exports the log of the daemon that runs in `home`, and asks the archive one question after another.
fn ask_archive(home: &Path) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let archive = scratch.path().join("log.archive");
    let ask = |question: &[&str]| timed(scratch.path(), question, archive.as_os_str());
    Ok(json!({
        "export_ms": timed(home, &["export"], archive.as_os_str())?,
        "archive_mb": archive.metadata()?.len() / 1_000_000,
        "first_question_ms": ask(&["missions", "--archive"])?,
        "second_question_ms": ask(&["receipts", "--self-approved", "--archive"])?,
        "rows_mb": crate::year::bytes_in(&scratch.path().join("cache/checkrein/archives"))? / 1_000_000,
    }))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

pub fn run(events: u64) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path();
    let mut daemon = Daemon::start(home)?;
    let missions = events.div_ceil(EVENTS_PER_MISSION * LANES as u64);
    let filled = daemon.drive(LANES, Until::Missions(missions.try_into()?))?;
    let peak_writing = daemon.memory_mb("VmHWM")?;

    let began = Instant::now();
    let audit = daemon.client()?.call(&Audit {})?;
    let audit_per_s = (audit.events as f64 / began.elapsed().as_secs_f64()).round();
    let peak_auditing = daemon.memory_mb("VmHWM")?;
    if !audit.ok {
        return Err(format!("the audit failed: {audit:?}").into());
    }
    let archive = ask_archive(home)?;
    drop(daemon);

    std::fs::remove_dir_all(home.join("projections"))?;
    let replay = first_answer(home)?.1;

    // The long log and an empty one take turns, so that both meet the same disk.
    let (mut clean, mut killed, mut long, mut empty) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let other = tempfile::tempdir()?;
        empty.push(Daemon::start(other.path())?.drive(LANES, WINDOW)?.steps_per_s());
        let took;
        (daemon, took) = first_answer(home)?;
        clean.push(millis(took));
        long.push(daemon.drive(LANES, WINDOW)?.steps_per_s());
        daemon.kill()?;
        killed.push(millis(first_answer(home)?.1));
    }
    let slowest = clean.iter().chain(&killed).copied().fold(0.0, f64::max);
    let (long, empty) = (median(long), median(empty));
    Ok(json!({
        "events": audit.events,
        "written_events_per_s": filled.events_per_s(),
        "audited_events_per_s": audit_per_s,
        "peak_rss_mb": {"writing": peak_writing, "auditing": peak_auditing},
        "full_replay_ms": millis(replay),
        "archive": archive,
        "first_answer_ms": {"clean": clean, "killed": killed},
        "slowest_restart_percent_of_replay": rounded(100.0 * slowest / millis(replay)),
        "steps_per_s": {"long": long, "empty": empty, "percent": rounded(100.0 * long / empty)},
    }))
}
