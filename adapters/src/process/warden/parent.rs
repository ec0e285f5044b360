//! The process that wardens are forked from.
//!
//! Loading the program anew would take several times as long as a short command does, and each warden would have its own
//! copy of the pages that loading writes to. A request is one byte with a socket, and the answer is a pid on that socket.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::Pid;

use crate::os::signals::SignalSet;
use crate::os::{self, procfs};
use crate::process::environment::PARENT_MARK;
use crate::process::protocol::receive_with;

/// Returns its socket in each new warden, and `None` in this process once the adapter has gone.
pub(super) fn make_wardens(requests: UnixStream) -> Option<UnixStream> {
    // A terminal's signals are for the daemon, and the kernel is to reap the wardens.
    let _ = rustix::process::setsid();
    SignalSet::of([libc::SIGCHLD, libc::SIGPIPE]).ignore_only();
    let _ = os::process::name_thread(c"warden-parent");
    // A warden that kept this copy of `requests` would hide this process's end from the adapter.
    let _ = std::fs::File::open("/dev/null").map(rustix::stdio::dup2_stdin);
    while let (1, mut sockets) = receive_with(&requests, &mut [0]) {
        let Some(mut socket) = sockets.pop().map(UnixStream::from) else { continue };
        match os::process::fork().or_else(|_| load_anew(&socket)) {
            Ok(Some(warden)) => _ = socket.write_all(&warden.as_raw_pid().to_ne_bytes()),
            Ok(None) => return Some(socket),
            Err(_) => {}
        }
    }
    None
}

/// Starts a warden the slow way, for an embedder's program that starts threads before it becomes one.
fn load_anew(socket: &UnixStream) -> io::Result<Option<Pid>> {
    let mut warden = Command::new(procfs::OWN_PROGRAM);
    warden
        .args(std::env::args_os().skip(1))
        .env_remove(PARENT_MARK)
        .stdin(OwnedFd::from(socket.try_clone()?));
    Ok(Some(Pid::from_child(&warden.spawn()?)))
}
