//! Showing how an MCP server's tools have changed, and trusting them. That is a turn, so it is signed and has a receipt.

use std::io::IsTerminal;
use std::time::Duration;

use checkrein_actors::api::{IssueGrant, ListTools, Propose, Revoke};
use checkrein_events::event::Manner;
use checkrein_events::{Error, Name, Result, visible};
use serde_json::{Value, json};

use super::Exit;
use super::invocation::Invocation;
use crate::render;

fn difference(change: &Value) -> String {
    let [was, now] = [&change["was"], &change["now"]]
        .map(|it| if it.is_null() { String::new() } else { format!("{it:#}\n") });
    let name = visible(change["now"]["name"].as_str().unwrap_or_default());
    let lines = similar::TextDiff::from_lines(&was, &now).unified_diff().to_string();
    let lines =
        lines.lines().filter(|it| !it.starts_with("@@")).map(|it| format!("\n  {}", visible(it)));
    render::bold(format_args!("{name} {}", if was.is_empty() { "is new" } else { "has changed" }))
        + &String::from_iter(lines)
}

pub(super) fn trust(invocation: &mut Invocation, account: Name, yes: bool) -> Result<Exit> {
    let (key, mut listed) = (
        invocation.operator_key("mcp trust")?,
        invocation.call(&ListTools { account: account.clone() })?,
    );
    let changed = listed["changed"].as_array_mut().map(std::mem::take).unwrap_or_default();
    let screen = invocation.screen;
    if changed.is_empty() {
        screen.show(&json!({"changed": [], "trusted": true}), || {
            format!("The tools of {account} are as they were trusted.")
        });
        return Ok(Exit::Done);
    }
    screen.say(|| Vec::from_iter(changed.iter().map(difference)).join("\n\n") + "\n");
    if !(yes
        || std::io::stdin().is_terminal() && render::confirm("Trust these tools as they now are?"))
    {
        screen.show(&json!({"changed": changed, "trusted": false}), || {
            format!("They are still held back. To trust them: checkrein mcp trust {account} --yes")
        });
        return Ok(Exit::Refused);
    }
    let grant =
        invocation.call(&IssueGrant::new(account.clone(), &["trust"], Duration::from_secs(600)))?;
    let step =
        json!({"action": "trust", "tools": Vec::from_iter(changed.iter().map(|it| &it["now"]))});
    let mut run = || {
        let mission = json!({"title": format!("Trust the changed tools of {account}"), "account": account, "steps": [step]});
        let reviewed = invocation.call(&Propose { ready_now: true, ..Propose::new(mission) })?;
        let unsigned = || {
            Error::refused(
                "not_approvable",
                "the change cannot be approved",
                "See `checkrein missions`.",
            )
        };
        let approve = reviewed
            .approve(&key)
            .ok_or_else(|| reviewed.obstacle.clone().unwrap_or_else(unsigned))?
            .and_run();
        invocation.client()?.signed(if yes { Manner::Unseen } else { Manner::Shown }).call(&approve)
    };
    let mission = run();
    invocation.call(&Revoke { grant: grant.grant.to_string() })?;
    let mission = mission?;
    let exit = super::run::exit_of(&mission);
    screen.show(&json!({"changed": changed, "trusted": matches!(exit, Exit::Done), "mission": mission.mission}), || render::ending(&mission, false));
    Ok(exit)
}
