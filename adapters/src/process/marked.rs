//! Finds a turn's processes by the mark in their environment, when there is no warden to report on them.

use std::io;

use checkrein_events::ReceiptId;
use rustix::process::Signal;
use zeroize::Zeroizing;

use super::environment::{TURN_MARK, WARDEN_MARK};
use crate::os::pidfd::ProcessHandle;
use crate::os::procfs;

/// The processes that one pass found alive.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub warden: Option<i32>,
    pub marked: Vec<i32>,
    /// Those of `marked` that were sent KILL.
    pub killed: Vec<i32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Command,
    Warden,
}

/// Looks at every process, and with `kill` kills the turn's. A warden is spared, since it also ends unmarked ones.
pub(super) fn sweep(turn: ReceiptId, kill: bool) -> io::Result<Found> {
    let marks = [(TURN_MARK, Role::Command), (WARDEN_MARK, Role::Warden)]
        .map(|(name, role)| (format!("{name}={turn}"), role));
    let role_of = |pid: i32| {
        let environment = Zeroizing::new(procfs::environment(pid).ok()?);
        let holds = |mark: &str| environment.split(|&b| b == 0).any(|it| it == mark.as_bytes());
        marks.iter().find(|(mark, _)| holds(mark)).map(|&(_, role)| role)
    };
    let own = rustix::process::getpid().as_raw_pid();
    let mut found = Found::default();
    for pid in procfs::pids()?.filter(|&pid| pid != own) {
        let Some(role) = role_of(pid) else { continue };
        let send = |signal| {
            let still = || role_of(pid) == Some(role);
            kill && ProcessHandle::open_if(pid, still).is_some_and(|process| process.signal(signal))
        };
        match role {
            Role::Command => {
                found.marked.push(pid);
                found.killed.extend(send(Signal::KILL).then_some(pid));
            }
            Role::Warden => {
                found.warden = Some(pid);
                // A suspended warden would never finish.
                send(Signal::CONT);
            }
        }
    }
    Ok(found)
}
