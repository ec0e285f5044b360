//! The caller's side of an attached warden.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use checkrein_events::{Entropy, OsEntropy};
use rustix::process::{Pid, getpid};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::signals::{self, DISMISSED, Forwarding, OWN, STARTED};
use super::{Warden, let_go_of_streams};
use crate::os::procfs::Stat;
use crate::os::signals::{SignalSet, act_by_default};
use crate::os::socket::{connect_now, listener_pid, with_short_path};
use crate::os::{self, inherited::AtStart};
use crate::process::Caller;

/// A warden, forked from this process, that runs one command when the daemon tells it to.
#[derive(Debug)]
pub struct AttachedWarden {
    pid: Pid,
    socket: PathBuf,
    channel: UnixStream,
    ignored: SignalSet,
    listening: Option<std::thread::JoinHandle<bool>>,
}

/// Where the attached wardens of the daemon at `socket` listen.
fn folder_beside(socket: &Path) -> PathBuf {
    socket.with_file_name("attached")
}

impl AttachedWarden {
    /// Forks the warden of `argv`, for the daemon at `socket`. Call it before this process starts a thread or catches a signal.
    pub fn fork(argv: &[OsString], socket: &Path) -> io::Result<Self> {
        let folder = std::path::absolute(folder_beside(socket))?;
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        // A pid would not do as its name, since containers can share a home.
        let socket = folder.join(hex::encode(&OsEntropy.bytes()[..8]));
        let listener = with_short_path(&socket, |path| UnixListener::bind(path))?;
        let (channel, theirs) = UnixStream::pair()?;
        let ignored =
            SignalSet::ignored().with(libc::SIGPIPE, AtStart::noted().ignores_broken_pipes);
        let (caller, blocked) = (getpid(), SignalSet::ALL.block_only());
        let Some(forked) = os::process::fork().transpose() else {
            drop(channel);
            let forwarding = Arc::new(Forwarding::new(theirs, caller));
            let warden = Warden {
                argv,
                ignored,
                blocked,
                listener,
                socket,
                forwarding: Arc::clone(&forwarding),
            };
            if warden.serve() {
                forwarding.tell(STARTED);
            }
            signal_hook::low_level::exit(0);
        };
        blocked.block_only();
        Ok(Self { pid: forked?, socket, channel, ignored, listening: None })
    }

    /// What a start of the command's mission must be lent.
    pub fn caller(&self) -> Caller {
        Caller { state: None, warden: Some(self.socket.clone().into()) }
    }

    /// From now on this process's signals are the command's, and it is suspended when the command is. Its standard input and
    /// output are closed.
    #[allow(unsafe_code)]
    pub fn stand_in(&mut self) -> io::Result<()> {
        let mut caught = SignalsInfo::<WithRawSiginfo>::new(signals::forwarded())?;
        let (mut to_warden, from_warden) = (self.channel.try_clone()?, self.channel.try_clone()?);
        let (warden, ignored) = (self.pid.as_raw_pid(), self.ignored);
        std::thread::Builder::new().spawn(move || {
            for signal in &mut caught {
                // SAFETY: with these codes the kernel fills the sender in.
                let sender = (signal.si_code <= 0).then(|| unsafe { signal.si_pid() });
                let is_own = sender.is_some_and(|it| {
                    it == warden || Stat::of(it).is_some_and(|it| it.parent == warden)
                });
                let _ =
                    to_warden.write_all(&[signal.si_signo as u8 | if is_own { OWN } else { 0 }]);
            }
        })?;
        self.listening =
            Some(std::thread::Builder::new().spawn(move || listen(from_warden, ignored))?);
        let_go_of_streams();
        Ok(())
    }

    /// Waits for the warden to end, which it does at once if it has no order. It says whether the command was started.
    pub fn dismiss(mut self) -> bool {
        let _ = self.channel.write_all(&[DISMISSED]);
        // The command may have suspended it.
        let _ = rustix::process::kill_process(self.pid, rustix::process::Signal::CONT);
        let said_so = self.listening.take().is_some_and(|it| it.join().unwrap_or(true));
        let ended = rustix::io::retry_on_intr(|| {
            rustix::process::waitpid(Some(self.pid), rustix::process::WaitOptions::empty())
        });
        // One that was killed may have started it.
        said_so
            || ended.is_ok_and(|it| it.is_some_and(|(_, status)| status.signaled()))
                && std::fs::remove_file(&self.socket).is_ok()
    }

    /// Asks each that is attached to the daemon at `socket` to end its command, and gives their pids.
    pub(in crate::process) fn stop_all(socket: &Path) -> Vec<i32> {
        let ask = |entry: std::fs::DirEntry| {
            listener_pid(&with_short_path(&entry.path(), connect_now).ok()?)
        };
        folder_beside(socket).read_dir().into_iter().flatten().flatten().filter_map(ask).collect()
    }
}

/// Acts on each signal that the warden hands back, until it has ended. It says whether the command was started.
fn listen(mut from_warden: UnixStream, ignored: SignalSet) -> bool {
    let mut said = [0];
    while from_warden.read_exact(&mut said).is_ok() {
        match said {
            [STARTED] => return true,
            [signal] if ignored.has(signal.into()) => {}
            [signal] => act_by_default(signal.into()),
        }
    }
    false
}
