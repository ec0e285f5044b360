//! Proposing, reviewing, approving and rejecting missions.

use checkrein_events::{Approval, Event, Hash, MissionId, OperatorKey, Result, Signed, Subject};
use checkrein_projections::view::{MissionState, MissionView, ToolCallView};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Claim;
use super::{ApproveAndStart, Call, Checked, Cx, Reviewed};
use crate::errors::{digest_mismatch, present};
use crate::input::{at_most, check_nesting, sorted_json};
use crate::limits::NOTE_BYTES_MAX;
use crate::{grant, mission, tool_call};

/// Puts a mission up for approval.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Propose {
    /// The mission, with the fields of a mission file.
    pub mission: Value,
    /// The directory that is the account if the mission names none.
    /// An operator's is enrolled if need be, and the mission's approval then covers its grant.
    #[serde(default)]
    pub directory: Option<String>,
    /// Also refuse it if it could not be started now, as under stop-all or a quarantine.
    #[serde(default)]
    pub ready_now: bool,
}

/// Checks a mission against policy as it stands. It records nothing and sends nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DryRun {
    /// The mission, with the fields of a mission file.
    pub mission: Value,
    /// The directory that is the account if the mission names none.
    #[serde(default)]
    pub directory: Option<String>,
}

/// Answers with the proposal of the steps that a mission did not get to. It records nothing.
///
/// A step whose outcome was unknown is among them unless it was reconciled as applied. The outputs of the steps that are done
/// become parameters, and their services are started again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DraftRemaining {
    /// The mission, which is over.
    pub mission: String,
}

impl DraftRemaining {
    /// A request for what is left of `mission`.
    pub fn new(mission: impl Into<String>) -> Self {
        Self { mission: mission.into() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Remaining> {
        let earlier = cx.mission(&self.mission).await?;
        let key = mission::key_for_remaining(&cx.services, &cx.by, earlier)?;
        let (mission, directory) = mission::remaining(&cx.services, earlier).await?;
        Ok(Remaining { propose: Propose { directory, ..Propose::new(mission) }, key })
    }
}

/// What is left of a mission.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Remaining {
    /// Its proposal.
    pub propose: Propose,
    /// The request key to propose it under, so that those steps are not taken twice.
    pub key: String,
}

/// Shows a mission with what an approval of it would sign.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// The mission.
    pub mission: String,
}

/// Shows a mission or a tool call for a decision, whichever `id` names.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReviewAny {
    /// The mission or the tool call.
    pub id: String,
    /// The digest that the caller means to approve. Any other than the true one is refused, and that is recorded.
    #[serde(default)]
    pub digest: Option<Hash>,
}

/// What a [`ReviewAny`] found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[serde(rename_all = "kebab-case")]
pub enum Approvable {
    /// A mission.
    Mission(Box<Reviewed>),
    /// A tool call.
    ToolCall(Box<ToolCallView>),
}

/// Records an operator's signature on a mission. Signing it again changes nothing.
///
/// The mission stays proposed until it has all the signatures that its grant needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Approve {
    /// The mission.
    pub mission: String,
    /// What was signed.
    pub approval: Approval,
    /// The signature.
    pub signed: Signed,
}

/// Answers when a proposed mission has been approved, rejected or stopped, or has expired, and at once for any other.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AwaitDecision {
    /// The mission.
    pub mission: String,
}

impl AwaitDecision {
    /// A wait for the decision on `mission`.
    pub fn new(mission: impl Into<String>) -> Self {
        Self { mission: mission.into() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        let mission = cx.mission(&self.mission).await?;
        cx.unless_abandoned(mission::until_decided(&cx.services, mission)).await
    }
}

/// Turns a proposal down.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Reject {
    /// The mission.
    pub mission: String,
    /// Why, for its author to read.
    #[serde(default)]
    pub reason: Option<String>,
}

impl Reviewed {
    /// Signs the mission's approval, if it is waiting for one that it can have.
    pub fn approve(&self, key: &OperatorKey) -> Option<Approve> {
        let (mission, approval) = (self.mission.mission.to_string(), self.to_sign?);
        Some(Approve { mission, approval, signed: key.sign(&approval) })
    }
}

impl Propose {
    /// A proposal of `mission`, which names its account.
    pub fn new(mission: Value) -> Self {
        Self { mission, directory: None, ready_now: false }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Reviewed> {
        check_nesting(&self.mission)?;
        let named = self.mission.get("account").filter(|account| !account.is_null());
        named.and_then(|name| name.as_str()?.trim().parse().ok()).inspect(|name| cx.is_about(name));
        // The directory is part of the request only where it is the account.
        let directory = self.directory.as_deref().filter(|_| named.is_none());
        let mission = match cx.claim(Self::NAME, &(sorted_json(&self.mission), directory)).await? {
            Claim::Answered(record) => present(record.event.mission())?,
            Claim::New(asked) => {
                mission::propose(&cx.services, &self.mission, directory, self.ready_now, asked)
                    .await?
            }
        };
        mission::review(&cx.services, mission).await
    }
}

impl DryRun {
    pub(super) async fn run(self, cx: &Cx) -> Result<Checked> {
        mission::dry_run(&cx.services, &cx.by, &self.mission, self.directory.as_deref()).await
    }
}

impl Review {
    pub(super) async fn run(self, cx: &Cx) -> Result<Reviewed> {
        mission::review(&cx.services, cx.mission(&self.mission).await?).await
    }
}

impl ReviewAny {
    /// A review of `id`, for a caller who means to approve `digest` if one is given.
    pub fn new(id: impl Into<String>, digest: Option<Hash>) -> Self {
        Self { id: id.into(), digest }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Approvable> {
        let subject = cx.finder().approvable(&self.id).await?;
        cx.names(subject);
        let (digest, found) = match subject {
            Subject::ToolCall(call) => tool_call::view(&cx.services, call)
                .await
                .map(|it| (it.digest, Approvable::ToolCall(it.into())))?,
            _ => Review { mission: self.id }
                .run(cx)
                .await
                .map(|it| (it.mission.digest, Approvable::Mission(it.into())))?,
        };
        if self.digest.is_some_and(|given| given != digest) {
            return Err(digest_mismatch(subject));
        }
        Ok(found)
    }
}

impl Approve {
    /// The same approval, followed by a start that waits for the mission's end, with no environment.
    pub fn and_run(self) -> ApproveAndStart {
        ApproveAndStart { approve: self, wait: true, environment: None }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        let mission = self.record(cx).await?;
        match mission::state(&cx.services, mission)? {
            MissionState::Proposed => Ok(mission::review(&cx.services, mission).await?.mission),
            _ => mission::view(&cx.services, mission).await,
        }
    }

    pub(super) fn check_signature(&self) -> Result<()> {
        grant::check_signature(&self.signed, &self.approval)
    }

    /// Records an approval whose signature has been checked.
    pub(super) async fn record(&self, cx: &Cx) -> Result<MissionId> {
        let mission = cx.mission_to_act_on(&self.mission).await?;
        let signature = (self.approval, self.signed);
        match cx.claim(Self::NAME, &(mission, self.approval.digest)).await? {
            Claim::New(asked) => {
                mission::approve(&cx.services, mission, signature, cx.manner, &asked).await?
            }
            // Operators share their request keys, and another approver's answer is not this one's.
            Claim::Answered(record) if matches!(&record.event, Event::MissionSigned(it) if it.signed.key != self.signed.key) => {
                mission::approve(&cx.services, mission, signature, cx.manner, &cx.unkeyed()).await?
            }
            Claim::Answered(_) => {}
        }
        Ok(mission)
    }
}

impl Reject {
    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        at_most(
            "bytes in the reason",
            self.reason.as_ref().map_or(0, String::len),
            NOTE_BYTES_MAX,
        )?;
        let mission = cx.mission_to_act_on(&self.mission).await?;
        if let Claim::New(asked) = cx.claim(Self::NAME, &(mission, &self.reason)).await? {
            mission::reject(&cx.services, mission, self.reason, &asked).await?;
        }
        mission::view(&cx.services, mission).await
    }
}
