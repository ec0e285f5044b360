//! Lists that grow for as long as a home is used: tasks and receipts.

use serde_json::{Value, json};

use super::{Agent, short};
use crate::harness::{Json, Scene, Wire};
use crate::tasks::{Office, TASK, example};

#[test]
fn finished_tasks_count_against_no_limit_and_their_keys_are_never_forgotten() {
    let scene = Scene::new();
    scene.configure("[tasks]\nunfinished = 2\nretained = 2\nrecords = 3\n");
    let office = Office::with_runtime(scene, "false");
    let create = |name: &str| {
        office.scene.write("other.toml", example().replace(TASK, name));
        office.agent("planner", "create other.toml --json")
    };
    office.begin();
    office.agent("reviewer", &format!("fail {TASK} No.")).text();
    assert_eq!(office.approve(&["reviewer"])["status"], "failed");
    for name in ["job-a", "job-b", "job-c", "job-d"] {
        create(name).json();
        office.agent("planner", &format!("cancel {name}")).text();
    }

    office.scene.kill_daemon();
    office.scene.cli("up").text();
    create("job-a").fails(3, "task_over");
    let old = office.scene.show("job-a");

    // The limits still hold for tasks that are not finished.
    for name in ["job-e", "job-f"] {
        assert_eq!(create(name).json()["duplicate"], false);
    }
    create("job-g").fails(3, "at_capacity");
    let cancel_as = |event_id: &Value| {
        let envelope = json!({
            "version": 1, "kind": "cancel", "eventId": event_id, "taskId": "job-f", "turnId": "t", "generation": 0, "seq": 2,
            "inputVersion": 1, "inputDigest": office.scene.show("job-f")["input_digest"], "payload": {"text": "No longer needed."},
        });
        office.scene.write("envelope.json", envelope.to_string());
        office.agent("planner", "send envelope.json --json")
    };
    cancel_as(&old["messages"][0]["event_id"]).fails(3, "event_conflict");
    cancel_as(&json!("unused")).json();
    create("job-g").json();

    let list = |flags: &str| office.scene.cli(&format!("task list --json {flags}")).json();
    assert_eq!(
        list("").each("task"),
        [TASK, "job-a", "job-b", "job-c", "job-d", "job-e", "job-f", "job-g"]
    );
    assert_eq!(list("--pending").each("task"), ["job-e", "job-g"]);
    assert_eq!(list("--before job-d --limit 2").each("task"), ["job-b", "job-c"]);
    office.scene.assert_audits_clean();
}

#[test]
fn pages_of_receipts_hold_every_turn_and_call_once() {
    let scene = Scene::with_site();
    let mut agent = Agent::launch(&scene);
    // An open mission's turns have calls between them, and all of its turns are listed where it stands.
    let open =
        scene.start(&json!({"account": "site", "bounds": {"turns": 9, "actions": ["exec"]}}));
    let (mut turns, mut calls) = (Vec::new(), Vec::new());
    for (key, kind) in "tcttccctct".chars().enumerate() {
        let step = format!(r#"step {open} exec --json --key {key} --args {{"argv":["true"]}}"#);
        match kind {
            't' => turns.push(scene.cli(&step).json().text("receipt").to_owned()),
            _ => calls.push(agent.asks("ls", "allowed")),
        }
    }
    let last = scene.cli("run --yes --json -- true").current_dir(&scene.user_home).json();
    let made = [turns, calls, vec![last["receipts"][0].text("receipt").into()]].concat();
    let receipts = |flags: &str| scene.cli(&format!("receipts --json {flags}")).json();
    assert_eq!(receipts("").each("receipt"), made);
    assert_eq!(
        receipts(&format!("--limit 3 --before {}", short(&made[7]))).each("receipt"),
        made[4..7]
    );
    assert_eq!(
        receipts(&format!("--limit 3 --before {}", short(&made[4]))).each("receipt"),
        made[1..4]
    );

    let mut wire = Wire::open(&scene, "operator").hello(None);
    for limit in [1, 2, 3, 10] {
        let (mut seen, mut before) = (Vec::new(), Value::Null);
        loop {
            let request = json!({"limit": limit, "before": before});
            let mut page = wire.call("every-receipt", request)["reply"].take();
            let ids = page["items"].each("receipt");
            assert!(ids.len() <= limit && seen.len() + ids.len() <= made.len(), "{page}");
            seen.extend(ids.into_iter().map(String::from));
            before = page["next"].take();
            if before.is_null() {
                break;
            }
        }
        seen.reverse();
        assert_eq!(seen, made, "in pages of {limit}");
    }
    let own = scene.cli("receipts --json").agent("coder").json();
    assert_eq!(own.each("assurance"), ["reported"; 5]);
    assert_eq!(scene.cli("receipts --json").agent("other").json(), json!([]));
    agent.end().exits(0);
}
