//! What a warden waits for: a child's end, a request to stop, or its deadline.

use std::io::{self, Read};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use libc::{SIGCHLD, c_int};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::os::machine::since_boot;

/// A wait does not count the time for which the machine is suspended, so the deadline is looked at this often.
const WAIT_MAX: Duration = Duration::from_secs(5);

/// A runtime that works stops a command at its deadline and records why. The warden acts only if that has not come by now.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);

/// Sockets that signal handlers write to, so that no signal is missed between a check and a wait.
pub(super) struct Wakeups {
    children: UnixStream,
    /// Never read, so it stays readable once a stop has been asked.
    stops: UnixStream,
    /// The other end of `stops`, which would read as a stop if it were closed.
    _asker: UnixStream,
    /// As a time since boot, which goes on while the machine is suspended.
    deadline: Option<Duration>,
}

impl Wakeups {
    pub fn stopped_by(signals: &[c_int]) -> io::Result<Self> {
        let (stops, _asker) = listen(signals)?;
        Ok(Self { children: listen(&[SIGCHLD])?.0, stops, _asker, deadline: None })
    }

    /// Makes the passing of `time`, and of a margin, count as a request to stop.
    pub fn stop_after(&mut self, time: Option<Duration>) {
        self.deadline =
            time.map(|time| since_boot().saturating_add(time).saturating_add(DEADLINE_MARGIN));
    }

    fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_sub(since_boot()))
    }

    /// Waits for an order on `control`, or for its end. False if a signal asks for a stop first.
    pub fn until_order(&self, control: &UnixStream) -> bool {
        readable([&self.stops, control], None) && !readable([&self.stops], Some(Duration::ZERO))
    }

    /// Nothing follows an order on `control` before the report, so it is readable only once it has ended.
    pub fn stop_is_asked(&self, control: &UnixStream) -> bool {
        readable([&self.stops, control], Some(Duration::ZERO))
            || self.time_left() == Some(Duration::ZERO)
    }

    /// Waits until a child may have ended or a stop is asked. True for a stop.
    pub fn child_or_stop(&self, control: &UnixStream) -> bool {
        readable(
            [&self.children, &self.stops, control],
            self.time_left().map(|it| it.min(WAIT_MAX)),
        );
        self.forget_children();
        self.stop_is_asked(control)
    }

    /// Waits until a child may have ended, or for `timeout`.
    pub fn child(&self, timeout: Duration) {
        readable([&self.children], Some(timeout));
        self.forget_children();
    }

    fn forget_children(&self) {
        let _ = (&self.children).read(&mut [0; 1024]);
    }
}

fn listen(signals: &[c_int]) -> io::Result<(UnixStream, UnixStream)> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    for &signal in signals {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok((reader, writer))
}

fn readable<const N: usize>(sockets: [&UnixStream; N], timeout: Option<Duration>) -> bool {
    let mut polled = sockets.map(|socket| PollFd::new(socket, PollFlags::IN));
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    rustix::io::retry_on_intr(|| poll(&mut polled, timeout.as_ref())).is_ok_and(|ready| ready > 0)
}
