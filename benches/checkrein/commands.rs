//! Real commands: steps of a mission, bare spawns to set them beside, `exec`, and the memory of a command that runs.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use checkrein::adapters::os::procfs::{self, Stat};
use checkrein::api::StopAll;
use serde_json::json;

use crate::Outcome;
use crate::daemon::Daemon;
use crate::workload::{COMMAND, Lane, Measured, STEPS, Until, WARM_UP, median, millis, rounded};

const ROUNDS: usize = 300;
const RUNNING: usize = 100;

pub fn missions(lanes: usize, window: Duration) -> Outcome {
    let scratch = tempfile::tempdir()?;
    let daemon = Daemon::start(&scratch.path().join("home"))?;
    let of = |count| {
        (0..count).map(|number| Lane::of_commands(number, scratch.path(), &[COMMAND], STEPS))
    };
    daemon.drive_these(of(1), Until::Elapsed(WARM_UP))?;
    let measured = daemon.drive_these(of(lanes), Until::Elapsed(window))?;
    Ok(measured.report("checkrein", lanes, daemon.memory_mb("VmRSS")?))
}

/// The same commands with their output captured, and nothing else.
pub fn spawns(lanes: usize, window: Duration) -> Outcome {
    let began = Instant::now();
    let lane = || {
        let mut latencies = Vec::new();
        while began.elapsed() < window {
            let started = Instant::now();
            (0..STEPS).try_for_each(|_| timed(&mut Command::new(COMMAND)).map(drop))?;
            latencies.push(started.elapsed());
        }
        Outcome::Ok(latencies)
    };
    let latencies = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..lanes).map(|_| scope.spawn(lane)));
        threads
            .into_iter()
            .map(|it| it.join().map_err(|_| "a lane panicked")?)
            .collect::<Outcome<Vec<_>>>()
    })?;
    Ok(Measured { latencies: latencies.concat(), elapsed: began.elapsed() }.report(
        "bare spawns",
        lanes,
        0,
    ))
}

fn timed(command: &mut Command) -> Outcome<Duration> {
    let began = Instant::now();
    let output = command.stdin(Stdio::null()).output()?;
    let failed =
        || format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into();
    output.status.success().then(|| began.elapsed()).ok_or_else(failed)
}

pub fn exec() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().join("home");
    let daemon = Daemon::start(&home)?;
    let lines: [&[&str]; 3] =
        [&["--version"], &["exec", "--yes", "--", "true"], &["run", "--yes", "--", "true"]];
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        for (words, times) in lines.iter().zip(&mut times) {
            let mut command = Command::new(crate::binary());
            times.push(timed(
                command.args(*words).env("CHECKREIN_HOME", &home).current_dir(scratch.path()),
            )?);
        }
    }
    let [version, exec, run] = times.map(median);
    let over = |time: Duration| rounded(time.div_duration_f64(version));
    Ok(json!({
        "version_ms": millis(version), "exec_ms": millis(exec), "exec_over_version": over(exec),
        "run_ms": millis(run), "run_over_version": over(run),
        "kb_for_each_running_command": memory_of_a_command(&daemon, scratch.path())?,
    }))
}

/// How much the daemon and every process of ours beneath it grow by, in proportional set size and page tables.
fn memory_of_a_command(daemon: &Daemon, folder: &std::path::Path) -> Outcome<u64> {
    let (before, _) = beneath(daemon)?;
    for number in 0..RUNNING {
        let (mut client, lane) =
            daemon.open(Lane::of_commands(number, folder, &["sleep", "300"], 1)?)?;
        let mut start = daemon.propose(&mut client, &lane.propose)?;
        start.wait = false;
        client.call(&start)?;
    }
    let began = Instant::now();
    let after = loop {
        match beneath(daemon)? {
            (after, RUNNING) => break after,
            _ if began.elapsed() > Duration::from_secs(30) => {
                return Err("the commands did not all start".into());
            }
            _ => std::thread::yield_now(),
        }
    };
    daemon.client()?.call(&StopAll {})?;
    Ok(after.saturating_sub(before) / RUNNING as u64)
}

/// The kilobytes of our processes, and how many commands there are.
fn beneath(daemon: &Daemon) -> Outcome<(u64, usize)> {
    let all = Vec::from_iter(procfs::pids()?.filter_map(Stat::of));
    let mut tree = BTreeSet::from([daemon.pid().cast_signed()]);
    while let Some(child) =
        all.iter().find(|it| tree.contains(&it.parent) && !tree.contains(&it.pid))
    {
        tree.insert(child.pid);
    }
    let read = |pid: &i32, file: &str| {
        std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
    };
    let figure = |text: String, name| {
        text.lines()
            .find_map(|it| it.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    let (commands, ours): (Vec<i32>, Vec<i32>) =
        tree.iter().partition(|pid| read(pid, "comm") == "sleep\n");
    let sizes = ours.iter().filter_map(|pid| {
        Some(figure(read(pid, "smaps_rollup"), "Pss:")? + figure(read(pid, "status"), "VmPTE:")?)
    });
    Ok((sizes.sum(), commands.len()))
}
