//! Policies for agents' own tools.

mod answers;
mod import;
mod presets;
mod trying;

use std::path::Path;

pub(super) use answers::approve_call;
use checkrein_actors::api::{ApprovePolicy, Preset, STARTER_POLICY, ShowPolicy, Status};
use checkrein_events::{Error, Name, Result};
use checkrein_projections::view::PolicyView;
pub(super) use presets::put_in_force;

use super::Exit;
use super::args::{PolicyCommand, RequestKeyFlag};
use super::invocation::Invocation;
use crate::document::Document;
use crate::render;

/// The text of `preset`, or of the starter.
fn shipped_text(preset: Option<Preset>) -> String {
    preset.map_or_else(|| STARTER_POLICY.into(), Preset::text)
}

fn shipped(preset: Option<Preset>) -> Result<Document> {
    Document::parse("the starter policy".into(), &shipped_text(preset), false)
}

fn in_force(invocation: &mut Invocation, agent: &Name) -> Result<PolicyView> {
    invocation.call(&ShowPolicy { agent: agent.clone() })?.ok_or_else(|| {
        Error::input(
            "no_such_policy",
            format!("agent {agent} has no approved tool policy"),
            format!("An operator can run: checkrein policy approve {agent}"),
        )
    })
}

pub(super) fn policy(invocation: &mut Invocation, command: PolicyCommand) -> Result<Exit> {
    let screen = invocation.screen;
    match command {
        PolicyCommand::Starter { preset } => {
            screen.show(&shipped(preset)?.value, || shipped_text(preset))
        }
        PolicyCommand::Import { client } => import::import(screen, client)?,
        PolicyCommand::Test(flags) => trying::test(invocation, flags)?,
        PolicyCommand::Diff { agent, file, limit } => {
            trying::diff(invocation, agent, &file, limit as usize)?
        }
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
            let policy = in_force(invocation, &agent)?;
            screen.show(&policy, || render::policy(&policy));
        }
    }
    Ok(Exit::Done)
}

/// Signs the policy in `file`, or the starter. It also says whether that replaced an earlier policy.
fn approve_policy(
    invocation: &mut Invocation,
    agent: Name,
    file: Option<&Path>,
    key: &RequestKeyFlag,
) -> Result<(PolicyView, bool)> {
    invocation.check_operator("policy approve")?;
    let document = file.map_or_else(|| shipped(None), Document::read)?;
    let current = invocation.call(&ShowPolicy { agent: agent.clone() })?;
    let approve = signed(invocation, agent, document.value.clone(), current.as_ref())?;
    Ok((invocation.call_about(Some(&document), &approve, key)?, current.is_some()))
}

fn signed(
    invocation: &mut Invocation,
    agent: Name,
    policy: serde_json::Value,
    current: Option<&PolicyView>,
) -> Result<ApprovePolicy> {
    let log = invocation.call(&Status {})?.log;
    Ok(ApprovePolicy::sign(
        &invocation.operator_key("policy approve")?,
        log,
        agent,
        policy,
        current,
    ))
}
