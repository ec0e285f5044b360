//! What the adapter and a warden say to each other, over a Unix socket.
//!
//! The adapter sends an [`Order`] as a line of JSON, and the warden answers with a [`WardenReport`]. The end of the
//! adapter's half is the request to stop, so a daemon that is killed asks in the same way as one that means to.
//! Unlike a pipe, a socket cannot be opened again through `/proc`, so a command cannot write the answer that way.
//!
//! A report ends in a newline only if the warden will take another order. An empty line says that the command has started.
//! A library of an earlier release may give the order, so every field that it lacks has a default.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use checkrein_cell::Needs;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use checkrein_events::{Error, ReceiptId};
use zeroize::Zeroizing;

use crate::os::state::ProcessState;
use crate::{Account, Secrets, Turn};

/// The command to run.
#[derive(Default, Serialize, Deserialize)]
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
    /// The turn, for a warden that was not started for one. Such a warden may take another order afterwards.
    #[serde(default)]
    pub turn: Option<ReceiptId>,
    /// The file that is the command's standard input.
    #[serde(default)]
    pub input: Option<String>,
    /// The state of the process that started the mission.
    #[serde(default)]
    pub state: Option<ProcessState>,
    /// Whether the warden is to say when the command has started.
    #[serde(default)]
    pub announces: bool,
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

/// Sends the start of `bytes` together with up to two descriptors, and says how many bytes went.
pub(super) fn send_with(
    socket: impl AsFd,
    bytes: &[u8],
    descriptors: &[BorrowedFd],
) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(descriptors));
    Ok(net::sendmsg(socket, &[IoSlice::new(bytes)], &mut rights, SendFlags::NOSIGNAL)?)
}

/// Waits for bytes, and gives their count and the descriptors that came with them. The count is 0 at the end.
pub(super) fn receive_with(socket: &UnixStream, bytes: &mut [u8]) -> (usize, Vec<OwnedFd>) {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let received = rustix::io::retry_on_intr(|| {
        net::recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut rights, RecvFlags::CMSG_CLOEXEC)
    });
    let descriptors = rights.drain().flat_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => descriptors.collect(),
        _ => Vec::new(),
    });
    (received.map_or(0, |it| it.bytes), descriptors.collect())
}

/// The descriptors that come with an order. One alone is the command's input, and two are its output and its errors.
#[derive(Default)]
pub(super) struct Offered {
    pub input: Option<OwnedFd>,
    pub outputs: Option<[OwnedFd; 2]>,
}

impl Order {
    /// Waits for the next order. The error is the report to give in place of carrying it out.
    pub fn receive(socket: &UnixStream) -> Result<(Self, Offered), WardenReport> {
        let mut line = Zeroizing::new(vec![0; 4 << 10]);
        let (count, descriptors) = receive_with(socket, &mut line);
        line.truncate(count);
        if !line.ends_with(b"\n") {
            let _ = BufReader::new(socket).read_until(b'\n', &mut line);
        }
        if !line.ends_with(b"\n") {
            return Err(WardenReport::Forestalled);
        }
        let order = serde_json::from_slice(&line).map_err(|_| {
            WardenReport::Unstartable("the warden cannot read its order".to_owned())
        })?;
        Ok((
            order,
            match descriptors.try_into() {
                Ok(outputs) => Offered { input: None, outputs: Some(outputs) },
                Err(mut one) => Offered { input: Vec::pop(&mut one), outputs: None },
            },
        ))
    }
}

/// What became of the command. A warden reports only once it has no descendant left.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum WardenReport {
    /// A stop came before the command started.
    Forestalled,
    /// The command could not be started, for this reason.
    Unstartable(String),
    /// Its directory is not as it was planned. Only an order that names its turn gets this answer.
    Refused(Error),
    /// An attached command could not be started, for this reason. A shell would have given this status.
    Unrunnable(String, u8),
    /// The command ran.
    Ran {
        exit: Exit,
        /// A stop signalled the command itself.
        interrupted: bool,
        signalled: Signalled,
        #[serde(default)]
        extras: Box<Extras>,
    },
}

/// What a report says of only some commands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Extras {
    /// What else was seen, in words.
    pub remarks: Vec<String>,
    /// What an attached command's input was.
    pub input: Option<serde_json::Value>,
    /// How many bytes were left out of the middle of the copy of its output, and of its errors.
    pub omitted: [u64; 2],
}

impl WardenReport {
    /// Adds to what it says, if the command ran.
    pub fn with(mut self, add: impl FnOnce(&mut Extras)) -> Self {
        if let Self::Ran { extras, .. } = &mut self {
            add(extras);
        }
        self
    }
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
