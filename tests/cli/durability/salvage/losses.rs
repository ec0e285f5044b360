//! What a user sees of each kind of loss.

use std::fs;

use serde_json::json;

use super::{pay, reopen, restored, salvage, scribble, whole_home};
use crate::durability::files::Files;
use crate::harness::{Json, Scene, shell_mission};

#[test]
fn a_sound_home_loses_nothing_whether_its_daemon_runs_or_not() {
    let scene = Scene::new();
    scene.cli("export none.archive --salvage --json").fails(2, "no_log");
    assert!(!scene.home.exists() && !scene.work.join("none.archive").exists());
    pay(&scene, &scene, "once").json();
    let head = scene.cli("status --json").json()["head"].take();
    scene.cli("export live.archive --salvage").run().exits(0).says(&["Nothing is lost", "restore"]);
    scene.cli("export no.archive --salvage --json").agent("bot").fails(3, "operator_only");
    scene.cli("down").text();
    let expected = json!([head, [], [], null]);
    let found = salvage(&scene);
    assert_eq!(
        json!([found["head"], found["faults"], found["content_lost"], found["gap"]]),
        expected
    );
    let [live, closed] =
        ["live", "salvaged"].map(|name| scene.work.join(format!("{name}.archive")));
    assert!(fs::read(live).unwrap() == fs::read(closed).unwrap());
    assert_eq!(scene.cli("audit salvaged.archive --json").json()["ok"], true);
    assert_eq!(restored(&scene).cli("quarantine --json").json(), json!([]));
}

#[test]
fn lost_content_is_marked_in_audits_views_and_proofs_and_all_else_verifies() {
    let origin = Scene::new();
    let [output, plan] = ["output", "plan"].map(|key| pay(&origin, &origin, key).json());
    origin.cli("down").text();
    let mut files = Files::read(&origin.home);
    scribble(&mut files, b"paid-42-output");
    scribble(&mut files, b"echo plan");
    let damaged = files.scene();

    let lost = salvage(&damaged)["content_lost"].take();
    let audit = damaged.cli("audit salvaged.archive --json").json();
    assert_eq!((&audit["content_lost"], &audit["content_missing"]), (&json!(2), &json!(0)));
    let scene = restored(&damaged);
    scene.cli("audit").run().says(&["The log is sound", "Lost", "the content of 2 events"]);
    for (mission, position) in [(&output, &lost[0]), (&plan, &lost[1])] {
        let (id, receipt) = (mission.text("mission"), mission["receipts"][0].text("receipt"));
        let shown = scene.show(id);
        assert_eq!((&shown["content_lost"], &shown["erased"]), (&json!([position]), &json!(false)));
        let words = format!("lost to damage, in event {position}");
        scene.cli(&format!("show {receipt}")).run().exits(0).says(&[&words]);
        scene.cli(&format!("prove {receipt} it.proof --force")).text();
        let said = ["The proof verifies", &format!("event {position}"), "lost to damage"];
        scene.cli("verify it.proof").run().exits(0).says(&said);
    }
    reopen(&scene);
    assert_eq!(pay(&scene, &origin, "output").json()["mission"], output["mission"]);
    pay(&scene, &origin, "plan").fails(3, "answer_lost");
    assert_eq!(origin.effects(), 2);

    // The loss is on record now, so it is no loss of a later salvage, and the work can still be erased.
    scene.cli("down").text();
    assert_eq!(salvage(&scene)["content_lost"], json!([]));
    scene.cli(&format!("erase {}", output.text("mission"))).text();
    scene.assert_audits_clean();
}

#[test]
fn a_gap_is_named_everywhere_and_nothing_that_was_ended_beyond_it_comes_back() {
    let (origin, second) = (Scene::with_site(), Scene::new());
    let second_key = second.cli("operator key --json").json();
    let private = origin.cli("run --yes --json -- echo private-words").json();
    let proposed = origin.propose(&shell_mission(&["echo proposed >> counter"]));
    origin.cli(&format!("operator add second {}", second_key.text("key"))).text();
    origin.cli("down").text();
    let unerased = Files::read(&origin.home);
    origin.cli("enroll doomed-account --adapter noop").text();
    let missing = origin.cli("status --json").json()["head"]["position"].as_u64().unwrap();
    origin.cli("enroll later --adapter noop").text();
    origin.cli(&format!("start {} --wait", origin.approve(&proposed))).text();
    origin.cli("operator revoke second").text();
    origin.cli(&format!("erase {}", private.text("mission"))).text();
    pay(&origin, &origin, "beyond").json();
    let reached = origin.cli("status --json").json()["head"]["position"].take();
    origin.cli("down").text();

    // The first volume is put back as an erasure that was cut short would leave it.
    let (mut files, first) = (Files::read(&origin.home), &unerased.volumes()[0]);
    files.bytes(first).clone_from(&unerased.0[first]);
    scribble(&mut files, b"doomed-account");
    let damaged = files.scene();
    let gap = json!({
        "kept": missing - 1, "reached": reached, "end_known": true,
        "missing": [{"first": missing, "last": missing}],
    });
    assert_eq!(salvage(&damaged)["gap"], gap);
    let said = ["not the whole log", &format!("missing: {missing}")];
    let audit = damaged.cli("audit salvaged.archive --json").run().exits(1).json();
    assert_eq!(
        json!([audit["complete"], audit["gaps"], audit["violations"]]),
        json!([false, [gap], []])
    );
    damaged.cli("audit salvaged.archive").run().says(&said);
    damaged.cli("replay salvaged.archive").run().says(&said).says(&["Beyond", "operator-revoked"]);
    let archive = damaged.work.join("salvaged.archive");
    second.cli("restore --json").args([&archive]).fails(3, "operator_revoked");

    let scene = Scene::new();
    scene.cli("restore").args([&archive]).run().exits(0).says(&said);
    assert_eq!(scene.cli("audit --json").json()["gaps"], json!([gap]));
    let accounts = scene.cli("accounts --json").json();
    assert!(accounts.each("account").contains(&"later"), "{accounts}");
    assert!(accounts.as_array().unwrap().iter().all(|it| it["quarantined"] == true), "{accounts}");
    assert_eq!(scene.cli("grants --live --json").json(), json!([]));
    let answers =
        scene.cli(&format!("why {} --json", proposed.text("mission"))).json()["answers"].take();
    assert!(
        ["allowed", "ran_once"].iter().all(|it| answers[it]["certainty"] == "unknown"),
        "{answers}"
    );
    let approve =
        format!("approve {} --digest {} --json", proposed.text("mission"), proposed.text("digest"));
    assert_eq!(scene.cli(&approve).run().status.code(), Some(3));
    assert_eq!(scene.show(private.text("mission"))["erased"], true);
    scene.cli("operator list").run().says(&[second_key.text("fingerprint"), "revoked"]);
    scene.cli("resume").text();
    pay(&scene, &origin, "new").fails(3, "quarantined");
    scene.cli("stop --all").run().exits(4).says(&["may still be running", "salvaged with a gap"]);
    reopen(&scene);
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
    scene.cli("resume").text();
    pay(&scene, &origin, "beyond").fails(3, "answer_lost");
    pay(&scene, &origin, "newer").json();
    scene.cli("enroll doomed-again --adapter noop").text();
    scene.assert_audits_clean();
    scene.cli("down").text();
    let holds_words = |bytes: &Vec<u8>| bytes.windows(13).any(|it| it == b"private-words");
    assert!(!whole_home(&scene.home).0.values().any(holds_words));

    let mut files = Files::read(&scene.home);
    scribble(&mut files, b"doomed-again");
    let damaged = files.scene();
    salvage(&damaged);
    let again = restored(&damaged);
    assert_eq!(again.cli("audit --json").json()["gaps"].as_array().unwrap().len(), 2);
    reopen(&again);
    pay(&again, &origin, "beyond").fails(3, "answer_lost");
    pay(&again, &origin, "newer").json();
    assert_eq!(origin.lines("counter"), ["proposed", "beyond", "newer"]);
}

#[test]
fn a_home_whose_whole_log_is_gone_still_gives_its_request_keys() {
    let origin = Scene::new();
    pay(&origin, &origin, "once").json();
    origin.cli("down").text();
    fs::remove_dir_all(origin.home.join("log")).unwrap();
    let gap = salvage(&origin)["gap"].take();
    assert_eq!(gap["missing"], json!([{"first": 1, "last": gap["reached"]}]));
    origin.cli("audit salvaged.archive").run().exits(1).says(&["not the whole log"]);
    let scene = restored(&origin);
    reopen(&scene);
    pay(&scene, &origin, "once").fails(3, "answer_lost");
}

#[test]
fn a_home_on_a_read_only_disk_is_salvaged_even_after_a_kill() {
    let scene = Scene::new();
    pay(&scene, &scene, "once").json();
    let head = scene.cli("status --json").json()["head"].take();
    scene.kill_daemon();
    let script = r#"mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && ! touch "$1/new" &&
        "$0" export salvaged.archive --salvage --json"#;
    let unshared =
        scene.program("unshare").args(["-Urm", "sh", "-c", script, crate::harness::BINARY]);
    let salvage = unshared.args([&scene.home]).json();
    assert_eq!((&salvage["head"], &salvage["gap"]), (&head, &json!(null)));
}

fn holds(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|it| it == text.as_bytes())
}

#[test]
fn erased_content_in_a_file_from_a_backup_stays_out_and_can_be_erased_again() {
    let origin = Scene::new();
    let private = origin.cli("run --yes --json -- echo private-words").json();
    origin.cli("down").text();
    let (backup, erase) = (Files::read(&origin.home), format!("erase {}", private.text("mission")));
    origin.cli(&erase).text();
    origin.cli("down").text();
    let (mut files, first) = (Files::read(&origin.home), &backup.volumes()[0]);
    files.bytes(first).clone_from(&backup.0[first]);
    let scene = files.scene();
    let is_held =
        |scene: &Scene| whole_home(&scene.home).0.values().any(|it| holds(it, "private-words"));

    salvage(&scene);
    assert!(!holds(&fs::read(scene.work.join("salvaged.archive")).unwrap(), "private-words"));
    assert!(is_held(&scene));
    scene.cli(&erase).text();
    scene.cli("down").text();
    assert!(!is_held(&scene));
}

#[test]
fn the_projections_show_a_log_that_was_put_back_and_one_bad_row_costs_one_key() {
    let origin = Scene::new();
    pay(&origin, &origin, "early").json();
    origin.cli("down").text();
    let backup = Files::read(&origin.home);
    for key in ["aaa-key", "zzz-key"] {
        pay(&origin, &origin, key).json();
    }
    origin.cli("down").text();
    let mut rows = fs::read(origin.home.join("projections/rows.redb")).unwrap();
    while let Some(at) = rows.windows(7).position(|it| it == b"zzz-key") {
        rows[at + 6] ^= 1;
    }
    let damaged = backup.scene();
    fs::create_dir_all(damaged.home.join("projections")).unwrap();
    fs::write(damaged.home.join("projections/rows.redb"), rows).unwrap();

    let found = salvage(&damaged);
    assert!(
        found["gap"].is_object() && found["faults"].to_string().contains("request keys"),
        "{found}"
    );
    let scene = restored(&damaged);
    scene.cli("stop --all").run().exits(4);
    reopen(&scene);
    pay(&scene, &origin, "aaa-key").fails(3, "answer_lost");
}

#[test]
fn a_misnamed_volume_costs_nothing_and_another_logs_only_its_own_place() {
    let (origin, other) = (Scene::new(), Scene::new());
    for (scene, key) in [(&origin, "first"), (&origin, "second"), (&other, "other")] {
        pay(scene, scene, key).json();
        scene.cli("down").text();
    }
    let whole = salvage(&origin);
    let inside = origin.cli("export --salvage --force --json").args([origin.home.join("head")]);
    inside.fails(2, "bad_usage");

    let mut files = Files::read(&origin.home);
    let first = files.volumes()[0].clone();
    let bytes = files.0.remove(&first).unwrap();
    let misnamed = first.to_str().unwrap().replace("01.sealed", "81.sealed");
    files.0.insert(misnamed.into(), bytes);
    let found = salvage(&files.scene());
    assert_eq!((&found["head"], &found["gap"]), (&whole["head"], &json!(null)));

    let mut files = Files::read(&origin.home);
    files.bytes(&first).clone_from(&Files::read(&other.home).0[&first]);
    let found = salvage(&files.scene());
    assert_eq!(found["log"], whole["log"]);
    assert!(
        found["stranded"].as_u64() > Some(0) && found["faults"].to_string().contains("another log")
    );
}
