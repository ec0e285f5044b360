//! Starting missions, taking their steps and waiting for them.

use checkrein_adapters::Secrets;
use checkrein_events::{Code, Event, MissionId, Result};
use checkrein_projections::view::{MissionState, MissionView, ReceiptView};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::context::Claim;
use super::{Approve, Call, Cx};
use crate::errors::present;
use crate::input::{check_nesting, sorted_json};
use crate::mission;

/// Starts an approved mission. Starting it again changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// The mission.
    pub mission: String,
    /// Answer when the mission is over, not when it has started.
    #[serde(default)]
    pub wait: bool,
    /// The operator's environment, for their own mission's commands. It is never logged.
    #[serde(default)]
    pub environment: Option<Secrets>,
}

/// An [`Approve`] and then a [`Start`], in one request. If the start is refused, the approval stands.
///
/// If the grant needs more signatures, nothing is started, and the answer is the mission, still proposed.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ApproveAndStart {
    /// The approval.
    pub approve: Approve,
    /// As for [`Start`].
    #[serde(default)]
    pub wait: bool,
    /// As for [`Start`].
    #[serde(default)]
    pub environment: Option<Secrets>,
}

/// Takes one turn of an open mission, starting the mission if need be, and answers with its receipt.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The mission.
    pub mission: String,
    /// The capability to use.
    pub action: String,
    /// Its arguments.
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// The operator's environment, for their own mission's commands. It is never logged.
    #[serde(default)]
    pub environment: Option<Secrets>,
}

/// Ends an open mission whose work is done.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Finish {
    /// The mission.
    pub mission: String,
}

/// Answers when a running mission is over, and at once for any other.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Wait {
    /// The mission.
    pub mission: String,
}

/// The answer about a mission that has been started.
async fn answer(cx: &Cx, mission: MissionId, wait: bool) -> Result<MissionView> {
    if !wait {
        return mission::view(&cx.services, mission).await;
    }
    let view = cx.unless_abandoned(mission::until_over(&cx.services, mission)).await?;
    // A caller who waits for the end must not take this for it.
    if view.state == MissionState::Approved && view.bounds.is_none() {
        let mission = mission.short();
        return Err(Code::Quarantined.error(
            format!("a quarantine of its lane took mission {mission} out of the queue, before it had sent anything"),
            format!("Once that is lifted, run: checkrein start {mission}"),
        ));
    }
    Ok(view)
}

impl Start {
    /// A start of `mission` that waits for its end, with no environment.
    pub fn and_wait(mission: MissionId) -> Self {
        Self { mission: mission.to_string(), wait: true, environment: None }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        let mission = cx.mission_to_act_on(&self.mission).await?;
        let claim = cx.claim(Self::NAME, &mission).await?;
        // A crash may have taken it out of the queue since the first request, before it had sent anything.
        let never_sent = mission::state(&cx.services, mission)? == MissionState::Approved
            && cx.services.query(|query| query.last_intent(mission))?.is_none();
        if never_sent || matches!(claim, Claim::New(_)) {
            let (attendance, asked) = (cx.attendance(self.environment), cx.or_unkeyed(claim));
            mission::start(&cx.services, mission, &attendance, &asked).await?;
        }
        answer(cx, mission, self.wait).await
    }
}

impl ApproveAndStart {
    pub(super) fn check_signature(&self) -> Result<()> {
        self.approve.check_signature()
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        let mission = self.approve.record(cx).await?;
        if mission::state(&cx.services, mission)? == MissionState::Proposed {
            return Ok(mission::review(&cx.services, mission).await?.mission);
        }
        if cx.services.query(|query| query.relayed(mission))?.is_some() {
            return mission::view(&cx.services, mission).await;
        }
        mission::start(&cx.services, mission, &cx.attendance(self.environment), &cx.unkeyed())
            .await?;
        answer(cx, mission, self.wait).await
    }
}

impl Step {
    pub(super) async fn run(self, cx: &Cx) -> Result<ReceiptView> {
        let arguments = Value::Object(self.arguments.clone());
        check_nesting(&arguments)?;
        let mission = cx.mission_to_act_on(&self.mission).await?;
        let turn =
            match cx.claim(Self::NAME, &(mission, &self.action, sorted_json(&arguments))).await? {
                Claim::New(asked) => {
                    let (step, attendance) =
                        ((&*self.action, self.arguments), cx.attendance(self.environment));
                    mission::step(&cx.services, mission, step, &attendance, &asked).await?
                }
                Claim::Answered(record) => present(match &record.event {
                    Event::TurnIntended(intent) => Some(intent.turn),
                    _ => None,
                })?,
            };
        cx.unless_abandoned(mission::until_turn_ends(&cx.services, mission, turn)).await
    }
}

impl Finish {
    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        let mission = cx.mission_to_act_on(&self.mission).await?;
        if let Claim::New(asked) = cx.claim(Self::NAME, &mission).await? {
            mission::finish(&cx.services, mission, &asked).await?;
        }
        mission::view(&cx.services, mission).await
    }
}

impl Wait {
    pub(super) async fn run(self, cx: &Cx) -> Result<MissionView> {
        let mission = cx.mission(&self.mission).await?;
        let is_started = mission::state(&cx.services, mission)? != MissionState::Approved;
        answer(cx, mission, is_started).await
    }
}
