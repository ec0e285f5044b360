//! The way to the policy and the operators, for an adapter whose account is itself an agent.

use std::rc::{Rc, Weak};
use std::time::Duration;

use checkrein_adapters::{ToolGate, async_trait};
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Name, Principal, Result};
use checkrein_policy::ToolUse;
use checkrein_projections::view::{ToolCallState, word};

use super::Request;
use crate::errors::shutting_down;
use crate::services::Services;
use crate::session::Origin;

struct AgentGate {
    services: Weak<Services>,
    agent: Name,
}

pub(crate) fn gate_of(services: &Rc<Services>, agent: Name) -> Rc<dyn ToolGate> {
    Rc::new(AgentGate { services: Rc::downgrade(services), agent })
}

/// Asks, waits for an operator for up to `patience` if need be, and collects the decision.
pub(crate) async fn permit(
    services: &Services,
    (agent, origin): (&Name, &Origin),
    (call, use_id): (ToolUse, &str),
    patience: Duration,
) -> Result<()> {
    let check = |collects| {
        let request = Request { call: call.clone(), surroundings: Default::default(), collects };
        super::check(services, (agent, origin), request, use_id)
    };
    let mut view = check(None).await?;
    if view.state == ToolCallState::Pending {
        super::decided(services, &Principal::Agent(agent.clone()), view.receipt, patience).await?;
        view = super::view(services, view.receipt).await?;
    }
    if view.state == ToolCallState::Approved {
        view = check(Some(view.receipt)).await?;
    }
    if view.state == ToolCallState::Allowed {
        return Ok(());
    }
    let (id, state, reason) =
        (view.receipt.short(), word(&view.state), view.reason.unwrap_or_default());
    Err(Error::refused(
        "tool_refused",
        format!("tool call {id} is {state}: {reason}"),
        "See `checkrein calls`.",
    ))
}

#[async_trait(?Send)]
impl ToolGate for AgentGate {
    async fn permit(&self, use_id: &str, call: ToolUse) -> Result<()> {
        let services = self.services.upgrade().ok_or_else(shutting_down)?;
        permit(&services, (&self.agent, &Origin::default()), (call, use_id), Duration::MAX).await
    }

    async fn report(&self, use_id: &str, outcome: Outcome, evidence: &str) {
        let Some(services) = self.services.upgrade() else { return };
        // It is masked first, since half of a secret would not be recognised.
        let masked = services.vault_mask().unwrap_or_default().text_and_shapes(evidence);
        let (origin, evidence) = (Origin::default(), format!("{masked:.500}"));
        // A call that is not reported stays unknown.
        let _ =
            super::report(&services, (&self.agent, &origin), use_id, (outcome, &evidence), None)
                .await;
    }
}
