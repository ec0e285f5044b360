//! What the daemon does by itself now and then, if its settings ask for that.
//!
//! Each job has a thread, and is a client of the daemon with the home's key, as a person at the command line would be.

mod checkpoints;
mod retention;

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

pub(crate) use checkpoints::{latest_checkpoint, note_checkpoint};
use checkrein_actors::api::{Role, Status, StatusView};
use checkrein_events::{Code, Error, Result};

pub(crate) use retention::{draft_pruning, extend_archives};

use crate::Home;
use crate::config::Config;
use crate::daemon::DaemonLog;
use crate::endpoint::Endpoint;

const FOLDER: &str = "upkeep";
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const RETRY_MAX: Duration = Duration::from_secs(3_600);

#[derive(Clone, Copy)]
pub(crate) enum Job {
    Checkpoints,
    Retention,
}

impl Job {
    /// The name of its settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checkpoints => "checkpoints",
            Self::Retention => "retention",
        }
    }

    fn file(self, home: &Home, ending: &str) -> PathBuf {
        home.path().join(FOLDER).join(self.name()).with_extension(ending)
    }

    /// Why its latest attempt failed, if it did.
    pub fn last_failure(self, home: &Home) -> Option<String> {
        std::fs::read_to_string(self.file(home, "failed")).ok()
    }

    /// Runs `attempt` now and then until the answer is dropped. It says how long to wait for the next.
    fn start(
        self,
        home: &Home,
        mut attempt: impl FnMut(&Home) -> Result<Duration> + Send + 'static,
    ) -> Result<Sender<()>> {
        home.private_folder(FOLDER)?;
        let ((keep_going, dropped), home) = (mpsc::channel(), home.clone());
        let run = move || {
            let (mut pause, mut retry, failed) =
                (LOOK_INTERVAL, LOOK_INTERVAL, self.file(&home, "failed"));
            while dropped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                (pause, retry) = match attempt(&home) {
                    Ok(pause) => {
                        let _ = std::fs::remove_file(&failed);
                        (pause.max(LOOK_INTERVAL), LOOK_INTERVAL)
                    }
                    Err(error) => {
                        if ![Code::ShuttingDown, Code::DaemonLost, Code::DaemonNotRunning]
                            .iter()
                            .any(|it| error.is(*it))
                        {
                            tracing::warn!("{} failed: {error}", self.name());
                            let _ = std::fs::write(&failed, &error.message);
                        }
                        (retry, RETRY_MAX.min(retry * 2))
                    }
                };
            }
        };
        let thread = std::thread::Builder::new().name(self.name().into()).spawn(run);
        let no_thread = |error| {
            Error::unavailable(
                "daemon_failed",
                format!("no thread could be started: {error}"),
                "Try again.",
            )
        };
        thread.map(|_| keep_going).map_err(no_thread)
    }
}

/// The daemon's log and how it stands, unless another node writes it or nobody has signed anything yet.
fn own_log(home: &Home) -> Result<Option<(DaemonLog, StatusView)>> {
    if !home.key_file().exists() {
        return Ok(None);
    }
    let log = DaemonLog::new(Endpoint::operator_of(home).connect()?);
    let status = log.call(&Status {})?;
    Ok(status.node.as_ref().is_none_or(|node| node.role == Role::Writer).then_some((log, status)))
}

/// Starts the jobs that `config` asks for. They end when the answer is dropped.
pub(super) fn start(home: &Home, config: &Config) -> Result<Vec<Sender<()>>> {
    let mut jobs = Vec::new();
    if let Some(settings) = config.checkpoints.clone() {
        let mut maker = Default::default();
        jobs.push(
            Job::Checkpoints
                .start(home, move |home| checkpoints::attempt(home, &settings, &mut maker))?,
        );
    }
    if let Some(interval) = retention::interval(&config.retention) {
        let settings = config.retention.clone();
        jobs.push(
            Job::Retention
                .start(home, move |home| retention::attempt(home, &settings, interval))?,
        );
    }
    Ok(jobs)
}
