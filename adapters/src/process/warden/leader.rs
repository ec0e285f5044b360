//! The process that leads the session of a command which has a terminal of its own.
//!
//! The command cannot be the leader itself. The kernel drops SIGTSTP for a group whose parent is in another session, so
//! Ctrl-Z would not work. The leader stands between the warden and the command, and is suspended and ends as the
//! command does. It is a fork that never calls `exec`, so it makes only system calls, and neither locks nor allocates.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{io, mem};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions, getpid, getppid};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use crate::os::signals::{SignalSet, act_by_default};
use crate::os::{self, inherited};

/// A pseudoterminal for a command, and what is needed to put the person's terminal back if the warden is killed.
#[derive(Debug)]
pub struct OwnTerminal {
    /// The command's end of the pseudoterminal.
    pub device: OwnedFd,
    /// The person's terminal. Writing to it must not block.
    pub real: OwnedFd,
    /// The modes that it had at first.
    pub modes_before: Termios,
    /// The modes that the warden's process gives it.
    pub modes_during: Termios,
    /// What to write to it.
    pub reset: &'static str,
}

impl OwnTerminal {
    /// Has the process that `command` starts become the leader, and run the program as its child.
    #[allow(unsafe_code)]
    pub(super) fn give_to(self, command: &mut Command) {
        let warden = getpid();
        // SAFETY: the closure only makes system calls. It takes no lock and allocates nothing.
        unsafe { command.pre_exec(move || self.split(warden)) };
    }

    /// Returns only in the child, which goes on to run the program.
    #[allow(unsafe_code)]
    fn split(&self, warden: Pid) -> io::Result<()> {
        let leader = process::setsid()?;
        process::ioctl_tiocsctty(&self.device)?;
        // A stop sends TERM to the leader too. It must outlast that, or the command would lose its time to clean up.
        SignalSet::ALL.block_only();
        // SAFETY: this process has one thread.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(io::Error::last_os_error());
        }
        if let Some(child) = Pid::from_raw(forked) {
            self.lead(warden, child);
        }
        os::process::die_with_parent()?;
        if getppid() != Some(leader) {
            return Err(Errno::SRCH.into());
        }
        process::setpgid(None, None)?;
        tcsetpgrp(&self.device, getpid())?;
        SignalSet::NONE.block_only();
        Ok(())
    }

    #[allow(unsafe_code)]
    fn lead(&self, warden: Pid, child: Pid) -> ! {
        // Whoever is at the other end of the warden's pipes and sockets must see them close when the warden does.
        // SAFETY: this function never returns, and from here on uses no descriptor but these two.
        let (device, real) = unsafe {
            libc::dup2(self.device.as_raw_fd(), 0);
            libc::dup2(self.real.as_raw_fd(), 1);
            inherited::close_descriptors_from(2);
            (BorrowedFd::borrow_raw(0), BorrowedFd::borrow_raw(1))
        };
        let _ = os::process::hang_up_with_parent();
        let is_abandoned = || getppid() != Some(warden) || tcgetpgrp(device).is_err();
        loop {
            if is_abandoned() {
                self.put_back(real);
                exit(1);
            }
            match process::waitpid(Some(child), WaitOptions::NOHANG | WaitOptions::UNTRACED) {
                Ok(Some((_, status))) if status.stopped() => {
                    let _ = process::kill_process(getpid(), Signal::STOP);
                    // The warden put the terminal back before it was suspended.
                    if is_abandoned() {
                        exit(1);
                    }
                    let _ = process::kill_process_group(child, Signal::CONT);
                }
                Ok(Some((_, status))) => {
                    // A leader's end hangs up the foreground group. What is left there is the warden's to end.
                    let _ = tcsetpgrp(device, getpid());
                    status.terminating_signal().into_iter().for_each(act_by_default);
                    exit(status.exit_status().unwrap_or(1));
                }
                Ok(None) => await_child_or_hang_up(),
                Err(_) => exit(1),
            }
        }
    }

    fn put_back(&self, real: impl AsFd) {
        let flags = |modes: &Termios| (modes.input_modes, modes.output_modes, modes.local_modes);
        // The person's shell may already have set modes of its own.
        if tcgetattr(&real).is_ok_and(|now| flags(&now) == flags(&self.modes_during)) {
            let _ = tcsetattr(&real, OptionalActions::Now, &self.modes_before);
        }
        let _ = rustix::io::write(&real, self.reset.as_bytes());
    }
}

#[allow(unsafe_code)]
fn await_child_or_hang_up() {
    // SAFETY: a signal set is plain data, which `sigemptyset` initialises, and `which` outlives the call.
    unsafe {
        let (mut awaited, mut which) = (mem::zeroed(), 0);
        libc::sigemptyset(&raw mut awaited);
        libc::sigaddset(&raw mut awaited, libc::SIGCHLD);
        libc::sigaddset(&raw mut awaited, libc::SIGHUP);
        libc::sigwait(&raw const awaited, &raw mut which);
    }
}

fn exit(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}
