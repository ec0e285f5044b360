//! Finding out whether the daemon answers, without ever waiting on it for long.

use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use checkrein_actors::api::{Call, Status};
use checkrein_adapters::os::procfs::Stat;
use checkrein_adapters::os::socket::{connect_now, listener_pid};

use crate::wire::{self, Hello, Request};
use checkrein_events::os::socket::with_short_path;

/// A question that any daemon which works answers at once, if only with a refusal.
pub(super) struct Pulse {
    /// It is `None` if the daemon has so many connections waiting that it can be given no more.
    stream: Option<UnixStream>,
    pub pid: Option<i32>,
}

impl Pulse {
    /// Asks the daemon at `socket`, unless there is none.
    pub fn take(socket: &Path) -> Option<Self> {
        let mut stream = match with_short_path(socket, connect_now) {
            Ok(stream) => stream,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                // The daemon's other socket has a queue of its own.
                let other = with_short_path(&socket.with_file_name("agent.sock"), connect_now);
                return Some(Self {
                    stream: None,
                    pid: other.ok().as_ref().and_then(listener_pid),
                });
            }
            Err(_) => return None,
        };
        let status = Request {
            call: Status::NAME.into(),
            key: None,
            watch: false,
            manner: None,
            request: Status {},
        };
        let question = [wire::line(&Hello::new(None)).ok()?, wire::line(&status).ok()?].concat();
        // A daemon that has closed the connection has shown that it works.
        let _ = stream.write_all(&question);
        Some(Self { pid: listener_pid(&stream), stream: Some(stream) })
    }

    /// Waits up to `patience` for any sign of life. It can be called again, and asks nothing new unless it has to.
    pub fn beats_within(&mut self, socket: &Path, patience: Duration) -> bool {
        let Some(stream) = &mut self.stream else {
            std::thread::sleep(patience);
            return Self::take(socket).map(|again| *self = again).is_none();
        };
        let read = stream.set_read_timeout(Some(patience)).and_then(|()| stream.read(&mut [0]));
        !read.is_err_and(|it| matches!(it.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted))
    }

    /// Whether a signal or a debugger holds the daemon, so that waiting will not help.
    pub fn is_suspended(&self) -> bool {
        self.pid.and_then(Stat::of).is_some_and(|daemon| daemon.suspended)
    }

    /// What is wrong, to begin a message with.
    pub fn trouble(&self) -> String {
        let which = self.pid.map(|pid| format!(", process {pid},")).unwrap_or_default();
        format!(
            "the daemon{which} {}",
            if self.is_suspended() { "is suspended" } else { "does not answer" }
        )
    }

    /// How to get a daemon that works again.
    pub fn remedy(&self) -> String {
        let pid = self.pid.map_or("PID".into(), |pid| pid.to_string());
        match self.is_suspended() {
            true => format!("To let it go on: kill -CONT {pid}"),
            false => format!(
                "If it stays so, `kill -9 {pid}` ends it, and the next command starts another."
            ),
        }
    }
}
