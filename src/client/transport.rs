//! What a client's lines travel over.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

#[cfg(feature = "cli")]
pub(crate) type TlsStream = rustls::StreamOwned<rustls::ClientConnection, std::net::TcpStream>;

#[derive(Debug)]
pub(crate) enum Transport {
    Socket(UnixStream),
    /// A client that has panicked is never used again, so the session's inner state does not matter.
    #[cfg(feature = "cli")]
    Network(Box<std::panic::AssertUnwindSafe<TlsStream>>),
}

macro_rules! either {
    ($transport:expr, $stream:ident => $on_socket:expr, $on_network:expr) => {
        match $transport {
            Transport::Socket($stream) => $on_socket,
            #[cfg(feature = "cli")]
            Transport::Network($stream) => $on_network,
        }
    };
}

impl Transport {
    pub fn set_timeouts(&self, timeout: Option<Duration>) -> io::Result<()> {
        either!(self, it => it.set_write_timeout(timeout).and(it.set_read_timeout(timeout)), it.sock.set_write_timeout(timeout).and(it.sock.set_read_timeout(timeout)))
    }

    pub fn timeout(&self) -> io::Result<Option<Duration>> {
        either!(self, it => it.read_timeout(), it.sock.read_timeout())
    }
}

impl AsFd for Transport {
    fn as_fd(&self) -> BorrowedFd<'_> {
        either!(self, it => it.as_fd(), it.sock.as_fd())
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        either!(self, it => it.read(buffer), it.read(buffer))
    }
}

impl Write for Transport {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        either!(self, it => it.write(bytes), it.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        either!(self, it => it.flush(), it.flush())
    }
}
