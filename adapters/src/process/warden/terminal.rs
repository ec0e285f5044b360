//! Being the warden of a command that a person uses at a terminal.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use super::leader::OwnTerminal;
use super::wakeups::Wakeups;
use super::{ProcessTree, command, tree};
use crate::process::evidence;
use crate::process::protocol::{Exit, WardenReport};

/// How a command at a terminal ended. None of its descendants is left.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TreeEnded {
    /// Its exit status as a shell would give it.
    pub status: u8,
    /// How many processes had to be ended.
    pub signalled: usize,
    /// What was seen.
    pub evidence: String,
}

/// Runs `command`, and returns once it and all that it started have ended.
///
/// It gets a session of its own on `terminal`, or else shares this process's group and terminal, and starts with
/// the signals in `blocked` blocked. Each time that it is
/// suspended, `suspended` is called, and the command is continued if that returns true.
///
/// They are ended when the command exits, when `stop` becomes readable, and on SIGTERM or SIGHUP. The terminal's own
/// signals are left to the command. Call it on the main thread of a process that has no other children.
pub fn run_at_terminal(
    command: &mut Command,
    stop: &UnixStream,
    (terminal, blocked): (Option<OwnTerminal>, &'static [i32]),
    mut suspended: impl FnMut() -> bool,
) -> io::Result<TreeEnded> {
    let wakeups = Wakeups::stopped_by(&[SIGTERM, SIGHUP])?;
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    crate::os::process::adopt_orphans()?;
    tree::check_support()?;
    command::tie(command);
    let is_stand_in = terminal.map(|terminal| terminal.give_to(command)).is_some();
    let pid = Pid::from_child(&command::block(command, blocked).spawn()?);
    let follow_suspension = || {
        let news = waitid(WaitId::Pid(pid), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        if matches!(news, Ok(Some(_))) && suspended() {
            // The pid is ours until it is reaped, which only this thread does.
            let _ = kill_process(pid, Signal::CONT);
        }
    };
    let processes = ProcessTree { command: pid.as_raw_pid(), is_stand_in, exit: None };
    let report = processes.watch(&wakeups, stop, follow_suspension);
    let report = report.ok_or_else(|| io::Error::other("its end was not seen"))?;
    let WardenReport::Ran { exit, signalled, .. } = &report else {
        return Err(io::ErrorKind::Other.into());
    };
    let status = match *exit {
        Exit::Status(status) => status,
        Exit::Signal(signal) => 128 + signal,
    };
    Ok(TreeEnded {
        status: status as u8,
        signalled: signalled.term.count.max(signalled.kill.count),
        evidence: evidence::cessation(&report),
    })
}
