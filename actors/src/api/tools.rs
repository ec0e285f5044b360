//! The gate on an agent's own tools: calls, their approvals and their reports.

use checkrein_events::event::Outcome;
use checkrein_events::{LogId, OperatorKey, ReceiptId, Result, Signed, ToolApproval};
use checkrein_policy::ToolUse;
use checkrein_projections::view::ToolCallView;
use serde::{Deserialize, Serialize};

use super::Cx;
use crate::input::at_most;
use crate::limits::NOTE_BYTES_MAX;
use crate::tool_call;

/// Asks whether one of the agent's own tools may run. It may only if the answer's state is `Allowed`.
///
/// A call that has to ask is answered at once as pending, and an identical call collects the operator's decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckTool {
    /// The call.
    pub call: ToolUse,
    /// The client's own id for this use, by which it will report.
    pub use_id: String,
}

/// Says how a call that was allowed ended. Saying it again changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportTool {
    /// As in its [`CheckTool`].
    pub use_id: String,
    /// How it ended.
    pub outcome: Outcome,
    /// What the client saw.
    pub evidence: String,
}

/// Lets a pending tool call run once. Make one with [`ApproveToolCall::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApproveToolCall {
    /// The call.
    pub call: ReceiptId,
    /// The signature.
    pub signed: Signed,
}

/// Turns down a tool call that is pending, or approved and not yet collected.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct RejectToolCall {
    /// The call.
    pub call: String,
    /// Why, for the agent to read.
    #[serde(default)]
    pub reason: Option<String>,
}

impl CheckTool {
    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        tool_call::check(&cx.services, cx.launched()?, self.call, &self.use_id).await
    }
}

impl ReportTool {
    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        tool_call::report(&cx.services, cx.launched()?, &self.use_id, self.outcome, &self.evidence)
            .await
    }
}

impl ApproveToolCall {
    /// Signs for one run of `call`, which is in `log`.
    pub fn sign(key: &OperatorKey, log: LogId, call: &ToolCallView) -> Self {
        Self {
            call: call.receipt,
            signed: key.sign(&ToolApproval { log, call: call.receipt, digest: call.digest }),
        }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        tool_call::approve(&cx.services, self.call, self.signed, &cx.unkeyed()).await?;
        tool_call::view(&cx.services, self.call).await
    }
}

impl RejectToolCall {
    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        at_most(
            "bytes in the reason",
            self.reason.as_ref().map_or(0, String::len),
            NOTE_BYTES_MAX,
        )?;
        let call = cx.finder().tool_call(&self.call).await?;
        tool_call::reject(&cx.services, call, self.reason.as_deref(), &cx.unkeyed()).await?;
        tool_call::view(&cx.services, call).await
    }
}
