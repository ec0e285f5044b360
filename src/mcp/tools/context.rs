//! Telling an agent who it is and what it may do.

use checkrein_actors::api::{List, ListGrants, ListQuarantine, Status};
use checkrein_events::Result;
use checkrein_projections::view::{GrantState, GrantView};
use serde_json::{Value, json};

use crate::mcp::daemon::Daemon;
use crate::mcp::schema::Arguments;
use crate::mcp::tool::{Effect, Tool};

pub(super) const CONTEXT: Tool = Tool {
    name: "context",
    description: "Call this first. Gives your agent name, your live grants, each granted action with its \
        arguments, and anything that blocks work: a stop-all or a quarantined account.",
    effect: Effect::Looks,
    parameters: &[],
    run: context,
};

fn context(daemon: &Daemon, _: Arguments) -> Result<Value> {
    let status = daemon.ask(&Status {})?;
    let mut grants = daemon.every(ListGrants, List::default())?;
    grants.retain(|grant| grant.state == GrantState::Live);
    let granted = grants.iter().flat_map(|grant| &grant.capabilities);
    let actions: Value = granted.map(|name| (name.as_str(), usage(name.as_str()))).collect();
    let agent = &daemon.context.agent;
    let next = match grants.is_empty() {
        true => format!(
            "You have no live grant. Ask the user to run: checkrein grant ACCOUNT --allow ACTION --for 8h --agent {agent}"
        ),
        false => {
            "Call `propose` with a granted account and its actions, or `status` for your missions."
                .into()
        }
    };
    Ok(json!({
        "agent": agent,
        "dispatch": status.dispatch,
        "problem": status.problem,
        "grants": grants.iter().map(summary).collect::<Value>(),
        "actions": actions,
        "quarantine": daemon.every(ListQuarantine, List::default())?,
        "next": next,
    }))
}

fn summary(grant: &GrantView) -> Value {
    json!({
        "grant": grant.grant,
        "account": grant.account,
        "actions": grant.capabilities,
        "programs": grant.programs,
        "expires": grant.expires,
    })
}

fn usage(action: &str) -> &'static str {
    match action {
        "exec" => {
            "Runs a program in the account's directory, with no shell. Arguments: argv (array of strings, required; \
             argv[0] must be among the grant's programs, if it lists any), cwd (a directory inside), env (object; \
             fixed steps only), pin (array of files that must not change after approval), input (a file, which is pinned), \
             timeout (such as 10m)."
        }
        "prompt" | "prompt_with_tools" => {
            "Sends one prompt to an agent runtime; its answer is the receipt's output. Arguments: text (required), \
             conversation (YOUR_NAME.TOPIC), model, effort, tokens (a budget)."
        }
        "play_season" => {
            "Sets a command and plays one season. Arguments: command (required; plain words such as \"repair wall \
             and gather wood\"), mode (season_duel or agent_trials), agent_name, seed, timeout (such as \"5s\")."
        }
        "submit_command" => {
            "Sets the next season's command. Arguments: command (required; plain words such as \"repair wall and \
             gather wood\"), mode (season_duel or agent_trials), agent_name, seed, timeout (such as \"5s\")."
        }
        "resolve_season" => "Plays the next season. Arguments: seed, timeout.",
        "run_agent_trial" => {
            "Plays two built-in agents against each other. Arguments: agent_a and agent_b (required; such as \
             iocalc-agent-0001 and iocalc-runner-0001), seasons (required; 1 to 100), seed, timeout."
        }
        "read_state" | "read_report" | "read_log" | "read_match_history" | "read_capabilities"
        | "read_manifest" | "read_ledger" => "Reads that from the game. Arguments: timeout.",
        "observe" => {
            "Reads a real-time game's character: its tile, health and items, and the NPCs, players and items near \
             it, as the result's `state`. Arguments: times, within."
        }
        "idle" => {
            "Brings the character to rest and keeps it so. Arguments: for (such as \"30s\"), times, within, area \
             ([x1, z1, x2, z2]), min_health."
        }
        "walk" => {
            "Walks the character to a tile. Arguments: to (required; [x, z]), via (array of tiles to pass first), \
             run (boolean), times (1 to 100), within (such as \"2m\"), area ([x1, z1, x2, z2]), min_health."
        }
        "follow" => {
            "Follows a player in sight. Arguments: player (required; a name), for (required; such as \"30s\"), \
             times, within, area ([x1, z1, x2, z2]), min_health."
        }
        "attack" | "defeat" => {
            "Fights the nearest NPC of a name: `attack` until one hit, `defeat` until it is gone. Arguments: npc \
             (required; such as \"Rat\"), times (1 to 100), within (such as \"10m\"), area ([x1, z1, x2, z2]), \
             min_health."
        }
        "pick_up" => {
            "Picks up the nearest item of a name. Arguments: item (required; such as \"Bones\"), times (1 to 100), \
             within (such as \"2m\"), area ([x1, z1, x2, z2]), min_health."
        }
        "echo" => "Returns its payload and acts on nothing. Arguments: payload.",
        "wait" => "Runs until it is stopped and acts on nothing. No arguments.",
        "research" => "Not a step, and needs no mission: use `research_read` or `compute`.",
        "delegate" => {
            "Not a step, and needs no mission: you may exchange tasks with that account's agent. Use `delegate` and \
             `task_inbox`."
        }
        _ => "Its arguments are the adapter's own. A refusal names those that it accepts.",
    }
}
