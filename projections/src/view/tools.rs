use checkrein_events::event::{Cause, FirstProcess, Moment, Outcome};
use checkrein_events::{Hash, Name, Position, ReceiptId, SessionId, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Verdict, WhoAndWhen};

/// Whose word a receipt is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Assurance {
    /// The runtime made the send.
    Enforced,
    /// An agent's client made it, and says that it asked first and how it went.
    Reported,
}

/// The policy for an agent's own tools.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PolicyView {
    /// The agent.
    pub agent: Name,
    /// Who signed it.
    pub approver: String,
    /// When.
    pub approved_at: Timestamp,
    /// Where that stands in the log.
    pub position: Position,
    /// Its default and its rules.
    pub policy: Option<Value>,
}

/// Where a tool call stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ToolCallState {
    /// The client was told that it may run.
    Allowed,
    /// It waits for an operator.
    Pending,
    /// An operator has approved it, and an identical call has yet to collect that.
    Approved,
    /// The policy denies it.
    Denied,
    /// An operator turned it down, or it was stopped while it waited.
    Rejected,
    /// Its time ran out or its session ended, and it was not run.
    Expired,
}

/// The receipt of one call of an agent's own tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ToolCallView {
    /// Its id.
    pub receipt: ReceiptId,
    /// Always reported.
    pub assurance: Assurance,
    /// Whose it is.
    pub agent: Name,
    /// The session that it was made in. A call from an agent runtime, or from an agent with no launcher, has none.
    pub session: Option<SessionId>,
    /// The folder that its agent was launched in.
    pub folder: Option<String>,
    /// The tool.
    pub tool: String,
    /// What was asked, with secrets masked.
    pub request: Option<Value>,
    /// What an approval signs.
    pub digest: Hash,
    /// Where it stands.
    pub state: ToolCallState,
    /// The policy's reason, or the operator's for a rejection.
    pub reason: Option<String>,
    /// The position of the policy that judged it.
    pub policy: Position,
    /// Who signed for it: the policy's approver if that allowed it, and otherwise its own. A rejected call has none.
    pub approver: Option<String>,
    /// When it was first asked.
    pub asked_at: Timestamp,
    /// Until when it can be approved and collected, if it had to ask. The end of its session ends that too.
    pub expires: Option<Timestamp>,
    /// Not sent unless it was allowed, and then unknown until its client reports.
    pub outcome: Outcome,
    /// When its client reported.
    pub reported_at: Option<Timestamp>,
    /// What its client said.
    pub evidence: Option<String>,
    /// Who approved this one call and when, even if it was rejected later.
    pub approved: Option<WhoAndWhen>,
    /// Who rejected or stopped it, and when.
    pub rejected: Option<WhoAndWhen>,
    /// Whether it was stopped while it waited. Unlike a rejection, that cannot be taken back.
    #[serde(default)]
    pub stopped: bool,
    /// Whether the policy only passed it, and left the client's own rules to decide.
    #[serde(default)]
    pub passed: bool,
    /// Whether it was let through, and the policy marks it as leaving the machine.
    #[serde(default)]
    pub outward: bool,
    /// Whether it may or may not have happened. A call that ended, and whose client just does not say how, is not in doubt.
    #[serde(default)]
    pub in_doubt: bool,
    /// Whether its client reported another command or other files than were judged.
    #[serde(default)]
    pub altered: bool,
    /// If so, the `command` and the `paths` that it reported.
    pub ran_as: Option<Value>,
    /// What the file system said about the request.
    pub surroundings: Option<Value>,
    /// If it had to ask, the rules that would allow calls like it in its project. There are none if no rule could.
    #[serde(default)]
    pub similar: Vec<Value>,
    /// Whether its request, reasons and evidence were erased.
    #[serde(default)]
    pub erased: bool,
    /// Who ordered its erasure, and when.
    pub erasure: Option<WhoAndWhen>,
    /// The events whose content damage destroyed.
    #[serde(default)]
    pub content_lost: Vec<checkrein_events::Position>,
}

/// One run of an agent under `launch`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionView {
    /// Its id.
    pub session: SessionId,
    /// The agent.
    pub agent: Name,
    /// Its command line.
    pub command: Option<String>,
    /// When it began.
    pub began_at: Timestamp,
    /// Whether it is still supervised.
    pub running: bool,
    /// How it ended. It is unknown while it runs, and if its launcher was lost.
    pub outcome: Outcome,
    /// Why it was stopped, if it was.
    pub cause: Option<Cause>,
    /// Whether that stop is verified.
    pub cessation: Option<Verdict>,
    /// What its launcher saw.
    pub evidence: Option<String>,
    /// When its end was recorded.
    pub ended_at: Option<Timestamp>,
    /// Who asked for its stop, and when.
    pub stopped: Option<WhoAndWhen>,
    /// If it ended as unknown: how it later came to be known that none of its processes is left.
    pub settled: Option<SessionSettlementView>,
    /// Whether its agent ran in a cell.
    #[serde(default)]
    pub confined: bool,
    /// What was in force in that cell.
    pub cell: Option<Value>,
    /// That cell's first process.
    #[serde(skip)]
    #[doc(hidden)]
    pub first_process: Option<FirstProcess>,
    /// The snapshots of its project, oldest first.
    #[serde(default)]
    pub snapshots: Vec<SnapshotView>,
    /// Whether its command and evidence were erased, along with its calls.
    #[serde(default)]
    pub erased: bool,
    /// Who ordered its erasure, and when.
    pub erasure: Option<WhoAndWhen>,
    /// The events whose content damage destroyed.
    #[serde(default)]
    pub content_lost: Vec<checkrein_events::Position>,
}

/// A snapshot of a session's project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SnapshotView {
    /// When in the session it was taken.
    pub moment: Moment,
    /// The digest of its names and contents.
    pub digest: Hash,
    /// The project's folder.
    pub folder: Option<String>,
    /// When it was recorded.
    pub taken_at: Timestamp,
}

impl ToolCallView {
    /// Whether it was let through, and its client has said nothing of it since.
    pub fn awaits_report(&self) -> bool {
        self.state == ToolCallState::Allowed && self.reported_at.is_none()
    }
}

impl SessionView {
    /// Whether it is no longer supervised and its processes may still be running.
    pub fn is_unsettled(&self) -> bool {
        !self.running && self.outcome == Outcome::Unknown && self.settled.is_none()
    }

    /// What a person can do about a session that [`is_unsettled`](Self::is_unsettled).
    pub fn way_out(&self) -> String {
        format!(
            "Check that its processes are gone. Then an operator can run: checkrein reconcile --session {} --note TEXT",
            self.session.short()
        )
    }
}

/// How it came to be known that a session whose end was unknown has no process left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionSettlementView {
    /// The operator who signed for it, or `None` if it was seen.
    pub operator: Option<String>,
    /// Whether the runtime saw its cell end, and not its launcher.
    #[serde(default)]
    pub by_cell: bool,
    /// The operator's note, or what the launcher saw.
    pub note: Option<String>,
    /// When it was recorded.
    pub settled_at: Timestamp,
}

/// What has become of a session's tool calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SessionTally {
    /// How many it has made.
    pub calls: u64,
    /// How many connections its cell asked for. They are not among `calls`, but are among the other counts.
    pub connections: u64,
    /// How many had to ask.
    pub questions: u64,
    /// Those that asked and were neither rejected nor run. They lapse with the session.
    pub pending: CallCount,
    /// Those that the policy denied.
    pub denied: CallCount,
    /// Those that were rejected, or stopped while they waited.
    pub rejected: CallCount,
    /// Those that were let through and leave the machine.
    pub outward: CallCount,
    /// Of those that are outward or had to ask, the ones that may or may not have happened.
    pub in_doubt: CallCount,
    /// Those whose client ran something other than was judged.
    pub altered: CallCount,
    /// How many writes reached a gateway. Each is a mission, and is in none of the other counts.
    #[serde(default)]
    pub writes: u64,
    /// Up to 100 of the latest, oldest first.
    #[serde(default)]
    pub latest_writes: Vec<checkrein_events::MissionId>,
}

/// A number of tool calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallCount {
    /// How many there are.
    pub count: u64,
    /// Up to 8 of the latest, oldest first.
    pub examples: Vec<ReceiptId>,
}
