//! Supervising an agent that someone else started, through its launcher.

use checkrein_events::event::{FirstProcess, Outcome, SnapshotTaken};
use checkrein_events::{
    Content, Entropy, Error, Hash, LogId, OperatorKey, OsEntropy, Result, SessionId,
    SessionSettlement, Signed,
};
use checkrein_projections::view::{SessionTally, SessionView};
use serde::{Deserialize, Serialize};

use super::context::Claim;
use super::{Call, Cx};
use crate::errors::{not_found, present};
use crate::input::at_most;
use crate::limits::{CELL_BYTES_MAX, NOTE_BYTES_MAX};
use crate::{account, session};

/// Holds a session open for as long as its launcher waits for the answer, which comes once the session has ended.
///
/// It needs a watcher: [`Progress::SessionBegan`](super::Progress::SessionBegan) lets the agent start, and [`Progress::StopSession`](super::Progress::StopSession) asks for its end.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Supervise {
    /// The agent's command line, for people.
    pub command: String,
}

/// A launcher's word that none of its agent's processes is left. It settles a session that has already ended as unknown.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
        present(services.query_readable(|query| query.session(session)).await?)
    }
}

impl EndSession {
    pub(super) async fn run(self, cx: &Cx) -> Result<bool> {
        at_most("bytes in the evidence", self.evidence.len(), NOTE_BYTES_MAX)?;
        let outcome = if self.succeeded { Outcome::Succeeded } else { Outcome::Failed };
        session::report_end(&cx.services, self.token, outcome, self.evidence).await
    }
}

/// A launcher's word that its running session goes on with the agent of one that was lost with an earlier daemon.
///
/// A stop of the lost session then reaches the running one. The answer is false if either token is not such a session's.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct ContinueSession {
    /// The running session's token.
    pub token: Hash,
    /// The lost session's token.
    pub earlier: Hash,
}

impl ContinueSession {
    /// A request with these tokens.
    pub fn new(token: Hash, earlier: Hash) -> Self {
        Self { token, earlier }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<bool> {
        session::carry_on(&cx.services, self.token, self.earlier)
    }
}

/// A launcher's word that its agent is about to start in a cell. What the cell contains is then allowed, and not only passed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct ConfineSession {
    /// The running session's token.
    pub token: Hash,
    /// The cell's first process.
    pub first: FirstProcess,
    /// What is in force in it.
    pub in_force: serde_json::Value,
}

impl ConfineSession {
    /// A request with these fields.
    pub fn new(token: Hash, first: FirstProcess, in_force: serde_json::Value) -> Self {
        Self { token, first, in_force }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<()> {
        crate::input::check_nesting(&self.in_force)?;
        let in_force = self.in_force.to_string();
        at_most("bytes in the account of the cell", in_force.len(), CELL_BYTES_MAX)?;
        at_most("bytes in the name of the system", self.first.system.len(), NOTE_BYTES_MAX)?;
        session::confine(&cx.services, self.token, self.first, &in_force).await
    }
}

/// A launcher's word that it has taken a snapshot of its agent's project.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct NoteSnapshot {
    /// The session's token.
    pub token: Hash,
    /// The snapshot.
    pub taken: SnapshotTaken,
    /// The project's folder.
    pub folder: String,
}

impl NoteSnapshot {
    /// A request with these fields.
    pub fn new(token: Hash, taken: SnapshotTaken, folder: impl Into<String>) -> Self {
        Self { token, taken, folder: folder.into() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<()> {
        at_most("bytes in the folder", self.folder.len(), NOTE_BYTES_MAX)?;
        session::note_snapshot(&cx.services, self.token, self.taken, &self.folder).await
    }
}

/// An operator's signed decision that a session whose end is unknown has none of its processes left.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SettleSession {
    /// The session.
    pub session: SessionId,
    /// How the operator found out.
    pub note: String,
    /// The note's salt.
    pub salt: [u8; 16],
    /// The signature on the [`SessionSettlement`].
    pub signed: Signed,
}

impl SettleSession {
    /// Signs the decision for `session` of `log`.
    pub fn sign(
        key: &OperatorKey,
        log: LogId,
        session: SessionId,
        note: impl Into<String>,
    ) -> Self {
        let (note, salt) = (note.into(), OsEntropy.bytes());
        let signed = key.sign(&SessionSettlement {
            log,
            session,
            note: Content::seal(salt, &note).commitment(),
        });
        Self { session, note, salt, signed }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<SessionView> {
        let (services, Self { session, note, salt, signed }) = (&cx.services, self);
        account::check_note(&note)?;
        services.query(|query| query.session(session))?.ok_or_else(|| no_such_session(session))?;
        if let Claim::New(asked) = cx.claim(Self::NAME, &(session, &note)).await? {
            session::settle(services, session, (Content::seal(salt, &note), signed), &asked)
                .await?;
        }
        present(services.query_content(|query| query.session(session)).await?)
    }
}

/// Asks what has become of a session's tool calls. It takes no longer for a session that has made many.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct TallySession {
    /// The session.
    pub session: SessionId,
}

impl TallySession {
    /// A request about `session`.
    pub fn new(session: SessionId) -> Self {
        Self { session }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<SessionTally> {
        let (services, session) = (&cx.services, self.session);
        let may_see = |view: &SessionView| cx.by.agent().is_none_or(|agent| *agent == view.agent);
        match services.query(|query| query.session(session))?.filter(may_see) {
            Some(_) => services.query(|query| query.session_tally(session)),
            None => Err(no_such_session(session)),
        }
    }
}

fn no_such_session(session: SessionId) -> Error {
    not_found("no_such_session", "session", &session.to_string(), "`checkrein sessions`")
}
