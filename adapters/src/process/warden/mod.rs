//! The warden: a process that runs one command and outlives everything that the command starts.
//!
//! It is a subreaper, so a descendant that detaches is handed to it and not to init. When `wait` says that it has no
//! child, the kernel has therefore said that the whole tree is gone.

mod command;
mod confined;
mod leader;
mod terminal;
mod tree;
mod wakeups;

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Signal, WaitOptions};
use zeroize::Zeroizing;

use super::protocol::{Exit, Order, Signalled, WardenReport, offered_input};
use crate::os::procfs::Stat;
use crate::os::{self, inherited};
pub use leader::OwnTerminal;
pub use terminal::{TreeEnded, run_at_terminal};
use wakeups::Wakeups;

/// How long processes have between TERM and KILL.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// A runtime that works stops a command at its deadline and records why. The warden acts only if that has not come by now.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);
/// The pause between rounds of KILL grows, since a process that cannot be killed may stay for days.
const KILL_PAUSE_FIRST: Duration = Duration::from_millis(2);
const KILL_PAUSE_MAX: Duration = Duration::from_secs(1);

/// The whole of a warden process. Call it from `main`, in place of anything else, when the program is started with
/// the command line given to [`ProcessAdapter::new`](super::ProcessAdapter::new).
pub fn warden_main() -> ExitCode {
    // A cell's first process is this same program, so that an embedder needs no second entry.
    if std::env::var_os(checkrein_cell::INIT_MARK).is_some() {
        return checkrein_cell::init_main();
    }
    let socket = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from);
    let Some(socket) = socket.ok().filter(|socket| socket.local_addr().is_ok()) else {
        let _ =
            writeln!(io::stderr(), "A warden is started by Checkrein itself, for each command.");
        return ExitCode::from(2);
    };
    let mut report_file = None;
    let answer = run(&socket, &mut report_file).and_then(|report| serde_json::to_vec(&report).ok());
    if let (Some(report_file), Some(answer)) = (report_file, &answer) {
        let _ = std::fs::write(report_file, answer);
    }
    match answer.map(|answer| (&socket).write_all(&answer)) {
        Some(Ok(())) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// `None` if the command's end was not seen, which must come out as unknown.
fn run(socket: &UnixStream, report_file: &mut Option<PathBuf>) -> Option<WardenReport> {
    let (wakeups, command, cell) = match start(socket, report_file) {
        Ok(started) => started,
        Err(report) => return Some(report),
    };
    let report =
        ProcessTree { command, is_stand_in: false, exit: None }.watch(&wakeups, socket, || ())?;
    Some(cell.into_iter().fold(report, |report, cell| cell.close(report)))
}

fn start(
    socket: &UnixStream,
    report_file: &mut Option<PathBuf>,
) -> Result<(Wakeups, i32, Option<confined::Confined>), WardenReport> {
    let mut wakeups = take_charge().map_err(|cause| {
        WardenReport::Unstartable(format!(
            "not started, since it could not be stopped here: {cause}"
        ))
    })?;
    let input = offered_input(socket);
    let mut line = Zeroizing::new(Vec::new());
    let _ = BufReader::new(socket).read_until(b'\n', &mut line);
    if !line.ends_with(b"\n") {
        return Err(WardenReport::Forestalled);
    }
    let order: Order = serde_json::from_slice(&line)
        .map_err(|_| WardenReport::Unstartable("the warden cannot read its order".to_owned()))?;
    report_file.clone_from(&order.report_file);
    wakeups.stop_after(order.time_left.map(|left| left.saturating_add(DEADLINE_MARGIN)));
    let (command, cell) = command::Launch::new(&order, input).map_err(WardenReport::Unstartable)?;
    if wakeups.stop_is_asked(socket) {
        return Err(WardenReport::Forestalled);
    }
    Ok((wakeups, command.spawn().map_err(WardenReport::Unstartable)?, cell))
}

fn take_charge() -> io::Result<Wakeups> {
    let wakeups = Wakeups::stopped_by(&[libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT])?;
    inherited::unblock_signals()?;
    rustix::process::setsid()?;
    os::process::adopt_orphans()?;
    // Otherwise `ps` would call it `exe`.
    let _ = os::process::name_thread(c"warden");
    inherited::close_descriptors_on_exec()?;
    tree::check_support()?;
    Ok(wakeups)
}

/// The command and all else beneath the warden.
struct ProcessTree {
    command: i32,
    /// `command` is a process of ours that ends as the real command does, so the evidence leaves it out.
    is_stand_in: bool,
    exit: Option<Exit>,
}

impl ProcessTree {
    /// Waits for the command's end or for a stop, and then ends whatever is left.
    ///
    /// `on_news` is called whenever a child may have changed its state.
    fn watch(
        mut self,
        wakeups: &Wakeups,
        stop: &UnixStream,
        mut on_news: impl FnMut(),
    ) -> Option<WardenReport> {
        while self.reap() && self.exit.is_none() && !wakeups.child_or_stop(stop) {
            on_news();
        }
        let (interrupted, signalled) = self.end(wakeups);
        Some(WardenReport::Ran { exit: self.exit?, interrupted, signalled, cell: None })
    }

    /// Reaps the children that have ended. False once the kernel says that there is no child.
    fn reap(&mut self) -> bool {
        let options = WaitOptions::NOHANG | os::process::WAIT_FOR_ANY_CHILD;
        loop {
            match rustix::process::wait(options) {
                Ok(Some((pid, status)))
                    if pid.as_raw_pid() == self.command && self.exit.is_none() =>
                {
                    let signal = status.terminating_signal().map(Exit::Signal);
                    self.exit = status.exit_status().map(Exit::Status).or(signal);
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Err(Errno::CHILD) => return false,
                Ok(None) | Err(_) => return true,
            }
        }
    }

    /// Returns only when no descendant is left. Says whether the command itself was signalled, and what else was.
    fn end(&mut self, wakeups: &Wakeups) -> (bool, Signalled) {
        let warden = rustix::process::getpid().as_raw_pid();
        let id = |process: &Stat| (process.pid, process.started);
        let (mut termed, mut killed) = (BTreeSet::new(), BTreeSet::new());
        let mut interrupted = false;
        let mut pause = KILL_PAUSE_FIRST;
        let deadline = Instant::now() + GRACE;
        while self.reap() {
            let grace = deadline.saturating_duration_since(Instant::now());
            let (reached, wait) = if grace.is_zero() {
                let reached = tree::signal(&[Signal::KILL], |_| true);
                killed.extend(reached.iter().map(id));
                pause = KILL_PAUSE_MAX.min(pause * 2);
                (reached, pause)
            } else {
                // Later rounds catch orphans that were forked during the first. They spare the helpers of a process
                // that is cleaning up.
                let due = |it: &Stat| {
                    termed.is_empty() || it.parent == warden && !termed.contains(&id(it))
                };
                let reached = tree::signal(&[Signal::TERM, Signal::CONT], due);
                termed.extend(reached.iter().map(id));
                (reached, grace)
            };
            interrupted |= self.exit.is_none() && reached.iter().any(|it| it.pid == self.command);
            wakeups.child(wait);
        }
        let counts = |pid: &i32| !self.is_stand_in || *pid != self.command;
        let tally = |ids: BTreeSet<(i32, u64)>| {
            ids.into_iter().map(|(pid, _)| pid).filter(counts).collect()
        };
        (interrupted, Signalled { term: tally(termed), kill: tally(killed) })
    }
}
