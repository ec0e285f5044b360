//! The digest of an attached command's input, taken so that the command and whoever reads after it notice nothing.

use std::fs::File;
use std::io::{self, IsTerminal, PipeWriter, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::event::PollFlags;
use rustix::io::{Errno, ioctl_fionread};
use rustix::net::{RecvFlags, SocketType, sockopt};
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, tee};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::{Ended, read_now, wait_for};
use crate::process::limits::PIN_FILE_BYTES_MAX;
use crate::process::pin::Digest;

/// A pipe of this size holds one piece, so it has room only when it is empty.
const PIECE_BYTES: usize = 4_096;
const CHUNK_BYTES: usize = 256 << 10;
const UNREAD_PAUSE: Duration = Duration::from_millis(1);

pub(super) enum Input {
    Known(Value),
    Relayed(JoinHandle<Value>),
}

#[derive(Default)]
struct Digesting(Sha256, u64);

impl Digesting {
    fn add(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
        self.1 += bytes.len() as u64;
    }

    fn finish(self, from: &str) -> Value {
        json!({"from": from, "bytes": self.1, "digest": Digest::Sha256(self.0.finalize().into()).to_string()})
    }
}

fn undigested(from: &str) -> Value {
    json!({"from": from, "bytes": null, "digest": null})
}

impl Input {
    /// It also gives the pipe that the command is to read, unless that reads this process's own input.
    pub fn open(
        ended: &Ended,
        is_stopped: impl Fn() -> bool,
    ) -> io::Result<(Self, Option<OwnedFd>)> {
        let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let metadata = stdin.metadata()?;
        let kind = metadata.file_type();
        let is_stream = || {
            sockopt::socket_type(&stdin) == Ok(SocketType::STREAM)
                && sockopt::socket_acceptconn(&stdin) == Ok(false)
        };
        if kind.is_fifo() || kind.is_socket() && is_stream() {
            let ((reader, writer), ended) = (io::pipe()?, Ended::clone(ended));
            fcntl_setpipe_size(&writer, PIECE_BYTES)?;
            let relay = std::thread::Builder::new()
                .spawn(move || relay(&stdin, kind.is_socket(), writer, &ended))?;
            return Ok((Self::Relayed(relay), Some(reader.into())));
        }
        let known = if kind.is_file() {
            digest_file(&stdin, metadata.len(), is_stopped).unwrap_or_else(|| undigested("file"))
        } else if std::fs::metadata("/dev/null")
            .is_ok_and(|null| kind.is_char_device() && null.rdev() == metadata.rdev())
        {
            Digesting::default().finish("nothing")
        } else {
            // What is typed may be a passphrase, which a digest would give away.
            undigested(if stdin.is_terminal() { "terminal" } else { "device" })
        };
        Ok((Self::Known(known), None))
    }

    /// What the receipt says of it, once the command has ended.
    pub fn finish(self) -> Value {
        match self {
            Self::Known(known) => known,
            Self::Relayed(relay) => relay.join().unwrap_or_else(|_| undigested("pipe")),
        }
    }
}

/// The digest of all that is left of `file`, before the command can change it. The file's offset stays where it is.
fn digest_file(mut file: &File, length: u64, is_stopped: impl Fn() -> bool) -> Option<Value> {
    let start = file
        .stream_position()
        .ok()
        .filter(|start| length.saturating_sub(*start) <= PIN_FILE_BYTES_MAX)?;
    let (mut digesting, mut buffer) = (Digesting::default(), vec![0; CHUNK_BYTES]);
    while start + digesting.1 < length {
        let count = file
            .read_at(&mut buffer, start + digesting.1)
            .ok()
            .filter(|it| *it > 0 && !is_stopped())?;
        digesting.add(&buffer[..count]);
    }
    // A file of the kernel's has a length of 0 whatever it holds, and reading it may use it up.
    (length > 0 || !is_of_kernel(file)).then(|| digesting.finish("file"))
}

fn is_of_kernel(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|it| it.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

/// Shows the command a copy of what is next in `stdin`, and takes from `stdin` only what the command has read of the copy.
///
/// So the rest is still there for the script's next command, as in a `while read` loop.
fn relay(stdin: &File, is_socket: bool, mut command: PipeWriter, ended: &Ended) -> Value {
    let (mut digesting, mut buffer) = (Digesting::default(), vec![0; CHUNK_BYTES]);
    let is_over =
        |[_, command, ended]: [PollFlags; 3]| command.contains(PollFlags::ERR) || !ended.is_empty();
    while !is_over(wait_for([
        (stdin, PollFlags::IN),
        (&command, PollFlags::empty()),
        (&**ended, PollFlags::IN),
    ])) {
        let shown = match is_socket {
            true => rustix::net::recv(
                stdin,
                &mut buffer[..PIECE_BYTES],
                RecvFlags::PEEK | RecvFlags::DONTWAIT,
            )
            .and_then(|(count, _)| {
                command.write_all(&buffer[..count]).map(|()| count).map_err(|_| Errno::PIPE)
            }),
            false => tee(stdin, &command, CHUNK_BYTES, SpliceFlags::NONBLOCK),
        };
        let shown = match shown {
            Err(Errno::AGAIN | Errno::INTR) => continue,
            Ok(0) | Err(_) => break,
            Ok(shown) => shown,
        };
        let unread = || ioctl_fionread(&command).unwrap_or(0) as usize;
        while !is_over(wait_for([
            (&command, PollFlags::OUT),
            (&command, PollFlags::empty()),
            (&**ended, PollFlags::IN),
        ])) && unread() > 0
        {
            // The command has made its pipe larger, so room no longer shows that it has read.
            std::thread::sleep(UNREAD_PAUSE);
        }
        digesting.add(read_now(stdin, &mut buffer[..shown.saturating_sub(unread())]));
    }
    digesting.finish("pipe")
}
