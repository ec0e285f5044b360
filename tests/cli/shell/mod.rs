//! `checkrein shell`, the commands that show the actors, and the completions and man page.

mod actors;
mod completion;
mod manual;
mod notices;
mod screen;
mod scripts;
mod seat;
mod tasks;
mod typing;

use serde_json::{Value, json};

use crate::harness::{Scene, shell_mission};

fn commands(scene: &Scene) -> Vec<String> {
    crate::promised::subcommands(&scene.cli("help all").text())
}

/// Proposes a mission that has its effect once, from outside the shell.
fn propose(scene: &Scene, title: &str) -> Value {
    let mut mission = shell_mission(&["echo paid >> counter"]);
    mission["title"] = title.into();
    scene.propose(&mission)
}

/// Has the agent `coder` ask for a command, and returns the call that then waits.
fn ask_for_tool(scene: &Scene, command: &str) -> Value {
    scene.cli("policy approve coder --json").json();
    let hook = scene.cli("hook claude").agent("coder").env("CHECKREIN_ROOT", &scene.work);
    let mut hook = hook.piped_input().spawn();
    let asked = json!({
        "hook_event_name": "PreToolUse", "session_id": "s1", "tool_use_id": "t1",
        "tool_name": "Bash", "tool_input": {"command": command},
    });
    hook.write(&asked.to_string());
    hook.wait().exits(2).says(&["pending"]);
    scene.cli("calls --pending --json").json()[0].take()
}
