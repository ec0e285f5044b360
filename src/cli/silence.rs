//! Keeps a command from being silent for more than three seconds, whatever it waits for.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use checkrein_events::Error;

use super::Exit;
use super::args::Command;
use super::pulse::Pulse;
use super::stop_without_daemon::{self, WithoutDaemon};
use crate::render::{Screen, has_spoken, note};

/// Together these are how long a command can be silent. Most commands are over before the first has passed.
const BEFORE_ASKING: Duration = Duration::from_millis(1_500);
const ANSWER_PATIENCE: Duration = Duration::from_secs(1);
/// How many times more a daemon that is not suspended gets [`ANSWER_PATIENCE`], since it may only be overloaded.
const LAST_CHANCES: usize = 15;

static MET_FROZEN_DAEMON: AtomicBool = AtomicBool::new(false);

/// Whether the daemon has failed to answer at any time since this command began.
pub(super) fn met_frozen_daemon() -> bool {
    MET_FROZEN_DAEMON.load(Ordering::SeqCst)
}

/// What a command does about a daemon that does not answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum IfFrozen {
    /// It says so and waits, since its request may still take effect.
    Wait,
    /// It fails, since it would have changed nothing.
    GiveUp,
    /// It ends the work by itself. With a `shared_store` it then waits, since another node may answer.
    StopAll { shared_store: bool },
}

impl IfFrozen {
    /// `None` for a command that is quiet by design, or that has its own way to deal with the daemon.
    pub fn of(command: &Command, is_operator: bool, shared_store: bool) -> Option<Self> {
        use Command::*;
        Some(match command {
            Review { wait: true, .. }
            | Log(super::args::Log { reconnect: true, .. })
            | Exec(_)
            | Serve { .. }
            | Shell
            | Mcp { .. }
            | Demo { .. }
            | Game { .. } => {
                return None;
            }
            Stop { mission: None, .. } if is_operator => Self::StopAll { shared_store },
            Status
            | Doctor
            | Tree
            | Inspect { .. }
            | Launch { .. }
            | Console { .. }
            | Resume(_) => Self::GiveUp,
            _ if command.only_reads() => Self::GiveUp,
            _ => Self::Wait,
        })
    }
}

/// Watches over a command until it is dropped.
pub(super) struct Silence(Sender<PathBuf>);

impl Silence {
    pub fn watch(screen: Screen, if_frozen: IfFrozen) -> Self {
        let (tell, told) = mpsc::channel();
        let watcher = Watcher { told, socket: None, screen, if_frozen };
        // Without this thread a command still works, so its failure to start is no reason to refuse a stop.
        let _ = std::thread::Builder::new().name("silence".into()).spawn(|| watcher.run());
        Self(tell)
    }

    /// Notes that the command is about to rely on the daemon at `socket`.
    pub fn relies_on(&self, socket: PathBuf) {
        let _ = self.0.send(socket);
    }
}

struct Watcher {
    told: Receiver<PathBuf>,
    socket: Option<PathBuf>,
    screen: Screen,
    if_frozen: IfFrozen,
}

impl Watcher {
    /// Lets `time` pass. It gives `None` once the command is over.
    fn pause(&mut self, time: Duration) -> Option<()> {
        let until = std::time::Instant::now() + time;
        loop {
            match self.told.recv_timeout(until.saturating_duration_since(std::time::Instant::now()))
            {
                Ok(socket) => self.socket = Some(socket),
                Err(RecvTimeoutError::Timeout) => return Some(()),
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
    }

    fn run(mut self) -> Option<()> {
        loop {
            self.pause(BEFORE_ASKING)?;
            let asked =
                self.socket.clone().and_then(|socket| Some((Pulse::take(&socket)?, socket)));
            let listens = asked.is_some();
            if let Some((mut pulse, socket)) = asked
                && !pulse.beats_within(&socket, ANSWER_PATIENCE)
            {
                self.frozen(pulse, &socket)?;
                continue;
            }
            self.pause(ANSWER_PATIENCE)?;
            if has_spoken() {
                continue;
            }
            note(if self.socket.is_some() && !listens {
                "Waiting for the daemon…"
            } else {
                "Still working…"
            });
            // Launched agents outlive a daemon, and need not wait for the next one.
            if let (IfFrozen::StopAll { shared_store: false }, Some(socket), false) =
                (self.if_frozen, &self.socket, listens)
            {
                let _ = stop_without_daemon::leave_order(socket);
            }
        }
    }

    /// Returns once the daemon answers again, unless it ends the process first.
    fn frozen(&mut self, mut pulse: Pulse, socket: &std::path::Path) -> Option<()> {
        self.pause(Duration::ZERO)?;
        MET_FROZEN_DAEMON.store(true, Ordering::SeqCst);
        let hint =
            format!("{}\n  `checkrein stop --all` ends its work without it.", pulse.remedy());
        let failure = match self.if_frozen {
            IfFrozen::StopAll { shared_store } => {
                note(&format!("warning: {}. Stopping its work without it…", pulse.trouble()));
                let done = WithoutDaemon::stop_all(socket, pulse.pid).report(&pulse);
                if shared_store {
                    note(&format!("  {}", done.hint));
                }
                Some(done).filter(|_| !shared_store)
            }
            IfFrozen::GiveUp if !has_spoken() => {
                if !pulse.is_suspended() {
                    note(&format!("warning: {}. Still waiting…", pulse.trouble()));
                }
                Some(Error::unavailable("daemon_frozen", pulse.trouble(), hint))
            }
            IfFrozen::GiveUp | IfFrozen::Wait => {
                note(&format!(
                    "warning: {}. This command waits for it.\n  {hint}",
                    pulse.trouble()
                ));
                None
            }
        };
        for chance in 0.. {
            self.pause(Duration::ZERO)?;
            if let Some(error) =
                failure.as_ref().filter(|_| pulse.is_suspended() || chance >= LAST_CHANCES)
            {
                self.screen.error(error);
                std::process::exit(Exit::from(error.kind) as i32);
            }
            if pulse.beats_within(socket, ANSWER_PATIENCE) {
                break;
            }
        }
        Some(())
    }
}
