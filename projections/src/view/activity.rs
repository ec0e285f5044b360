use checkrein_events::event::Outcome;
use checkrein_events::{Name, Timestamp};
use serde::{Deserialize, Serialize};

use super::{
    MissionState, MissionView, RefusedRequest, ResearchState, ResearchView, SessionView,
    TaskOutline, ToolCallState, ToolCallView,
};

/// One piece of work of any kind, or one refusal, with what all of them have in common.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Activity {
    /// When it began.
    pub began_at: Timestamp,
    /// The agent that it is for. For a task, that is the one which asks.
    pub agent: Option<Name>,
    /// The account that it acts on.
    pub account: Option<Name>,
    /// The folder that its agent was launched in, or else its account's folder.
    pub project: Option<String>,
    /// How it stands.
    pub outcome: ActivityOutcome,
    /// The thing itself, as its own list shows it.
    pub detail: ActivityDetail,
}

/// The thing that an [`Activity`] is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ActivityDetail {
    /// A mission.
    Mission(Box<MissionView>),
    /// A call of an agent's own tool.
    ToolCall(Box<ToolCallView>),
    /// A launched agent.
    Session(Box<SessionView>),
    /// A research turn.
    Research(Box<ResearchView>),
    /// A task.
    Task(TaskOutline),
    /// A request that was refused.
    Refusal(RefusedRequest),
}

/// The kinds of [`ActivityDetail`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ActivityKind {
    /// Missions.
    Mission,
    /// Calls of agents' own tools.
    ToolCall,
    /// Launched agents.
    Session,
    /// Research turns.
    Research,
    /// Tasks.
    Task,
    /// Requests that were refused.
    Refusal,
}

/// How work stands, in words that fit every kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ActivityOutcome {
    /// It waits for someone to decide, to start it or to answer.
    Waiting,
    /// It is under way.
    Running,
    /// It did what it was for.
    Succeeded,
    /// It ran and failed.
    Failed,
    /// It was stopped or cancelled, or its time ran out.
    Stopped,
    /// A policy, a rule of the runtime or a person said no.
    Refused,
    /// A tool call has ended and its client does not say how, or a research turn has no result.
    Unreported,
    /// It may or may not have happened, or may not have stopped.
    Unknown,
}

impl From<Outcome> for ActivityOutcome {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Succeeded => Self::Succeeded,
            Outcome::Failed | Outcome::NotSent => Self::Failed,
            Outcome::Interrupted => Self::Stopped,
            Outcome::Unknown => Self::Unknown,
        }
    }
}

impl From<MissionState> for ActivityOutcome {
    fn from(state: MissionState) -> Self {
        match state {
            MissionState::Proposed | MissionState::Approved => Self::Waiting,
            MissionState::Rejected => Self::Refused,
            MissionState::Running => Self::Running,
            MissionState::Succeeded => Self::Succeeded,
            MissionState::Failed => Self::Failed,
            MissionState::Expired | MissionState::Stopped => Self::Stopped,
            MissionState::Unknown => Self::Unknown,
        }
    }
}

impl From<&ToolCallView> for ActivityOutcome {
    fn from(call: &ToolCallView) -> Self {
        match call.state {
            ToolCallState::Pending | ToolCallState::Approved => Self::Waiting,
            ToolCallState::Expired => Self::Stopped,
            ToolCallState::Rejected if call.stopped => Self::Stopped,
            ToolCallState::Rejected | ToolCallState::Denied => Self::Refused,
            ToolCallState::Allowed if call.outcome == Outcome::Unknown && !call.in_doubt => {
                Self::Unreported
            }
            ToolCallState::Allowed => call.outcome.into(),
        }
    }
}

impl From<&SessionView> for ActivityOutcome {
    fn from(session: &SessionView) -> Self {
        if session.running { Self::Running } else { session.outcome.into() }
    }
}

impl From<&ResearchView> for ActivityOutcome {
    fn from(research: &ResearchView) -> Self {
        match (research.state, research.calculations.last()) {
            (_, Some(last)) if last.in_flight => Self::Running,
            (ResearchState::Reported, _) => Self::Succeeded,
            (_, None) => Self::Unreported,
            (_, Some(last)) => last.outcome.into(),
        }
    }
}

/// Which activity a list shows. An entry must match every field that is given.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ActivityFilter {
    /// Only of this kind.
    pub kind: Option<ActivityKind>,
    /// Only for this agent. A task is for both of its agents.
    pub agent: Option<Name>,
    /// Only on this account.
    pub account: Option<Name>,
    /// Only in this folder or beneath it. A name with no slash stands for every folder of that name.
    pub project: Option<String>,
    /// Only what stands like this.
    pub outcome: Option<ActivityOutcome>,
    /// Only what began at or after this time, and the refusals that have come again since.
    pub since: Option<Timestamp>,
    /// Only what began before this time.
    pub until: Option<Timestamp>,
}
