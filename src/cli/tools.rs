//! Policies for agents' own tools, and decisions on their calls.

use std::path::Path;

use checkrein_actors::api::{
    ApprovePolicy, List, ListToolCalls, STARTER_POLICY, ShowPolicy, Status,
};
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Name, Result};
use checkrein_projections::view::PolicyView;

use super::args::{BySession, ListFlags, PolicyCommand, RequestKeyFlag};
use super::invocation::Invocation;
use super::{Exit, lists, render};
use crate::document::Document;

fn starter() -> Result<Document> {
    Document::parse("the starter policy".into(), STARTER_POLICY, false)
}

pub(super) fn policy(invocation: &mut Invocation, command: PolicyCommand) -> Result<Exit> {
    let screen = invocation.screen;
    match command {
        PolicyCommand::Starter => screen.show(&starter()?.value, || STARTER_POLICY.into()),
        PolicyCommand::Approve { agent, file, key } => {
            if file.is_none() && agent.as_str().contains('.') && Path::new(agent.as_str()).is_file()
            {
                let message = format!("`{agent}` is a file, and the agent's name comes first");
                return Err(Error::input(
                    "bad_usage",
                    message,
                    format!("Write: checkrein policy approve AGENT {agent}"),
                ));
            }
            let (policy, replaced) = approve_policy(invocation, agent, file.as_deref(), &key)?;
            let replaced = if replaced { " in place of the last" } else { "" };
            let (which, agent) =
                (if file.is_some() { "The" } else { "The starter" }, &policy.agent);
            screen.show(&policy, || format!("{which} policy is in force for {agent}{replaced}, from its next call.\nSee it with: checkrein policy show {agent}"));
        }
        PolicyCommand::Show { agent } => {
            let policy =
                invocation.call(&ShowPolicy { agent: agent.clone() })?.ok_or_else(|| {
                    Error::input(
                        "no_such_policy",
                        format!("agent {agent} has no approved tool policy"),
                        format!("An operator can run: checkrein policy approve {agent}"),
                    )
                })?;
            screen.show(&policy, || render::policy(&policy));
        }
    }
    Ok(Exit::Done)
}

/// Signs the policy in `file`, or the starter. It also says whether that replaced an earlier policy.
pub(super) fn approve_policy(
    invocation: &mut Invocation,
    agent: Name,
    file: Option<&Path>,
    key: &RequestKeyFlag,
) -> Result<(PolicyView, bool)> {
    invocation.check_operator("policy approve")?;
    let document = file.map_or_else(starter, Document::read)?;
    let (log, current) =
        (invocation.call(&Status {})?.log, invocation.call(&ShowPolicy { agent: agent.clone() })?);
    let signer = invocation.operator_key("policy approve")?;
    let approve =
        ApprovePolicy::sign(&signer, log, agent, document.value.clone(), current.as_ref());
    let policy = invocation.call_about(Some(&document), &approve, key)?;
    Ok((policy, current.is_some()))
}

pub(super) fn calls(
    invocation: &mut Invocation,
    pending: bool,
    outcome: Option<Outcome>,
    session: BySession,
    flags: ListFlags,
) -> Result<Exit> {
    let mut wanted = List::default();
    (wanted.filter.pending, wanted.filter.outcome) = (pending, outcome);
    wanted.filter.session = lists::session_id(invocation, session)?;
    lists::list(invocation, flags, wanted, ListToolCalls)
}
