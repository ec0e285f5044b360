//! What changed in a log between two points.

use std::collections::BTreeMap;

use checkrein_events::Head;
use checkrein_projections::view::word;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Standing;

/// One thing that began or changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// What it is, such as `mission` or `grant`.
    pub kind: String,
    /// Its id or its name.
    pub id: String,
    /// How it stood at first, in a word or two, or `None` if it did not yet exist.
    pub from: Option<String>,
    /// How it stood at last, or `None` if it had been lifted.
    pub to: Option<String>,
    /// The fields of its view that differ, if it stood at both points.
    pub fields: Vec<String>,
}

/// All that differs between two points of one log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Changes {
    /// The last event at the earlier point.
    pub from: Head,
    /// The last event at the later point.
    pub to: Head,
    /// The changes, by kind and oldest first.
    pub changes: Vec<Change>,
}

struct Item {
    kind: &'static str,
    id: String,
    state: String,
    view: Value,
}

fn items(standing: &Standing) -> Vec<Item> {
    let mut items = Vec::new();
    let mut add = |kind, id: &dyn ToString, state: String, view| {
        items.push(Item { kind, id: id.to_string(), state, view });
    };
    add("dispatch", &"", word(&standing.dispatch), json!({"dispatch": standing.dispatch}));
    for it in &standing.accounts {
        add("account", &it.account, "enrolled".into(), json!(it));
    }
    for it in &standing.quarantine {
        let lane = it.lane.as_ref().map(|lane| format!("/{lane}")).unwrap_or_default();
        add("quarantine", &format!("{}{lane}", it.account), "quarantined".into(), json!(it));
    }
    for it in &standing.grants {
        add("grant", &it.grant, word(&it.state), json!(it));
    }
    for it in &standing.standing_approvals {
        add("standing approval", &it.standing, word(&it.state), json!(it));
    }
    for it in &standing.missions {
        add("mission", &it.mission, word(&it.state), json!(it));
    }
    for it in &standing.sessions {
        add(
            "session",
            &it.session,
            if it.running { "running".into() } else { word(&it.outcome) },
            json!(it),
        );
    }
    for it in &standing.tool_calls {
        let state = it.reported_at.map_or_else(|| word(&it.state), |_| word(&it.outcome));
        add("tool call", &it.receipt, state, json!(it));
    }
    for it in &standing.research {
        add("research turn", &it.research, word(&it.state), json!(it));
    }
    for it in &standing.tasks {
        add("task", &it.task, word(&it.state), json!(it));
    }
    for it in &standing.refusals {
        add("refusal", &it.position, format!("{} ×{}", it.code, it.count), json!(it));
    }
    items
}

impl Standing {
    /// What differs from how things stood `earlier`. Both must have been read with one filter and with no limit.
    pub fn changes_since(&self, earlier: &Self) -> Changes {
        let mut before = BTreeMap::from_iter(
            items(earlier).into_iter().map(|it| ((it.kind, it.id.clone()), it)),
        );
        let mut changes = Vec::new();
        for Item { kind, id, state, view } in items(self) {
            let was = before.remove(&(kind, id.clone()));
            let differs = |(name, value): &(&String, &Value)| {
                was.as_ref().is_some_and(|it| it.view[*name] != **value)
            };
            let fields = Vec::from_iter(
                view.as_object().into_iter().flatten().filter(differs).map(|it| it.0.clone()),
            );
            if was.is_none() || !fields.is_empty() {
                changes.push(Change {
                    kind: kind.into(),
                    id,
                    from: was.map(|it| it.state),
                    to: Some(state),
                    fields,
                });
            }
        }
        let lifted = |it: Item| Change {
            kind: it.kind.into(),
            id: it.id,
            from: Some(it.state),
            to: None,
            fields: Vec::new(),
        };
        changes.extend(before.into_values().map(lifted));
        Changes { from: earlier.head, to: self.head, changes }
    }
}
