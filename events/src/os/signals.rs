//! This process's signals. Everything here is safe between `fork` and `exec`.
//!
//! These are the kernel's own calls, because the C library hides two signals that its `posix_spawn` leaves ignored.

use std::ptr;

/// The number of signals that Linux has, and so the bits in the kernel's signal set.
pub const COUNT: i32 = 64;
const SET_BYTES: usize = size_of::<SignalSet>();

/// The kernel's `sigaction`. The handler comes first, and zeroes elsewhere mean no flags and no mask.
type Action = [usize; 5];

/// A set of signals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct SignalSet(u64);

impl SignalSet {
    /// No signal.
    pub const NONE: Self = Self(0);
    /// Every signal.
    pub const ALL: Self = Self(u64::MAX);

    /// These signals.
    pub fn of(signals: impl IntoIterator<Item = i32>) -> Self {
        Self(signals.into_iter().fold(0, |set, signal| set | Self::bit(signal)))
    }

    fn bit(signal: i32) -> u64 {
        1_u64.checked_shl((signal - 1).cast_unsigned()).unwrap_or(0)
    }

    /// Whether `signal` is among them.
    pub fn has(self, signal: i32) -> bool {
        self.0 & Self::bit(signal) != 0
    }

    /// The same set, with `signal` in it or not.
    pub fn with(self, signal: i32, is_in: bool) -> Self {
        Self(if is_in { self.0 | Self::bit(signal) } else { self.0 & !Self::bit(signal) })
    }

    /// Those that this process ignores, as one that `nohup` started ignores SIGHUP.
    pub fn ignored() -> Self {
        Self::of((1..=COUNT).filter(|signal| is_ignored(*signal)))
    }

    /// Ignores these, and gives every other signal its default action.
    pub fn ignore_only(self) {
        for signal in 1..=COUNT {
            let handler = if self.has(signal) { libc::SIG_IGN } else { libc::SIG_DFL };
            swap_action(signal, Some([handler, 0, 0, 0, 0]));
        }
    }

    /// Blocks these and no others in the calling thread, and returns those that were blocked before.
    pub fn block_only(self) -> Self {
        self.change_mask(libc::SIG_SETMASK)
    }

    #[allow(unsafe_code)]
    fn change_mask(self, how: i32) -> Self {
        let mut before = Self::NONE;
        // SAFETY: both sets are as large as the kernel's.
        unsafe {
            libc::syscall(
                libc::SYS_rt_sigprocmask,
                how,
                &raw const self,
                &raw mut before,
                SET_BYTES,
            )
        };
        before
    }

    /// Takes one of these that has been sent and is blocked, and says whether there was one.
    #[allow(unsafe_code)]
    pub fn take_pending(self) -> bool {
        let (at_once, no_details) =
            (libc::timespec { tv_sec: 0, tv_nsec: 0 }, ptr::null_mut::<u8>());
        // SAFETY: the set is as large as the kernel's, and the place for the details may be null.
        unsafe {
            libc::syscall(
                libc::SYS_rt_sigtimedwait,
                &raw const self,
                no_details,
                &raw const at_once,
                SET_BYTES,
            ) > 0
        }
    }
}

/// Gives `signal` the action `new`, if there is one, and returns the action that it had. KILL and STOP cannot be changed.
#[allow(unsafe_code)]
fn swap_action(signal: i32, new: Option<Action>) -> Action {
    let (new, mut old) = (new.as_ref().map_or(ptr::null(), ptr::from_ref), Action::default());
    // SAFETY: an `Action` is at least as large as the kernel's, and the new one may be null.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, new, &raw mut old, SET_BYTES) };
    old
}

/// Whether this process ignores `signal`.
pub fn is_ignored(signal: i32) -> bool {
    swap_action(signal, None)[0] == libc::SIG_IGN
}

/// Lets `signal` do to this process what it does by default, whatever its handler. It leaves no core dump.
///
/// It returns if that is nothing, or once a process that the signal suspended is continued.
#[allow(unsafe_code)]
pub fn act_by_default(signal: i32) {
    let _ = super::process::forbid_inspection();
    let action = swap_action(signal, Some(Action::default()));
    // Only this signal is let in, since others may be waiting.
    let blocked = SignalSet::of([signal]).change_mask(libc::SIG_UNBLOCK);
    // SAFETY: these calls touch no memory.
    unsafe {
        libc::syscall(libc::SYS_tgkill, libc::getpid(), libc::syscall(libc::SYS_gettid), signal)
    };
    blocked.block_only();
    swap_action(signal, Some(action));
}
