//! How an adapter puts an agent's own tool calls to the policy and to the operators.

use async_trait::async_trait;
use checkrein_events::Result;
use checkrein_events::event::Outcome;
use checkrein_policy::ToolUse;

/// Judges the tool calls of an account that is itself an agent, by the policy of the agent of the same name.
#[async_trait(?Send)]
pub trait ToolGate {
    /// Resolves to `Ok` if the call may run, which can mean waiting for an operator. `use_id` names this one use.
    async fn permit(&self, use_id: &str, call: ToolUse) -> Result<()>;

    /// Records how a call that was permitted ended.
    async fn report(&self, use_id: &str, outcome: Outcome, evidence: &str);
}
