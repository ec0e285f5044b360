//! Settings of the calling process or thread.

use std::ffi::CStr;
use std::io;

use rustix::process::{self, DumpableBehavior, Signal, WaitOptions};

/// Makes `wait` count every child. Without it, one that was cloned with an exit signal other than SIGCHLD is left out.
pub const WAIT_FOR_ANY_CHILD: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as u32);

/// Makes this process, and not init, the new parent of any descendant whose own parent ends.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(process::set_child_subreaper(Some(process::getpid()))?)
}

/// Has this process killed when the *thread* that started it ends. It is safe between `fork` and `exec`.
///
/// Nothing happens if the parent has already ended, so the caller must check its parent afterwards.
pub fn die_with_parent() -> io::Result<()> {
    Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// Like [`die_with_parent`], with SIGHUP, for a process that has something to do first.
pub fn hang_up_with_parent() -> io::Result<()> {
    Ok(process::set_parent_process_death_signal(Some(Signal::HUP))?)
}

/// Keeps the user's other processes from reading this one's memory and environment, or tracing it.
pub fn forbid_inspection() -> io::Result<()> {
    Ok(process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Names the calling thread. `ps` shows a process under the name of its first thread.
pub fn name_thread(name: &CStr) -> io::Result<()> {
    Ok(rustix::thread::set_name(name)?)
}

/// Lowers the priority of the calling thread alone. On other systems the same call lowers the whole process's.
pub fn lower_thread_priority(niceness: i32) -> io::Result<()> {
    Ok(process::nice(niceness).map(drop)?)
}

/// Splits this process in two. It returns the child's pid in the parent, and `None` in the child.
///
/// It fails if there is another thread, since a lock that it held would stay locked in the child.
#[allow(unsafe_code)]
pub fn fork() -> io::Result<Option<process::Pid>> {
    if !super::procfs::has_one_thread() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    // SAFETY: there is no other thread.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        pid => Ok(process::Pid::from_raw(pid)),
    }
}

/// Changes what others see of the variable `name` in `/proc/PID/environ`, which is the memory that it had at the start.
///
/// It does nothing unless `value` is as long as the one that it replaces.
///
/// # Safety
///
/// No other thread may use the environment meanwhile.
#[allow(unsafe_code)]
pub unsafe fn overwrite_variable(name: &CStr, value: &[u8]) {
    // SAFETY: `getenv` gives null or a string of this process's, and no more is written than that string holds.
    unsafe {
        let old = libc::getenv(name.as_ptr());
        if !old.is_null() && libc::strlen(old) == value.len() {
            old.cast::<u8>().copy_from_nonoverlapping(value.as_ptr(), value.len());
        }
    }
}
