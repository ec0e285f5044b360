//! The `process` adapter: commands in a directory, each under a warden that can end all that it started.
//!
//! Its one setting is `dir`, and its one action is `exec`.
//!
//! An operator's own mission inherits the environment of the command that starts it, which is never logged. An agent's
//! gets only the daemon's `PATH`, `HOME`, `USER`, `TZ`, `TMPDIR` and locale. The account's credentials and then `env`
//! go on top, and `CHECKREIN_TURN` holds the receipt's id. Standard input is empty unless the step has an `input`, and
//! `run` warns if it is given some.
//!
//! With that environment come the umask, resource limits, priorities and processors of the command that starts the
//! mission. Where the kernel does not let the daemon raise one that far, the receipt says so. A step has no terminal,
//! and ignores no signal. `exec` passes on everything.
//!
//! A program is looked up on the inherited `PATH`, never on one from `env`. If it cannot be started, the turn is
//! `not-sent` and `run` exits 1. A grant's `--programs` must match `argv[0]` exactly, with `cwd` put in front of a
//! relative path. Allowing a shell or an interpreter allows everything.
//!
//! Each command runs under a *warden*: a small process that adopts all of its descendants, detached ones too. To stop
//! them it sends TERM, and KILL after 2 seconds, through pidfds, so a reused pid is never signalled. The stop is
//! verified when the kernel reports that no descendant is left. The warden does the same if the daemon dies, and to
//! anything that a command leaves behind when it exits, so only a service step can start a background service.
//!
//! The receipt's `result` is `{"exit_code", "signal"}`, with `ended_by_adapter` if the command left processes behind.
//! Output of any bytes is streamed in full. The first and the last 512 KiB of each stream are kept.
//!
//! An agent cannot set `env` in a step of an open mission. A pinned file's digest is written `sha256:…` or `blake3:…`,
//! and a plain list of paths is hashed when the mission is proposed.

mod caller;
mod connection;
mod environment;
mod evidence;
mod exec;
pub mod limits;
mod link;
mod marked;
mod pin;
mod pipes;
mod pool;
mod protocol;
mod rescue;
mod run;
#[cfg(any(feature = "runtimes", feature = "gateways"))]
pub(crate) mod served;
mod shells;
mod warden;
mod watch;
mod workdir;

use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use async_trait::async_trait;
use checkrein_events::{Error, Result};

use crate::{Account, Adapter, Connection, Prepared, Profile, Settings, Step, settings};
pub use caller::Caller;
use connection::ProcessConnection;
#[cfg(feature = "gateways")]
pub(crate) use environment::INHERITED;
use exec::Exec;
pub use marked::{SESSION_MARK, kill_sessions, sessions_with_processes};
#[cfg(feature = "runtimes")]
pub(crate) use protocol::CellOrder;
pub use rescue::AskedWardens;
pub use warden::{
    AttachedWarden, OwnTerminal, TreeEnded, plan_words, run_at_terminal, warden_main,
};

const DIR: &str = "dir";
const EXEC: &str = "exec";

/// The `process` adapter. Its account is the directory `dir`, and `exec` runs one command there.
///
/// A step has `argv`, and may have `cwd`, `env`, `pin`, `input` and `timeout`. The directory is where a command starts, not a sandbox.
#[derive(Debug, Clone)]
pub struct ProcessAdapter {
    wardens: Arc<pool::Pool>,
}

impl ProcessAdapter {
    /// `warden` is the command line of a program that calls [`warden_main`]. It is started on first use, and the wardens are forked from it.
    pub fn new(warden: Vec<OsString>) -> Self {
        Self { wardens: pool::Pool::new(warden) }
    }
}

#[async_trait(?Send)]
impl Adapter for ProcessAdapter {
    fn profile(&self) -> Profile {
        Profile {
            can_confine: true,
            runbook_fields: Some(exec::FIELDS),
            directory_setting: Some("dir"),
            remote: false,
            ..Profile::new("process", &[EXEC])
                .about("Commands that run in a folder. It needs dir=FOLDER.")
        }
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        enroll_dir(&settings)
    }

    async fn prepare(&self, settings: &Settings, step: Step) -> Result<Prepared> {
        if step.capability != *EXEC {
            let given = step.capability.as_str();
            return Err(
                Error::not_one_of("unknown_action", "action", given, [EXEC]).within("action")
            );
        }
        let root = dir(settings)?.to_owned();
        let mut exec = Exec::read(&step.arguments)?;
        if !step.reviewed && !exec.env.is_empty() {
            let message = "a step that no operator reviews cannot set environment variables";
            let hint = "Leave `env` out, or propose the step in a mission with fixed steps.";
            return Err(Error::refused("env_not_reviewed", message, hint).within("env"));
        }
        let looks_at_files = exec.cwd.is_some() || !exec.pins.is_empty();
        let prepare = move || {
            let root = Path::new(&root);
            let cwd = workdir::planned(root, exec.cwd.as_deref())?;
            pin::complete(&mut exec.pins, root, &cwd)?;
            Ok(Prepared { program: exec.program(), arguments: exec.into_arguments() })
        };
        if looks_at_files { off_thread(prepare).await } else { prepare() }
    }

    fn fillable(
        &self,
        step: &Step,
        has_placeholder: &dyn Fn(&str) -> bool,
    ) -> Result<&'static [&'static str]> {
        shells::check_placeholders(&Exec::read(&step.arguments)?.argv, has_placeholder)
            .map(|()| &["argv", "env"][..])
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        let root = dir(&account.settings)?.to_owned();
        Ok(Rc::new(ProcessConnection::new(Arc::clone(&self.wardens), root, account)))
    }
}

/// The settings of an account that is a directory, as they are kept.
pub(crate) fn enroll_dir(settings: &Settings) -> Result<Settings> {
    let dir = workdir::canonical_root(dir(settings)?).map_err(|error| error.within(DIR))?;
    Ok(Settings::from([(DIR.to_owned(), dir)]))
}

pub(crate) fn dir(settings: &Settings) -> Result<&str> {
    settings::only(settings, DIR, "/srv/site")
}

/// Does file work away from the runtime's thread, which a slow disk must not hold up.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|cause| {
        let message = format!("a look at the account's files did not finish: {cause}");
        Err(Error::unavailable("adapter_failed", message, "Try again."))
    })
}
