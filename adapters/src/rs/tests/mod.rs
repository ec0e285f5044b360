//! The decisions, with sights and times passed in.

mod protection;
mod rest;
mod round;
mod running_step;
mod setup;
mod step;

use checkrein_events::{Name, Result};
use serde_json::{Value, json};

use super::setup::Setup;
use super::sight::Sight;
use super::step::Plan;

/// A healthy character at rest, but for `changes`.
fn sight(changes: Value) -> Sight {
    let mut sight = json!({
        "in_game": true, "tile": [10, 10], "route": 0, "facing": -1, "animation": -1,
        "health": 10, "full_health": 10, "experience": 0, "carried": [{"name": "Coins", "count": 5}],
    });
    sight.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(sight).unwrap()
}

fn npc(index: i64, name: &str, x: i32, health: Option<u32>) -> Value {
    json!({"index": index, "name": name, "tile": [x, 10], "health": health, "attack": 2})
}

fn setup(settings: &[(&str, &str)]) -> Result<Setup> {
    let all = [("url", "http://127.0.0.1:8888")].iter().chain(settings);
    Setup::read(&all.map(|(name, value)| (name.to_string(), value.to_string())).collect())
}

fn plan(settings: &[(&str, &str)], action: &'static str, arguments: Value) -> Result<Plan> {
    Plan::read(&Name::literal(action), arguments.as_object().unwrap(), &setup(settings)?.protection)
}
