//! Real coding clients under `launch`, with nothing installed unless a test says so, and their own rules.

mod import;
mod outcomes;
mod refusals;
mod settings;
mod task;

use serde_json::Value;

use crate::harness::{Invocation, Scene};

/// A launch under `guarded` in which a question is answered as pending at once.
fn unattended(scene: &Scene) -> Invocation {
    scene.cli("launch --agent coder --preset guarded --wait 0s --")
}

/// The tool calls on record, oldest first.
#[track_caller]
fn calls(scene: &Scene) -> Value {
    scene.cli("calls --limit 200 --json").json()
}

fn put(scene: &Scene, name: &str, text: impl ToString) {
    scene.write(scene.user_home.join(name), text.to_string());
}
