//! The adapter's end of one warden: starting it, reading its report and passing on its command's output.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use checkrein_events::ReceiptId;
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::sync::watch;
use zeroize::Zeroizing;

use super::environment::WARDEN_MARK;
use super::evidence;
use super::protocol::{Exit, Order, WardenReport, offer_input};
use crate::{Channel, Output};

const ANSWER_BYTES_MAX: u64 = 64 << 10;
const CHUNK_BYTES: usize = 64 << 10;

/// A warden that has been started and has not yet had its order.
pub(super) struct Link {
    warden: Child,
    socket: UnixStream,
    order: Zeroizing<Vec<u8>>,
}

/// The command's output. It does not pass through the warden, so a slow reader cannot hold the warden up.
pub(super) struct Pipes {
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
}

impl Link {
    pub fn start(
        argv: &[OsString],
        turn: ReceiptId,
        order: &Order,
        input: Option<OwnedFd>,
    ) -> io::Result<(Self, ChildStdout, ChildStderr)> {
        let mut order = Zeroizing::new(serde_json::to_vec(order)?);
        order.push(b'\n');
        let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        input.map_or(Ok(()), |input| offer_input(&ours, input.as_fd()))?;
        ours.set_nonblocking(true)?;
        let socket = UnixStream::from_std(ours)?;
        let mut warden = Command::new(program)
            .args(arguments)
            .env_clear()
            // The program may need it in order to load.
            .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
            .env(WARDEN_MARK, turn.to_string())
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (stdout, stderr) =
            warden.stdout.take().zip(warden.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Self { warden, socket, order }, stdout, stderr))
    }

    /// Gives the order, passes on a stop, and reaps the warden. The error says how it ended without a report.
    pub async fn finish(self, mut stop: watch::Receiver<bool>) -> Result<WardenReport, String> {
        let Self { mut warden, mut socket, order } = self;
        let pid = warden.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let (from_warden, mut to_warden) = socket.split();
        let speak = async {
            let give_order = async {
                // A warden that has gone shows in the missing answer.
                let _ = to_warden.write_all(&order).await;
                drop(order);
                std::future::pending().await
            };
            tokio::select! {
                biased;
                _ = stop.wait_for(|&asked| asked) => {}
                () = give_order => {}
            }
            let _ = to_warden.shutdown().await;
            // The command may have suspended its warden. The pid is ours until it is reaped below.
            let _ = pid.map(|pid| rustix::process::kill_process(pid, Signal::CONT));
            std::future::pending().await
        };
        let mut answer = Vec::new();
        let mut from_warden = from_warden.take(ANSWER_BYTES_MAX);
        tokio::select! {
            _ = from_warden.read_to_end(&mut answer) => {}
            () = speak => {}
        }
        drop(socket);
        let status = warden.wait().await.ok();
        serde_json::from_slice(&answer).map_err(|_| {
            let exit =
                status.and_then(|it| it.code().map(Exit::Status).or(it.signal().map(Exit::Signal)));
            let how = exit.map(|exit| format!(" ({})", evidence::exited(exit))).unwrap_or_default();
            format!("the command's warden ended without reporting{how}")
        })
    }
}

impl Pipes {
    pub fn new(stdout: ChildStdout, stderr: ChildStderr) -> Self {
        Self {
            stdout: Pipe::new(Channel::Stdout, stdout),
            stderr: Pipe::new(Channel::Stderr, stderr),
        }
    }

    /// Passes output on until `end` comes, and then what is left in the pipes.
    pub async fn relay<T>(mut self, output: &dyn Output, end: impl Future<Output = T>) -> T {
        let mut end = std::pin::pin!(end);
        let ended = loop {
            tokio::select! {
                ended = &mut end => break ended,
                () = self.stdout.fill() => self.stdout.pass_on(output).await,
                () = self.stderr.fill() => self.stderr.pass_on(output).await,
            }
        };
        self.stdout.drain(output).await;
        self.stderr.drain(output).await;
        ended
    }
}

struct Pipe<R> {
    channel: Channel,
    /// `None` once it has ended.
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + AsFd + Unpin> Pipe<R> {
    fn new(channel: Channel, reader: R) -> Self {
        Self { channel, reader: Some(reader), buffer: Vec::with_capacity(CHUNK_BYTES) }
    }

    /// Waits for bytes or for the end. After the end it waits for ever.
    async fn fill(&mut self) {
        let Some(reader) = &mut self.reader else { return std::future::pending().await };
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
        let Some(reader) = self.reader.take() else { return };
        let waiting = rustix::io::ioctl_fionread(&reader).unwrap_or(0);
        let _ = reader.take(waiting).read_to_end(&mut self.buffer).await;
        self.pass_on(output).await;
    }
}
