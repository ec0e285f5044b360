use checkrein_events::content::Plan;
use checkrein_events::event::{Cause, Cessation, Stop};
use checkrein_events::{Action, Hash, MissionId, Name, Principal, ReceiptId, Shape, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ApprovalView, QuorumView, ReceiptView, SignatureView, WhoAndWhen};

/// Where a mission stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum MissionState {
    /// It waits for an operator's decision.
    Proposed,
    /// It may be started.
    Approved,
    /// An operator turned it down.
    Rejected,
    /// Its time ran out while it was not running.
    Expired,
    /// It holds its account's lease, or waits for it.
    Running,
    /// Its work is done.
    Succeeded,
    /// A turn failed or was refused.
    Failed,
    /// It was stopped, and that is verified.
    Stopped,
    /// An outcome or the cessation is unknown.
    Unknown,
}

impl MissionState {
    /// Whether nothing more will be sent for the mission.
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Proposed | Self::Approved | Self::Running)
    }
}

/// Bounded work on one account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MissionView {
    /// Its id.
    pub mission: MissionId,
    /// What it is for.
    pub title: Option<String>,
    /// Where it stands.
    pub state: MissionState,
    /// Whether it is queued behind another mission.
    pub waiting: bool,
    /// Whether its title, arguments, output, evidence and notes were erased.
    pub erased: bool,
    /// Who ordered its erasure, and when.
    pub erasure: Option<WhoAndWhen>,
    /// The events whose content damage destroyed.
    #[serde(default)]
    pub content_lost: Vec<checkrein_events::Position>,

    /// Its account.
    pub account: Name,
    /// The one lane of the account that it needs, once it has been started, if it needs no more.
    #[serde(default)]
    pub lane: Option<String>,
    /// The agent that it acts for, or `None` for the operator.
    pub agent: Option<Name>,
    /// What an approval signs.
    pub digest: Hash,
    /// When it was proposed.
    pub proposed_at: Timestamp,
    /// Who proposed it.
    #[serde(default)]
    pub proposed_by: Option<Principal>,
    /// The fingerprint of the key that the proposer's connection proved, if it proved one.
    #[serde(default)]
    pub proposer_key: Option<String>,
    /// When it must be over.
    pub deadline: Timestamp,
    /// Whether it may use capabilities that are not certified.
    pub pilot: bool,
    /// Whether its approval also issues its grant.
    pub own_grant: bool,
    /// Its fixed steps. An open mission has none.
    pub steps: Vec<StepView>,
    /// An open mission's bounds.
    pub bounds: Option<BoundsView>,
    /// Who allowed it.
    pub approval: Option<ApprovalView>,
    /// Each signature that came before the last one that its grant needs, whether or not it still counts.
    #[serde(default)]
    pub signatures: Vec<SignatureView>,
    /// Who has signed and who can, if it waits under a grant that asks for more than any one signature. Only the
    /// answers to a proposal, a review and an approval have it.
    #[serde(default)]
    pub quorum: Option<QuorumView>,
    /// Why it was turned down, if a reason was given.
    pub rejection: Option<String>,
    /// Who turned it down, and when.
    pub rejected: Option<WhoAndWhen>,
    /// The stop that reached it.
    pub stop: Option<StopView>,
    /// How the quarantine that it caused was lifted.
    #[serde(default)]
    pub reconciliation: Option<super::ReconciliationView>,
    /// Set if it stands for a write through a gateway, which alone can start it.
    #[serde(default)]
    pub relayed: Option<RelayView>,
    /// Its turns, in order.
    pub receipts: Vec<ReceiptView>,
}

/// Where a write through a gateway came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RelayView {
    /// The session that its client ran in, if that is known.
    pub session: Option<checkrein_events::SessionId>,
    /// Whether the gateway has said that the client was handed the answer.
    pub delivered: bool,
}

/// A request to an account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StepView {
    /// The capability that it uses.
    pub action: Name,
    /// The program that it starts.
    pub program: Option<String>,
    /// Its exact arguments.
    pub arguments: Option<Map<String, Value>>,
}

/// The limits within which an open mission's steps are picked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BoundsView {
    /// The most turns.
    pub turns: u32,
    /// The capabilities that a step may use.
    pub actions: Vec<Name>,
    /// The programs that a step may start, or `None` to leave that to the grant.
    pub programs: Option<Vec<String>>,
}

impl StepView {
    /// The view of a request that is known from somewhere other than the projections.
    pub fn of(action: Name, program: Option<String>, arguments: Option<Value>) -> Self {
        Self {
            action,
            program,
            arguments: arguments.and_then(|json| serde_json::from_value(json).ok()),
        }
    }

    pub(crate) fn new(action: Action, arguments: Option<&String>) -> Self {
        let arguments = arguments.and_then(|json| serde_json::from_str(json).ok());
        Self { action: action.capability, program: action.program, arguments }
    }
}

/// A mission's fixed steps, or else its bounds.
#[doc(hidden)]
pub fn shape_view(shape: Shape, plan: Option<&Plan>) -> (Vec<StepView>, Option<BoundsView>) {
    match shape {
        Shape::Fixed(actions) => {
            let arguments = |index| plan.and_then(|plan| plan.arguments.get(index));
            let steps = actions.into_iter().enumerate();
            (steps.map(|(index, action)| StepView::new(action, arguments(index))).collect(), None)
        }
        Shape::Open { turns, capabilities, programs } => {
            (Vec::new(), Some(BoundsView { turns, actions: capabilities, programs }))
        }
    }
}

/// Whether stopped work is known to have ceased.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It is.
    Verified,
    /// It is not.
    Unknown,
}

/// A stop and what came of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StopView {
    /// The mission.
    pub mission: MissionId,
    /// Its account.
    pub account: Name,
    /// The lane that the mission had, if it had one. A quarantine that it left holds for that lane alone.
    #[serde(default)]
    pub lane: Option<String>,
    /// Why it was stopped.
    pub cause: Cause,
    /// Who asked, if anyone did.
    pub by: Option<Principal>,
    /// When the stop began.
    pub began_at: Timestamp,
    /// Whether the work is known to have ceased.
    pub cessation: Verdict,
    /// What was seen.
    pub evidence: Option<String>,
    /// When it was seen at rest.
    pub observed_at: Option<Timestamp>,
    /// The mission's last turn, if it had one.
    pub receipt: Option<ReceiptId>,
    /// Whether the stop left the account quarantined. An unknown outcome does so even after a verified stop.
    pub quarantined: bool,
}

impl StopView {
    /// The view of a stop that nobody is known to have asked for, of a mission with no turns.
    pub fn new(mission: MissionId, account: Name, stop: Stop, evidence: Option<String>) -> Self {
        let (cessation, observed_at) = match stop.cessation {
            Cessation::NothingSent => (Verdict::Verified, None),
            Cessation::Observed(time) => (Verdict::Verified, Some(time)),
            Cessation::Unknown => (Verdict::Unknown, None),
        };
        Self {
            mission,
            account,
            lane: None,
            cause: stop.cause,
            by: None,
            began_at: stop.began,
            cessation,
            evidence,
            observed_at,
            receipt: None,
            quarantined: cessation == Verdict::Unknown,
        }
    }
}

impl From<Cessation> for Verdict {
    fn from(cessation: Cessation) -> Self {
        if cessation == Cessation::Unknown { Self::Unknown } else { Self::Verified }
    }
}

/// Why a mission was stopped, as the end of a sentence that begins "stopped because".
#[warn(clippy::wildcard_enum_match_arm)]
#[doc(hidden)]
pub fn because(cause: Cause) -> &'static str {
    match cause {
        Cause::Requested => "a stop was requested",
        Cause::StopAll => "everything was stopped",
        Cause::Revoked => "its grant was revoked",
        Cause::GrantExpired => "its grant expired",
        Cause::ApprovalExpired => "its approval expired",
        Cause::Deadline => "its deadline passed",
        Cause::Shutdown => "the runtime shut down",
        Cause::Restart => "the runtime restarted under it",
        Cause::UnknownOutcome => "a turn's outcome was unknown",
        Cause::Quarantined => "its account was quarantined while it waited",
        Cause::Disconnected => "its account's login was lost",
        Cause::Protection => "a protection was breached",
        Cause::StepsOver => "its steps were over, and it had started a service",
        Cause::Halted => "the runtime halted",
        Cause::Restored => "the log was restored from an archive",
        _ => unreachable!("every cause has an arm"),
    }
}
