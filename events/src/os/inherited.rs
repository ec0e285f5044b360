//! Undoes what a process inherits by accident, from whatever started the daemon.

use std::{fs, io, mem, ptr};

/// The number of signals that Linux has, and so the bits in the kernel's signal set.
const SIGNALS: libc::c_long = 64;

/// Unblocks every signal. It is safe between `fork` and `exec`.
#[allow(unsafe_code)]
pub fn unblock_signals() -> io::Result<()> {
    // SAFETY: a signal set is plain data, which `sigemptyset` initialises, and the old mask may be null.
    let status = unsafe {
        let mut none = mem::zeroed();
        libc::sigemptyset(&raw mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut())
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Gives every signal its default action, since an ignored one stays ignored across `exec`. It is safe between `fork`
/// and `exec`.
#[allow(unsafe_code)]
pub fn default_signal_actions() {
    // The C library refuses to touch two signals that its own `posix_spawn` leaves ignored, hence the raw call.
    let default = [0_u64; 4];
    for signal in 1..=SIGNALS {
        // SAFETY: `default` is as large as the kernel's `sigaction`, in which all zeroes mean the default action, and
        // the old action may be null. It fails only for KILL and STOP.
        unsafe {
            let old = ptr::null_mut::<u64>();
            libc::syscall(libc::SYS_rt_sigaction, signal, default.as_ptr(), old, SIGNALS / 8);
        }
    }
}

/// Keeps every descriptor but the standard three from reaching the programs that this process starts.
#[allow(unsafe_code)]
pub fn close_descriptors_on_exec() -> io::Result<()> {
    for entry in fs::read_dir("/proc/self/fd")? {
        if let Some(descriptor @ 3..) = entry?.file_name().to_str().and_then(|it| it.parse().ok()) {
            // SAFETY: it touches no memory and closes nothing now, so no owner of the descriptor is affected.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// Closes every descriptor from `first` up. It is safe between `fork` and `exec`.
///
/// # Safety
///
/// Nothing in this process may use or drop one of them afterwards.
#[allow(unsafe_code)]
pub unsafe fn close_descriptors_from(first: i32) {
    // SAFETY: these calls touch no memory of ours, and the caller vouches for the descriptors.
    unsafe {
        // Before Linux 5.9 each has to be closed by itself.
        if libc::syscall(libc::SYS_close_range, first, libc::c_uint::MAX, 0) != 0 {
            let end = libc::sysconf(libc::_SC_OPEN_MAX).clamp(1 << 10, 1 << 20) as i32;
            (first..end).for_each(|descriptor| _ = libc::close(descriptor));
        }
    }
}

/// Blocks `signals`, which stay blocked across `exec`. It is safe between `fork` and `exec`.
#[allow(unsafe_code)]
pub fn block_signals(signals: &[i32]) {
    // SAFETY: a signal set is plain data, which `sigemptyset` initialises, and the old mask may be null.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&raw mut set);
        signals.iter().for_each(|signal| _ = libc::sigaddset(&raw mut set, *signal));
        libc::sigprocmask(libc::SIG_BLOCK, &raw const set, ptr::null_mut());
    }
}
