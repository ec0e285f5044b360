//! Putting a preset in force for an agent, without losing the rules that its operator wrote.

use checkrein_actors::api::{Preset, ShowPolicy};
use checkrein_events::{Name, Result};
use serde_json::Value;

use super::{shipped, signed};
use crate::cli::invocation::Invocation;
use crate::cli::render;

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// Whether `rule` is `shipped`, as this release or an earlier one had it. An earlier one's lists may be shorter.
fn is_version_of(rule: &Value, shipped: &Value) -> bool {
    let within =
        |field: &str| items(&rule[field]).iter().all(|it| items(&shipped[field]).contains(it));
    rule["name"] == shipped["name"]
        && rule["decision"] == shipped["decision"]
        && ["tool", "kind", "command", "runs", "path"].into_iter().all(within)
}

/// `preset` with the rules of `current` that came from none of the `shipped` policies, and how many those are.
fn merged(mut preset: Value, current: &Value, shipped: &[Value]) -> (Value, usize) {
    let is_own = |rule: &&Value| {
        !shipped.iter().flat_map(|it| items(&it["rules"])).any(|it| is_version_of(rule, it))
    };
    let own = Vec::from_iter(items(&current["rules"]).iter().filter(is_own).cloned());
    preset["rules"] = [items(&preset["rules"]), &own].concat().into();
    // No preset denies by default, so that too is the operator's own choice.
    for field in ["default", "unclear"].into_iter().filter(|it| current[it] == "deny") {
        preset[field] = "deny".into();
    }
    if current["written_files"] == "digest" {
        preset["written_files"] = "digest".into();
    }
    (preset, own.len())
}

/// Signs `preset` for `agent` unless its policy is already made from that one. With no preset, any policy will do.
pub(in crate::cli) fn put_in_force(
    invocation: &mut Invocation,
    agent: &Name,
    preset: Option<Preset>,
) -> Result<()> {
    let current = invocation.call(&ShowPolicy { agent: agent.clone() })?;
    let rules = current.as_ref().and_then(|it| it.policy.as_ref()).unwrap_or(&Value::Null);
    if current.is_some() && preset.is_none_or(|it| rules["preset"] == it.name()) {
        return Ok(());
    }
    invocation.check_operator("launch --preset")?;
    let all = Preset::ALL
        .iter()
        .copied()
        .map(Some)
        .chain([None])
        .map(|it| shipped(it).map(|it| it.value));
    let (policy, kept) = merged(shipped(preset)?.value, rules, &all.collect::<Result<Vec<_>>>()?);
    let approve = signed(invocation, agent.clone(), policy, current.as_ref())?;
    invocation.call(&approve)?;
    render::note(&render::new_policy(agent, preset, kept));
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_operators_own_rules_and_choices_are_carried_over() {
        let shipped = json!({"default": "pass", "rules": [{"name": "keys", "decision": "deny", "path": ["a", "b"]}]});
        let extended = json!({"name": "keys", "decision": "deny", "path": ["a", "c"]});
        let own = json!({"decision": "allow", "command": "make"});
        let earlier = json!({"name": "keys", "decision": "deny", "path": "a"});
        let current = json!({"default": "deny", "rules": [earlier, extended, own]});
        let expected = json!({"default": "deny", "rules": [shipped["rules"][0], extended, own]});
        assert_eq!(merged(shipped.clone(), &current, &[shipped]), (expected, 2));
    }
}
