//! The connection that `launch` keeps open to the daemon, so that a stop can reach its agent.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use checkrein_actors::Unanswered;
use checkrein_actors::api::{ContinueSession, EndSession, Progress, Supervise};
use checkrein_events::{Error, ErrorKind, Hash, Name, Result, SessionId};
use checkrein_projections::view::SessionView;

use crate::Client;
use crate::shorten::shortened;

/// How often a launcher that has lost the daemon tries to connect again.
const RETRY: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(10);
/// A report that takes longer than this is left for the daemon, so that the terminal is given back.
const REPORT_PATIENCE: Duration = Duration::from_millis(2_500);
const COMMAND_CHARS_MAX: usize = 1_000;

enum SessionUpdate {
    Began(SessionId, Hash),
    Stopped,
    Ended(Result<Box<SessionView>>),
}

/// The sessions that an agent has run under so far. There is one for each daemon.
#[derive(Clone)]
pub(super) struct Sessions {
    socket: PathBuf,
    pub agent: Name,
    ids: Arc<Mutex<Vec<SessionId>>>,
}

impl Sessions {
    /// Oldest first.
    pub fn ids(&self) -> Vec<SessionId> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A new connection, with the agent's authority.
    pub fn connect(&self) -> Result<Client> {
        Client::connect(&self.socket, Some(self.agent.clone()))
    }
}

pub(super) struct LauncherConnection {
    /// The first session. After a restart of the daemon, the agent still goes by this one.
    pub session: SessionId,
    pub sessions: Sessions,
    /// The token of each session that the agent has run under, oldest first. There is one for each daemon.
    tokens: Vec<Hash>,
    /// Whether the latest of them is still open.
    is_open: bool,
    news: Receiver<SessionUpdate>,
}

#[derive(Default)]
pub(super) struct Closed {
    pub stopped: bool,
    /// The session's end, if the daemon recorded one.
    pub session: Option<SessionView>,
}

impl LauncherConnection {
    /// Returns once the session is on record. A stop makes the other end of `stop` readable.
    pub fn open(socket: PathBuf, agent: Name, command: String, stop: UnixStream) -> Result<Self> {
        let sessions = Sessions { socket, agent, ids: Arc::default() };
        let ((tell, news), line) = (mpsc::channel(), sessions.clone());
        let request = Supervise { command: shortened(&command, COMMAND_CHARS_MAX).into() };
        let halt = Arc::new(Halt { stop, tell });
        let (left, own) = (Unanswered::beside(&sessions.socket), Arc::clone(&halt));
        std::thread::spawn(move || keep_open(&line, &request, &own));
        match news.recv_timeout(PATIENCE) {
            Ok(SessionUpdate::Began(session, token)) => {
                std::thread::spawn(move || obey_left_stop(&left, &halt));
                Ok(Self { session, sessions, tokens: vec![token], is_open: true, news })
            }
            Ok(SessionUpdate::Ended(Err(error))) => Err(error),
            _ => Err(Error::unavailable(
                "daemon_unreachable",
                "the daemon did not answer, so the agent was not started",
                "See `checkrein doctor`.",
            )),
        }
    }

    /// Tells the daemon that none of the agent's processes is left.
    pub fn close(mut self, succeeded: bool, evidence: String) -> Closed {
        let mut closed = Closed::default();
        while let Ok(news) = self.news.try_recv() {
            self.apply(news, &mut closed);
        }
        // The lost sessions come first, so that a stop which waits for the latest finds them settled.
        let (mut answers, mut was_heard) = (true, false);
        for &token in &self.tokens {
            let report = EndSession { token, succeeded, evidence: evidence.clone() };
            let send = || self.sessions.connect()?.call_once(&report, None, REPORT_PATIENCE);
            let answer = answers.then(send).and_then(Result::ok);
            (answers, was_heard) = (answer.is_some(), answer == Some(true));
            if !answers {
                // If this fails too, the session stays unknown.
                let _ = Unanswered::beside(&self.sessions.socket).leave_report(token, &evidence);
            }
        }
        while was_heard
            && self.is_open
            && let Ok(news) = self.news.recv_timeout(PATIENCE)
        {
            self.apply(news, &mut closed);
        }
        closed
    }

    fn apply(&mut self, news: SessionUpdate, closed: &mut Closed) {
        match news {
            SessionUpdate::Began(_, token) => {
                self.tokens.push(token);
                self.is_open = true;
            }
            SessionUpdate::Stopped => closed.stopped = true,
            SessionUpdate::Ended(ended) => {
                (self.is_open, closed.session) = (false, ended.ok().map(|view| *view))
            }
        }
    }
}

/// The way to have the agent ended, and to tell the launcher's main thread what has happened.
struct Halt {
    stop: UnixStream,
    tell: Sender<SessionUpdate>,
}

impl Halt {
    fn now(&self) {
        let _ = self.tell.send(SessionUpdate::Stopped);
        let _ = (&self.stop).write_all(b"\n");
    }
}

/// Ends the agent once an operator has left a stop-all for a daemon that does not answer.
fn obey_left_stop(left: &Unanswered, halt: &Halt) {
    while !left.has_stop_all() {
        std::thread::sleep(RETRY);
    }
    halt.now();
}

/// Keeps a session open with whichever daemon is there, until one ends it.
fn keep_open(sessions: &Sessions, request: &Supervise, halt: &Halt) {
    let (Sessions { socket, agent, ids }, tell) = (sessions, &halt.tell);
    let (mut first, mut tokens, environment) = (None, Vec::new(), std::env::vars_os().collect());
    loop {
        let (mut open, continues, was_open) = (false, first, first.is_some());
        let mut watch = |progress| match progress {
            Progress::SessionBegan { session, token } => {
                first.get_or_insert(session);
                ids.lock().unwrap_or_else(PoisonError::into_inner).push(session);
                open = tell.send(SessionUpdate::Began(session, token)).is_ok();
                // The hello names only the first session. If this fails, a stop of a later one is unknown.
                let _ = tokens.iter().skip(1).try_for_each(|&earlier| {
                    sessions
                        .connect()?
                        .call_once(&ContinueSession::new(token, earlier), None, REPORT_PATIENCE)
                        .map(drop)
                });
                tokens.push(token);
            }
            Progress::StopSession => halt.now(),
            _ => {}
        };
        let ended = Client::connect_in_session(socket, agent.clone(), continues, &environment)
            .and_then(|mut client| client.call_with(request, None, Some(&mut watch)));
        // If a restarted daemon refuses the session, as it does after a stop-all, the agent is stopped.
        let refused = ended.as_ref().is_err_and(|error| error.kind == ErrorKind::Refused);
        if was_open && refused {
            halt.now();
        }

        let over = ended.is_ok() || refused || first.is_none();
        if open || over {
            let _ = tell.send(SessionUpdate::Ended(ended.map(Box::new)));
        }
        if over {
            return;
        }
        std::thread::sleep(RETRY);
    }
}
