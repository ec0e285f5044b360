//! Ending a daemon's commands from outside it, when it does not answer.

use std::time::Instant;

use rustix::event::Timespec;
use rustix::process::Signal;

use super::environment::WARDEN_MARK;
use super::marked::mark_of;
use super::warden::GRACE;
use crate::os::pidfd::ProcessHandle;
use crate::os::procfs::{self, Stat};

/// The wardens that have been asked to end their commands.
pub struct AskedWardens(Vec<Stat>);

fn handle_of(warden: &Stat) -> Option<ProcessHandle> {
    let is_still = |now: Stat| now.started == warden.started && !now.dead;
    ProcessHandle::open_if(warden.pid, || Stat::of(warden.pid).is_some_and(is_still))
}

impl AskedWardens {
    /// Asks each warden of the process `daemon` to end its command. Their reports wait for the daemon to read them.
    pub fn ask(daemon: i32) -> Self {
        let mark = format!("{WARDEN_MARK}=");
        let is_warden =
            |pid| mark_of(pid, |it| it.starts_with(mark.as_bytes()).then_some(())).is_some();
        let children = procfs::pids().into_iter().flatten().filter_map(Stat::of);
        let wardens =
            Vec::from_iter(children.filter(|it| it.parent == daemon && is_warden(it.pid)));
        for warden in wardens.iter().filter_map(handle_of) {
            warden.signal(Signal::TERM);
            // It may have been suspended along with the daemon.
            warden.signal(Signal::CONT);
        }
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
