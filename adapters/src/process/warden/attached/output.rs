//! A copy of an attached command's output for its receipt, taken without changing where the output goes or what it is.
//!
//! The command writes straight to a terminal, a device or a file. What a file gained is read back afterwards. Only a pipe or
//! a socket has one of our pipes put in front of it.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read, Seek, SeekFrom};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use checkrein_events::content::Captured;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::Errno;

use super::{Ended, read_now, wait_for};
use crate::os::procfs;
use crate::{Channel, Kept};

/// Twice what a receipt keeps of each end, so that a secret which the gap cuts in two falls in what the receipt leaves out.
const KEPT_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;
/// After a stop, how long a reader may take over what is left for it.
const LAST_PATIENCE: Duration = Duration::from_millis(500);

type Shared = Arc<Mutex<Kept<KEPT_BYTES>>>;

enum Stream {
    /// Nothing is kept. It says whether that is because it is a terminal.
    Unkept(bool),
    File {
        file: File,
        start: u64,
    },
    /// The relay holds the other end of `done`.
    Relayed {
        kept: Shared,
        done: PipeReader,
    },
}

/// Standard output and standard error. If both go to one place, the first stands for both, which keeps their order.
pub(super) struct Outputs(Vec<(Channel, Stream)>);

/// What was kept of one stream, on its way to the daemon.
pub(super) struct Copy {
    pub channel: Channel,
    /// A stop came while its reader had yet to take some of it.
    pub is_cut_short: bool,
    captured: Captured,
    pipe: OwnedFd,
}

impl Outputs {
    /// It also gives the pipes that the command is to write to, where it does not write to this process's own streams.
    pub fn open(ended: &Ended) -> io::Result<(Self, [Option<OwnedFd>; 2])> {
        let own = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let (stdout, stderr) = (own(io::stdout().as_fd())?, own(io::stderr().as_fd())?);
        let place = |file: &File| file.metadata().map(|it| (it.dev(), it.ino()));
        let is_one_place = place(&stdout)? == place(&stderr)?;
        let (first, out) = Stream::open(stdout, ended)?;
        if is_one_place {
            let errors = out.as_ref().map(OwnedFd::try_clone).transpose()?;
            return Ok((Self(vec![(Channel::Stdout, first)]), [out, errors]));
        }
        let (second, errors) = Stream::open(stderr, ended)?;
        Ok((Self(vec![(Channel::Stdout, first), (Channel::Stderr, second)]), [out, errors]))
    }

    /// Waits until all output has been passed on, or for a stop from `daemon`. It gives the copies for `pipes`.
    pub fn finish(self, daemon: &UnixStream, pipes: Option<[OwnedFd; 2]>) -> Vec<Copy> {
        let copies =
            self.0.into_iter().zip(pipes.into_iter().flatten()).map(|((channel, stream), pipe)| {
                let (captured, is_cut_short) = stream.finish(daemon);
                Copy { channel, is_cut_short, captured, pipe }
            });
        copies.collect()
    }

    pub fn has_terminal(&self) -> bool {
        self.0.iter().any(|(_, stream)| matches!(stream, Stream::Unkept(true)))
    }
}

impl Stream {
    fn open(file: File, ended: &Ended) -> io::Result<(Self, Option<OwnedFd>)> {
        let kind = file.metadata()?.file_type();
        if kind.is_file() {
            return Ok((Self::File { start: next_write(&file)?, file }, None));
        }
        if !kind.is_fifo() && !kind.is_socket() {
            return Ok((Self::Unkept(file.is_terminal()), None));
        }
        let ((reader, writer), (done, at_work)) = (io::pipe()?, io::pipe()?);
        let (kept, ended) = (Shared::default(), Ended::clone(ended));
        let shared = Arc::clone(&kept);
        std::thread::Builder::new().spawn(move || {
            relay(reader, file, &shared, &ended);
            drop(at_work);
        })?;
        Ok((Self::Relayed { kept, done }, Some(writer.into())))
    }

    /// What was kept, and whether some of it was not passed on.
    fn finish(self, daemon: &UnixStream) -> (Captured, bool) {
        match self {
            Self::Unkept(_) => Default::default(),
            Self::File { file, start } => (read_back(&file, start).unwrap_or_default(), false),
            Self::Relayed { kept, done } => {
                wait_for([(&done, PollFlags::IN), (daemon, PollFlags::IN)]);
                let is_done = wait_briefly(PollFd::new(&done, PollFlags::IN));
                (
                    std::mem::take(&mut *kept.lock().unwrap_or_else(PoisonError::into_inner))
                        .finish(),
                    !is_done,
                )
            }
        }
    }
}

fn wait_briefly(watched: PollFd) -> bool {
    let (mut watched, patience) = ([watched], Timespec::try_from(LAST_PATIENCE).ok());
    rustix::io::retry_on_intr(|| poll(&mut watched, patience.as_ref())) == Ok(1)
}

/// Where in `file` the next write would go.
fn next_write(mut file: &File) -> io::Result<u64> {
    if fcntl_getfl(file)?.contains(OFlags::APPEND) {
        Ok(file.metadata()?.len())
    } else {
        file.stream_position()
    }
}

fn read_back(written: &File, start: u64) -> io::Result<Captured> {
    let length = next_write(written)?.saturating_sub(start);
    let omitted = length.saturating_sub(2 * KEPT_BYTES as u64);
    // It was opened only for writing.
    let mut file = File::open(procfs::path_of(written))?;
    let mut read = |from: u64, count: u64| {
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(start + from))?;
        (&file).take(count).read_to_end(&mut bytes).map(|_| bytes.into())
    };
    let head = length.min(KEPT_BYTES as u64);
    Ok(Captured {
        head: read(0, head)?,
        omitted,
        tail: read(head + omitted, length - head - omitted)?,
    })
}

/// Once nobody reads `to`, it closes `from`, so that the command's next write fails as it would have.
fn relay(from: PipeReader, to: File, kept: &Shared, ended: &Ended) {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let [_, reader, _] = wait_for([
            (&from, PollFlags::IN),
            (&to, PollFlags::empty()),
            (&**ended, PollFlags::IN),
        ]);
        // A process outside the command's tree may have been handed the pipe, so its end is not waited for.
        let bytes = match read_now(&from, &mut buffer) {
            [] => return,
            bytes => bytes,
        };
        kept.lock().unwrap_or_else(PoisonError::into_inner).add(bytes);
        if !reader.is_empty()
            || !write_all(&to, bytes, || wait_for([(&to, PollFlags::OUT)]) == [PollFlags::OUT])
        {
            return;
        }
    }
}

/// Whether all of `bytes` went. `has_room` waits while `to` is full and does not block, and says whether to go on.
fn write_all(to: impl AsFd, mut bytes: &[u8], has_room: impl Fn() -> bool) -> bool {
    while !bytes.is_empty() {
        match rustix::io::write(&to, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) if has_room() => {}
            Err(_) => return false,
        }
    }
    true
}

impl Copy {
    pub fn omitted(&self) -> u64 {
        self.captured.omitted
    }

    /// After a stop it gives up on a daemon that does not read, since this process's end is what shows that the command is over.
    pub fn send(self, daemon: &UnixStream) {
        let _ = fcntl_setfl(&self.pipe, OFlags::NONBLOCK);
        let has_room = || {
            wait_for([(&self.pipe, PollFlags::OUT), (daemon, PollFlags::IN)]);
            wait_briefly(PollFd::new(&self.pipe, PollFlags::OUT))
        };
        let _ = write_all(&self.pipe, &self.captured.head, has_room)
            && write_all(&self.pipe, &self.captured.tail, has_room);
    }
}
