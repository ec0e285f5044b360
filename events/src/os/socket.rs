//! Reaching a Unix socket that lies deep, or whose listener may be frozen.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

/// Connects without waiting. It fails with `WouldBlock` if the listener's queue is full.
pub fn connect_now(path: &Path) -> io::Result<UnixStream> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    let stream = UnixStream::from(socket);
    stream.set_nonblocking(false).map(|()| stream)
}

/// The process that listens at the other end, even if it has not accepted the connection.
///
/// It is `None` for a process in another pid namespace.
#[allow(unsafe_code)]
pub fn listener_pid(stream: &UnixStream) -> Option<i32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the kernel writes at most `size` bytes to `peer`. rustix has no way to give a pid of zero.
    let status = unsafe {
        let socket = std::os::fd::AsRawFd::as_raw_fd(stream);
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &raw mut size,
        )
    };
    (status == 0 && peer.pid > 0).then_some(peer.pid)
}

/// Calls `open` with a path to `socket` that fits the 107 bytes of a socket's address, however deep it lies.
pub fn with_short_path<T>(
    socket: &Path,
    open: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    match (socket.parent(), socket.file_name()) {
        (Some(folder), Some(name)) if socket.as_os_str().len() > 100 => {
            let folder = std::fs::File::open(folder)?;
            open(&super::procfs::path_of(&folder).join(name))
        }
        _ => open(socket),
    }
}
