//! The way to the policy and the operators, for an adapter whose account is itself an agent.

use std::rc::{Rc, Weak};

use checkrein_adapters::{ToolGate, async_trait};
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Name, Result};
use checkrein_policy::ToolUse;
use checkrein_projections::view::{ToolCallState, word};

use crate::errors::shutting_down;
use crate::log::Topic;
use crate::services::Services;
use crate::session::Origin;

struct AgentGate {
    services: Weak<Services>,
    agent: Name,
}

pub(crate) fn gate_of(services: &Rc<Services>, agent: Name) -> Rc<dyn ToolGate> {
    Rc::new(AgentGate { services: Rc::downgrade(services), agent })
}

#[async_trait(?Send)]
impl ToolGate for AgentGate {
    /// Asks, waits for an operator if need be, and collects the decision.
    async fn permit(&self, use_id: &str, call: ToolUse) -> Result<()> {
        let (services, origin) =
            (self.services.upgrade().ok_or_else(shutting_down)?, Origin::default());
        let check = || super::check(&services, (&self.agent, &origin), call.clone(), use_id);
        let mut view = check().await?;
        if view.state == ToolCallState::Pending {
            let current = || super::outline(&services, view.receipt);
            let decided = services.wait(Topic::AnyEvent, || {
                Ok((current()?.state != ToolCallState::Pending).then_some(()))
            });
            let lifetime =
                view.expires.map(|expires| expires.since(services.now())).unwrap_or_default();
            tokio::time::timeout(lifetime, decided).await.unwrap_or(Ok(()))?;
            view = super::view(&services, view.receipt).await?;
        }
        if view.state == ToolCallState::Approved {
            view = check().await?;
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

    async fn report(&self, use_id: &str, outcome: Outcome, evidence: &str) {
        let Some(services) = self.services.upgrade() else { return };
        // It is masked first, since half of a secret would not be recognised.
        let masked = services.vault_mask().unwrap_or_default().text_and_shapes(evidence);
        let (origin, evidence) = (Origin::default(), format!("{masked:.500}"));
        // A call that is not reported stays unknown.
        let _ = super::report(&services, (&self.agent, &origin), use_id, outcome, &evidence).await;
    }
}
