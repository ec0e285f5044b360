//! Approving a tool call, and with it the calls that are like it.

use checkrein_actors::api::{ApproveToolCall, Show, Shown, Status};
use checkrein_events::{Error, Result};
use checkrein_projections::view::{ToolCallState, ToolCallView};
use serde_json::Value;

use super::{in_force, signed};
use crate::cli::args::{ReachFlags, RequestKeyFlag};
use crate::cli::invocation::Invocation;

/// What an approval covers beside the call itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) enum Reach {
    Once,
    /// Calls like it, until its session ends.
    Session,
    /// Calls like it, in its project.
    Always,
}

impl Reach {
    pub fn of(flags: &ReachFlags) -> Self {
        match (flags.session, flags.always) {
            (true, _) => Self::Session,
            (_, true) => Self::Always,
            _ => Self::Once,
        }
    }
}

/// The rules that an approval with this reach adds, or why it cannot have that reach.
pub(in crate::cli) fn rules_for(call: &ToolCallView, reach: Reach) -> Result<Vec<Value>> {
    let refuse = |why: &str| {
        let message =
            format!("tool call {} can only be approved once, because {why}", call.receipt.short());
        Err(Error::refused(
            "no_rule",
            message,
            "Nothing was signed. Leave out --session and --always, or write the rule yourself.",
        ))
    };
    let mut rules = call.similar.clone();
    match (reach, call.session) {
        (Reach::Once, _) => rules.clear(),
        _ if rules.is_empty() => return refuse("no rule could safely stand for calls like it"),
        (Reach::Session, None) => return refuse("it was made in no session"),
        (Reach::Session, Some(session)) => {
            rules.iter_mut().for_each(|rule| rule["session"] = session.to_string().into())
        }
        (Reach::Always, _) => {}
    }
    Ok(rules)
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
    let mut policy = current.policy.clone().unwrap_or_default();
    let mut rules = policy["rules"].as_array().cloned().unwrap_or_default();
    if added.iter().all(|rule| rules.contains(rule)) {
        return Ok(());
    }
    // The rules of sessions that have ended can never match again, and would pile up.
    let mut has_ended = |id: &str| matches!(invocation.call(&Show { id: id.into() }), Ok(Shown::Session(it)) if !it.running);
    rules.retain(|rule| {
        !added.contains(rule) && !rule["session"].as_str().is_some_and(&mut has_ended)
    });
    policy["rules"] = [&rules, added].concat().into();
    let approve = signed(invocation, call.agent.clone(), policy, Some(&current))?;
    invocation.call(&approve).map(drop)
}
