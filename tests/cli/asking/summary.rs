//! What a launch says at its end.

use serde_json::{Value, json};

use super::write_agent;
use crate::harness::{Json, Scene};

fn summary(scene: &Scene) -> Value {
    serde_json::from_str(&scene.lines("summary.json")[0]).unwrap()
}

#[test]
fn it_counts_each_kind_of_call_and_keeps_the_agents_output_and_status() {
    let scene = Scene::new();
    let own = "[[rules]]\ndecision = 'allow'\ncommand = 'npm publish'\ndespite = ['*']\n[[rules]]\ndecision = 'deny'\ncommand = 'reboot'\n";
    scene.write("policy.toml", scene.cli("policy starter --preset guarded").text() + own);
    scene.cli("policy approve coder policy.toml").text();
    let script = "echo out; hook PreToolUse 'npm publish'; call reboot; hook PreToolUse make; hook PreToolUse ls; hook PostToolUse ls pwd
        for n in 1 2 3 4 5 6 7 8 9 10; do call \"git push b$n\"; done; exit 7";
    write_agent(&scene, script);
    let ran = scene
        .cli(
            "launch --agent coder --preset guarded --wait 0s --summary summary.json -- sh agent.sh",
        )
        .run();
    let ran = ran.exits(7).says(&[
        "coder made 14 calls, with 10 questions and 1 outward effect.",
        "11 were blocked. 1 was in doubt. 1 was altered.",
        "Outward",
        "npm publish",
        "Left pending",
        "git push b10",
        "10 in all",
        "Denied",
        "reboot",
        "In doubt",
        "npm publish",
        "Altered",
        "ls",
        "checkrein calls --session",
    ]);
    assert_eq!(ran.text(), "out\n");
    let expected = json!({
        "sessions": scene.cli("sessions --json").json().each("session"), "status": 7, "stopped": false, "calls": 14, "questions": 10,
        "blocked": 11, "pending": 10, "denied": 1, "rejected": 0, "outward": 1, "in_doubt": 1, "altered": 1,
        "connections": 0, "effects": [], "changed": 2, "kept_out": [], "runnable": [],
    });
    assert_eq!(summary(&scene), expected);
}

#[test]
fn with_no_preset_it_speaks_only_of_trouble() {
    let scene = Scene::new();
    scene.cli("policy approve coder").text();
    write_agent(&scene, "call \"$1\"");
    assert_eq!(scene.cli("launch --agent coder -- sh agent.sh ls").run().exits(0).stderr, b"");
    scene
        .cli("launch --agent coder -- sh agent.sh make")
        .run()
        .exits(0)
        .says(&["1 was blocked", "make"]);
}

#[test]
fn what_is_not_known_is_null_and_a_bad_path_starts_nothing() {
    let scene = Scene::new();
    scene
        .cli("launch --agent coder --json --summary no/such -- touch started")
        .fails(2, "file_unwritable");
    assert!(!scene.work.join("started").exists());
    write_agent(&scene, "echo >begun; await end");
    let launched = scene
        .cli("launch --agent coder --preset guarded --summary summary.json -- sh agent.sh")
        .spawn();
    scene.await_lines("begun", 1);
    assert_eq!(summary(&scene)["status"], Value::Null);
    scene.kill_daemon();
    scene.write("end", "");
    launched.wait().exits(0).says(&["no summary", "checkrein calls --session"]);
    assert_eq!(
        (&summary(&scene)["status"], &summary(&scene)["blocked"]),
        (&json!(0), &Value::Null)
    );
}
