//! Policies and presets at work: what asks, how long an answer holds, and what a retry may do.

mod answers;
mod files;
mod retries;
mod trying;

use serde_json::{Value, json};

use crate::harness::agent::Agent;
use crate::harness::{Json, Scene, eventually};

fn guarded<'a>(scene: &'a Scene, wait: &str) -> Agent<'a> {
    let launch = format!("launch --agent coder --preset guarded --wait {wait} -- sh -s");
    Agent::launch_by(scene, scene.cli(&launch))
}

#[track_caller]
fn approve(scene: &Scene, call: &Value, flags: &str) -> String {
    let (id, digest) = (call.text("receipt"), call.text("digest"));
    scene.cli(&format!("approve {id} --digest {digest} {flags}")).run().exits(0).text()
}

/// Signs the starter with these lines added.
#[track_caller]
fn sign_starter_with(scene: &Scene, lines: &str) {
    scene.write("policy.toml", scene.cli("policy starter").run().text() + lines);
    scene.cli("policy approve coder policy.toml --json").json();
}

fn success() -> Value {
    json!({"tool_response": {"stdout": "", "interrupted": false}})
}
