//! A scratch home with a daemon of its own.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use checkrein_actors::api::{self, Propose, Reviewed, Start};
use checkrein_events::event::Finding;
use checkrein_events::{Error, Name, Result};
use checkrein_projections::view::MissionView;
use checkrein_replay::Audit;
use serde_json::json;
use tempfile::TempDir;

use crate::daemon::own_command;
use crate::render::{self, Screen, bold};
use crate::{Client, Home};

const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(5);

pub(super) fn failed(what: impl std::fmt::Display) -> Error {
    Error::failed(
        "demo_failed",
        format!("the demo could not go on: {what}"),
        "See `checkrein doctor`.",
    )
}

/// Looks until there is something to see, or else fails and says `otherwise`.
pub(super) fn patiently<T>(
    otherwise: &str,
    mut look: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let began = Instant::now();
    loop {
        match look()? {
            Some(seen) => return Ok(seen),
            None if began.elapsed() > PATIENCE => return Err(failed(otherwise)),
            None => std::thread::sleep(POLL),
        }
    }
}

/// A managed daemon, which also ends if the demo is killed.
struct Daemon {
    process: Child,
    client: Client,
}

impl Daemon {
    fn start(home: &Home) -> Result<Self> {
        let mut command = own_command(home);
        command
            .args(["serve", "--managed", "--json"])
            .env_remove("CHECKREIN_AGENT")
            .env_remove("CHECKREIN_SOCKET")
            .env_remove(crate::endpoint::STORE_VARIABLE)
            .env_remove("CHECKREIN_PARTITION");
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(failed)?;
        let ready =
            process.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()?.ok());
        let client = Client::connect(&home.operator_socket(), None);
        Ok(Self {
            process,
            client: client
                .map_err(|_| failed(ready.unwrap_or_else(|| "its daemon ended".into())))?,
        })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes its standard input, which ends it.
        let _ = self.process.wait();
    }
}

pub(super) struct DemoHome {
    daemon: Daemon,
    pub home: Home,
    screen: Screen,
    scene: usize,
    scratch: TempDir,
}

impl DemoHome {
    /// Signs that what each quarantine is about did happen, and gives their accounts.
    pub fn settle_as_applied(&mut self, note: &str) -> Result<Vec<Name>> {
        let (key, held) =
            (self.home.operator_key()?, self.client().call(&api::ListQuarantine::default())?.items);
        for quarantine in &held {
            self.client().call(&api::Reconcile::sign(&key, quarantine, Finding::Applied, note))?;
        }
        Ok(held.into_iter().map(|it| it.account).collect())
    }

    pub fn new(screen: Screen) -> Result<Self> {
        let scratch = TempDir::with_prefix("checkrein-demo-").map_err(failed)?;
        std::fs::create_dir(scratch.path().join("demo")).map_err(failed)?;
        let home = Home::at(scratch.path().join("home"))?;
        Ok(Self { daemon: Daemon::start(&home)?, home, screen, scene: 0, scratch })
    }

    pub fn client(&mut self) -> &mut Client {
        &mut self.daemon.client
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join("demo").join(name)
    }

    /// Begins the next part of the tour.
    pub fn scene(&mut self, title: &str) {
        self.scene += 1;
        let gap = if self.scene == 1 { "" } else { "\n" };
        self.screen.say(|| format!("{gap}{}", bold(format_args!("{}. {title}", self.scene))));
    }

    pub fn tell(&self, text: &str) {
        self.screen.say(|| render::indented(text));
    }

    pub fn propose(&mut self, title: &str, script: &str) -> Result<Reviewed> {
        let mission = json!({"title": title, "deadline": "5m", "steps": [{"action": "exec", "argv": ["sh", "-c", script]}]});
        let directory = Some(self.file("").to_string_lossy().into_owned());
        self.client().call(&Propose { mission, directory, ready_now: true })
    }

    /// Approves and starts a shell script, and does not wait for it.
    pub fn start(&mut self, title: &str, script: &str) -> Result<MissionView> {
        let reviewed = self.propose(title, script)?;
        let approve = reviewed
            .approve(&self.home.operator_key()?)
            .ok_or_else(|| failed("its mission cannot be approved"))?;
        self.client().call(&approve)?;
        self.tell(&render::command_line(&["sh", "-c", script]));
        self.client().call(&Start { wait: false, ..Start::and_wait(reviewed.mission.mission) })
    }

    /// Waits until the file has `count` lines.
    pub fn await_lines(&self, name: &str, count: usize) -> Result<Vec<String>> {
        patiently("its command did not begin", || {
            Ok(Some(lines_of(&self.file(name))).filter(|lines| lines.len() >= count))
        })
    }

    /// Sends the daemon SIGKILL, and returns its process id.
    pub fn kill_daemon(&mut self) -> Result<u32> {
        let process = &mut self.daemon.process;
        process.kill().and_then(|()| process.wait()).map(|_| process.id()).map_err(failed)
    }

    pub fn restart_daemon(&mut self) -> Result<()> {
        Daemon::start(&self.home).map(|daemon| self.daemon = daemon)
    }

    pub fn audit(&mut self) -> Result<Audit> {
        self.scene("Replay the log and audit it");
        self.client().call(&api::Audit {}).inspect(|audit| self.tell(&render::audit(audit)))
    }
}

pub(super) fn lines_of(file: &Path) -> Vec<String> {
    std::fs::read_to_string(file).unwrap_or_default().lines().map(Into::into).collect()
}
