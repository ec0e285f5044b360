//! Putting a preset in force for an agent, without losing the rules that its operator wrote.

use checkrein_actors::api::{Preset, ShowPolicy};
use checkrein_events::{Error, Name, Result};
use serde_json::Value;

use super::{shipped, signed};
use crate::cli::invocation::Invocation;
use crate::render;

fn rules(policy: &Value) -> &[Value] {
    policy["rules"].as_array().map_or(&[], Vec::as_slice)
}

fn loosens(rule: &Value) -> bool {
    rule["decision"] == "allow" || rule["decision"] == "pass"
}

/// `preset` with the rules of `current` that came from none of the `shipped` policies, and how many those are.
fn merged(mut preset: Value, current: &Value, shipped: &[Value]) -> (Value, usize) {
    let is_own = |rule: &&Value| !shipped.iter().flat_map(rules).any(|it| it == *rule);
    let own = Vec::from_iter(rules(current).iter().filter(is_own).cloned());
    // The operator may have narrowed a shipped rule that loosens, and the preset's would widen it again.
    let is_replaced =
        |rule: &Value| loosens(rule) && own.iter().any(|it| it["name"] == rule["name"]);
    let kept = rules(&preset).iter().filter(|it| !is_replaced(it));
    preset["rules"] = kept.chain(&own).cloned().collect();
    // No preset denies by default, so that too is the operator's own choice.
    for field in ["default", "unclear"].into_iter().filter(|it| current[it] == "deny") {
        preset[field] = "deny".into();
    }
    if current["written_files"] == "digest" {
        preset["written_files"] = "digest".into();
    }
    (preset, own.len())
}

/// The `[cell]` table of `current`, unless that came from one of the `shipped` policies.
fn own_cell<'a>(current: &'a Value, shipped: &[Value]) -> Option<&'a Value> {
    current.get("cell").filter(|cell| shipped.iter().all(|it| it["cell"] != **cell))
}

/// Signs `preset` for `agent` unless its policy is already made from that one. With no preset, any policy will do, and
/// any that has a cell will do for `confined`.
///
/// It gives the policy that is then in force.
pub(in crate::cli) fn put_in_force(
    invocation: &mut Invocation,
    agent: &Name,
    preset: Option<Preset>,
) -> Result<Value> {
    let current = invocation.call(&ShowPolicy { agent: agent.clone() })?;
    let rules = current.as_ref().and_then(|it| it.policy.as_ref()).unwrap_or(&Value::Null);
    let is_in_force = |it: Preset| match it {
        Preset::Confined => rules.get("cell").is_some(),
        _ => rules["preset"] == it.name(),
    };
    if current.is_some() && preset.is_none_or(is_in_force) {
        return Ok(rules.clone());
    }
    invocation.check_operator("launch --preset")?;
    let all = Preset::ALL
        .iter()
        .copied()
        .map(Some)
        .chain([None])
        .map(|it| shipped(it).map(|it| it.value));
    let all = all.collect::<Result<Vec<_>>>()?;
    if own_cell(rules, &all).is_some() {
        let message = format!(
            "the policy of {agent} has its own settings in [cell], which that preset would drop"
        );
        let hint = format!(
            "Launch under another name with --agent, or first replace the policy: checkrein policy approve {agent} FILE"
        );
        return Err(Error::refused("cell_would_be_lost", message, hint));
    }
    let (policy, kept) = merged(shipped(preset)?.value, rules, &all);
    let approve = signed(invocation, agent.clone(), policy.clone(), current.as_ref())?;
    invocation.call(&approve)?;
    render::note(&render::new_policy(agent, preset, kept));
    Ok(policy)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_operators_own_rules_and_choices_are_carried_over() {
        let [keys, reading, own] = [
            json!({"name": "keys", "decision": "deny", "path": ["a", "b"]}),
            json!({"name": "reading", "decision": "pass", "command": ["cat", "ls"]}),
            json!({"name": "ours", "decision": "allow", "tool": "a"}),
        ];
        let shipped = json!({"default": "pass", "rules": [keys, reading, own]});
        let fewer_keys = json!({"name": "keys", "decision": "deny", "path": "a"});
        let less_reading = json!({"name": "reading", "decision": "pass", "command": "ls"});
        let current = json!({"default": "deny", "rules": [fewer_keys, less_reading, own]});
        let expected = json!({"default": "deny", "rules": [keys, own, fewer_keys, less_reading]});
        assert_eq!(merged(shipped.clone(), &current, &[shipped]), (expected, 2));
    }
}
