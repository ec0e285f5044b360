//! Finds a turn's or a session's processes by the mark in their environment, when there is no warden to report on them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkrein_events::{ReceiptId, SessionId};
use rustix::process::Signal;
use zeroize::Zeroizing;

use super::environment::{TURN_MARK, WARDEN_MARK};
use super::evidence::processes;
use crate::os::pidfd::ProcessHandle;
use crate::os::procfs;

/// The variable that names a launched agent's session.
pub const SESSION_MARK: &str = "CHECKREIN_SESSION";
/// A process can fork while it is being swept, so a sweep is repeated until it finds nothing new, or this often.
const SWEEPS_MAX: usize = 16;

/// What `meaning` makes of the first of a process's variables, as `NAME=value`, that it makes anything of.
pub(super) fn mark_of<T>(pid: i32, meaning: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    Zeroizing::new(procfs::environment(pid).ok()?).split(|&byte| byte == 0).find_map(meaning)
}

fn other_pids() -> io::Result<impl Iterator<Item = i32>> {
    let own = rustix::process::getpid().as_raw_pid();
    Ok(procfs::pids()?.filter(move |&pid| pid != own))
}

fn value_of(pid: i32, name: &str) -> Option<OsString> {
    mark_of(pid, |it| {
        Some(OsStr::from_bytes(it.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?).into())
    })
}

/// The session of `pid`, if it was launched on a socket in the folder `sockets`.
///
/// A home that was restored from another has the same sessions, and must leave that one's agents alone.
fn session_of(pid: i32, sockets: &Path) -> Option<SessionId> {
    let session = value_of(pid, SESSION_MARK)?.to_str()?.parse().ok()?;
    let folder = PathBuf::from(value_of(pid, "CHECKREIN_SOCKET")?).parent()?.canonicalize().ok()?;
    (folder == sockets.canonicalize().ok()?).then_some(session)
}

fn processes_of(sessions: &BTreeSet<SessionId>, sockets: &Path) -> Vec<(i32, SessionId)> {
    let marked = |pid| Some((pid, session_of(pid, sockets).filter(|it| sessions.contains(it))?));
    other_pids().into_iter().flatten().filter_map(marked).collect()
}

/// Those of `sessions`, of the runtime whose sockets are in `sockets`, whose mark some process has.
pub fn sessions_with_processes(
    sessions: &BTreeSet<SessionId>,
    sockets: &Path,
) -> BTreeSet<SessionId> {
    processes_of(sessions, sockets).into_iter().map(|(_, session)| session).collect()
}

/// Kills every process that has the mark of one of `sessions`, and says for each of those what it did.
pub fn kill_sessions(
    sessions: &BTreeSet<SessionId>,
    sockets: &Path,
) -> BTreeMap<SessionId, String> {
    let mut killed = BTreeMap::<SessionId, BTreeSet<i32>>::new();
    for _ in (0..SWEEPS_MAX).filter(|_| !sessions.is_empty()) {
        let mut any_new = false;
        for (pid, session) in processes_of(sessions, sockets) {
            let process = ProcessHandle::open_if(pid, || session_of(pid, sockets) == Some(session));
            if process.is_some_and(|process| process.signal(Signal::KILL)) {
                any_new |= killed.entry(session).or_default().insert(pid);
            }
        }
        if !any_new {
            break;
        }
    }
    let said = |pids: BTreeSet<i32>| {
        format!("sent KILL to {} with the session's mark", processes(&pids.into_iter().collect()))
    };
    killed.into_iter().map(|(session, pids)| (session, said(pids))).collect()
}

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
    let marks =
        [(TURN_MARK, Role::Command), (WARDEN_MARK.to_str().unwrap_or_default(), Role::Warden)]
            .map(|(name, role)| (format!("{name}={turn}"), role));
    let role_of = |pid: i32| {
        mark_of(pid, |it| {
            marks.iter().find(|(mark, _)| it == mark.as_bytes()).map(|&(_, role)| role)
        })
    };
    let mut found = Found::default();
    for pid in other_pids()? {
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
