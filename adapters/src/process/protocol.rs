//! What the adapter and a warden say to each other, over a socket pair that is the warden's standard input.
//!
//! The adapter sends one [`Order`] as a line of JSON, and the warden answers with one [`WardenReport`]. The end of the
//! adapter's half is the request to stop, so a daemon that is killed asks in the same way as one that means to.
//! Unlike a pipe, a socket cannot be opened again through `/proc`, so a command cannot write the answer that way.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use checkrein_cell::Needs;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use crate::{Account, Secrets, Turn};

/// The command to run.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub argv: Vec<String>,
    pub root: String,
    pub cwd: Option<String>,
    pub search_path: OsString,
    pub environment: Secrets,
    /// A file to which the warden also writes its report, so that a restarted daemon can read it.
    #[serde(rename = "will")]
    pub report_file: Option<PathBuf>,
    /// How long the command may run.
    pub time_left: Option<Duration>,
    #[serde(default)]
    pub cell: Option<CellOrder>,
}

/// The cell that a command is to run in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct CellOrder {
    /// As in [`Turn::cell`].
    pub policy: String,
    /// A step's own variables. They reach its command, and have no say in how the cell is made.
    pub added: std::collections::BTreeMap<String, String>,
    pub needs: Needs,
    /// The account's own folder. In a home, that is in `accounts`.
    pub files: Option<PathBuf>,
}

impl CellOrder {
    /// `None` unless the grant of `turn` requires a cell.
    pub fn of(turn: &Turn, account: &Account, mut needs: Needs) -> Option<Self> {
        needs.variables.extend(
            account.credentials.iter().map(|(name, _)| name.to_string_lossy().into_owned()),
        );
        Some(Self {
            added: Default::default(),
            policy: turn.cell.as_deref()?.into(),
            needs,
            files: account.files.clone(),
        })
    }
}

/// Gives the command a standard input. It travels with a space, which goes before the order.
pub(super) fn offer_input(socket: &UnixStream, input: BorrowedFd) -> io::Result<()> {
    let (mut space, input) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [input]);
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&input));
    Ok(net::sendmsg(socket, &[IoSlice::new(b" ")], &mut rights, SendFlags::empty()).map(drop)?)
}

/// Waits for the first byte, leaves it unread, and takes the input that came with it, if any did.
pub(super) fn offered_input(socket: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    net::recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut [0])],
        &mut rights,
        RecvFlags::PEEK | RecvFlags::CMSG_CLOEXEC,
    )
    .ok()?;
    rights.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    })
}

/// What became of the command. A warden reports only once it has no descendant left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum WardenReport {
    /// A stop came before the command started.
    Forestalled,
    /// The command could not be started, for this reason.
    Unstartable(String),
    /// The command ran.
    Ran {
        exit: Exit,
        /// A stop signalled the command itself.
        interrupted: bool,
        signalled: Signalled,
        /// If it ran in a cell, what was seen of that, in words.
        #[serde(default)]
        cell: Option<String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Exit {
    Status(i32),
    Signal(i32),
}

/// The processes that had to be ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Signalled {
    pub term: Tally,
    pub kill: Tally,
}

/// How many processes there were, and the first few of their pids.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub count: usize,
    pub pids: Vec<i32>,
}

impl FromIterator<i32> for Tally {
    fn from_iter<I: IntoIterator<Item = i32>>(pids: I) -> Self {
        const NAMED_MAX: usize = 8;
        let mut rest = pids.into_iter().fuse();
        let pids: Vec<i32> = rest.by_ref().take(NAMED_MAX).collect();
        Self { count: pids.len() + rest.count(), pids }
    }
}
