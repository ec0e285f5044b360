//! A connection to the daemon.

mod transport;

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use checkrein_actors::api::{Call, Progress};
use checkrein_adapters::Secrets;
use checkrein_events::event::Manner;
use checkrein_events::{
    Clock, Code, Error, Name, OperatorKey, OsEntropy, Result, SessionId, SystemClock,
};
use checkrein_projections::view::StopView;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(feature = "cli")]
pub(crate) use self::transport::TlsStream;
pub(crate) use self::transport::Transport;
use crate::wire::{self, Challenge, Hello, OperatorChallenge, Request, Response};
use checkrein_events::os::socket::with_short_path;

/// An actor that fails under a request is back within a few tries.
const ATTEMPTS_MAX: usize = 4;

/// A blocking connection to a daemon, which takes one request at a time.
#[derive(Debug)]
pub struct Client {
    socket: BufReader<Transport>,
    /// Sent with the first request: the hello, or an owner's answer to the challenge.
    hello: Vec<u8>,
    line: Vec<u8>,
    /// The operator's key, until it has been proved. That waits for the first request, whose patience then covers it.
    unproved: Option<OperatorKey>,
    /// How the next request's signature came about.
    manner: Option<Manner>,
    /// The socket and agent to connect to again, if the daemon turns out to be of release 0.1.0.
    if_older: Option<(PathBuf, Option<Name>)>,
}

/// A key that no other request has.
pub(crate) fn fresh_key() -> String {
    checkrein_events::RequestTag::made_up_key(SystemClock.now(), &OsEntropy)
}

fn unreachable(socket: &Path, error: &io::Error) -> Error {
    let socket = socket.display();
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => Code::DaemonNotRunning.error(
            format!("no daemon is listening at {socket}"),
            "An operator can start it with: checkrein up",
        ),
        io::ErrorKind::PermissionDenied => Error::unavailable(
            "daemon_unreachable",
            format!("the daemon's socket {socket} cannot be opened: {error}"),
            "If this shell is in an agent's sandbox, use Checkrein's MCP tools: the agent's client runs them outside it, once an operator has run `checkrein mcp install`. Otherwise, check that this user may enter the socket's folder.",
        ),
        _ => Error::unavailable(
            "daemon_unreachable",
            format!("the daemon's socket {socket} cannot be opened: {error}"),
            "Check that this user may enter its folder, and that no sandbox hides it.",
        ),
    }
}

fn lost(why: impl std::fmt::Display) -> Error {
    Code::DaemonLost.error(
        format!(
            "the daemon did not answer ({why}), so the request may or may not have taken effect"
        ),
        "See `checkrein missions` and `checkrein quarantine`. Nothing is sent again by itself.",
    )
}

/// Whether `error` is what a daemon of 0.1.0 says to a hello or a request that has one of the later fields.
fn refuses_later_field(error: &Error) -> bool {
    let fields = ["session", "secrets", "operator", "manner"]
        .map(|name| format!("request is malformed: unknown field `{name}`"));
    error.code == "bad_request"
        && fields.iter().any(|field| error.message.starts_with(&format!("the {field}")))
}

fn too_old(error: Error, call: &str) -> Error {
    if !error.is(Code::UnknownCall) {
        return error;
    }
    error
        .with_message(format!("the daemon is older than this program, and has no `{call}` call"))
        .with_hint("Run `checkrein down`, which stops the missions that are running. The next command starts the new daemon.")
}

impl Client {
    /// Connects to the daemon at `socket`. With an `agent`, the connection has only that agent's authority.
    pub fn connect(socket: &Path, agent: Option<Name>) -> Result<Self> {
        Self::open(socket, &Hello::new(agent))
    }

    /// Connects as a launched `agent`, or as its launcher. See [`Options::session`] and [`Options::secrets`].
    ///
    /// Of `environment`, only the variables whose names look secret are sent.
    ///
    /// [`Options::session`]: checkrein_actors::api::Options::session
    /// [`Options::secrets`]: checkrein_actors::api::Options::secrets
    pub fn connect_in_session(
        socket: &Path,
        agent: Name,
        session: Option<SessionId>,
        environment: &Secrets,
    ) -> Result<Self> {
        let secrets =
            Some(environment.secret_variables().collect()).filter(|it| *it != Secrets::default());
        Self::open(socket, &Hello { session, secrets, ..Hello::new(Some(agent)) })
    }

    /// Connects as the operator who holds `key`, on the operators' socket.
    ///
    /// The log then names that key for each request, and its role applies. A key that the log does not know changes
    /// nothing: the caller is its Unix user, as with [`Client::connect`].
    pub fn connect_as_operator(socket: &Path, key: &OperatorKey) -> Result<Self> {
        let client =
            Self::open(socket, &Hello { operator: Some(key.public()), ..Hello::new(None) })?;
        Ok(Self { unproved: Some(key.clone()), ..client })
    }

    /// Connects as the owner who holds `key`, on any of the daemon's sockets. It can make each [`OwnerCall`].
    ///
    /// If no agent is bound to the key, the first request fails with `not_an_owner`.
    ///
    /// [`OwnerCall`]: checkrein_actors::api::OwnerCall
    pub fn connect_as_owner(socket: &Path, key: &OperatorKey) -> Result<Self> {
        let hello = Hello { owner: Some(key.public()), ..Hello::new(None) };
        let mut client = Self::open(socket, &hello)?;
        let challenge: Challenge =
            client.send(&[], &mut drop).map_err(|error| match error.is(Code::DaemonLost) {
                // Nothing has been asked yet, so nothing is in doubt.
                true => unreachable(socket, &io::ErrorKind::ConnectionRefused.into()),
                false => error,
            })?;
        client.hello = wire::line(&key.sign(&challenge)).map_err(lost)?;
        Ok(client)
    }

    fn open(socket: &Path, hello: &Hello) -> Result<Self> {
        let stream = with_short_path(socket, |path| UnixStream::connect(path));
        let stream = stream.map_err(|error| unreachable(socket, &error))?;
        let if_older = hello.owner.is_none().then(|| (socket.to_owned(), hello.agent.clone()));
        Ok(Self {
            hello: wire::line(hello).map_err(lost)?,
            if_older,
            ..Self::over(Transport::Socket(stream))
        })
    }

    /// A client on a connection whose caller is already known.
    pub(crate) fn over(transport: Transport) -> Self {
        let socket = BufReader::with_capacity(64 << 10, transport);
        Self {
            socket,
            hello: Vec::new(),
            line: Vec::new(),
            unproved: None,
            manner: None,
            if_older: None,
        }
    }

    /// Says how a person came to sign the mission that the next request approves. See [`Options::manner`].
    ///
    /// [`Options::manner`]: checkrein_actors::api::Options::manner
    pub fn signed(&mut self, manner: Manner) -> &mut Self {
        self.manner = Some(manner);
        self
    }

    /// Makes a request under a fresh key.
    pub fn call<C: Call>(&mut self, request: &C) -> Result<C::Reply> {
        self.call_with(request, None, None)
    }

    /// Makes a request under `key`, or a fresh one, and tells `watch` of its progress.
    pub fn call_with<C: Call>(
        &mut self,
        request: &C,
        key: Option<&str>,
        mut watch: Option<&mut dyn FnMut(Progress)>,
    ) -> Result<C::Reply> {
        let key = Some(key.map_or_else(fresh_key, Into::into));
        let mut request = Request {
            call: C::NAME.into(),
            key,
            watch: watch.is_some(),
            manner: self.manner.take(),
            request,
        };
        let mut watch =
            |progress| watch.iter_mut().for_each(|watch| watch(Progress::clone(&progress)));
        for _ in 1..ATTEMPTS_MAX {
            match self.exchange(&mut request, &mut watch) {
                // Sending it again is safe, since the daemon carries out a request key only once.
                Err(error) if error.is(Code::ActorRestarted) => {}
                answer => return answer,
            }
        }
        self.exchange(&mut request, &mut watch)
    }

    /// Sends a request once and never again, under `key` or a fresh one. It gives up if the daemon is silent for `patience`.
    pub fn call_once<C: Call>(
        &mut self,
        request: &C,
        key: Option<&str>,
        patience: std::time::Duration,
    ) -> Result<C::Reply> {
        self.socket.get_ref().set_timeouts(Some(patience)).map_err(lost)?;
        let key = Some(key.map_or_else(fresh_key, Into::into));
        let mut request = Request {
            call: C::NAME.into(),
            key,
            watch: false,
            manner: self.manner.take(),
            request,
        };
        let answer = self.exchange(&mut request, &mut drop);
        // This can fail only on a broken socket, which the next request will report. The answer still stands.
        let _ = self.socket.get_ref().set_timeouts(None);
        answer
    }

    /// Another handle on the connection, by which a request that waits can be given up.
    #[cfg(feature = "cli")]
    pub(crate) fn socket(&self) -> io::Result<std::os::fd::OwnedFd> {
        std::os::fd::AsFd::as_fd(self.socket.get_ref()).try_clone_to_owned()
    }

    /// Makes one of the calls that the daemon answers itself.
    pub(crate) fn ask_daemon<Reply: DeserializeOwned>(&mut self, call: &str) -> Result<Reply> {
        self.exchange(
            &mut Request { call: call.into(), key: None, watch: false, manner: None, request: () },
            &mut drop,
        )
    }

    /// Shuts the daemon down, and returns the stops that this took.
    pub fn shut_down(mut self) -> Result<Vec<StopView>> {
        let stops = self.ask_daemon(wire::SHUT_DOWN)?;
        // The socket closes as the process ends.
        let _ = self.socket.fill_buf();
        Ok(stops)
    }

    fn exchange<Reply: DeserializeOwned>(
        &mut self,
        request: &mut Request<impl Serialize>,
        watch: &mut dyn FnMut(Progress),
    ) -> Result<Reply> {
        let line = wire::line(&*request).map_err(|error| {
            Error::input(
                "bad_request",
                format!("the request cannot be sent: {error}"),
                "Use UTF-8 text.",
            )
        })?;
        if line.len() > wire::REQUEST_BYTES_MAX {
            return Err(wire::too_large());
        }
        match self.prove(watch).and_then(|()| self.send(&line, watch)) {
            // A daemon from before an upgrade may still be running. It refused the line, and so did nothing.
            Err(error)
                if refuses_later_field(&error)
                    && let Some((socket, agent)) = self.if_older.take() =>
            {
                let patience = self.socket.get_ref().timeout().map_err(lost)?;
                *self = Self::connect(&socket, agent)?;
                self.socket.get_ref().set_timeouts(patience).map_err(lost)?;
                request.manner = None;
                self.send(&wire::line(&*request).map_err(lost)?, watch)
                    .map_err(|error| too_old(error, &request.call))
            }
            answer => answer.map_err(|error| too_old(error, &request.call)),
        }
    }

    fn prove(&mut self, watch: &mut dyn FnMut(Progress)) -> Result<()> {
        let Some(key) = self.unproved.take() else { return Ok(()) };
        let challenge: Challenge = self.send(&[], watch)?;
        self.hello = wire::line(&key.sign(&OperatorChallenge(&challenge))).map_err(lost)?;
        Ok(())
    }

    fn send<Reply: DeserializeOwned>(
        &mut self,
        line: &[u8],
        watch: &mut dyn FnMut(Progress),
    ) -> Result<Reply> {
        let hello = std::mem::take(&mut self.hello);
        // A daemon that refuses a connection may close it first, and its reason is still there to read.
        let _ = self
            .socket
            .get_mut()
            .write_all(&hello)
            .and_then(|()| self.socket.get_mut().write_all(line))
            .and_then(|()| self.socket.get_mut().flush());
        loop {
            self.line.clear();
            self.socket.read_until(b'\n', &mut self.line).map_err(lost)?;
            if !self.line.ends_with(b"\n") {
                return Err(lost("it closed the connection"));
            }
            match serde_json::from_slice(&self.line).map_err(lost)? {
                Response::Progress(progress) => watch(progress),
                Response::Reply(reply) => return Ok(reply),
                Response::Error(error) => return Err(error),
            }
        }
    }
}
