//! The adapter's end of one warden: giving it its order, and reading its report.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Child;
use tokio::sync::watch;
use zeroize::Zeroizing;

use super::environment::WARDEN_MARK;
use super::evidence;
use super::pipes::Pipes;
use super::protocol::{Exit, Order, WardenReport, send_with};
use crate::os::pidfd::ProcessHandle;
use crate::os::socket::{connect_now, listener_pid, with_short_path};

const ANSWER_BYTES_MAX: u64 = 64 << 10;

/// A warden that waits for an order. Dropping this ends it.
#[derive(Debug)]
pub(super) struct Warden {
    /// It does not block.
    pub socket: UnixStream,
    pub process: Option<ProcessHandle>,
}

impl Warden {
    /// The warden that a caller has attached at `socket`.
    pub fn attached(socket: &Path) -> io::Result<Self> {
        let socket = with_short_path(socket, connect_now)?;
        let process = listener_pid(&socket).and_then(Pid::from_raw).and_then(ProcessHandle::open);
        socket.set_nonblocking(true).map(|()| Self { socket, process })
    }
}

/// The command line `argv` as a warden's command, with `mark` as its turn and `socket` as its standard input.
pub(super) fn warden_command(
    argv: &[OsString],
    mark: &str,
    socket: UnixStream,
) -> io::Result<Command> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        // The program may need it in order to load.
        .envs(std::env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
        .env(OsStr::from_bytes(WARDEN_MARK.to_bytes()), mark)
        .stdin(OwnedFd::from(socket));
    Ok(command)
}

/// A warden that has the beginning of its order.
pub(super) struct Link {
    socket: tokio::net::UnixStream,
    process: Option<ProcessHandle>,
    /// Set if the warden is this process's child.
    child: Option<Child>,
    /// What is left to send.
    order: Zeroizing<Vec<u8>>,
}

impl Link {
    /// Begins to send `order`, with the descriptors that are `offered` for its command.
    pub fn new(warden: Warden, order: &Order, offered: &[BorrowedFd]) -> io::Result<Self> {
        let mut order = Zeroizing::new(serde_json::to_vec(order)?);
        order.push(b'\n');
        // Nothing may fail once the order is on its way, since the command would count as not started.
        let socket = tokio::net::UnixStream::from_std(warden.socket)?;
        let sent = send_with(&socket, &order, offered)?;
        order.drain(..sent);
        Ok(Self { socket, process: warden.process, child: None, order })
    }

    /// Gives `order` to `warden`. After an error the command has not started.
    pub fn give(warden: Warden, order: &Order) -> io::Result<(Self, Pipes)> {
        let (pipes, [stdout, stderr]) = Pipes::open()?;
        Ok((Self::new(warden, order, &[stdout.as_fd(), stderr.as_fd()])?, pipes))
    }

    /// Notes that its warden is `child`, which it is then to reap.
    #[cfg(any(feature = "runtimes", feature = "gateways"))]
    pub fn with_child(self, child: Child) -> Self {
        let process =
            child.id().and_then(|id| ProcessHandle::open(Pid::from_raw(id.try_into().ok()?)?));
        Self { process, child: Some(child), ..self }
    }

    /// Sends the rest of the order and passes on a stop. It gives the report, and the warden if that takes another order.
    ///
    /// `announced` is called if the warden says that the command has started. The error says how it ended without a report.
    pub async fn finish(
        self,
        mut stop: watch::Receiver<bool>,
        announced: impl Fn(),
    ) -> Result<(WardenReport, Option<Warden>), String> {
        let Self { mut socket, process, child, order } = self;
        let (from_warden, mut to_warden) = socket.split();
        let mut was_stopped = false;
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
            was_stopped = true;
            let _ = to_warden.shutdown().await;
            // The command may have suspended its warden.
            process.iter().for_each(|it| _ = it.signal(Signal::CONT));
            std::future::pending().await
        };
        let mut answer = Vec::new();
        let listen = async {
            let mut from_warden =
                BufReader::with_capacity(1 << 10, from_warden.take(ANSWER_BYTES_MAX));
            while from_warden.read_until(b'\n', &mut answer).await.is_ok() && answer == b"\n" {
                answer.clear();
                announced();
            }
        };
        tokio::select! {
            () = listen => {}
            () = speak => {}
        }
        let socket = Some(socket).filter(|_| answer.ends_with(b"\n") && !was_stopped);
        let warden = socket.and_then(|it| Some(Warden { socket: it.into_std().ok()?, process }));
        let status = async { child?.wait().await.ok() }.await;
        let report = serde_json::from_slice(&answer).map_err(|_| {
            let exit =
                status.and_then(|it| it.code().map(Exit::Status).or(it.signal().map(Exit::Signal)));
            let how = exit.map(|exit| format!(" ({})", evidence::exited(exit))).unwrap_or_default();
            format!("the command's warden ended without reporting{how}")
        })?;
        Ok((report, warden))
    }
}
