//! The warden: a process that runs one command at a time, and outlives everything that the command starts.
//!
//! It is a subreaper, so a descendant that detaches is handed to it and not to init. When `wait` says that it has no
//! child, the kernel has therefore said that the whole tree is gone.

mod attached;
mod command;
mod confined;
mod leader;
mod parent;
mod terminal;
mod tree;
mod wakeups;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::time::{Duration, Instant};

pub use attached::{AttachedWarden, plan_words};
pub use leader::OwnTerminal;
use rustix::io::Errno;
use rustix::process::{Signal, WaitOptions};
pub use terminal::{TreeEnded, run_at_terminal};
use wakeups::Wakeups;

use super::environment::{NO_TURN, PARENT_MARK, WARDEN_MARK};
use super::protocol::{Exit, Offered, Order, Signalled, WardenReport};
use super::workdir;
use crate::os::procfs::Stat;
use crate::os::signals::SignalSet;
use crate::os::{self, inherited};

/// How long processes have between TERM and KILL.
pub(super) const GRACE: Duration = Duration::from_secs(2);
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
    let socket = if std::env::var_os(PARENT_MARK).is_some() {
        parent::make_wardens(socket)
    } else {
        Some(socket)
    };
    socket.map_or(ExitCode::SUCCESS, |socket| take_orders(&socket))
}

fn take_orders(mut socket: &UnixStream) -> ExitCode {
    let mut charge = take_charge().map_err(|it| unsupported(&it));
    loop {
        let order = charge.as_mut().map_err(|report| report.clone()).and_then(|wakeups| {
            wakeups.until_order(socket).then_some(()).ok_or(WardenReport::Forestalled)?;
            Ok((Order::receive(socket)?, wakeups))
        });
        // The output's pipes stay open until the report has gone, so that the daemon wakes once for all three.
        let (report, report_file, stays, _offered) = match order {
            Ok(((order, mut offered), wakeups)) => {
                let report = run(socket, wakeups, &order, &mut offered);
                // A cell leaves threads behind.
                let stays =
                    order.turn.is_some() && order.cell.is_none() && !wakeups.stop_is_asked(socket);
                (report, order.report_file, stays, Some(offered))
            }
            Err(report) => (Some(report), None, false, None),
        };
        let Some(mut answer) = report.and_then(|it| serde_json::to_vec(&it).ok()) else {
            return ExitCode::FAILURE;
        };
        report_file.into_iter().for_each(|file| _ = std::fs::write(file, &answer));
        if stays {
            show_turn(NO_TURN);
            // Otherwise it would keep the directory's file system from being unmounted.
            let _ = std::env::set_current_dir("/");
            answer.push(b'\n');
        }
        match socket.write_all(&answer) {
            Ok(()) if stays => {}
            Ok(()) => return ExitCode::SUCCESS,
            Err(_) => return ExitCode::FAILURE,
        }
    }
}

fn unsupported(cause: &io::Error) -> WardenReport {
    WardenReport::Unstartable(format!("not started, since it could not be stopped here: {cause}"))
}

/// Lets a later daemon, or a stop that has no daemon, see which turn this warden is at work on.
#[allow(unsafe_code)]
fn show_turn(turn: &str) {
    // SAFETY: only a cell starts threads here. That comes after this call, and its warden takes no further order.
    unsafe { os::process::overwrite_variable(WARDEN_MARK, turn.as_bytes()) };
}

/// `None` if the command's end was not seen, which must come out as unknown.
fn run(
    mut socket: &UnixStream,
    wakeups: &mut Wakeups,
    order: &Order,
    offered: &mut Offered,
) -> Option<WardenReport> {
    order.turn.inspect(|turn| show_turn(&turn.to_string()));
    wakeups.stop_after(order.time_left);
    let cwd = match workdir::existing(order.root.as_ref(), order.cwd.as_deref()) {
        Ok(cwd) => cwd,
        Err(error) if order.turn.is_some() => return Some(WardenReport::Refused(error)),
        Err(error) => return Some(WardenReport::Unstartable(error.to_string())),
    };
    let started = command::Launch::new(order, &cwd, offered).and_then(|(command, cell)| {
        Ok(((!wakeups.stop_is_asked(socket)).then(|| command.spawn()).transpose()?, cell))
    });
    let ((command, remark), cell) = match started {
        Ok((Some(command), cell)) => (command, cell),
        Ok((None, _)) => return Some(WardenReport::Forestalled),
        Err(why) => return Some(WardenReport::Unstartable(why)),
    };
    if order.announces {
        let _ = socket.write_all(b"\n");
    }
    let report =
        ProcessTree { command, is_stand_in: false, exit: None }.watch(wakeups, socket, || ())?;
    let report = report.with(|extras| extras.remarks.extend(remark));
    Some(cell.into_iter().fold(report, |report, cell| cell.close(report)))
}

fn take_charge() -> io::Result<Wakeups> {
    let wakeups = Wakeups::stopped_by(&[libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGQUIT])?;
    SignalSet::NONE.block_only();
    rustix::process::setsid()?;
    os::process::adopt_orphans()?;
    // Otherwise `ps` would call it `exe`.
    let _ = os::process::name_thread(c"warden");
    inherited::close_descriptors_on_exec();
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
        Some(WardenReport::Ran { exit: self.exit?, interrupted, signalled, extras: Box::default() })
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
