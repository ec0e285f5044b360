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
