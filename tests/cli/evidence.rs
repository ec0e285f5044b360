//! Archives, checkpoints, proofs, erasure and the past, as an auditor meets them.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{HOLD, Json, Scene, shell_mission};

fn ran(scene: &Scene, script: &str) -> Value {
    scene.cli("run --yes --json --account site").shell(script).json()
}

/// Someone else's machine, which has only `files` from `scene`.
fn stranger(scene: &Scene, files: &[&str]) -> Scene {
    let stranger = Scene::new();
    for file in files {
        stranger.write(file, fs::read(scene.work.join(file)).unwrap());
    }
    stranger
}

fn holds(folder: &std::path::Path, text: &str) -> bool {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).any(|path| {
        match path.is_dir() {
            true => holds(&path, text),
            false => fs::read(path)
                .is_ok_and(|bytes| bytes.windows(text.len()).any(|it| it == text.as_bytes())),
        }
    })
}

#[test]
fn an_archive_is_audited_with_no_daemon_or_home_and_any_change_to_it_shows() {
    let scene = Scene::with_site();
    ran(&scene, "echo CONFIDENTIAL");
    let exported = scene.cli("export whole --json").json();
    scene.cli("export bare --no-content").run().exits(0);
    let auditor = stranger(&scene, &["bare"]);
    assert!(!holds(&auditor.work, "CONFIDENTIAL") && holds(&scene.work, "CONFIDENTIAL"));
    let audit = auditor.cli("audit bare --json").json();
    assert_eq!((&audit["head"], &audit["content_withheld"]), (&exported["head"], &json!(true)));
    auditor.cli("restore bare --json").fails(2, "archive_without_content");
    auditor.cli("audit bare").run().exits(0).says(&["sound", "cannot rule out"]);

    let mut bytes = fs::read(scene.work.join("whole")).unwrap();
    auditor.write("cut", &bytes[..bytes.len() / 2]);
    bytes[700] ^= 1;
    auditor.write("flipped", bytes);
    auditor.write("other", "not an archive");
    for file in ["cut", "flipped", "other"] {
        assert_eq!(auditor.cli(&format!("audit {file} --json")).run().exits(1).json()["ok"], false);
    }
    auditor.cli("audit absent --json").run().exits(2);
    assert!(!auditor.home.exists());
}

#[test]
fn a_checkpoint_catches_a_shortened_log_and_a_fork() {
    let scene = Scene::with_site();
    ran(&scene, "true");
    scene.cli("export early").run().exits(0);
    ran(&scene, "true");
    scene.cli("checkpoint mark").run().exits(0);
    ran(&scene, "true");
    assert_eq!(scene.cli("audit --checkpoint mark --json").json()["ok"], true);
    scene.cli("audit early --checkpoint mark").run().exits(1).says(&["rule checkpoint"]);

    let fork = stranger(&scene, &["early", "mark"]);
    fork.cli("restore early").run().exits(0);
    fork.cli("resume").run().exits(0);
    ran(&fork, "true");
    fork.assert_audits_clean();
    fork.cli("audit --checkpoint mark").run().exits(1).says(&["rule checkpoint"]);
}

#[test]
fn a_restored_home_is_stopped_with_open_work_unknown_and_then_works() {
    let scene = Scene::with_site();
    let done = ran(&scene, "true");
    let approved = scene.approve(&scene.propose(&shell_mission(&["echo paid >> counter"])));
    let running = scene.start(&shell_mission(&[HOLD]));
    scene.await_processes::<1>();
    scene.cli("export backup").run().exits(0);
    scene.cli("restore backup --json").fails(3, "home_not_empty");

    let new = stranger(&scene, &["backup"]);
    assert_eq!(new.cli("restore backup --json").json()["dispatch"], "stopped");
    assert_eq!(new.show(done.text("mission"))["receipts"], done["receipts"]);
    assert_eq!([&new.show(&approved)["state"], &new.show(&running)["state"]], ["unknown"; 2]);
    new.cli("resume").run().exits(0);
    new.cli("run --yes --json --account site -- true").fails(3, "quarantined");
    new.cli("reconcile site --outcome applied --note looked").run().exits(0);
    assert_eq!(
        new.cli(&format!("start {approved} --wait --json")).run().exits(4).json()["receipts"],
        json!([])
    );
    assert_eq!(ran(&new, "true")["state"], "succeeded");
    assert_eq!(scene.effects(), 1);
    new.cli("audit").run().exits(0).says(&["Restored"]);
}

#[test]
fn a_proof_gives_a_stranger_the_three_answers_and_nothing_of_other_missions() {
    let scene = Scene::with_site();
    let other = ran(&scene, "echo UNRELATED");
    let mission = scene.start(&shell_mission(&[HOLD]));
    scene.await_processes::<1>();
    scene.cli(&format!("stop {mission}")).run().exits(0);
    let stopped = scene.show(&mission);
    scene.cli(&format!("prove {} proof", stopped["receipts"][0].text("receipt"))).run().exits(0);

    let (auditor, signer) = (stranger(&scene, &["proof"]), stopped["approval"].text("fingerprint"));
    let said = auditor.cli(&format!("verify proof --signer {signer}")).run().exits(0);
    let said = said.says(&[
        "Who allowed this?",
        signer,
        "Did it run once?",
        "Did it really stop? Yes",
        "no descendant",
        "does not show",
    ]);
    assert!(!said.text().contains("UNRELATED") && !holds(&auditor.work, other.text("mission")));
    let wrong = auditor
        .cli(&format!("verify proof --json --signer {}", "0".repeat(32)))
        .run()
        .exits(1)
        .json();
    assert_eq!((&wrong["ok"], &wrong["answers"]), (&json!(false), &Value::Null));
    assert!(!auditor.home.exists());
}

#[test]
fn replay_gives_each_receipt_as_the_list_of_receipts_does() {
    let scene = Scene::with_site();
    let fixed = scene.start(&shell_mission(&["echo one", "exit 7"]));
    scene.await_past("running", &fixed);
    let bounds = json!({"turns": 1, "actions": ["exec"]});
    let open = scene.start(&json!({"title": "Open", "account": "site", "bounds": bounds}));
    scene.cli(&format!("step {open} exec --key 1 --args")).args([r#"{"argv": ["true"]}"#]).text();
    scene.cli("export log").text();

    let past = stranger(&scene, &["log"]).cli("replay log --json").json();
    let failed = &past["missions"][0]["receipts"][1];
    assert_eq!(
        (failed.text("evidence"), &failed["result"]["exit_code"]),
        ("exited with status 7", &json!(7))
    );
    for (index, mission) in [fixed, open].iter().enumerate() {
        let listed = scene.cli(&format!("receipts --mission {mission} --json")).json();
        assert_eq!(past["missions"][index]["receipts"], listed);
    }
}

#[test]
fn replay_shows_what_stood_at_a_position_or_a_time_and_runs_nothing() {
    let scene = Scene::new();
    scene.enroll_site();
    let grant = scene.grant("--for 1h");
    let mission = scene.start(&shell_mission(&[HOLD]));
    scene.await_processes::<1>();
    let running = scene.cli("status --json").json()["head"]["position"].take();
    scene.kill_daemon();
    let quarantined = scene.cli("up --json").json()["head"]["position"].take();
    scene.cli("reconcile site --outcome applied --note looked").run().exits(0);
    scene.cli(&format!("revoke {grant}")).run().exits(0);
    scene.cli("export log").run().exits(0);

    let auditor = stranger(&scene, &["log"]);
    let stood = |at: String| {
        let past = auditor.cli(&format!("replay log --at {at} --json")).json();
        json!([
            past["grants"][0]["state"],
            past["missions"][0]["state"],
            past["quarantine"][0]["mission"]
        ])
    };
    assert_eq!(stood(running.to_string()), json!(["live", "running", null]));
    assert_eq!(stood(quarantined.to_string()), json!(["live", "unknown", mission]));
    assert_eq!(stood("2999-01-01".into()), json!(["revoked", "unknown", null]));
    assert_eq!(stood("2001-01-01T00:00:00Z".into()), json!([null, null, null]));
    auditor.cli("replay log --at 9999 --json").fails(2, "past_the_head");
    scene
        .cli(&format!("replay --at {running}"))
        .run()
        .exits(0)
        .says(&["Grants", "live", "Missions", "running"]);
    assert_eq!(scene.effects(), 1);
}

#[test]
fn erased_content_is_in_no_file_of_the_home_and_the_log_still_verifies() {
    let scene = Scene::with_site();
    let (erased, kept) = (ran(&scene, "echo PERSONAL"), ran(&scene, "echo HARMLESS"));
    assert!(holds(&scene.home, "PERSONAL"));
    scene.cli(&format!("erase {}", erased.text("mission"))).run().exits(0);
    assert!(!holds(&scene.home, "PERSONAL"));
    assert_eq!(scene.show(kept.text("mission")), kept);
    scene
        .cli(&format!("show {}", erased.text("mission")))
        .run()
        .exits(0)
        .says(&["erased", "succeeded"]);
    let audit = scene.cli("audit --json").json();
    assert_eq!([&audit["content_erased"], &audit["content_missing"]], [3, 0]);
}

#[test]
fn reports_keep_text_as_text() {
    let scene = Scene::with_site();
    let mission = json!({"title": "<script>alert(1)</script>", "account": "site", "steps": [{"action": "exec", "argv": ["=cmd", "a,b"]}]});
    scene.await_past("running", &scene.start(&mission));
    let csv = scene.cli("receipts --format csv").text();
    assert!(
        csv.starts_with("receipt,mission,") && csv.contains(",\"'=cmd a,b\",not-sent,"),
        "{csv}"
    );
    for list in ["receipts", "log"] {
        let lines = scene.cli(&format!("{list} --format jsonl")).text();
        let lines: Value =
            lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
        assert_eq!(lines, scene.cli(&format!("{list} --json")).json());
    }
    scene.cli("audit --html report.html").run().exits(0);
    let page = fs::read_to_string(scene.work.join("report.html")).unwrap();
    assert!(page.contains("Account site") && page.contains("alert(1)"));
    assert!(!["<script", "src=", "href=", "url("].iter().any(|outside| page.contains(outside)));
}

#[test]
fn keys_are_added_rotated_and_revoked_and_old_approvals_still_verify() {
    let (scene, colleague) = (Scene::with_site(), Scene::new());
    let first = ran(&scene, "true");
    let theirs = colleague.cli("operator key --json").json();
    scene.cli(&format!("operator add second {}", theirs.text("key"))).run().exits(0);
    scene.cli("operator rotate").run().exits(0);
    assert_ne!(ran(&scene, "true")["approval"]["fingerprint"], first["approval"]["fingerprint"]);

    let as_colleague =
        |words| colleague.cli(words).env("CHECKREIN_SOCKET", scene.home.join("run/operator.sock"));
    assert_eq!(
        as_colleague("run --yes --json --account site -- true").json()["approval"]["approver"],
        "second"
    );
    scene.cli("operator revoke second").run().exits(0);
    as_colleague("run --yes --json --account site -- true").fails(3, "operator_revoked");
    assert_eq!(scene.cli("audit --json").json()["signers"].as_array().unwrap().len(), 3);

    fs::remove_dir_all(scene.home.join("keys")).unwrap();
    scene.cli("run --yes --json --account site -- true").fails(3, "key_lost");
    scene.cli("doctor").run().exits(1).says(&["FIX", "key"]);
}

#[test]
fn no_file_is_replaced_unasked() {
    let scene = Scene::with_site();
    let receipt = ran(&scene, "true")["receipts"][0].text("receipt").to_owned();
    scene.cli("export backup").run().exits(0);
    let backup = fs::read(scene.work.join("backup")).unwrap();
    for command in
        ["export --no-content", "checkpoint", &format!("prove {receipt}"), "audit --html"]
    {
        scene.cli(&format!("{command} backup --json")).fails(2, "file_exists");
    }
    assert_eq!(fs::read(scene.work.join("backup")).unwrap(), backup);
    for command in ["checkpoint backup --force", "audit --html", "audit --html"] {
        scene.cli(command).run().exits(0);
    }
    assert_ne!(fs::read(scene.work.join("backup")).unwrap(), backup);
}
