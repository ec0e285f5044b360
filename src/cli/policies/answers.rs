//! Approving a tool call, and with it the calls that are like it.

use checkrein_actors::api::{ApproveToolCall, Show, Shown, Status};
use checkrein_events::Result;
use checkrein_projections::view::{ToolCallState, ToolCallView};
use serde_json::Value;

use super::{in_force, signed};
use crate::cli::args::{ReachFlags, RequestKeyFlag};
use crate::cli::invocation::Invocation;
use crate::reach::{Reach, policy_with, rules_for, sessions_in};

impl Reach {
    pub(in crate::cli) fn of(flags: &ReachFlags) -> Self {
        match (flags.session, flags.always) {
            (true, _) => Self::Session,
            (_, true) => Self::Always,
            _ => Self::Once,
        }
    }
}

/// Signs for `call` and for the rules that `reach` adds, and gives both.
pub(in crate::cli) fn approve_call(
    invocation: &mut Invocation,
    call: &ToolCallView,
    reach: Reach,
    key: &RequestKeyFlag,
) -> Result<(ToolCallView, Vec<Value>)> {
    let rules = rules_for(call, reach)?;
    // The rules go first, or the agent's next call could come before them.
    if !rules.is_empty() && (reach == Reach::Always || call.state != ToolCallState::Expired) {
        add_rules(invocation, call, &rules)?;
        // A run that has ended can still teach the next one.
        if call.state == ToolCallState::Expired || call.stopped {
            return Ok((call.clone(), rules));
        }
    }
    let log = invocation.call(&Status {})?.log;
    let approve = ApproveToolCall::sign(&invocation.operator_key("approve")?, log, call);
    Ok((invocation.call_keyed(&approve, key)?, rules))
}

fn add_rules(invocation: &mut Invocation, call: &ToolCallView, added: &[Value]) -> Result<()> {
    let current = in_force(invocation, &call.agent)?;
    let mut has_ended = |id: &&str| matches!(invocation.call(&Show { id: (*id).into() }), Ok(Shown::Session(it)) if !it.running);
    let ended = Vec::from_iter(sessions_in(&current).filter(&mut has_ended));
    let Some(policy) = policy_with(&current, added, &ended) else { return Ok(()) };
    let approve = signed(invocation, call.agent.clone(), policy, Some(&current))?;
    invocation.call(&approve).map(drop)
}
