//! Policies for agents' own tools, and decisions on their calls.

use std::path::Path;

use checkrein_actors::api::{
    ApprovePolicy, ApproveToolCall, List, ListToolCalls, STARTER_POLICY, Show, ShowPolicy, Shown,
    Status,
};
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Hash, Name, Result};
use checkrein_projections::view::{PolicyView, ToolCallView};

use super::args::{ListFlags, PolicyCommand, RequestKeyFlag};
use super::invocation::Invocation;
use super::{Exit, lists, missions, render};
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
    flags: ListFlags,
) -> Result<Exit> {
    let mut wanted = List::default();
    (wanted.filter.pending, wanted.filter.outcome) = (pending, outcome);
    lists::list(invocation, flags, wanted, ListToolCalls)
}

/// The tool call that `id` names, if `error` says that it names no mission or turn.
pub(super) fn call_instead(
    invocation: &mut Invocation,
    id: String,
    error: Error,
) -> Result<ToolCallView> {
    if !["no_such_mission", "no_such_receipt"].contains(&&*error.code) {
        return Err(error);
    }
    match invocation.call(&Show { id }) {
        Ok(Shown::ToolCall(call)) => Ok(*call),
        Err(other) if other.code == "ambiguous_id" => Err(other),
        _ => Err(error),
    }
}

pub(super) fn show_call(invocation: &Invocation, call: &ToolCallView) -> Exit {
    invocation.screen.show(call, || render::tool_call(call));
    Exit::Done
}

pub(super) fn approve_call(
    invocation: &mut Invocation,
    call: &ToolCallView,
    digest: Hash,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    missions::check_digest("tool call", &call.receipt.short(), call.digest, digest)?;
    let approve = ApproveToolCall::sign(
        &invocation.operator_key("approve")?,
        invocation.call(&Status {})?.log,
        call,
    );
    let approved = invocation.call_keyed(&approve, key)?;
    Ok(show_call(invocation, &approved))
}
