//! A command's output on its way to the runtime. It does not pass through the warden, so a slow reader cannot hold the warden up.

use std::os::fd::OwnedFd;

use rustix::fs::{OFlags, fcntl_setfl};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

use crate::{Channel, Output};

const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Pipes([Pipe; 2]);

impl Pipes {
    /// The pipes, and their ends for the command's output and errors.
    pub fn open() -> std::io::Result<(Self, [OwnedFd; 2])> {
        let ((stdout, out), (stderr, errors)) =
            (Pipe::open(Channel::Stdout)?, Pipe::open(Channel::Stderr)?);
        Ok((Self([stdout, stderr]), [out, errors]))
    }

    /// Passes output on until `end` comes, and then what is left in the pipes.
    pub async fn relay<T>(&mut self, output: &dyn Output, end: impl Future<Output = T>) -> T {
        let (Self([stdout, stderr]), mut end) = (self, std::pin::pin!(end));
        let ended = loop {
            tokio::select! {
                ended = &mut end => break ended,
                () = stdout.fill() => stdout.pass_on(output).await,
                () = stderr.fill() => stderr.pass_on(output).await,
            }
        };
        stdout.drain(output).await;
        stderr.drain(output).await;
        ended
    }
}

struct Pipe {
    channel: Channel,
    /// `None` once it has ended.
    reader: Option<Receiver>,
    /// It stays empty, and takes no memory, until there is something to read.
    buffer: Vec<u8>,
}

impl Pipe {
    fn open(channel: Channel) -> std::io::Result<(Self, OwnedFd)> {
        let (reader, writer) = std::io::pipe()?;
        fcntl_setfl(&reader, OFlags::NONBLOCK)?;
        let reader = Some(Receiver::from_owned_fd_unchecked(reader.into())?);
        Ok((Self { channel, reader, buffer: Vec::new() }, writer.into()))
    }

    /// Waits for bytes or for the end. After the end it waits for ever.
    async fn fill(&mut self) {
        let Some(reader) = &mut self.reader else { return std::future::pending().await };
        let _ = reader.readable().await;
        self.buffer.reserve(CHUNK_BYTES);
        if !matches!(reader.read_buf(&mut self.buffer).await, Ok(1..)) {
            self.reader = None;
        }
    }

    async fn pass_on(&mut self, output: &dyn Output) {
        if !self.buffer.is_empty() {
            output.write(self.channel, &self.buffer).await;
            self.buffer.clear();
        }
    }

    /// Takes only what is there now: a process that outlived a killed warden may hold the pipe open for ever.
    async fn drain(&mut self, output: &dyn Output) {
        let Some(reader) = &mut self.reader else { return };
        let waiting = rustix::io::ioctl_fionread(&*reader).unwrap_or(0);
        let _ = reader.take(waiting).read_to_end(&mut self.buffer).await;
        self.pass_on(output).await;
    }
}
