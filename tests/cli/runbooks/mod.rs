//! Runbooks, on the real binary.

mod failures;
mod reading;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Invocation, Json, Scene};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A step that runs `script`, with these other fields. Its `args` are the script's arguments.
fn step(script: &str, mut fields: Value) -> Value {
    let given = fields.as_object_mut().unwrap().remove("args").unwrap_or(json!([]));
    fields["argv"] = [json!(["sh", "-c", script, "sh"]), given]
        .iter()
        .flat_map(|it| it.as_array().unwrap().clone())
        .collect();
    fields["action"] = "exec".into();
    fields
}

/// A step that writes `words` to the file `trail`.
fn mark(words: &str) -> Value {
    step(r#"echo "$1" >> trail"#, json!({"args": [words]}))
}

/// Each turn's number and outcome.
fn turns(mission: &Value) -> Vec<String> {
    mission["receipts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["turn"], it.text("outcome")))
        .collect()
}

impl Scene {
    fn runbook(&self, runbook: &Value, flags: &str) -> Invocation {
        self.write("runbook.json", runbook.to_string());
        self.cli(&format!("run runbook.json --yes --json {flags}"))
    }

    fn proof_of(&self, receipt: &Value) -> Value {
        let file = format!("{}.proof", receipt.text("receipt"));
        self.cli(&format!("prove {} {file}", receipt.text("receipt"))).text();
        self.cli(&format!("verify {file} --json")).json()
    }
}

#[test]
fn the_example_releases_and_rolls_back() {
    let scene = Scene::new();
    scene.program("cp").args(["-a", &format!("{ROOT}/examples/release/."), "."]).text();
    scene.program("ln").args(["-s", "app", "live"]).text();
    let live = || std::fs::read_link(scene.work.join("live")).unwrap().display().to_string();
    let released = scene.cli("run release.toml --yes --json --set version=1.0.0").json();
    assert_eq!(
        (released["receipts"][5]["stdout"].text("text"), &*live()),
        ("0 entries\n", "guestbook-1.0.0.pyz")
    );

    scene.write("migrate.sql", "drop table entries;");
    let shown = scene.cli("run release.toml --yes --set version=1.1.0").run().exits(1);
    shown.says(&[
        "smoke-test: curl",
        "on failure, roll-back: ln",
        "failed",
        "Turn 6: exited with status 22",
        "no such table",
    ]);
    assert_eq!(live(), "guestbook-1.0.0.pyz");
    for receipt in scene.cli("receipts --json").json().as_array().unwrap() {
        assert!(scene.proof_of(receipt).to_string().contains(receipt.text("receipt")));
    }
    scene.assert_audits_clean();
}

#[test]
fn a_value_stays_one_argument_and_is_in_the_receipt_and_its_proof_as_sent() {
    let scene = Scene::new();
    let value = "a b; touch $(echo pwned) {{p}} '\"";
    let runbook = json!({
        "parameters": {"p": {"pattern": ".*", "value": value}, "n": {"pattern": r"\d", "default": 1}},
        "steps": [
            step(r#"echo noise; printf '%s\r\n\n' "$1""#, json!({"name": "first", "output": ".*", "args": ["{{p}}"]})),
            step(r#"printf '%s\n' "$@" "$N" >> trail"#, json!({"args": ["<{{first}}>", "{{{{n}}"], "env": {"N": "{{n}}"}})),
        ],
    });
    let ran = scene.runbook(&runbook, "--set n=7").json();
    let sent = format!("<{value}>");
    assert_eq!(scene.lines("trail"), [&*sent, "{{n}}", "7"]);
    assert_eq!(ran["steps"][1]["arguments"]["argv"][4], "<{{first}}>");
    assert_eq!(ran["receipts"][1]["request"]["arguments"]["argv"][4], *sent);
    assert!(scene.proof_of(&ran["receipts"][1]).to_string().contains(&json!(sent).to_string()));
    assert!(!scene.work.join("pwned").exists());
    scene.assert_audits_clean();

    scene.cli(&format!("erase {}", ran.text("mission"))).text();
    assert!(!scene.show(ran.text("mission")).to_string().contains("pwned"));
    // With no values, braces mean what they always have.
    scene.runbook(&json!({"steps": [mark("{{n}} {{{{")]}), "").json();
    assert_eq!(scene.lines("trail")[3], "{{n}} {{{{");
}

#[test]
fn input_is_a_file_that_cannot_change_after_approval() {
    let scene = Scene::with_site();
    scene.write("rows", "one\n");
    let runbook =
        json!({"account": "site", "steps": [step("cat >> trail", json!({"input": "rows"}))]});
    scene.runbook(&runbook, "").json();
    let id = scene.approve(&scene.propose(&runbook));
    scene.write("rows", "two\n");
    assert_eq!(
        scene.cli(&format!("start {id} --wait --json")).run().exits(3).json()["receipts"][0]["refusal"]
            ["code"],
        "pin_mismatch"
    );
    assert_eq!(scene.lines("trail"), ["one"]);
}

const SERVER: &str = "echo $$ >> pids; printf 'lis'; sleep 0.05; echo tening; until [ -e asked ]; do sleep 0.01; done; echo \"served $API_TOKEN\"; : > served; exec sleep 300";

#[test]
fn a_service_stays_up_for_later_steps_and_is_stopped_with_evidence() {
    let scene = Scene::new();
    let mut steps = vec![
        step(SERVER, json!({"name": "web", "service": true, "ready": "listening"})),
        step("exit 0", json!({"service": true})),
    ];
    steps.extend(vec![mark("filler"); 20]);
    steps.push(step(
        "touch asked; until [ -e served ]; do sleep 0.01; done; kill -0 $(cat pids)",
        json!({}),
    ));
    let ran = scene
        .runbook(&json!({"steps": steps}), "")
        .env("API_TOKEN", "a line of a key\n".repeat(200))
        .json();
    assert_eq!(
        (ran.text("state"), ran["stop"].text("cause"), ran["stop"].text("cessation")),
        ("succeeded", "steps-over", "verified")
    );
    let pid = &scene.lines("pids")[0];
    let evidence = ran["stop"].text("evidence");
    for part in [
        &format!("the service `web`: sent TERM to 1 process (pid {pid})"),
        "served [masked]",
        "the service of step 2: the command had ended",
    ] {
        assert!(evidence.contains(part), "{evidence}");
    }
    scene
        .cli(&format!("why {}", ran["receipts"][0].text("receipt")))
        .run()
        .exits(0)
        .says(&["Did it really stop?", "sent TERM"]);
    assert!(scene.proof_of(&ran["receipts"][0]).to_string().contains("sent TERM"));
    scene.assert_audits_clean();
}

#[test]
fn a_service_that_came_up_has_succeeded_however_soon_it_ends() {
    let scene = Scene::new();
    let brief = [
        json!({"action": "exec", "argv": ["true"], "service": true}),
        step("echo up; exit 1", json!({"service": true, "ready": "up"})),
    ];
    let steps = Vec::from_iter(brief.into_iter().cycle().take(12).chain([mark("after")]));
    let ran = scene.runbook(&json!({"steps": steps}), "").json();
    assert_eq!(turns(&ran), Vec::from_iter((1..=13).map(|it| format!("{it} succeeded"))));
    assert_eq!(ran["stop"].text("cessation"), "verified");
}

#[test]
fn a_service_that_is_not_seen_to_stop_leaves_its_mission_unknown() {
    let scene = Scene::new();
    let service = step(
        "echo $PPID >> pids; echo up; exec sleep 300",
        json!({"service": true, "ready": "up"}),
    );
    let running = scene
        .runbook(&json!({"steps": [service, step(crate::harness::GATED, json!({}))]}), "")
        .spawn();
    scene.await_lines("counter", 1);
    let [warden] = scene.await_processes();
    let receipts = scene.cli("receipts --json").json();
    scene
        .cli(&format!("why {}", receipts[0].text("receipt")))
        .run()
        .says(&["Did it really stop?", "Unknown"]);
    warden.signal(Signal::KILL);
    scene.write("go", "");
    assert_eq!(running.wait().exits(4).json()["stop"]["quarantined"], true);
    scene.assert_audits_clean();
}

#[test]
fn a_standing_approval_covers_a_runbook_with_any_value_that_matches() {
    let scene = Scene::with_site();
    let parameters =
        json!({"day": {"pattern": r"\d+"}, "target": {"pattern": r"\w+", "value": "staging"}});
    let mut runbook = json!({"account": "site", "parameters": parameters, "steps": [mark("{{day}} {{target}}")], "on_failure": [mark("undo")]});
    scene.write("plans/runbook.json", runbook.to_string());
    scene.write("plans/nightly.toml", "runbook = 'runbook.json'\nexpires = '1h'");
    scene.cli("standing add plans/nightly.toml").text();
    let state = |runbook: &Value, flags: &str| {
        scene.write("runbook.json", runbook.to_string());
        scene.cli(&format!("run runbook.json --json {flags}")).run().json().text("state").to_owned()
    };
    assert_eq!([state(&runbook, "--set day=1"), state(&runbook, "--set day=2")], ["succeeded"; 2]);
    assert!(
        scene.proof_of(&scene.cli("receipts --json").json()[0]).to_string().contains("standing")
    );
    assert_eq!(state(&runbook, "--set day=3 --set target=production"), "proposed");
    runbook["parameters"]["day"]["pattern"] = ".*".into();
    assert_eq!(state(&runbook, "--set day=4"), "proposed");
    assert_eq!(scene.lines("trail"), ["1 staging", "2 staging"]);
    scene.assert_audits_clean();
}
