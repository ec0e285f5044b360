//! Gives the command each signal that was meant for it, once.
//!
//! A signal to the whole process group, as from Ctrl-C, has already reached the command. The caller cannot tell that from
//! one that was sent to it alone, but the warden can: it is in the same group, and keeps every signal blocked.
//!
//! The two exchange single bytes. A signal's number means "I got this" from the caller, and "act on this" from the warden.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, getpgid, getpgrp, getppid, kill_process, waitid,
};

use crate::os::pidfd::ProcessHandle;
use crate::os::procfs::Stat;
use crate::os::signals::SignalSet;

/// From the caller: it has no more use for a warden that has no order.
pub(super) const DISMISSED: u8 = 0;
/// From the caller, added to the number of a signal that the command or the warden sent, and which is not to be passed on.
pub(super) const OWN: u8 = 0x80;
/// From the warden, as it ends: it did start the command.
pub(super) const STARTED: u8 = u8::MAX;

/// All but those that cannot be caught, and those that tell of the caller's own faults, writes and children.
pub(super) fn forwarded() -> impl Iterator<Item = i32> {
    use libc::*;
    let own = [
        SIGKILL, SIGSTOP, SIGILL, SIGFPE, SIGSEGV, SIGBUS, SIGTRAP, SIGSYS, SIGPIPE, SIGXFSZ,
        SIGCHLD,
    ];
    (1..=SIGSYS).chain(SIGRTMIN()..=SIGRTMAX()).filter(move |signal| !own.contains(signal))
}

enum Command {
    Unstarted,
    Running {
        pid: Pid,
        handle: Option<ProcessHandle>,
        /// The signal to the whole group that suspended it, until the caller has told of that.
        suspended_by: Option<i32>,
    },
    Ended {
        /// Those that reached the group before its end, and that the caller has yet to tell of.
        signals: SignalSet,
    },
}

pub(super) struct Forwarding {
    pub caller: UnixStream,
    caller_pid: Pid,
    command: Mutex<Command>,
}

impl Forwarding {
    pub fn new(caller: UnixStream, caller_pid: Pid) -> Self {
        Self { caller, caller_pid, command: Mutex::new(Command::Unstarted) }
    }

    fn command(&self) -> MutexGuard<'_, Command> {
        self.command.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tell(&self, byte: u8) {
        let _ = (&self.caller).write_all(&[byte]);
    }

    /// Waits for the caller's next byte and acts on it. False if that means that the warden should stop.
    pub fn pass_one(&self) -> bool {
        let mut said = [0];
        let has_left = (&self.caller).read_exact(&mut said).is_err();
        let (signal, is_own) = (i32::from(said[0] & !OWN), said[0] & OWN != 0);
        match &mut *self.command() {
            // Only a signal that it cannot catch ends the caller now, and that was meant for the command.
            Command::Running { handle, .. } if has_left => {
                handle.iter().for_each(|it| _ = it.signal(Signal::KILL))
            }
            Command::Running { .. } | Command::Ended { .. } if !has_left && said == [DISMISSED] => {
            }
            _ if has_left || said == [DISMISSED] => return false,
            Command::Running { suspended_by, .. } if *suspended_by == Some(signal) => {
                *suspended_by = None;
                self.tell(signal as u8);
            }
            Command::Running { pid, handle, .. } => {
                let has_reached_it =
                    SignalSet::of([signal]).take_pending() && getpgid(Some(*pid)) == Ok(getpgrp());
                handle
                    .iter()
                    .filter(|_| !has_reached_it && !is_own)
                    .for_each(|it| it.signal_by_number(signal));
            }
            // If it ended the command, the caller is about to hear of that.
            Command::Ended { signals } if signals.has(signal) || is_own => {
                *signals = signals.with(signal, false)
            }
            Command::Unstarted | Command::Ended { .. } => self.tell(signal as u8),
        }
        !has_left
    }

    /// Has `spawn` start the command, and passes signals to it from then on.
    pub fn start<E>(&self, spawn: impl FnOnce() -> Result<Pid, E>) -> Result<Pid, E> {
        let mut command = self.command();
        let pid = spawn()?;
        // What came before the command did has not reached it.
        while SignalSet::of(forwarded()).take_pending() {}
        *command = Command::Running { pid, handle: ProcessHandle::open(pid), suspended_by: None };
        Ok(pid)
    }

    pub fn end(&self) {
        let mut command = self.command();
        *command = Command::Ended {
            signals: SignalSet::of(forwarded().filter(|it| SignalSet::of([*it]).take_pending())),
        };
    }

    /// Has the caller suspended or continued, if the command has been. Its shell knows only the caller.
    pub fn follow_suspension(&self, command: Pid) {
        let changes = WaitIdOptions::STOPPED | WaitIdOptions::CONTINUED | WaitIdOptions::NOHANG;
        let Ok(Some(change)) = waitid(WaitId::Pid(command), changes) else { return };
        let Command::Running { suspended_by, .. } = &mut *self.command() else { return };
        // If the caller were suspended before it told of the signal, it would tell of it after `fg`, as if it were new.
        *suspended_by =
            change.stopping_signal().filter(|signal| SignalSet::of([*signal]).take_pending());
        match change.stopping_signal() {
            Some(signal) if suspended_by.is_none() => self.tell(signal as u8),
            Some(_) => {}
            None => self.wake_caller(),
        }
    }

    pub fn wake_caller(&self) {
        let is_suspended = Stat::of(self.caller_pid.as_raw_pid()).is_some_and(|it| it.suspended);
        // The pid is still the caller's for as long as that is this process's parent.
        if is_suspended && getppid() == Some(self.caller_pid) {
            let _ = kill_process(self.caller_pid, Signal::CONT);
        }
    }
}
