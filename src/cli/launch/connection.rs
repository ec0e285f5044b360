//! The connection that `launch` keeps open to the daemon, so that a stop can reach its agent.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use checkrein_actors::Unanswered;
use checkrein_actors::api::{
    ConfineSession, ContinueSession, EndSession, NoteSnapshot, Progress, Supervise,
};
use checkrein_events::event::{FirstProcess, Moment, SnapshotTaken};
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

/// What a launcher puts on its session's record.
#[derive(Clone)]
pub(super) enum Note {
    Cell(FirstProcess, serde_json::Value),
    /// With the project's folder.
    Snapshot(Moment, Hash, String),
}

#[derive(Default)]
struct Known {
    /// Each session with its token, oldest first.
    sessions: Vec<(SessionId, Hash)>,
    /// What each later session must be told too.
    lasting: Vec<Note>,
}

/// The sessions that an agent has run under so far. There is one for each daemon.
#[derive(Clone)]
pub(super) struct Sessions {
    pub socket: PathBuf,
    pub agent: Name,
    known: Arc<Mutex<Known>>,
}

impl Sessions {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Oldest first.
    pub fn ids(&self) -> Vec<SessionId> {
        self.known().sessions.iter().map(|(id, _)| *id).collect()
    }

    /// Records `note` in the latest session. The last snapshot goes in every one, since any of their ids may be used to undo.
    pub fn record(&self, note: Note) -> Result<()> {
        let mut known = self.known();
        let is_last = matches!(note, Note::Snapshot(Moment::End, ..));
        known.lasting.extend(
            matches!(note, Note::Cell(..) | Note::Snapshot(Moment::Start, ..))
                .then(|| note.clone()),
        );
        let sessions = known.sessions
            [if is_last { 0 } else { known.sessions.len().saturating_sub(1) }..]
            .to_vec();
        drop(known);
        sessions.into_iter().try_for_each(|session| self.send(session, note.clone()))
    }

    fn send(&self, (session, token): (SessionId, Hash), note: Note) -> Result<()> {
        match note {
            Note::Cell(first, in_force) => self.connect()?.call_once(
                &ConfineSession::new(token, first, in_force),
                None,
                PATIENCE,
            ),
            Note::Snapshot(moment, digest, folder) => self.connect()?.call_once(
                &NoteSnapshot::new(token, SnapshotTaken { session, moment, digest }, folder),
                None,
                REPORT_PATIENCE,
            ),
        }
    }

    fn add(&self, session: (SessionId, Hash)) {
        let mut known = self.known();
        known.sessions.push(session);
        let lasting = known.lasting.clone();
        drop(known);
        // If this fails, the agent's calls are only passed, and the session's changes are found under the first one's id.
        let _ = lasting.into_iter().try_for_each(|note| self.send(session, note));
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
        let sessions = Sessions { socket, agent, known: Arc::default() };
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
    let (Sessions { socket, agent, .. }, tell) = (sessions, &halt.tell);
    let (mut first, mut tokens, environment) = (None, Vec::new(), std::env::vars_os().collect());
    loop {
        let (mut open, continues, was_open) = (false, first, first.is_some());
        let mut watch = |progress| match progress {
            Progress::SessionBegan { session, token } => {
                first.get_or_insert(session);
                sessions.add((session, token));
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
