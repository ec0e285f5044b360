//! What follows a failure, a stop or an unknown.

use std::time::Duration;

use checkrein_events::format_duration;
use serde_json::{Value, json};

use super::{mark, step, turns};
use crate::harness::{HOLD, Json, Scene, with_time_enough};

/// Runs `failing` between two named steps, in a runbook that has steps for a failure.
fn run_failing(scene: &Scene, failing: Value) -> Value {
    scene.write("trail", "");
    let named = |name: &str| step("echo v", json!({"name": name, "output": "v"}));
    let runbook = json!({
        "steps": [named("before"), failing, named("after")],
        "on_failure": [mark("undo {{after}}"), mark("undo {{before}}"), mark("tell")],
    });
    scene.runbook(&runbook, "").env("API_TOKEN", "hunter22").run().exits(1).json()
}

#[track_caller]
fn assert_failure_was_followed(scene: &Scene, ran: &Value, outcome: &str, evidence: &str) {
    assert_eq!(turns(ran), ["1 succeeded", &format!("2 {outcome}"), "5 succeeded", "6 succeeded"]);
    assert!(ran["receipts"][1].text("evidence").contains(evidence), "{ran}");
    assert_eq!(
        (ran.text("state"), scene.lines("trail")),
        ("failed", vec!["undo v".into(), "tell".into()])
    );
    assert_eq!(scene.show(ran["receipts"][3].text("receipt"))["turn"], 6);
}

#[test]
fn steps_for_a_failure_follow_each_kind_of_known_failure() {
    let scene = Scene::new();
    for (failing, outcome, evidence) in [
        (step("exit 3", json!({})), "failed", "status 3"),
        (
            step("echo abc", json!({"name": "n", "output": r"\d+"})),
            "failed",
            "is `abc`, which does not match",
        ),
        (
            step("echo $API_TOKEN", json!({"name": "n", "output": ".*"})),
            "failed",
            "has a secret in it",
        ),
        (
            step("exit 0", json!({"service": true, "ready": "up"})),
            "failed",
            "ended before it was up",
        ),
        (json!({"action": "exec", "argv": ["no-such-program"]}), "not-sent", "not found"),
    ] {
        assert_failure_was_followed(&scene, &run_failing(&scene, failing), outcome, evidence);
    }
    scene.assert_audits_clean();
}

#[test]
fn steps_for_a_failure_follow_a_timeout() {
    let scene = Scene::new();
    for (script, mut fields) in
        [("sleep 300 & wait", json!({})), ("sleep 300", json!({"service": true, "ready": "up"}))]
    {
        let (ran, limit_ms) = with_time_enough(50, |limit_ms| {
            fields["timeout"] = format!("{limit_ms}ms").into();
            let ran = run_failing(&scene, step(script, fields.clone()));
            (ran["receipts"][1]["outcome"] != "not-sent").then_some((ran, limit_ms))
        });
        let limit = format_duration(Duration::from_millis(limit_ms));
        let evidence = format!("past its timeout of {limit}");
        assert_failure_was_followed(&scene, &ran, "failed", &evidence);
    }
    scene.assert_audits_clean();
}

#[test]
fn they_are_not_taken_after_a_success_and_end_at_their_own_failure() {
    let scene = Scene::new();
    let ran =
        scene.runbook(&json!({"steps": [mark("done")], "on_failure": [mark("undo")]}), "").json();
    assert_eq!(turns(&ran), ["1 succeeded"]);
    let fail = step("exit 1", json!({}));
    let ran = scene
        .runbook(&json!({"steps": [fail], "on_failure": [fail, mark("undo")]}), "")
        .run()
        .exits(1)
        .json();
    assert_eq!(
        (turns(&ran), scene.lines("trail")),
        (vec!["1 failed".into(), "2 failed".into()], vec!["done".into()])
    );
    scene
        .cli(&format!("run --remaining {} --json", ran.text("mission")))
        .fails(3, "nothing_remains");
    scene.assert_audits_clean();
}

/// Its third step holds the first time, and gives an output the next.
fn release() -> Value {
    json!({
        "account": "site",
        "parameters": {"version": {"pattern": r"\d", "value": "4"}},
        "steps": [
            step("echo built >> trail; echo abc", json!({"name": "build", "output": "[a-c]+"})),
            step("echo serving >> trail; echo up; exec sleep 300", json!({"service": true, "ready": "up"})),
            step(&format!("[ -e counter ] && echo 17 && exit; {HOLD}"), json!({"name": "migrate", "output": r"\d+"})),
            mark("deploy {{version}} {{build}} {{migrate}}"),
        ],
        "on_failure": [mark("undo")],
    })
}

#[test]
fn a_stop_ends_the_services_and_takes_no_step_for_a_failure() {
    let scene = Scene::with_site();
    let id = scene.start(&release());
    scene.await_processes::<1>();
    scene.cli(&format!("stop {id}")).run().exits(0).says(&["sent TERM", "the service of step 2"]);
    assert_eq!(turns(&scene.show(&id)), ["1 succeeded", "2 succeeded", "3 interrupted"]);
    assert_eq!(scene.lines("trail"), ["built", "serving"]);
    scene.assert_audits_clean();
}

#[test]
fn after_an_unknown_nothing_runs_until_a_reconcile_and_then_the_rest_runs_once() {
    for (finding, flags, migration) in
        [("not-applied", "", 17), ("applied", "--set migrate=99", 99)]
    {
        let scene = Scene::with_site();
        let id = scene.start(&release());
        scene.await_processes::<1>();
        scene.kill_daemon();
        let rest =
            |flags: &str| scene.cli(&format!("run --remaining {id:.10} --yes --json {flags}"));
        rest("").fails(3, "quarantined");
        assert_eq!(scene.lines("trail"), ["built", "serving"]);
        scene
            .cli(&format!("reconcile site --outcome {finding} --note looked"))
            .run()
            .exits(0)
            .says(&["run --remaining"]);
        if finding == "applied" {
            rest("").fails(2, "missing_value");
        }
        let (first, again) = (rest(flags).json(), rest(flags).json());
        assert_eq!((first.text("state"), &first["mission"]), ("succeeded", &again["mission"]));
        assert_eq!(
            scene.lines("trail"),
            ["built", "serving", "serving", &format!("deploy 4 abc {migration}")]
        );
        assert_eq!(
            first["steps"].as_array().unwrap().last().unwrap()["arguments"]["on_failure"],
            true
        );
        scene.assert_audits_clean();
    }
}

#[test]
fn the_rest_of_a_mission_is_not_taken_twice_by_way_of_a_second_try() {
    let scene = Scene::new();
    let steps = [step("test -e one", json!({})), mark("charged"), step("test -e two", json!({}))];
    let first = scene.runbook(&json!({"steps": steps}), "").run().exits(1).json();
    let rest = |of: &Value, command: &str| {
        scene.cli(&format!("{command} --json --remaining {}", of.text("mission")))
    };
    scene.cli(&format!("reject {}", rest(&first, "propose").json().text("mission"))).text();
    scene.write("one", "");
    let second = rest(&first, "run --yes").run().exits(1).json();
    scene.write("two", "");
    assert!(
        rest(&first, "run --yes")
            .fails(3, "already_continued")
            .text("hint")
            .contains(&second.text("mission")[..10])
    );
    rest(&second, "run --yes").json();
    assert_eq!(scene.lines("trail"), ["charged"]);
}
