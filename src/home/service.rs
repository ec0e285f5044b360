//! A home that belongs to a service.
//!
//! The file `service.lock` says so, and the service holds a lock on it while it runs. Commands then start no daemon. While
//! the service is down they may, so that its log can still be read, and the service ends that daemon, if it is idle, when it comes back.

use std::any::Any;
use std::fs::{self, File, TryLockError};
use std::time::{Duration, Instant};

use checkrein_actors::api::Status;
use checkrein_actors::{Builder, Embedding};
use checkrein_events::{Code, Result};

use super::Home;
use crate::server::embedded;
use crate::unusable::unusable;
use crate::{Client, hints};

const SERVICE_LOCK: &str = "service.lock";
/// A command holds this, in `run`, while it starts a daemon.
pub(crate) const START_LOCK: &str = "start.lock";
/// A command that only looks at the service's lock holds it for a moment.
const GLANCE_PATIENCE: Duration = Duration::from_millis(250);
/// How long a command such as `doctor` may keep the store to itself.
const COMMAND_PATIENCE: Duration = Duration::from_secs(10);
/// Enough for a daemon that is just starting to replay a long log, and then to be ended.
const PATIENCE_IN_ALL: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(10);

fn is_held(path: &std::path::Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Home {
    /// Fails if a service has the home open. One that listens would have answered at the socket.
    #[cfg(feature = "cli")]
    pub(crate) fn check_no_service(&self) -> Result<()> {
        if !is_held(&self.path.join(SERVICE_LOCK)) {
            return Ok(());
        }
        Err(checkrein_events::Error::unavailable(
            "service_holds_home",
            format!("a service holds {}, and is not listening", self.path.display()),
            "If it is starting or stopping, try again. Otherwise stop it first, or have it built with `.listen()`.",
        ))
    }

    pub(super) fn open_for_service(&self) -> Result<Builder> {
        self.private_folder("projections")?;
        let path = self.path.join(SERVICE_LOCK);
        let was_a_services = path.exists();
        let lock = File::create(&path).map_err(|error| unusable(&path, &error))?;
        let began = Instant::now();
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::Error(error) => return Err(unusable(&path, &error)),
                TryLockError::WouldBlock if began.elapsed() < GLANCE_PATIENCE => {
                    std::thread::sleep(RETRY)
                }
                TryLockError::WouldBlock => {
                    let message = format!("another service has {} open", self.path.display());
                    return Err(Code::StoreLocked
                        .error(message, "Stop that one first, or give each a home of its own."));
                }
            }
        }
        let builder = match was_a_services {
            true => self.take_back()?,
            // A daemon's own home is not taken from it, so the mark must not stay.
            false => self.open().inspect_err(|_| drop(fs::remove_file(&path)))?,
        };
        let home = self.clone();
        let listen = move |operator, runs_commands| {
            home.private_folder("run")?;
            embedded::listen((home.operator_socket(), home.agent_socket()), operator, runs_commands)
                .map(|sockets| Box::new(sockets) as Box<dyn Any>)
        };
        Ok(builder.embedding(Embedding {
            listen: Box::new(listen),
            reword: hints::for_the_library,
            lock: Box::new(lock),
        }))
    }

    /// Opens the store, and first ends any idle daemon that has it. No new one can start, since the service's lock is held.
    fn take_back(&self) -> Result<Builder> {
        let (began, mut since) = (Instant::now(), Instant::now());
        loop {
            let is_patient =
                since.elapsed() < COMMAND_PATIENCE && began.elapsed() < PATIENCE_IN_ALL;
            match self.open() {
                Err(error) if error.is(Code::StoreLocked) && is_patient => {}
                opened => return opened,
            }
            if self.end_idle_daemon()? || is_held(&self.path.join("run").join(START_LOCK)) {
                since = Instant::now();
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Says whether there was a daemon to end. One that has work is somebody's choice, and is left alone.
    fn end_idle_daemon(&self) -> Result<bool> {
        let Ok(mut client) = Client::connect(&self.operator_socket(), None) else {
            return Ok(false);
        };
        let Ok(status) = client.call(&Status {}) else { return Ok(false) };
        if status.running + status.sessions > 0 {
            let message = format!(
                "a daemon, process {}, has work running in {}",
                status.pid,
                self.path.display()
            );
            return Err(Code::StoreLocked
                .error(message, "Let that work end, or stop it with `checkrein down`."));
        }
        Ok(client.shut_down().is_ok())
    }
}
