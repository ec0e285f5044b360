//! Starting a program without copying this process first.
//!
//! The standard library forks whenever anything has to be done before `exec`, and the copy costs about as much as a
//! short command does. Here the child borrows our memory until its `exec`, as in `posix_spawn`.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{io, ptr};

use rustix::process::{Pid, WaitOptions, waitpid};

use super::signals::SignalSet;

/// Room for the child's own calls. The C library also copies the list of arguments there, to run a script that has no `#!`.
const STACK_BYTES: usize = 128 << 10;

/// A program with its arguments and its environment.
pub struct Program {
    file: CString,
    argv: Vec<CString>,
    environment: Vec<CString>,
}

struct Child<'a> {
    file: *const c_char,
    argv: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    before_exec: &'a mut dyn FnMut() -> io::Result<()>,
    error: Option<io::Error>,
}

impl Program {
    /// A `file` with no slash in it is looked up on this process's `PATH`, as a shell would. It fails if any text holds a NUL.
    pub fn new(
        file: &OsStr,
        argv: impl IntoIterator<Item = impl AsRef<OsStr>>,
        environment: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> io::Result<Self> {
        let argv = argv.into_iter().map(|word| CString::new(word.as_ref().as_bytes()));
        let environment = environment.into_iter().map(|(name, value)| {
            CString::new([name.as_ref().as_bytes(), b"=", value.as_ref().as_bytes()].concat())
        });
        Ok(Self {
            file: CString::new(file.as_bytes())?,
            argv: argv.collect::<Result<_, _>>()?,
            environment: environment.collect::<Result<_, _>>()?,
        })
    }

    /// Starts it, and returns its pid once it runs. The caller reaps it.
    ///
    /// # Safety
    ///
    /// `before_exec` runs in the child, on our memory, with every signal blocked. It must not lock or allocate, and it must
    /// take every signal's handler away before it unblocks that signal.
    #[allow(unsafe_code)]
    pub unsafe fn spawn(&self, before_exec: &mut dyn FnMut() -> io::Result<()>) -> io::Result<Pid> {
        let list =
            |items: &[CString]| items.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect();
        let (argv, environment) = (list(&self.argv), list(&self.environment));
        let mut child =
            Child { file: self.file.as_ptr(), argv, environment, before_exec, error: None };
        // Its items are as wide as a stack must be aligned.
        let mut stack =
            Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + self.argv.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let blocked_before = SignalSet::ALL.block_only();
        // SAFETY: this thread is suspended until the child has called `exec` or has ended, so `child` and `stack` are the child's alone.
        let pid = unsafe { libc::clone(run_child, top, flags, (&raw mut child).cast()) };
        let started = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        blocked_before.block_only();
        let pid = started?;
        let Some(error) = child.error else { return Ok(pid) };
        let _ = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
        Err(error)
    }
}

#[allow(unsafe_code)]
extern "C" fn run_child(child: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its `Child`, and leaves it alone meanwhile.
    let child = unsafe { &mut *child.cast::<Child>() };
    child.error = Some((child.before_exec)().err().unwrap_or_else(|| {
        // SAFETY: both lists end in a null pointer, and the `Program` that their strings belong to is still borrowed.
        unsafe { libc::execvpe(child.file, child.argv.as_ptr(), child.environment.as_ptr()) };
        io::Error::last_os_error()
    }));
    1
}
