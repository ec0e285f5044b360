//! Signalling and awaiting a process, with no risk of reaching a later one that was given the same pid.

use std::io;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, getpid, pidfd_open, pidfd_send_signal};

/// Fails if the kernel is older than 5.3, or if a filter forbids pidfds.
pub fn check_support() -> io::Result<()> {
    Ok(pidfd_open(getpid(), PidfdFlags::empty()).map(drop)?)
}

/// Refers to one process, whatever later becomes of its pid.
#[derive(Debug)]
pub struct ProcessHandle(OwnedFd);

impl ProcessHandle {
    /// Opens the process that has `pid` now. That is safe for a child that has not been reaped.
    pub fn open(pid: Pid) -> Option<Self> {
        pidfd_open(pid, PidfdFlags::empty()).ok().map(Self)
    }

    /// Opens the process that has `pid`, and then asks `is_meant` whether it is still the one that the caller wants.
    ///
    /// If the pid passes to another process after that, signals reach no one.
    pub fn open_if(pid: i32, is_meant: impl FnOnce() -> bool) -> Option<Self> {
        Self::open(Pid::from_raw(pid)?).filter(|_| is_meant())
    }

    /// Whether the signal was sent.
    pub fn signal(&self, signal: Signal) -> bool {
        pidfd_send_signal(&self.0, signal).is_ok()
    }

    /// Sends the signal with this number, which may be a real-time one.
    #[allow(unsafe_code)]
    pub fn signal_by_number(&self, signal: i32) {
        let (handle, no_details) =
            (std::os::fd::AsRawFd::as_raw_fd(&self.0), std::ptr::null::<u8>());
        // SAFETY: it touches no memory, since the details may be null.
        unsafe { libc::syscall(libc::SYS_pidfd_send_signal, handle, signal, no_details, 0) };
    }

    /// Blocks until the process has exited, or for at most `timeout`. It does not reap the process.
    pub fn await_exit(&self, timeout: Option<&Timespec>) {
        let _ =
            rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.0, PollFlags::IN)], timeout));
    }
}
