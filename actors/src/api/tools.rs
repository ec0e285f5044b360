//! The gate on an agent's own tools: calls, their approvals and their reports.

use std::time::Duration;

use checkrein_events::event::Outcome;
use checkrein_events::{LogId, OperatorKey, ReceiptId, Result, Signed, ToolApproval};
use checkrein_policy::{Surroundings, ToolUse};
use checkrein_projections::view::{ToolCallState, ToolCallView};
use serde::{Deserialize, Serialize};

use super::Cx;
use crate::input::at_most;
use crate::limits::NOTE_BYTES_MAX;
use crate::tool_call::{self, Request};

/// Asks whether one of the agent's own tools may run. It may only if the answer's state is `Allowed`.
///
/// A call that has to ask is answered at once as pending, and an identical call collects the operator's decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CheckTool {
    /// The call.
    pub call: ToolUse,
    /// The client's own id for this use, by which it will report.
    pub use_id: String,
}

/// Like [`CheckTool`], for a hook that can look at the agent's files and can wait for a decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct GateTool {
    /// The call, and its id.
    pub check: CheckTool,
    /// What the file system says about it.
    #[serde(default)]
    pub surroundings: Surroundings,
    /// The question that was asked for this very call. Its answer holds even if the policy has changed since.
    #[serde(default)]
    pub collects: Option<ReceiptId>,
}

/// Asks which paths the agent's policy protects by name, for [`Surroundings::survey`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct ListProtectedPaths {}

/// Waits while a tool call is pending, for two seconds at most, and gives its state.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct AwaitToolCall {
    /// The call.
    pub call: ReceiptId,
}

/// Like [`ReportTool`], with what the client says it really ran. If that is not what was judged, the call is flagged.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[doc(hidden)]
pub struct CloseTool {
    /// How it ended.
    pub report: ReportTool,
    /// As in [`ToolUse`].
    pub command: Option<String>,
    /// As in [`ToolUse`].
    pub paths: Vec<String>,
}

/// Says how a call that was allowed ended. Saying it again changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ReportTool {
    /// As in its [`CheckTool`].
    pub use_id: String,
    /// How it ended.
    pub outcome: Outcome,
    /// What the client saw. With an unknown outcome, leave it empty if the call did end and the client only does not say how.
    pub evidence: String,
}

/// Lets a pending tool call run once, or takes its rejection back. Make one with [`ApproveToolCall::sign`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
        GateTool::new(self, Surroundings::default()).run(cx).await
    }
}

impl GateTool {
    /// A call that has not been asked about yet.
    pub fn new(check: CheckTool, surroundings: Surroundings) -> Self {
        Self { check, surroundings, collects: None }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        let Self { check: CheckTool { call, use_id }, surroundings, collects } = self;
        tool_call::check(
            &cx.services,
            cx.launched()?,
            Request { call, surroundings, collects },
            &use_id,
        )
        .await
    }
}

impl ListProtectedPaths {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<String>> {
        let policy = tool_call::policy_of(&cx.services, cx.launched()?.0).await?;
        Ok(policy.protected_paths.clone())
    }
}

impl AwaitToolCall {
    /// Waits for `call`.
    pub fn new(call: ReceiptId) -> Self {
        Self { call }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallState> {
        // A hook that its client has killed then holds its place for no longer than this.
        tool_call::decided(&cx.services, &cx.by, self.call, Duration::from_secs(2)).await
    }
}

impl ReportTool {
    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        tool_call::report(
            &cx.services,
            cx.launched()?,
            &self.use_id,
            (self.outcome, &self.evidence),
            None,
        )
        .await
    }
}

impl CloseTool {
    /// The end of a call that ran as `ran`.
    pub fn new(report: ReportTool, ran: ToolUse) -> Self {
        Self { report, command: ran.command, paths: ran.paths }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<ToolCallView> {
        let (ReportTool { use_id, outcome, evidence }, ran) =
            (self.report, (self.command.as_deref(), &self.paths[..]));
        tool_call::report(&cx.services, cx.launched()?, &use_id, (outcome, &evidence), Some(ran))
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
