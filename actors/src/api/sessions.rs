//! Supervising an agent that someone else started, through its launcher.

use checkrein_events::event::Outcome;
use checkrein_events::{Error, Hash, Result};
use checkrein_projections::view::SessionView;
use serde::{Deserialize, Serialize};

use super::Cx;
use crate::errors::present;
use crate::input::at_most;
use crate::limits::NOTE_BYTES_MAX;
use crate::session;

/// Holds a session open for as long as its launcher waits for the answer, which comes once the session has ended.
///
/// It needs a watcher: [`Progress::SessionBegan`](super::Progress::SessionBegan) lets the agent start, and [`Progress::StopSession`](super::Progress::StopSession) asks for its end.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Supervise {
    /// The agent's command line, for people.
    pub command: String,
}

/// A launcher's word that none of its agent's processes is left.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EndSession {
    /// From [`Progress::SessionBegan`](super::Progress::SessionBegan).
    pub token: Hash,
    /// Whether the agent exited with status 0.
    pub succeeded: bool,
    /// What the launcher saw.
    pub evidence: String,
}

impl Supervise {
    pub(super) async fn run(self, cx: &Cx) -> Result<SessionView> {
        at_most("bytes in the command", self.command.len(), NOTE_BYTES_MAX)?;
        let (services, launched) = (&cx.services, cx.launched()?);
        let no_watcher =
            || Error::input("no_watcher", "a session needs a watcher", "Use `checkrein launch`.");
        let watcher = cx.watcher.as_ref().ok_or_else(no_watcher)?;
        let session =
            session::supervise(services, launched, &self.command, watcher, cx.until_abandoned())
                .await?;
        present(services.query(|query| query.session(session))?)
    }
}

impl EndSession {
    pub(super) async fn run(self, cx: &Cx) -> Result<bool> {
        at_most("bytes in the evidence", self.evidence.len(), NOTE_BYTES_MAX)?;
        let outcome = if self.succeeded { Outcome::Succeeded } else { Outcome::Failed };
        Ok(session::report_end(&cx.services, self.token, outcome, self.evidence))
    }
}
