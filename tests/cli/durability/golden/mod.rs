//! Stores that other releases wrote. `CHECKREIN_BLESS=1` makes those that are missing, and never changes one.

mod extended;
mod later;
mod make;
mod whole;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Once;

use checkrein::events::{Clock, SystemClock, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::Files;
use super::work::answers;
use crate::harness::{Json, Scene};

fn folder(variant: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/format-1").join(variant)
}

/// A scene with a copy of a checked-in store. sled's file is mostly zeros, so it is kept compressed.
fn unpack(variant: &str) -> Scene {
    let files = Files::read(&folder(variant));
    let scene = files.scene();
    for path in files.0.keys().filter(|path| path.ends_with("db.gz")) {
        scene.program("gzip").args(["-d"]).args([scene.home.join(path)]).run().exits(0);
    }
    scene
}

fn golden(variant: &str) -> Scene {
    static BLESS: Once = Once::new();
    if std::env::var_os("CHECKREIN_BLESS").is_some() {
        BLESS.call_once(|| {
            if !folder("closed").exists() {
                make::closed_and_killed();
            }
            if !folder("whole").exists() {
                make::whole();
            }
        });
    }
    unpack(variant)
}

/// Recovery stamps its events with the time of the test.
fn hide_times_between(value: &mut Value, from: Timestamp, to: Timestamp) {
    let is_between =
        |text: &Value| Timestamp::deserialize(text).is_ok_and(|at| (from..=to).contains(&at));
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| hide_times_between(it, from, to)),
        Value::Object(map) => map.values_mut().for_each(|it| hide_times_between(it, from, to)),
        text if text.is_string() && is_between(text) => *text = "at recovery".into(),
        _ => {}
    }
}

/// Opens the scene's store, and returns all that it says and what opening it added to the log.
fn open(scene: &Scene) -> Value {
    let began = SystemClock.now();
    let mut state = answers(scene);
    for list in [
        "calls",
        "sessions",
        "answers",
        "research list",
        "task list",
        "task owners",
        "operator list",
    ] {
        state[list] = scene.cli(list).args(["--json"]).json();
    }
    let log = scene.cli("log --json").json();
    let kinds = log.each("kind");
    let stored = kinds.iter().rposition(|kind| *kind == "writer-started").unwrap();
    state["head"] = json!({"position": stored, "hash": log[stored - 1]["hash"]});
    state["added"] = json!(kinds[stored..]);
    state["dispatch"] = scene.cli("status --json").json()["dispatch"].take();
    hide_times_between(&mut state, began, SystemClock.now());
    state
}

/// A later release may add fields, and may change nothing else.
fn still_says(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => expected
            .iter()
            .all(|(name, old)| found.get(name).is_some_and(|new| still_says(new, old))),
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(new, old)| still_says(new, old))
        }
        _ => found == expected,
    }
}

fn opens_as_expected(variant: &str) -> Value {
    assert_as_expected(&golden(variant), variant)
}

fn assert_as_expected(scene: &Scene, variant: &str) -> Value {
    let expected = fs::read(folder(variant).join("expected.json")).unwrap();
    let (mut expected, found) = (serde_json::from_slice::<Value>(&expected).unwrap(), open(scene));
    // That release's recovery stopped a mission which was only queued. Ours leaves it approved, and still sends nothing.
    let mut missions = expected["missions"].as_array_mut().unwrap().iter_mut();
    if let Some(queued) =
        missions.find(|it| variant == "killed" && it["title"] == "Queued at the kill")
    {
        (queued["state"], queued["stop"]) = ("approved".into(), Value::Null);
        expected["added"][1] = "mission-suspended".into();
    }
    for (part, expected) in expected.as_object().unwrap() {
        assert!(
            still_says(&found[part], expected),
            "expected {expected:#}\nfound {:#}",
            found[part]
        );
    }
    scene.assert_audits_clean();
    found
}

#[test]
fn a_closed_format_1_store_opens_to_the_same_state_and_sends_nothing() {
    let state = opens_as_expected("closed");
    assert_eq!(state["added"], json!(["writer-started"]));
    assert_eq!(state["dispatch"], "stopped");
    assert_eq!(state["quarantine"].each("account"), ["doubtful"]);
}

#[test]
fn a_killed_format_1_store_recovers_to_the_same_state_and_sends_nothing() {
    let state = opens_as_expected("killed");
    // Nothing holds work back here but the restart itself.
    assert_eq!(state["dispatch"], "enabled");
    assert!(!state["added"].as_array().unwrap().contains(&json!("turn-intended")));
    assert_eq!(state["quarantine"].each("account"), ["busy", "doubtful"]);
}
