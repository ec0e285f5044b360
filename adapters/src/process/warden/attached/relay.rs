//! Passing a pipe on to a command, and taking from it only what the command reads.
//!
//! The command is shown a copy of what is next, and the original is taken once the copy has been read. So the rest is still
//! there for the script's next command, as in a `while read` loop. Relays that share a pipe take turns under a lock on it, and a
//! copy that is not read soon is taken back. So no byte reaches two of their commands.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionread};
use rustix::net::{RecvFlags, recv};
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, tee};

use super::{Ended, read_now, wait_for};
use crate::os::procfs;

/// A pipe of this size holds one piece, so it has room only when it is empty.
const PIECE_BYTES: usize = 4_096;
const BUFFER_BYTES: usize = 64 << 10;
const TURN: Duration = Duration::from_millis(50);
const PAUSE: Duration = Duration::from_millis(1);

pub(super) struct Relay {
    from: File,
    is_socket: bool,
    /// `from`, opened anew, since those who share an open file also share its lock. A socket cannot be opened.
    lock: Option<File>,
    to: PipeWriter,
    ended: Ended,
}

fn reopen(pipe: impl AsFd) -> io::Result<File> {
    let pipe = File::from(pipe.as_fd().try_clone_to_owned()?);
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(procfs::path_of(&pipe))
}

impl Relay {
    /// The relay, and the pipe for its command.
    pub fn open(from: File, is_socket: bool, ended: Ended) -> io::Result<(Self, PipeReader)> {
        let (reader, to) = io::pipe()?;
        fcntl_setpipe_size(&to, PIECE_BYTES)?;
        Ok((Self { lock: reopen(&from).ok(), from, is_socket, to, ended }, reader))
    }

    /// Returns at the end of the input or of the command. `taken` is given all that the command has read.
    pub fn run(self, mut taken: impl FnMut(&[u8])) {
        let mut buffer = vec![0; BUFFER_BYTES];
        while let [_, gone, ended] = wait_for([
            (&self.from, PollFlags::IN),
            (&self.to, PollFlags::empty()),
            (&*self.ended, PollFlags::IN),
        ]) && (gone | ended).is_empty()
        {
            let mut read = 0;
            if !self
                .lock
                .as_ref()
                .is_some_and(|it| matches!(it.try_lock(), Err(std::fs::TryLockError::WouldBlock)))
            {
                match self.show(&mut buffer) {
                    Err(Errno::AGAIN | Errno::INTR) => {}
                    Ok(0) | Err(_) => return,
                    Ok(shown) => read = shown.saturating_sub(self.take_back_unread(&mut buffer)),
                }
                taken(read_now(&self.from, &mut buffer[..read]));
                self.lock.iter().for_each(|it| _ = it.unlock());
            }
            if read == 0 {
                std::thread::sleep(PAUSE);
            }
        }
    }

    fn show(&self, buffer: &mut [u8]) -> Result<usize, Errno> {
        if !self.is_socket {
            return tee(&self.from, &self.to, buffer.len(), SpliceFlags::NONBLOCK);
        }
        let (count, _) =
            recv(&self.from, &mut buffer[..PIECE_BYTES], RecvFlags::PEEK | RecvFlags::DONTWAIT)?;
        (&self.to).write_all(&buffer[..count]).map(|()| count).map_err(|_| Errno::PIPE)
    }

    /// Gives the command its turn to read what it has been shown, and says how much of that it did not.
    fn take_back_unread(&self, buffer: &mut [u8]) -> usize {
        let began = Instant::now();
        loop {
            let mut watched =
                [PollFd::new(&self.to, PollFlags::OUT), PollFd::new(&*self.ended, PollFlags::IN)];
            let _ = poll(&mut watched, Timespec::try_from(TURN).ok().as_ref());
            let unread = ioctl_fionread(&self.to).unwrap_or(0) as usize;
            if unread == 0
                || watched[0].revents().contains(PollFlags::ERR)
                || !watched[1].revents().is_empty()
            {
                return unread;
            }
            // The command may be another `exec`, which holds this lock while it shows these bytes to its own.
            if began.elapsed() >= TURN
                && let Some(mut own) = reopen(&self.to).ok().filter(|it| it.try_lock().is_ok())
            {
                return own.read(buffer).unwrap_or(0);
            }
            // If the command has made its pipe larger, room no longer shows that it has read.
            std::thread::sleep(PAUSE);
        }
    }
}
