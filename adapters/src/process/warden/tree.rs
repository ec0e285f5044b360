//! Signals the warden's descendants, and no one else.

use std::collections::{HashMap, VecDeque};
use std::io;

use rustix::process::{Signal, getpid};

use crate::os::pidfd::{self, ProcessHandle};
use crate::os::procfs::{self, Stat};

/// Fails on a system where descendants could not be found or safely signalled.
pub(super) fn check_support() -> io::Result<()> {
    pidfd::check_support().map_err(|cause| {
        io::Error::other(format!("pidfd_open, which needs Linux 5.3, failed: {cause}"))
    })?;
    if !procfs::shows_own_pids()? {
        return Err(io::Error::other("/proc belongs to another pid namespace"));
    }
    Ok(())
}

/// Sends `signals` to each living descendant that is `due`, and returns those that they reached.
///
/// Parents come first, or a shell would see its child die and go on to its next command.
pub(super) fn signal(signals: &[Signal], due: impl Fn(&Stat) -> bool) -> Vec<Stat> {
    let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
    for process in procfs::pids().into_iter().flatten().filter_map(Stat::of) {
        children.entry(process.parent).or_default().push(process);
    }
    let mut proven = Proven { warden: getpid().as_raw_pid(), started: HashMap::new() };
    let mut queue = VecDeque::from(children.remove(&proven.warden).unwrap_or_default());
    let mut reached = Vec::new();
    // A mount option can hide a process that is not dumpable. Its parent is still told of it, and whatever is beneath
    // the warden becomes the warden's own child once the processes above it have ended.
    for pid in procfs::children_of_thread().into_iter().filter(|pid| Stat::of(*pid).is_none()) {
        let hidden = Stat { pid, parent: proven.warden, started: 0, dead: false, suspended: false };
        // Only this thread reaps its children, so the pid cannot have passed to another process.
        if let Some(handle) = ProcessHandle::open_if(pid, || due(&hidden)) {
            reached.extend(send(&handle, signals).then_some(hidden));
        }
    }
    while let Some(process) = queue.pop_front() {
        queue.extend(children.remove(&process.pid).unwrap_or_default());
        let Some(handle) = ProcessHandle::open_if(process.pid, || proven.admit(&process)) else {
            continue;
        };
        if !process.dead && due(&process) {
            reached.extend(send(&handle, signals).then_some(process));
        }
    }
    reached
}

/// Sends all of `signals`, and says whether any arrived.
fn send(process: &ProcessHandle, signals: &[Signal]) -> bool {
    signals.iter().filter(|&&signal| process.signal(signal)).count() > 0
}

/// The processes shown to be descendants. A pass over `/proc` is no snapshot, so what it found is only a lead.
struct Proven {
    warden: i32,
    started: HashMap<i32, u64>,
}

impl Proven {
    /// Whether the pid still belongs to `lead`, and its parent now is the warden or a proven descendant.
    fn admit(&mut self, lead: &Stat) -> bool {
        let mut doubted = None;
        while let Some(now) = Stat::of(lead.pid).filter(|now| now.started == lead.started) {
            if now.parent == self.warden || self.still_holds(now.parent) {
                self.started.insert(lead.pid, lead.started);
                return true;
            }
            // The parent may have just died, and then the process has a new one.
            if doubted.replace(now.parent) == Some(now.parent) {
                break;
            }
        }
        false
    }

    fn still_holds(&self, pid: i32) -> bool {
        self.started.get(&pid).is_some_and(|&it| Stat::of(pid).is_some_and(|now| now.started == it))
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_reused_pid_or_a_stranger_is_not_admitted() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let lead = Stat::of(child.id() as i32).unwrap();
        let under = |warden| Proven { warden, started: HashMap::new() };
        assert!(under(lead.parent).admit(&lead));
        assert!(!under(lead.parent).admit(&Stat { started: lead.started - 1, ..lead }));
        assert!(!under(i32::MAX).admit(&lead));
        child.wait().unwrap();
    }
}
