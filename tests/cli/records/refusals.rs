//! Refused requests leave a trace, but cannot fill the disk.

use checkrein::events::{Clock, SystemClock, Timestamp};
use serde_json::{Value, json};

use super::{SHAPED_TOKEN, Timed, assert_home_holds, enroll_with_secret};
use crate::harness::{Json, Scene, Wire, shell_mission};

fn refusals(scene: &Scene, flags: &str) -> Value {
    scene.cli(&format!("refusals --json {flags}")).json()
}

fn total_count(listed: &Value) -> u64 {
    listed.as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()).sum()
}

#[test]
fn what_is_refused_is_listed_for_operators_with_its_secrets_masked() {
    const IN_VAULT: &str = "correct-horse-battery";
    let scene = Scene::new();
    enroll_with_secret(&scene, IN_VAULT);
    scene.grant("--for 1h --agent coder --programs sh,true");
    scene.cli("refusals").run().exits(0).says(&["No request has been refused"]);
    let propose = |mission: Value| {
        scene.write("mission.json", mission.to_string());
        scene.cli("propose mission.json --json").agent("coder")
    };

    let step = json!({"action": "exec", "argv": [IN_VAULT]});
    let outside_grant = Timed::exiting(propose(json!({"account": "site", "steps": [step]})), 3);
    let bounds = json!({"turns": 2, "actions": ["exec"], "programs": ["true"]});
    let open = scene.approve(&propose(json!({"account": "site", "bounds": bounds})).json());
    scene.cli(&format!("start {open}")).agent("coder").text();
    let step = scene.cli(&format!("step {open} exec --key k --json --args")).agent("coder");
    let outside_bounds =
        Timed::exiting(step.args([json!({"argv": [SHAPED_TOKEN]}).to_string()]), 3);
    let id = propose(shell_mission(&["true"])).json().text("mission").to_owned();
    let approve = scene.cli(&format!("approve {id} --digest {} --json", "0".repeat(64)));
    let wrong_digest = Timed::exiting(approve, 3);
    // A mistake in typing is no refusal.
    scene.cli("show 0123456789 --json").fails(2, "no_such_id");

    let listed = refusals(&scene, "");
    let refused = [outside_grant, outside_bounds, wrong_digest];
    assert_eq!(listed.each("account"), ["site"; 3], "{listed}");
    for (index, agent) in [json!("coder"), json!("coder"), Value::Null].iter().enumerate() {
        let (entry, command) = (&listed[index], &refused[index]);
        command.ran.error(entry.text("code"));
        // The answer does not wait for the record, so that may be a little later than the command.
        let time: Timestamp = serde_json::from_value(entry["time"].clone()).unwrap();
        assert!((*command.during.start()..=SystemClock.now()).contains(&time), "{entry}");
        assert_eq!((&entry["agent"], &entry["count"]), (agent, &json!(1)), "{entry}");
    }
    assert!(listed.each("message")[..2].iter().all(|it| it.contains("[masked]")), "{listed}");
    assert_eq!(refusals(&scene, "--agent coder").each("code"), listed.each("code")[..2]);
    scene.cli("refusals").run().says(&["coder", "site", "digest_mismatch", "operator"]);

    scene.cli("refusals --json").agent("coder").fails(3, "operator_only");
    let mut wire = Wire::open(&scene, "agent").hello(Some("coder"));
    assert_eq!(wire.call("refusals", json!({}))["error"]["code"], "operator_only");
    scene.assert_audits_clean();
    assert_home_holds(&scene, &[listed[0].text("message")], &[IN_VAULT, SHAPED_TOKEN]);
}

#[test]
fn a_flood_of_refusals_is_counted_in_full_and_barely_grows_the_log() {
    let scene = Scene::new();
    scene.cli("up").text();
    let head = || scene.cli("status --json").json()["head"]["position"].as_u64().unwrap();
    let refuse = |agent: &str, times: usize| {
        let mut wire = Wire::open(&scene, "agent").hello(Some(agent));
        for _ in 0..times {
            assert_eq!(wire.call("resume", json!({}))["error"]["code"], "operator_only");
        }
    };
    let before = head();
    refuse("coder", 500);
    let listed = refusals(&scene, "");
    assert_eq!((listed.each("call"), total_count(&listed)), (vec!["resume"], 500));

    // A new name for each request must not get round the folding.
    (0..500).for_each(|number| refuse(&format!("agent-{number}"), 1));
    let listed = refusals(&scene, "");
    assert!(listed.each("code").contains(&"too_many_refusals"), "{listed}");
    assert_eq!(total_count(&listed), 1_000);

    scene.cli("down").text();
    assert_eq!(refusals(&scene, ""), listed);
    // The exact bound for each minute is in the tally's own tests. This leaves room for a slow machine's extra minutes.
    assert!(head() - before < 200, "the log grew from {before} to {}", head());
    scene.assert_audits_clean();
}
