//! Agents and missions in real cells, and the undoing of what they change.

mod grants;
mod network;
mod stops;
mod support;
mod undo;
mod walls;

pub use network::Server;
use serde_json::Value;

use crate::harness::{Invocation, Json, Scene};

/// A launch in which a question is answered as pending at once. The agent is `sh`.
fn confined(scene: &Scene, script: &str) -> Invocation {
    scene.cli("launch --wait 0s --summary ../summary.json").shell(script)
}

fn summary(scene: &Scene) -> Value {
    serde_json::from_slice(&std::fs::read(scene.work.join("../summary.json")).unwrap()).unwrap()
}

/// The id of the session that [`confined`] last ran.
fn last_session(scene: &Scene) -> String {
    summary(scene)["sessions"][0].as_str().unwrap().into()
}

/// Signs the preset for `agent`, with these `lines` in its `[cell]` and these `rules` after its own.
pub fn sign(scene: &Scene, agent: &str, lines: &str, rules: &str) {
    let preset =
        scene.cli("policy starter --preset confined").text().replace("processes = 8192", lines);
    scene.write("../policy.toml", format!("{preset}\n{rules}"));
    scene.cli(&format!("policy approve {agent} ../policy.toml")).text();
}

#[track_caller]
fn outside(scene: &Scene, script: &str) -> String {
    scene.program("sh").args(["-ec", script]).text()
}

fn only_session(scene: &Scene) -> Value {
    scene.show(scene.cli("sessions --json").json()[0].text("session"))
}

const REPOSITORY: &str =
    "git config --global user.name A; git config --global user.email a@example.com
git init -q -b main; echo one > kept; git add -A; git commit -qm First";
