//! The tool gate, for an adapter whose account is an agent.

use std::rc::{Rc, Weak};

use checkrein_adapters::{ToolGate, ToolUse, async_trait};
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Name, Principal, Result};
use checkrein_projections::view::{ToolCallState, word};

use super::{CheckTool, Cx, ReportTool};
use crate::log::Topic;
use crate::runtime::shutting_down;
use crate::services::Services;

struct AgentGate {
    services: Weak<Services>,
    agent: Name,
}

pub(crate) fn gate_of(services: &Rc<Services>, agent: Name) -> Rc<dyn ToolGate> {
    Rc::new(AgentGate { services: Rc::downgrade(services), agent })
}

impl AgentGate {
    async fn as_agent(&self, work: impl AsyncFnOnce(&Cx) -> Result<()>) -> Result<()> {
        let services = self.services.upgrade().ok_or_else(shutting_down)?;
        Cx::unattended(services, Principal::Agent(self.agent.clone()), None, work).await
    }
}

/// Asks, waits for an operator if need be, and collects the decision.
async fn decide(cx: &Cx, check: CheckTool) -> Result<()> {
    let mut call = check.clone().run(cx).await?;
    if call.state == ToolCallState::Pending {
        let id = call.receipt;
        let decided = cx.wait(Topic::AnyEvent, || {
            Ok((cx.tool_call_view(id)?.state != ToolCallState::Pending).then_some(()))
        });
        let lifetime =
            call.expires.map(|expires| expires.since(cx.services.now())).unwrap_or_default();
        tokio::time::timeout(lifetime, decided).await.unwrap_or(Ok(()))?;
        call = cx.tool_call_view(id)?;
    }
    if call.state == ToolCallState::Approved {
        call = check.run(cx).await?;
    }
    if call.state == ToolCallState::Allowed {
        return Ok(());
    }
    let message = format!(
        "tool call {} is {}: {}",
        call.receipt.short(),
        word(&call.state),
        call.reason.unwrap_or_default()
    );
    Err(Error::refused("tool_refused", message, "See `checkrein calls`."))
}

#[async_trait(?Send)]
impl ToolGate for AgentGate {
    async fn permit(&self, use_id: &str, call: ToolUse) -> Result<()> {
        self.as_agent(async |cx| decide(cx, CheckTool { call, use_id: use_id.into() }).await).await
    }

    async fn report(&self, use_id: &str, outcome: Outcome, evidence: &str) {
        let report =
            ReportTool { use_id: use_id.into(), outcome, evidence: format!("{evidence:.500}") };
        // A call that is not reported stays unknown.
        let _ = self.as_agent(async |cx| report.run(cx).await.map(drop)).await;
    }
}
