//! What `checkrein launch` leaves in the agent's environment.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_events::{Error, Name, Result, SessionId};

use crate::{Client, Home};

const AGENT: &str = "CHECKREIN_AGENT";
/// The variable by which a launcher tells its agent's hook of its gateways, as JSON.
pub(crate) const GATEWAYS_VARIABLE: &str = "CHECKREIN_GATEWAYS";
/// How many milliseconds a call may wait for a person. The client must give its hook that long and 15 seconds more.
pub(crate) const WAIT_VARIABLE: &str = "CHECKREIN_WAIT_MS";

/// The agent, and its way to the daemon.
#[derive(Clone)]
pub(crate) struct Launched {
    pub agent: Name,
    pub socket: PathBuf,
    pub session: Option<SessionId>,
    /// How long a call waits for a person before it is answered as pending.
    pub wait: Duration,
}

/// A name that is set and unusable counts, so that it cannot switch the hook off.
pub(super) fn is_launched() -> bool {
    env::var_os(AGENT).is_some()
}

/// The project. The current directory is no substitute, since the agent chooses that.
pub(super) fn root() -> Result<String> {
    absolute("CHECKREIN_ROOT").ok_or_else(|| {
        Error::input(
            "no_root",
            "CHECKREIN_AGENT is set, but CHECKREIN_ROOT is not the project's absolute path",
            "Start the agent with: checkrein launch --agent NAME -- COMMAND",
        )
    })
}

pub(super) fn user_home() -> Option<String> {
    absolute("HOME")
}

fn absolute(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|path| Path::new(path).is_absolute())
}

impl Launched {
    pub fn from_environment() -> Result<Self> {
        let agent = env::var_os(AGENT).unwrap_or_default().to_string_lossy().parse::<Name>();
        let agent = agent.map_err(|error| {
            let message = format!("{AGENT}: {error}");
            error.with_message(message)
        })?;
        let given = |variable| env::var_os(variable).filter(|path| !path.is_empty());
        let socket = match given("CHECKREIN_SOCKET") {
            Some(socket) => socket.into(),
            None => given("CHECKREIN_HOME").map_or_else(Home::by_default, Home::at)?.agent_socket(),
        };
        let wait = env::var(WAIT_VARIABLE).ok().and_then(|it| it.parse().ok()).unwrap_or(0);
        // A call is recorded even if its session cannot be told.
        let session =
            env::var(checkrein_adapters::SESSION_MARK).ok().and_then(|id| id.parse().ok());
        Ok(Self { agent, socket, session, wait: Duration::from_millis(wait) })
    }

    /// Connects to a daemon that is already running.
    pub fn connect(&self) -> Result<Client> {
        Client::connect_in_session(
            &self.socket,
            self.agent.clone(),
            self.session,
            &env::vars_os().collect(),
        )
    }
}
