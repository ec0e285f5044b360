//! Being the warden of a command that keeps this process's terminal.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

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

/// Runs `command` in this process's own group and terminal, and returns once it and all that it started have ended.
///
/// They are ended when the command exits, when `stop` becomes readable, and on SIGTERM or SIGHUP. The terminal's own
/// signals are left to the command. Call it on the main thread of a process that has no other children.
pub fn run_at_terminal(command: &mut Command, stop: &UnixStream) -> io::Result<TreeEnded> {
    let wakeups = Wakeups::stopped_by(&[SIGTERM, SIGHUP])?;
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    crate::os::process::adopt_orphans()?;
    tree::check_support()?;
    let processes = ProcessTree { command: command::spawn_tied(command)?, exit: None };
    let report =
        processes.watch(&wakeups, stop).ok_or_else(|| io::Error::other("its end was not seen"))?;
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
