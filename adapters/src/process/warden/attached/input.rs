//! The digest of an attached command's input, taken so that the command and whoever reads after it notice nothing.

use std::fs::File;
use std::io::{self, IsTerminal, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::thread::JoinHandle;

use rustix::net::{SocketType, sockopt};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::Ended;
use super::relay::Relay;
use crate::process::limits::PIN_FILE_BYTES_MAX;
use crate::process::pin::Digest;

const CHUNK_BYTES: usize = 256 << 10;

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
            let (relay, reader) = Relay::open(stdin, kind.is_socket(), Ended::clone(ended))?;
            let relay = std::thread::Builder::new().spawn(move || {
                let mut digesting = Digesting::default();
                relay.run(|bytes| digesting.add(bytes));
                digesting.finish("pipe")
            })?;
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
