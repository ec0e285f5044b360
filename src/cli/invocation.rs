//! One run of a command: whom it acts as, which home it uses, and its connection to the daemon.

use std::path::PathBuf;

use checkrein_actors::api::{Call, ListOperators};
use checkrein_adapters::os::state::ProcessState;
use checkrein_adapters::{Caller, Secrets};
use checkrein_events::{Code, Error, ErrorKind, Name, OperatorKey, Result, visible};

use super::args::{Cli, RequestKeyFlag};
use super::remote::Remote;
use super::silence::{IfFrozen, Silence};
use super::store;
use crate::config::{self, Config};
use crate::document::Document;
use crate::endpoint::{Endpoint, TOKEN_VARIABLE};
use crate::render::{self, Screen};
use crate::{Ambition, Client, Home, Partition, daemon};

pub(super) struct Invocation {
    pub screen: Screen,
    /// Agents that are given a socket need no home.
    home: Result<Home>,
    pub agent: Option<Name>,
    pub given_socket: Option<PathBuf>,
    /// The daemon on the network that it talks to, if it talks to one.
    pub remote: Option<Remote>,
    /// It connects as the owner who holds the home's key, and not as an operator.
    pub is_owner: bool,
    /// The archives that it reads in place of a daemon.
    pub archives: Vec<PathBuf>,
    only_reads: bool,
    client: Option<Client>,
    reader: Option<daemon::Reader>,
    silence: Option<Silence>,
}

impl Invocation {
    pub fn new(cli: &Cli) -> Result<Self> {
        let archives = cli.archives.clone();
        if !archives.is_empty() && !cli.command.reads_archives() {
            let message = "an archive can only be read, so this command does not take --archive";
            return Err(Error::input(
                "bad_usage",
                message,
                "It goes with lists, `show`, `why` and `console`.",
            ));
        }
        // A name that is set and unusable must not fall back to an operator's authority.
        let agent =
            std::env::var_os("CHECKREIN_AGENT").map(|name| name.to_string_lossy().parse::<Name>());
        let agent = agent.transpose().map_err(|error| {
            let message = format!("CHECKREIN_AGENT: {error}");
            error.with_message(message)
        })?;
        let given_socket =
            std::env::var_os("CHECKREIN_SOCKET").filter(|path| !path.is_empty()).map(PathBuf::from);
        let home = cli.home.as_ref().filter(|path| !path.is_empty());
        let home = home.map_or_else(Home::by_default, Home::at);
        // A launched agent is given a socket, and that holds whatever its launcher's environment said.
        let remote = match given_socket {
            Some(_) => None,
            None if !archives.is_empty() => None,
            None => Remote::from_environment(&cli.command, home.as_ref().ok(), agent.as_ref())?,
        };
        let agent = agent.or_else(|| Some(remote.as_ref()?.token.as_ref()?.agent().clone()));
        let home = match home {
            // An agent, or a command that was given a socket, talks only to that socket and needs no choice of store.
            Ok(home) if agent.is_none() && given_socket.is_none() && remote.is_none() => {
                Ok(store::choose(home, cli)?)
            }
            home => home,
        };
        let (screen, only_reads) = (Screen { json: cli.json }, cli.command.only_reads());
        let shared_store = home.as_ref().is_ok_and(|home| home.partition().is_some());
        let if_frozen = IfFrozen::of(&cli.command, agent.is_none(), shared_store)
            .filter(|_| archives.is_empty());
        let silence = if_frozen.map(|if_frozen| Silence::watch(screen, if_frozen));
        Ok(Self {
            screen,
            home,
            agent,
            given_socket,
            remote,
            is_owner: false,
            archives,
            only_reads,
            client: None,
            reader: None,
            silence,
        })
    }

    /// The same authority and home with no connection yet, for another thread.
    pub fn another(&self) -> Self {
        let (home, agent, given_socket) =
            (self.home.clone(), self.agent.clone(), self.given_socket.clone());
        Self {
            home,
            agent,
            given_socket,
            remote: self.remote.clone(),
            archives: self.archives.clone(),
            client: None,
            reader: None,
            silence: None,
            ..*self
        }
    }

    /// Makes later calls go to the daemon that is running now. It starts none.
    pub fn use_running_daemon(&mut self) -> Result<()> {
        self.client = Some(self.connect()?);
        Ok(())
    }

    /// The command has started what it runs for a long time, so nothing more is said about waiting.
    pub fn hand_over_terminal(&mut self) {
        self.silence = None;
    }

    /// Begins to say when the daemon keeps the command waiting, for a command that could not have that thread at first.
    pub fn watch_for_silence(&mut self) {
        self.silence = Some(Silence::watch(self.screen, IfFrozen::Wait));
    }

    fn rely_on_daemon(&self) {
        if let (Some(silence), Ok(socket)) = (&self.silence, self.socket()) {
            silence.relies_on(socket);
        }
    }

    /// The partition in PostgreSQL that the command means, if it means one.
    pub fn partition(&self) -> Option<&Partition> {
        self.home()?.partition()
    }

    /// Refuses an agent a command that only an operator may give.
    pub fn check_operator(&self, what: &str) -> Result<()> {
        let Some(agent) = &self.agent else { return Ok(()) };
        let message = format!(
            "`{what}` is for operators, and {} makes this agent {agent}",
            if self.remote.is_some() { TOKEN_VARIABLE } else { "CHECKREIN_AGENT" }
        );
        Err(Error::refused("operator_only", message, "Ask an operator to do it."))
    }

    /// The home, for a command that only an operator may give.
    pub fn operator_home(&self, what: &str) -> Result<&Home> {
        self.check_operator(what)?;
        self.home.as_ref().map_err(Error::clone)
    }

    /// The home, if there is one, to pass on to another command.
    pub fn home(&self) -> Option<&Home> {
        self.home.as_ref().ok()
    }

    /// The home's settings, for work that needs no home and is done in this process.
    pub fn config(&self) -> Result<Config> {
        self.home.as_ref().map_or_else(|_| Ok(Config::default()), config::read)
    }

    /// The key to sign with. A new one is made only for a log that has none, since no other would accept it.
    pub fn operator_key(&mut self, what: &str) -> Result<OperatorKey> {
        let home = self.operator_home(what)?.clone();
        let rotating = home.next_key_file().exists();
        if home.key_file().exists() && !rotating {
            return home.operator_key();
        }
        let known = self.call(&ListOperators {})?.operators;
        // A rotation was cut short after the log had taken the new key.
        if rotating
            && home
                .next_operator_key()
                .is_ok_and(|next| known.iter().any(|view| view.key == next.public()))
        {
            home.adopt_next_operator_key()?;
            self.use_running_daemon()?;
        }
        if !known.is_empty() && !home.key_file().exists() {
            return Err(key_lost(&home));
        }
        home.operator_key()
    }

    /// Whether it talks to a daemon other than its home's, which it therefore cannot start.
    pub fn is_elsewhere(&self) -> bool {
        self.given_socket.is_some() || self.remote.is_some()
    }

    /// The directory that stands for "here" in a request. On another machine it would mean something else.
    pub fn directory(&self) -> Result<String> {
        let Some(remote) = &self.remote else { return current_directory() };
        let message = format!(
            "this needs the current directory, and the daemon is at {}",
            remote.server.origin()
        );
        Err(Error::input(
            "local_only",
            message,
            "Name the mission's account, or give a whole path on the daemon's machine.",
        ))
    }

    /// All that another thread needs in order to connect as this command does.
    pub fn endpoint(&self) -> Result<Endpoint> {
        let endpoint = match (self.remote.clone(), &self.agent) {
            (Some(Remote { server, token: Some(token) }), _) => {
                Endpoint::RemoteAgent(server, token)
            }
            (Some(Remote { server, .. }), _) => {
                Endpoint::RemoteOperator(server, self.home.clone()?)
            }
            (None, Some(agent)) => Endpoint::Agent(self.socket()?, agent.clone()),
            (None, None) => Endpoint::Operator(self.socket()?, self.home().cloned()),
        };
        Ok(if self.is_owner { endpoint.into_owner() } else { endpoint })
    }

    /// The daemon's socket, if it is on this machine.
    pub fn socket(&self) -> Result<PathBuf> {
        self.remote.as_ref().map_or(Ok(()), |remote| Err(remote.local_only()))?;
        match (&self.given_socket, &self.agent) {
            (Some(socket), _) => Ok(socket.clone()),
            (None, Some(_)) => Ok(self.home.clone()?.agent_socket()),
            (None, None) => Ok(self.home.clone()?.operator_socket()),
        }
    }

    /// A new connection to a daemon that is already running.
    pub fn connect(&self) -> Result<Client> {
        self.rely_on_daemon();
        if self.is_owner {
            return self.endpoint()?.connect();
        }
        match (&self.reader, self.home().filter(|home| home.partition().is_some())) {
            (Some(reader), _) => reader.connect(),
            (None, Some(home)) => daemon::connect(home),
            (None, None) => {
                self.endpoint()?.connect().map_err(|error| self.unless_a_service_holds_home(error))
            }
        }
    }

    /// `error`, or the better reason why nothing listens at the home's socket.
    fn unless_a_service_holds_home(&self, error: Error) -> Error {
        let home = self.home().filter(|_| error.is(Code::DaemonNotRunning) && !self.is_elsewhere());
        home.and_then(|home| home.check_no_service().err()).unwrap_or(error)
    }

    /// The connection to the daemon, which an operator starts if need be.
    pub fn client(&mut self) -> Result<&mut Client> {
        let client = match self.client.take() {
            Some(client) => client,
            None if !self.archives.is_empty() => {
                self.reader.insert(daemon::Reader::of_archives(&self.archives, None)?).connect()?
            }
            None if self.agent.is_some() || self.is_elsewhere() => self.connect()?,
            None if self.only_reads => self.connect_to_read()?,
            None => self.start_daemon()?,
        };
        Ok(self.client.insert(client))
    }

    /// A read never claims a partition, and does not need a home that can be written. A reader serves it instead.
    fn connect_to_read(&mut self) -> Result<Client> {
        let home = self.home.clone()?;
        let reader = match home.partition() {
            Some(_) => match self.connect() {
                Err(_) => {
                    store::check_not_set_back(Some(&home))?;
                    daemon::Reader::start(&home)?
                }
                connected => return connected,
            },
            None => match self.start_daemon() {
                Err(error) => read_in_place_of_daemon(&home, error)?,
                connected => return connected,
            },
        };
        self.reader.insert(reader).connect()
    }

    fn start_daemon(&self) -> Result<Client> {
        self.rely_on_daemon();
        let home = self.home.clone()?;
        let is_new =
            home.partition().is_none() && home.membership().is_none() && !home.has_own_log();
        let client = daemon::connect_or_start(&home, Ambition::Write)?;
        // Without this note, an audit or a backup of the wrong home would succeed and look fine.
        if is_new && self.only_reads {
            let path = render::quoted(&home.path().to_string_lossy());
            render::note(&format!("note: {path} had no log, so an empty one was begun."));
        }
        Ok(client)
    }

    pub fn call<C: Call>(&mut self, request: &C) -> Result<C::Reply> {
        self.client()?.call(request)
    }

    pub fn call_keyed<C: Call>(&mut self, request: &C, key: &RequestKeyFlag) -> Result<C::Reply> {
        self.client()?.call_with(request, key.key.as_deref(), None)
    }

    /// Makes a request that was read from `document`. An error about one of its fields names the file and the line.
    pub fn call_about<C: Call>(
        &mut self,
        document: Option<&Document>,
        request: &C,
        key: &RequestKeyFlag,
    ) -> Result<C::Reply> {
        // Connecting may start the daemon, and an error from that is about config.toml, not about `document`.
        self.client()?;
        self.call_keyed(request, key).map_err(|error| match document {
            Some(document) => document.locate(error),
            None => error,
        })
    }

    /// The environment that an operator's missions inherit, without the database's URL. An agent passes none, and
    /// none goes to another machine.
    pub fn environment(&self) -> Option<Secrets> {
        self.environment_of(&Caller { state: ProcessState::own(), warden: None })
    }

    /// The same, with whatever else `caller` lends.
    pub fn environment_of(&self, caller: &Caller) -> Option<Secrets> {
        // An attached command has the database's URL anyway. Under a name that looks secret, it is masked in that one's output.
        let passed = std::env::vars_os().filter_map(|(name, value)| {
            match name == crate::endpoint::STORE_VARIABLE {
                true => caller.warden.is_some().then(|| ("CHECKREIN_STORE_SECRET".into(), value)),
                false => Some((name, value)),
            }
        });
        (self.agent.is_none() && self.remote.is_none()).then(|| caller.lent_with(passed))
    }
}

/// A reader of the home's own log, whose daemon did not start because of `failure`.
fn read_in_place_of_daemon(home: &Home, failure: Error) -> Result<daemon::Reader> {
    let would_fail_too = failure.is(Code::LogDamaged)
        || failure.is(Code::StoreLocked)
        || failure.code == "service_holds_home";
    if failure.kind != ErrorKind::Unavailable || would_fail_too || !home.has_own_log() {
        return Err(failure);
    }
    match daemon::Reader::start(home) {
        Ok(reader) => {
            render::note(&format!(
                "note: no daemon could start ({}), so the log is read as it was left. What it shows as running is unknown.",
                visible(&failure.message)
            ));
            Ok(reader)
        }
        // A daemon has the log after all, or the reader has nothing to add.
        Err(error) if error.is(Code::StoreLocked) || error == failure => Err(failure),
        Err(error) if error.is(Code::LogDamaged) => Err(error),
        Err(error) => {
            let message = format!("{failure}; nor can the log be read without a daemon: {error}");
            Err(failure.with_message(message))
        }
    }
}

pub(super) fn current_directory() -> Result<String> {
    let unusable = |why: &dyn std::fmt::Display| {
        Error::input(
            "bad_dir",
            format!("the current directory cannot be used: {why}"),
            "Change to another directory.",
        )
    };
    let directory = std::env::current_dir().map_err(|error| unusable(&error))?;
    directory.into_os_string().into_string().map_err(|_| unusable(&"its path is not UTF-8"))
}

pub(super) fn key_lost(home: &Home) -> Error {
    let fault = if home.key_file().exists() { "holds another" } else { "is missing" };
    Error::refused(
        "key_lost",
        format!(
            "this home has the key of none of this log's operators: {} {fault}",
            home.key_file().display()
        ),
        "Put the key back, or have another operator add a new one (`checkrein operator key`). If every key is lost, `export` the log and `restore` it into a new home.",
    )
}
