//! Ending a daemon's commands from outside it, when it does not answer.

use std::time::Instant;

use rustix::event::Timespec;
use rustix::process::Signal;

use super::environment::{NO_TURN, WARDEN_MARK};
use super::marked::mark_of;
use super::warden::{AttachedWarden, GRACE};
use crate::os::pidfd::ProcessHandle;
use crate::os::procfs::{self, Stat};
use std::path::Path;

/// The wardens that have been asked to end their commands.
pub struct AskedWardens(Vec<Stat>);

fn handle_of(warden: &Stat) -> Option<ProcessHandle> {
    let is_still = |now: Stat| now.started == warden.started && !now.dead;
    ProcessHandle::open_if(warden.pid, || Stat::of(warden.pid).is_some_and(is_still))
}

impl AskedWardens {
    /// Asks each warden of the process `daemon`, and each that is attached beside its `socket`, to end its command. Their
    /// reports wait for the daemon to read them.
    pub fn ask(daemon: i32, socket: &Path) -> Self {
        let is_at_work = |pid| {
            let turn = |it: &[u8]| {
                Some(
                    it.strip_prefix(WARDEN_MARK.to_bytes())?.strip_prefix(b"=")?
                        != NO_TURN.as_bytes(),
                )
            };
            mark_of(pid, turn) == Some(true)
        };
        let is_its = |it: &Stat| {
            it.parent == daemon || Stat::of(it.parent).is_some_and(|parent| parent.parent == daemon)
        };
        let all = procfs::pids().into_iter().flatten().filter_map(Stat::of);
        let mut wardens = Vec::from_iter(all.filter(|it| is_its(it) && is_at_work(it.pid)));
        wardens.iter().filter_map(handle_of).for_each(|warden| _ = warden.signal(Signal::TERM));
        wardens.extend(AttachedWarden::stop_all(socket).into_iter().filter_map(Stat::of));
        // They may have been suspended along with the daemon.
        wardens.iter().filter_map(handle_of).for_each(|warden| _ = warden.signal(Signal::CONT));
        Self(wardens)
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Waits for them to end, and gives the pids of those that have not. A warden ends only after all beneath it has.
    pub fn wait(&self) -> Vec<i32> {
        let until = Instant::now() + 2 * GRACE;
        for warden in self.0.iter().filter_map(handle_of) {
            let left = Timespec::try_from(until.saturating_duration_since(Instant::now()));
            warden.await_exit(Some(&left.unwrap_or_default()));
        }
        self.0
            .iter()
            .filter(|warden| handle_of(warden).is_some())
            .map(|warden| warden.pid)
            .collect()
    }
}
