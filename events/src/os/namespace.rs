//! The first process of a pid namespace. It cannot end until every other process there has, so its end proves theirs.

use std::ffi::CString;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use rustix::event::Timespec;
use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, test_kill_process};

use super::machine;
use super::pidfd::ProcessHandle;
use super::procfs::Stat;
use crate::event::FirstProcess;

/// Names the system in which a pid means something.
fn own_pids() -> String {
    format!("{} {}", machine::boot_id(), machine::pid_namespace().display())
}

/// `None` unless `pid` is the first process of a namespace beneath this one.
pub fn first_process(pid: i32) -> Option<FirstProcess> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let pids = Vec::from_iter(
        status.lines().find_map(|line| line.strip_prefix("NSpid:"))?.split_whitespace(),
    );
    let first = FirstProcess { pid, started: Stat::of(pid)?.started, system: own_pids() };
    matches!(pids[..], [_, .., "1"]).then_some(first)
}

/// Whether `first` is known to have ended. From another machine, or after a reboot, that cannot be told.
pub fn has_ended(first: &FirstProcess) -> bool {
    let is_free = || {
        Pid::from_raw(first.pid.max(0))
            .is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
    };
    // A process that is only hidden from this user has no readable state either.
    first.system == own_pids()
        && Stat::of(first.pid).map_or_else(is_free, |now| now.started != first.started || now.dead)
}

/// Kills `first`, and with it its namespace. It waits for up to `seconds`, and says whether it has ended.
pub fn end(first: &FirstProcess, seconds: i64) -> bool {
    if let Some(process) = ProcessHandle::open_if(first.pid.max(0), || {
        first_process(first.pid).as_ref() == Some(first)
    }) {
        process.signal(Signal::KILL);
        process.await_exit(Some(&Timespec { tv_sec: seconds, tv_nsec: 0 }));
    }
    has_ended(first)
}

/// Whether `path` is a file or folder on a mount that can be written, as `first` sees it.
pub fn can_write(first: &FirstProcess, path: &Path) -> bool {
    let seen = Path::new(&format!("/proc/{}/root", first.pid))
        .join(path.strip_prefix("/").unwrap_or(path));
    !seen.is_symlink()
        && statvfs(&seen).is_ok_and(|it| !it.f_flag.contains(StatVfsMountFlags::RDONLY))
}

/// Mounts `source` read-only over `path`, both as `first` sees them. Only the user who made its namespaces can.
#[allow(unsafe_code)]
pub fn cover(first: &FirstProcess, path: &Path, source: &Path) -> io::Result<()> {
    let mounts = fs::File::open(format!("/proc/{}/ns/mnt", first.pid))?;
    if first_process(first.pid).as_ref() != Some(first) {
        return Err(io::ErrorKind::NotFound.into());
    }
    let (path, source) =
        (CString::new(path.as_os_str().as_bytes())?, CString::new(source.as_os_str().as_bytes())?);
    let (mounts, none) = (mounts.as_raw_fd(), std::ptr::null());
    let mut status = 0;
    // SAFETY: a process with threads cannot enter a user namespace, so a child does. It only makes system calls, on strings that
    // were made before, and never returns.
    unsafe {
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => {
                let mut found: libc::statvfs = std::mem::zeroed();
                let is_bound =
                    libc::setns(libc::ioctl(mounts, libc::NS_GET_USERNS), libc::CLONE_NEWUSER) == 0
                        && libc::setns(mounts, libc::CLONE_NEWNS) == 0
                        && libc::mount(
                            source.as_ptr(),
                            path.as_ptr(),
                            none,
                            libc::MS_BIND | libc::MS_REC,
                            none.cast(),
                        ) == 0
                        && libc::statvfs(path.as_ptr(), &raw mut found) == 0;
                // A flag that the mount has been given from outside cannot be dropped.
                let flags = libc::MS_BIND
                    | libc::MS_REMOUNT
                    | libc::MS_RDONLY
                    | libc::MS_NOSUID
                    | libc::MS_NODEV
                    | found.f_flag & libc::MS_NOEXEC;
                libc::_exit(i32::from(
                    !is_bound || libc::mount(none, path.as_ptr(), none, flags, none.cast()) != 0,
                ))
            }
            // If another thread reaps it first, a failure shows when the caller next looks.
            child => _ = libc::waitpid(child, &raw mut status, 0),
        }
    }
    if status == 0 { Ok(()) } else { Err(io::Error::other("it cannot be covered")) }
}
