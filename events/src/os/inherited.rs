//! What a process inherits: noting what Rust's runtime would hide, and undoing what came by accident.

use std::sync::OnceLock;

static AT_START: OnceLock<AtStart> = OnceLock::new();

/// What this process was started with, where Rust's runtime changes that before `main`.
#[derive(Debug, Clone, Copy, Default)]
pub struct AtStart {
    /// Whether SIGPIPE was ignored.
    pub ignores_broken_pipes: bool,
    /// Which of standard input, output and error were closed.
    pub closed: [bool; 3],
}

impl AtStart {
    /// A binary lists this in its `.init_array`, so that it is called before the runtime is.
    #[allow(unsafe_code)]
    pub extern "C" fn note() {
        // SAFETY: it touches no memory and changes nothing.
        let closed =
            [0, 1, 2].map(|descriptor| unsafe { libc::fcntl(descriptor, libc::F_GETFD) } < 0);
        AT_START.get_or_init(|| Self {
            ignores_broken_pipes: super::signals::is_ignored(libc::SIGPIPE),
            closed,
        });
    }

    /// What was noted, or else what is usual.
    pub fn noted() -> Self {
        AT_START.get().copied().unwrap_or_default()
    }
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
            (first..descriptors_max()).for_each(|descriptor| _ = libc::close(descriptor));
        }
    }
}

/// Keeps every descriptor but the standard three from reaching the programs that this process starts. It is safe between
/// `fork` and `exec`.
#[allow(unsafe_code)]
pub fn close_descriptors_on_exec() {
    // SAFETY: these calls touch no memory and close nothing now.
    unsafe {
        // Before Linux 5.11 each has to be marked by itself.
        if libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC)
            != 0
        {
            (3..descriptors_max()).for_each(|descriptor| {
                _ = libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC)
            });
        }
    }
}

fn descriptors_max() -> i32 {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit.unwrap_or(u64::MAX).clamp(1 << 10, 1 << 20) as i32
}
