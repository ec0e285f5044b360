//! What owners decide about a task.

use checkrein_events::event::{Finding, MessageKind, Stage};
use checkrein_events::{Approval, Hash, OperatorKey, Result, Signed, TaskAcceptance, TaskDecision};
use checkrein_projections::view::MessageState;
use serde::{Deserialize, Serialize};

use crate::api::{Cx, MessageView, Reconcile, TaskView};
use crate::task;

/// Approves or rejects one stage of a held message. Make one with [`DecideMessage::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct DecideMessage {
    /// The task.
    pub task: String,
    /// The message's digest.
    pub digest: Hash,
    /// Which approval.
    pub stage: Stage,
    /// Whether it is given.
    pub approved: bool,
    /// The owner's signature.
    pub signed: Signed,
    /// With an approval of execution, the signed approval of the turn's mission.
    #[serde(default)]
    pub mission: Option<(Approval, Signed)>,
}

/// Accepts a task's result. Make one with [`AcceptTask::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AcceptTask {
    /// The task.
    pub task: String,
    /// The signature of the requester's owner.
    pub signed: Signed,
}

/// Says what became of an uncertain turn, and lifts the worker's quarantine. Make one with [`SettleTask::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SettleTask {
    /// The task.
    pub task: String,
    /// The decision, signed by the worker's owner.
    pub decision: Reconcile,
}

impl DecideMessage {
    /// Signs the decision that `message` of `task` awaits from `key`, if it awaits one.
    pub fn sign(
        key: &OperatorKey,
        task: &TaskView,
        message: &MessageView,
        approved: bool,
    ) -> Option<Self> {
        let awaited = message.awaiting.iter().find(|awaited| awaited.owner == key.public())?;
        let (digest, stage) = (message.digest, awaited.stage);
        let signed = key.sign(&TaskDecision { log: task.log, message: digest, stage, approved });
        let mission =
            awaited.mission.filter(|_| approved).map(|approval| (approval, key.sign(&approval)));
        Some(Self { task: task.task.clone(), digest, stage, approved, signed, mission })
    }

    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<TaskView> {
        let Self { task, digest, stage, approved, signed, mission } = self;
        let (task, decision) =
            (cx.task(&task)?, task::OwnersDecision { digest, stage, approved, signed, mission });
        task::decide_message(&cx.services, task, decision, &cx.unkeyed()).await?;
        task::advanced(&cx.services, &cx.by, task).await
    }
}

impl AcceptTask {
    /// Signs for the result of `task`, if it has one.
    pub fn sign(key: &OperatorKey, task: &TaskView) -> Option<Self> {
        let result = task
            .messages
            .iter()
            .rfind(|it| it.kind == MessageKind::Result && it.state == MessageState::Applied)?;
        Some(Self {
            task: task.task.clone(),
            signed: key.sign(&TaskAcceptance { log: task.log, result: result.digest }),
        })
    }

    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<TaskView> {
        let task = cx.task(&self.task)?;
        task::accept(&cx.services, task, self.signed, &cx.unkeyed()).await?;
        task::advanced(&cx.services, &cx.by, task).await
    }
}

impl SettleTask {
    /// Signs that the uncertain turn of `task`, if it has one, came to `outcome`.
    pub fn sign(
        key: &OperatorKey,
        task: &TaskView,
        outcome: Finding,
        note: impl Into<String>,
    ) -> Option<Self> {
        Some(Self {
            task: task.task.clone(),
            decision: Reconcile::sign(key, task.quarantine.as_ref()?, outcome, note),
        })
    }

    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<TaskView> {
        let task = cx.task(&self.task)?;
        task::settle(&cx.services, task, self.decision.settlement()?, &cx.unkeyed()).await?;
        task::advanced(&cx.services, &cx.by, task).await
    }
}
