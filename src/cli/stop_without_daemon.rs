//! A stop-all that needs no daemon.
//!
//! It leaves an order in the home. Launchers obey that by themselves, and a daemon obeys it before it sends anything.
//!
//! A command that gets no answer leaves a file in `run/unanswered/`: a stop-all, or a launcher's report. A sender looks
//! for the stop-all just before it passes its gate, so a daemon that wakes cannot send first and read its socket later.
//! A session's id is made from a token that only its launcher has, so any later daemon can tell that launcher's report
//! from its agent's.

use std::io;
use std::path::Path;

use checkrein_actors::Unanswered;
use checkrein_adapters::AskedWardens;
use checkrein_events::Error;

use super::pulse::Pulse;
use crate::daemon::own_user_name;
use crate::render::count;

/// What becomes of an order in a home that has its own log.
pub(super) const KEPT_BY_HOME: &str = "Launched agents have been told to end, and the next daemon records the stop before it does anything.";
/// What becomes of one in a node of a shared store.
pub(super) const KEPT_BY_NODE: &str = "This node obeys the stop before it does any work, but no other node knows of it until it is run again.";

/// Leaves the order for whichever daemon listens at `socket`, now or later.
pub(super) fn leave_order(socket: &Path) -> io::Result<()> {
    // A mistyped socket must not leave folders behind.
    socket.parent().map(Path::metadata).transpose()?;
    Unanswered::beside(socket).leave_stop_all(&own_user_name())
}

/// The same, made to outlast a power cut.
pub(super) fn leave_lasting_order(socket: &Path) -> io::Result<()> {
    leave_order(socket).and_then(|()| Unanswered::beside(socket).sync_stop_all())
}

/// `error`, which is why no daemon recorded a stop-all, with a word on the order that is left in its place.
pub(super) fn after(error: Error, socket: &Path, kept: &str) -> Error {
    match leave_lasting_order(socket) {
        Ok(()) => {
            let hint = format!("{}\n  {kept}", error.hint);
            error.with_hint(hint)
        }
        Err(_) => error,
    }
}

/// What could be done about the work of a daemon that does not answer.
pub(super) struct WithoutDaemon {
    ordered: io::Result<()>,
    /// Whether the daemon is known to look for the order before it sends anything.
    is_obeyed: bool,
    /// How many commands there were, and the wardens of those that have not ended. It is `None` if the daemon is out of sight.
    commands: Option<(usize, Vec<i32>)>,
}

impl WithoutDaemon {
    pub fn stop_all(socket: &Path, daemon: Option<i32>) -> Self {
        // The order comes first, or a daemon that woke could go on to a mission's next step.
        let ordered = leave_order(socket);
        let wardens = daemon.map(|daemon| AskedWardens::ask(daemon, socket));
        let commands = wardens.map(|wardens| (wardens.count(), wardens.wait()));
        let is_obeyed = daemon.is_some_and(|pid| Unanswered::beside(socket).is_read_by(pid));
        // It is on disk well enough for anything but a power cut, which ends the work too.
        let socket = socket.to_owned();
        std::thread::spawn(move || Unanswered::beside(&socket).sync_stop_all());
        Self { ordered, is_obeyed, commands }
    }

    /// It is always unknown, since only the daemon knows all that was running.
    pub fn report(&self, pulse: &Pulse) -> Error {
        let commands = match &self.commands {
            None => "Its commands could not be looked for.".into(),
            Some((0, _)) => "No running command was found.".into(),
            Some((all, left)) if left.is_empty() => {
                format!("Ended: {}, with no process left.", count(*all, "running command"))
            }
            Some((all, left)) => format!(
                "Of its {}, those under the wardens {left:?} have not ended.",
                count(*all, "command")
            ),
        };
        let (pid, remedy) = (pulse.pid.map_or("PID".into(), |pid| pid.to_string()), pulse.remedy());
        let remedy = if self.is_obeyed && self.ordered.is_ok() {
            remedy
        } else {
            format!("To be sure that it sends nothing more: kill -9 {pid}")
        };
        let order = match &self.ordered {
            Ok(()) if !self.is_obeyed => "The next daemon records the stop. This one may be too old to look for it, and so may its launched agents.".into(),
            Ok(()) => "Launched agents have been told to end. The daemon will send nothing more, and records the stop when it runs again.".into(),
            Err(error) => format!("The stop could not be left for it or for launched agents, so they may go on: {error}."),
        };
        let message = format!("{}, so the stop is not yet recorded or verified", pulse.trouble());
        let hint = format!(
            "{commands}\n  {order}\n  {remedy}\n  Then `checkrein stop --all` names whatever is still unknown."
        );
        Error::unknown("stopped_without_daemon", message, hint)
    }
}
