//! The adapter's supply of wardens.
//!
//! A warden that has reported has no descendant left, so it can take the next command and still tell that one's
//! descendants from all others. New ones are forked from [one process](super::warden), which is started on first use.
//!
//! Loading our binary takes several times as long as a short command does. So wardens are forked from one process, and
//! a warden whose command has left no descendant takes the next. It has one command at a time, so the kernel's word
//! that it has no child still speaks of that command alone. One that has been given secrets serves only the same
//! mission. A command is started on the warden's own memory, as `posix_spawn` does it.

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use checkrein_events::MissionId;
use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::task::JoinHandle;

use super::environment::{NO_TURN, PARENT_MARK};
use super::link::{Link, Warden, warden_command};
use super::pipes::Pipes;
use super::protocol::{Order, send_with};
use crate::os::pidfd::ProcessHandle;

/// A warden that has had no order for this long is let go.
const IDLE_TIME: Duration = Duration::from_secs(1);
/// Each holds two descriptors, beyond those that running commands are allowed.
const IDLE_MAX: usize = 16;
const FULL_QUEUE_PAUSE: Duration = Duration::from_millis(1);

#[derive(Debug)]
pub(super) struct Pool {
    argv: Vec<OsString>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    parent: Option<Parent>,
    /// Oldest first.
    idle: Vec<Idle>,
    letting_go: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Idle {
    warden: Warden,
    since: Instant,
    /// The mission whose secrets may still be in its memory. It serves no other.
    kept_for: Option<MissionId>,
}

#[derive(Debug)]
struct Parent {
    requests: UnixStream,
    child: Child,
    process: ProcessHandle,
}

impl Parent {
    fn start(argv: &[OsString]) -> io::Result<Self> {
        let (requests, theirs) = UnixStream::pair()?;
        requests.set_nonblocking(true)?;
        let mut command = warden_command(argv, NO_TURN, theirs)?;
        let child =
            command.env(PARENT_MARK, "1").stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let process =
            ProcessHandle::open(Pid::from_child(&child)).ok_or_else(io::Error::last_os_error)?;
        Ok(Self { requests, child, process })
    }

    fn ask(&self, socket: &UnixStream) -> io::Result<()> {
        // A command may have suspended it.
        self.process.signal(Signal::CONT);
        // With a newline, a warden of release 0.1.0 gives up at once, and does not wait for more.
        send_with(&self.requests, b"\n", &[socket.as_fd()]).map(drop)
    }
}

impl Drop for Parent {
    /// Its wardens go on without it.
    fn drop(&mut self) {
        if self.process.signal(Signal::KILL) {
            let _ = self.child.wait();
        }
    }
}

impl Pool {
    pub fn new(argv: Vec<OsString>) -> Arc<Self> {
        Arc::new(Self { argv, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives `order`, which is for `mission`, to a warden. Until it returns, no command has started.
    pub async fn give(&self, order: &Order, mission: MissionId) -> io::Result<(Link, Pipes)> {
        while let Some(idle) = self.take_idle(mission) {
            // It may have been killed while it waited.
            if let Ok(given) = Link::give(idle, order) {
                return Ok(given);
            }
        }
        // So may their parent, and then the second try has a new one.
        let warden = match self.fork().await {
            Ok(warden) => warden,
            Err(_) => self.fork().await?,
        };
        Link::give(warden, order)
    }

    fn take_idle(&self, mission: MissionId) -> Option<Warden> {
        let idle = &mut self.state().idle;
        let latest = idle.iter().rposition(|it| it.kept_for.is_none_or(|it| it == mission))?;
        Some(idle.remove(latest).warden)
    }

    async fn fork(&self) -> io::Result<Warden> {
        let (socket, theirs) = UnixStream::pair()?;
        let asked = loop {
            match self.ask_parent(&theirs) {
                Ok(asked) => break asked,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    tokio::time::sleep(FULL_QUEUE_PAUSE).await
                }
                Err(error) => {
                    self.state().parent = None;
                    return Err(error);
                }
            }
        };
        drop(theirs);
        socket.set_nonblocking(true)?;
        let (mut socket, mut pid) = (tokio::net::UnixStream::from_std(socket)?, [0; 4]);
        socket.read_exact(&mut pid).await.map_err(|_| {
            // A parent that is dying can still take a request. Another turn may have replaced it since.
            self.state().parent.take_if(|it| it.child.id() == asked);
            io::Error::other("its program made none. It may be of an older release, or there may be too many processes")
        })?;
        let process = Pid::from_raw(i32::from_ne_bytes(pid).max(0)).and_then(ProcessHandle::open);
        Ok(Warden { socket: socket.into_std()?, process })
    }

    /// Gives the pid of the parent that it asked.
    fn ask_parent(&self, socket: &UnixStream) -> io::Result<u32> {
        let mut state = self.state();
        let parent = state.parent.take().map_or_else(|| Parent::start(&self.argv), Ok)?;
        let parent = state.parent.insert(parent);
        parent.ask(socket).map(|()| parent.child.id())
    }

    /// Keeps `warden` for a moment, for any mission or only for the one that it is `kept_for`.
    pub fn take_back(self: &Arc<Self>, warden: Warden, kept_for: Option<MissionId>) {
        let mut state = self.state();
        if state.idle.len() >= IDLE_MAX {
            state.idle.remove(0);
        }
        state.idle.push(Idle { warden, since: Instant::now(), kept_for });
        if state.letting_go.as_ref().is_none_or(JoinHandle::is_finished) {
            state.letting_go = Some(tokio::spawn(let_go(Arc::downgrade(self))));
        }
    }
}

async fn let_go(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(IDLE_TIME).await;
        let Some(pool) = pool.upgrade() else { return };
        let mut state = pool.state();
        state.idle.retain(|it| it.since.elapsed() < IDLE_TIME);
        if state.idle.is_empty() {
            return state.letting_go = None;
        }
    }
}
