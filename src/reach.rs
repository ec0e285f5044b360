//! Approving a tool call together with the calls that are like it, by adding rules to its agent's policy.

use checkrein_events::{Error, Result};
use checkrein_projections::view::{PolicyView, ToolCallView};
use serde_json::Value;

/// What an approval covers beside the call itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reach {
    /// Nothing more.
    #[default]
    Once,
    /// Calls like it, until its session ends.
    Session,
    /// Calls like it, in its project.
    Always,
}

/// The rules that an approval with this reach adds, or why it cannot have that reach.
pub(crate) fn rules_for(call: &ToolCallView, reach: Reach) -> Result<Vec<Value>> {
    let refuse = |why: &str| {
        let message =
            format!("tool call {} can only be approved once, because {why}", call.receipt.short());
        Err(Error::refused(
            "no_rule",
            message,
            "Nothing was signed. Approve it once, or write the rule yourself.",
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

fn rules_of(current: &PolicyView) -> &[Value] {
    current.policy.as_ref().and_then(|it| it["rules"].as_array()).map_or(&[], Vec::as_slice)
}

/// The sessions that rules of `current` are for.
pub(crate) fn sessions_in(current: &PolicyView) -> impl Iterator<Item = &str> {
    rules_of(current).iter().filter_map(|rule| rule["session"].as_str())
}

/// The policy `current` with the rules `added`, unless it has them all.
///
/// The rules of the sessions that have `ended` can never match again, and are left out so that they do not pile up.
pub(crate) fn policy_with(current: &PolicyView, added: &[Value], ended: &[&str]) -> Option<Value> {
    if added.iter().all(|rule| rules_of(current).contains(rule)) {
        return None;
    }
    let stays = |rule: &&Value| {
        !added.contains(rule) && !rule["session"].as_str().is_some_and(|it| ended.contains(&it))
    };
    let mut policy = current.policy.clone().unwrap_or_default();
    policy["rules"] = rules_of(current).iter().filter(stays).chain(added).cloned().collect();
    Some(policy)
}
