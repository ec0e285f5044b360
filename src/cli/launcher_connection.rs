//! The connection that `launch` keeps open to the daemon, so that a stop can reach its agent.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use checkrein_actors::api::{EndSession, Progress, Supervise};
use checkrein_events::{Error, ErrorKind, Hash, Name, Result, SessionId};
use checkrein_projections::view::SessionView;

use crate::Client;
use crate::shorten::shortened;

/// How often a launcher that has lost the daemon tries to connect again.
const RETRY: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(10);
const COMMAND_CHARS_MAX: usize = 1_000;

enum SessionUpdate {
    Began(SessionId, Hash),
    Stopped,
    Ended(Result<SessionView>),
}

pub(super) struct LauncherConnection {
    /// The first session. After a restart of the daemon, the agent still goes by this one.
    pub session: SessionId,
    socket: PathBuf,
    agent: Name,
    /// The token of the session that is open, if one is.
    token: Option<Hash>,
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
        let ((tell, news), line) = (mpsc::channel(), (socket.clone(), agent.clone()));
        let request = Supervise { command: shortened(&command, COMMAND_CHARS_MAX).into() };
        std::thread::spawn(move || keep_open(line, &request, &stop, &tell));
        match news.recv_timeout(PATIENCE) {
            Ok(SessionUpdate::Began(session, token)) => {
                Ok(Self { session, socket, agent, token: Some(token), news })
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
        let end = |token| {
            Client::connect(&self.socket, Some(self.agent.clone()))?.call_once(
                &EndSession { token, succeeded, evidence },
                None,
                PATIENCE,
            )
        };
        if self.token.map(end) == Some(Ok(true)) {
            while let Some(news) = self.token.and_then(|_| self.news.recv_timeout(PATIENCE).ok()) {
                self.apply(news, &mut closed);
            }
        }
        closed
    }

    fn apply(&mut self, news: SessionUpdate, closed: &mut Closed) {
        match news {
            SessionUpdate::Began(_, token) => self.token = Some(token),
            SessionUpdate::Stopped => closed.stopped = true,
            SessionUpdate::Ended(ended) => (self.token, closed.session) = (None, ended.ok()),
        }
    }
}

/// Keeps a session open with whichever daemon is there, until one ends it.
fn keep_open(
    (socket, agent): (PathBuf, Name),
    request: &Supervise,
    mut stop: &UnixStream,
    tell: &Sender<SessionUpdate>,
) {
    let mut halt = || {
        let _ = tell.send(SessionUpdate::Stopped);
        let _ = stop.write_all(b"\n");
    };
    let (mut first, environment) = (None, std::env::vars_os().collect());
    loop {
        let (mut open, continues, was_open) = (false, first, first.is_some());
        let mut watch = |progress| match progress {
            Progress::SessionBegan { session, token } => {
                first.get_or_insert(session);
                open = tell.send(SessionUpdate::Began(session, token)).is_ok()
            }
            Progress::StopSession => halt(),
            _ => {}
        };
        let ended = Client::connect_in_session(&socket, agent.clone(), continues, &environment)
            .and_then(|mut client| client.call_with(request, None, Some(&mut watch)));
        // If a restarted daemon refuses the session, as it does after a stop-all, the agent is stopped.
        let refused = ended.as_ref().is_err_and(|error| error.kind == ErrorKind::Refused);
        if was_open && refused {
            halt();
        }

        let over = ended.is_ok() || refused || first.is_none();
        if open || over {
            let _ = tell.send(SessionUpdate::Ended(ended));
        }
        if over {
            return;
        }
        std::thread::sleep(RETRY);
    }
}
