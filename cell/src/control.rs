//! What the cell's first process and its maker say to each other, on a socket that only they have.
//!
//! A socket belongs to the network in which it was made, and works from any other. So the first process makes each one, and
//! hands it out. No traffic passes through a process in the cell.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// Where the cell has its sockets.
pub const RUN_FOLDER: &str = "/run/checkrein";
pub(crate) const SOCKET: &str = "control.sock";

/// What the first process is told to do. It answers the first two with a socket, or with none if that fails.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Request {
    Listen(u16),
    Connect(u16),
    /// Start the command, with at most this many processes unless that is zero.
    Start(u32),
}

impl Request {
    pub fn send(self, mut socket: &UnixStream) -> io::Result<()> {
        let (kind, number) = match self {
            Self::Listen(port) => (0, port.into()),
            Self::Connect(port) => (1, port.into()),
            Self::Start(processes) => (2, processes),
        };
        socket.write_all(&[&[kind][..], &u32::to_le_bytes(number)].concat())
    }

    pub fn receive(mut socket: &UnixStream) -> io::Result<Self> {
        let mut bytes = [0; 5];
        socket.read_exact(&mut bytes)?;
        let [kind, number @ ..] = bytes;
        Ok(match (kind, u32::from_le_bytes(number)) {
            (0, port) => Self::Listen(port as u16),
            (1, port) => Self::Connect(port as u16),
            (_, processes) => Self::Start(processes),
        })
    }

    /// Sends it, and gives the socket that it asks for.
    pub fn ask(self, socket: &UnixStream) -> io::Result<OwnedFd> {
        self.send(socket)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut rights = RecvAncillaryBuffer::new(&mut space);
        rustix::io::retry_on_intr(|| {
            net::recvmsg(
                socket,
                &mut [IoSliceMut::new(&mut [0])],
                &mut rights,
                RecvFlags::CMSG_CLOEXEC,
            )
        })?;
        let given = rights.drain().find_map(|it| {
            if let RecvAncillaryMessage::ScmRights(mut all) = it { all.next() } else { None }
        });
        given.ok_or_else(|| io::Error::other("the cell gave no socket"))
    }
}

pub(crate) fn answer(socket: &UnixStream, made: Option<OwnedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut rights, made) =
        (SendAncillaryBuffer::new(&mut space), made.as_ref().map(|it| [it.as_fd()]));
    made.iter().for_each(|it| _ = rights.push(SendAncillaryMessage::ScmRights(it)));
    Ok(net::sendmsg(socket, &[IoSlice::new(&[0])], &mut rights, SendFlags::NOSIGNAL).map(drop)?)
}
