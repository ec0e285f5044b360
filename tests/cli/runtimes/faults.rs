//! An ACP agent that goes wrong in ways that a real one cannot be made to.

use serde_json::{Value, json};

use crate::harness::{Json, Scene, eventually};

const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/runtimes/faulty_agent.py");

/// Enrols an account that is named for its fault.
fn enroll(scene: &Scene, fault: &str) {
    let command = format!("command=python3 {AGENT:?} {fault}");
    scene.cli(&format!("enroll {fault} --adapter acp --set dir=. --set")).args([command]).text();
    scene.cli(&format!("grant {fault} --allow prompt,prompt_with_tools --for 1h")).text();
}

/// Enrols one whose every tool call goes to the inbox, and returns a mission for it.
fn with_tools(scene: &Scene, fault: &str) -> Value {
    enroll(scene, fault);
    scene.write("policy.toml", "default = \"ask\"");
    scene.cli(&format!("policy approve {fault} policy.toml")).text();
    json!({"title": "Work", "account": fault, "steps": [{"action": "prompt_with_tools", "text": "Go."}]})
}

/// Enrols one, and starts a mission of prompts with these arguments.
fn start(scene: &Scene, fault: &str, prompts: &[Value]) -> String {
    enroll(scene, fault);
    let mut steps = prompts.to_vec();
    for step in &mut steps {
        (step["action"], step["text"]) = ("prompt".into(), "Hi.".into());
    }
    scene.start(&json!({"title": "Talk", "account": fault, "steps": steps}))
}

fn receipts(scene: &Scene, fault: &str, prompts: &[Value]) -> Value {
    scene.await_past("running", &start(scene, fault, prompts))["receipts"].take()
}

#[track_caller]
fn assert_ended(receipt: &Value, outcome: &str, evidence: &[&str]) {
    let told = evidence.iter().all(|piece| receipt.text("evidence").contains(piece));
    assert!(receipt["outcome"] == outcome && told, "{:.3000}", receipt.to_string());
}

#[test]
fn a_failure_before_the_submission_is_not_sent_and_says_why() {
    let scene = Scene::new();
    for (fault, prompt, why) in [
        ("stillborn", json!({}), ["ended before it had answered", "no licence"]),
        ("babbles", json!({}), ["no message", "Welcome to Agent!"]),
        ("newer", json!({}), ["version 7", "only version 1"]),
        ("choosy", json!({"model": "large"}), ["no model `large`", "tiny, huge"]),
        ("lazy", json!({"effort": "high"}), ["no effort `high`", "Leave it out"]),
    ] {
        assert_ended(&receipts(&scene, fault, &[prompt])[0], "not-sent", &why);
    }
    assert_eq!(scene.effects(), 0);
    scene.assert_audits_clean();
}

#[test]
fn a_lost_reply_is_settled_only_by_exactly_one_submission_in_history() {
    let scene = Scene::new();
    let faults = [
        ("crashes", "out of memory", true),
        ("garbles", "no JSON-RPC message", true),
        ("forgets", "out of memory", false),
        ("repeats", "out of memory", false),
        ("amnesiac", "out of memory", false),
    ];
    for (fault, why, settled) in faults {
        let id = start(&scene, fault, &[json!({})]);
        assert_ended(
            &scene.await_past("running", &id)["receipts"][0],
            "unknown",
            &["reply is lost", why],
        );
        // This returns once the history has been searched.
        scene.cli(&format!("start {id} --wait")).run();
        let found = scene.show(&id)["receipts"][0]["reconciliation"]["outcome"].take();
        assert_eq!(found, json!(settled.then_some("applied")), "{fault}");
    }
    assert_eq!(scene.cli("quarantine --json").json().each("account").len(), 3);
    assert_eq!(scene.effects(), faults.len());
    scene.assert_audits_clean();
}

#[test]
fn a_conversation_is_continued_without_its_old_answers_and_models_are_listed() {
    let scene = Scene::new();
    let receipts = receipts(&scene, "plain", &[json!({}), json!({})]);
    assert_eq!(receipts.each("outcome"), ["succeeded"; 2]);
    assert_eq!(receipts[1]["stdout"]["text"], "Hello.");

    scene.cli("grant plain --allow research --for 1h").text();
    let models = scene.cli("research read plain/models --json").json()["data"].take();
    assert_eq!(models[0], json!({"id": "tiny", "name": "tiny", "default": true, "efforts": []}));
    assert_eq!(models[1], json!({"id": "huge", "name": "huge", "default": false, "efforts": null}));
}

#[test]
fn a_budget_takes_no_silence_for_zero_and_ends_a_turn_that_passes_it() {
    let (scene, budget) = (Scene::new(), json!({"tokens": 500}));
    let silent = receipts(&scene, "silent", &[budget.clone(), budget.clone()]);
    assert_ended(&silent[0], "succeeded", &["reported no usage", "could not be checked"]);
    assert_eq!(
        (&silent[0]["result"]["usage"], silent[1]["refusal"].text("code")),
        (&Value::Null, "usage_unknown")
    );

    assert_ended(
        &receipts(&scene, "spends", &[budget])[0],
        "failed",
        &["used 900 tokens", "budget is 500"],
    );
    assert_eq!((scene.lines("heard"), scene.effects()), (vec!["session/cancel".into()], 2));
}

#[test]
fn a_turn_that_passed_its_budget_or_left_a_process_did_not_end_by_itself() {
    let scene = Scene::new();
    for (fault, prompt, how) in [
        ("spends", json!({"tokens": 500}), "it was ended, because"),
        ("litters", json!({}), "it left processes behind: sent TERM"),
    ] {
        let receipt = receipts(&scene, fault, &[prompt])[0].take();
        let id = receipt.text("receipt");
        scene.cli(&format!("prove {id} {fault}.proof")).text();
        for command in [format!("why {id}"), format!("verify {fault}.proof")] {
            scene.cli(&command).run().says(&["Did it really stop? Yes, but not by itself.", how]);
        }
    }
}

#[test]
fn an_acknowledged_cancel_is_verified_only_once_its_child_is_gone() {
    let scene = Scene::new();
    let id = start(&scene, "lingers", &[json!({})]);
    let [child] = scene.await_processes();
    let stop = scene.cli(&format!("stop {id} --json")).json()["stops"][0].take();
    assert!(child.has_ended());
    assert!(stop["cessation"] == "verified" && stop.text("evidence").contains("KILL"), "{stop}");
    assert_eq!(scene.lines("heard"), ["session/cancel"]);
    assert_eq!(scene.await_past("running", &id)["receipts"].each("outcome"), ["interrupted"]);
    scene.assert_audits_clean();
}

#[test]
fn an_endless_answer_and_a_tool_of_its_own_each_end_the_turn() {
    let scene = Scene::new();
    assert_ended(&receipts(&scene, "endless", &[json!({})])[0], "failed", &["limit of 4 MiB"]);
    assert_ended(
        &receipts(&scene, "disobeys", &[json!({})])[0],
        "failed",
        &["rm", "its own tools are off"],
    );
    assert_eq!(scene.lines("heard"), ["reject_once", "session/cancel"]);
    scene.assert_audits_clean();
}

#[test]
fn a_call_leaves_the_inbox_when_its_turn_is_stopped_or_lost() {
    let scene = Scene::new();
    let mission = with_tools(&scene, "asks");
    let pending = || scene.cli("calls --pending --json").json();
    let waiting = || {
        let id = scene.start(&mission);
        eventually("a call to wait", || pending() != json!([]));
        (id, pending()[0].take())
    };
    let (id, call) = waiting();
    scene.cli(&format!("stop {id}")).text();
    assert_eq!(pending(), json!([]));
    let approve =
        format!("approve {} --digest {} --json", call.text("receipt"), call.text("digest"));
    scene.cli(&approve).fails(3, "call_not_pending");

    waiting();
    scene.kill_daemon();
    eventually("the lost turn's call to expire", || pending() == json!([]));
    assert_eq!(scene.cli("calls --json").json().each("state"), ["expired"; 2]);
    scene.assert_audits_clean();
}

#[test]
fn a_credential_is_logged_neither_in_a_tool_call_nor_in_part_of_a_complaint() {
    let scene = Scene::new();
    scene.write("mission.json", with_tools(&scene, "leaks").to_string());
    let id = scene.approve(&scene.cli("propose mission.json --json").json());
    scene.cli(&format!("start {id} --wait")).env("API_KEY", "sk-made-up-0123456789-zebra").run();
    let receipt = scene.show(&id)["receipts"][0].take();
    assert_ended(&receipt, "unknown", &["bye"]);
    assert!(receipt["stderr"].text("text").contains("holds a credential"), "{receipt}");
    assert!(!receipt.to_string().contains("zebra"), "{receipt}");
    assert_eq!(scene.lines("heard"), ["reject_once"]);
    assert_eq!(scene.cli("calls --json").json(), json!([]));
}
