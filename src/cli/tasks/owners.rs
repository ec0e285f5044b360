//! Binding agents to their owners, which is for operators.

use checkrein_actors::api::{
    BindOwner, Bound, EnrollAndBind, List, ListGrants, ListOperators, ListOwners, OwnerView,
};
use checkrein_events::event::DELEGATE;
use checkrein_events::{Code, Error, Name, PublicKey, Result};
use checkrein_projections::view::{GrantState, GrantView};
use serde_json::json;

use crate::cli::Exit;
use crate::cli::invocation::Invocation;
use crate::render;

fn owners(invocation: &mut Invocation) -> Result<Vec<OwnerView>> {
    invocation.call(&ListOwners {}).map_err(|error| match error {
        // The socket's own advice, to name an agent, would not help an owner.
        _ if error.is(Code::NoAgent) => Error::refused(
            "operator_only",
            "only an operator can bind or list owners",
            "Ask an operator to do it.",
        ),
        _ => error,
    })
}

pub(super) fn list(invocation: &mut Invocation) -> Result<Exit> {
    let owners = owners(invocation)?;
    invocation.screen.show(&owners, || render::list(&owners));
    Ok(Exit::Done)
}

pub(super) fn bind(invocation: &mut Invocation, agent: Name, owner: PublicKey) -> Result<Exit> {
    invocation.check_operator("task bind")?;
    let (before, log) = (owners(invocation)?, invocation.call(&ListOperators {})?.log);
    let key = invocation.operator_key("task bind")?;
    let bind = BindOwner::sign(&key, log, agent.clone(), owner, &before);
    let Bound { owners: after, enrolled, .. } =
        invocation.call(&EnrollAndBind { bind, adapter: "noop".into() })?;
    let mut needed = Vec::new();
    for other in after.iter().filter(|other| other.owner != owner) {
        for (from, to) in [(&agent, &other.agent), (&other.agent, &agent)] {
            if !is_granted(invocation, from, to)? {
                needed.push(format!(
                    "checkrein grant {to} --allow {DELEGATE} --for 8h --agent {from}"
                ));
            }
        }
    }
    let bound =
        json!({"agent": agent, "owner": owner, "enrolled": enrolled, "grants_needed": needed});
    invocation.screen.show(&bound, || {
        let mut lines = vec![format!("The owner of {agent} is the key with fingerprint {}.", owner.fingerprint())];
        if enrolled {
            lines.push("It had no account, and now has a plain one: it can ask for work, but not take any.".into());
        }
        if before.iter().any(|it| it.agent == agent && it.owner != owner) {
            lines.push("It had another owner, so any unfinished task of its is cancelled.".into());
        }
        lines.push(match needed.is_empty() {
            false => format!("\nTwo agents that exchange tasks need a grant each way. These are missing:\n{}", needed.join("\n")),
            true if after.iter().all(|it| it.owner == owner) => "\nA task needs a second owner: checkrein task bind AGENT PUBLIC_KEY".into(),
            true => "\nIt has its grants. A task begins with: checkrein task create FILE".into(),
        });
        lines.join("\n")
    });
    Ok(Exit::Done)
}

fn is_granted(invocation: &mut Invocation, from: &Name, to: &Name) -> Result<bool> {
    let mut list = List::default();
    (list.filter.agent, list.filter.account) = (Some(from.clone()), Some(to.clone()));
    let covers = |grant: &GrantView| {
        grant.state == GrantState::Live && grant.capabilities.iter().any(|name| *name == *DELEGATE)
    };
    Ok(invocation.call(&ListGrants(list))?.items.iter().any(covers))
}
