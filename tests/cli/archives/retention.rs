//! Chains of archives, and pruning by hand.

use std::fs;

use serde_json::json;

use super::ids;
use crate::harness::{Json, Scene, beneath};

fn log_bytes(scene: &Scene) -> u64 {
    beneath(&scene.home.join("log")).iter().map(|it| it.metadata().unwrap().len()).sum()
}

#[test]
fn a_chain_of_exports_audits_and_restores_as_one_without_what_was_erased_since() {
    let scene = Scene::new();
    let secret = scene.ran("-- echo hush-hush").text("mission").to_owned();
    scene.cli("export 1.archive").text();
    scene.cli("export 2.archive --after 1.archive --json").fails(2, "nothing_new");
    scene.cli(&format!("erase {secret}")).text();
    let head =
        scene.cli("export 2.archive --after 1.archive --json").json()["head"]["position"].clone();
    scene.ran("-- true");
    scene.cli(&format!("export 3.archive --after {head}")).text();

    let whole = scene.as_stranger("audit 3.archive 1.archive 2.archive --json").json();
    assert_eq!(
        (&whole["ok"], &whole["head"]),
        (&json!(true), &scene.cli("audit --json").json()["head"])
    );
    scene.as_stranger("audit 1.archive 3.archive --json").fails(2, "archive_incomplete");
    let shown = scene
        .as_stranger(&format!("show {secret} --archive 1.archive --archive 2.archive --json"))
        .json();
    assert_eq!(shown, scene.show(&secret));

    let other = Scene::new();
    other
        .cli("restore")
        .args(["1", "2", "3"].map(|it| scene.work.join(format!("{it}.archive"))))
        .text();
    assert_eq!(other.missions(), scene.missions());
    other.assert_audits_clean();
    other.cli("down").text();
    let holds_secret = |path: &std::path::PathBuf| {
        fs::read(path).is_ok_and(|it| it.windows(9).any(|it| it == b"hush-hush"))
    };
    assert!(!beneath(&other.home).iter().any(holds_secret));
    let stranger = Scene::new();
    stranger.ran("-- true");
    stranger
        .cli("export next --json --after")
        .args([scene.work.join("1.archive")])
        .fails(2, "archives_differ");
}

#[test]
fn pruning_gives_disk_back_and_leaves_a_log_that_audits_exports_and_restores() {
    let scene = Scene::new();
    let old = scene.ran("-- head -c 200000 /dev/urandom");
    let keyed = || scene.cli("run --yes --json --key once").shell("echo paid >> counter").json();
    let first = keyed();
    scene.cli(&format!("prove {} old.proof", old.text("mission"))).text();
    scene.ran("-- true");
    scene.cli("checkpoint old.checkpoint").text();
    let last = scene.ran("-- true").text("mission").to_owned();
    scene.cli("export old.archive").text();
    scene.cli("down").text();
    let before = log_bytes(&scene);

    scene.cli("prune --before now --json").fails(3, "not_confirmed");
    assert_eq!(scene.cli("prune --before 1h --yes --json").json()["position"], 0);
    let events_of = |mission: &str| scene.cli(&format!("log --json --mission {mission}")).json();
    let story = events_of(first.text("mission"));
    assert_eq!(events_of(&last).as_array().unwrap().len(), 8);
    let position =
        scene.cli("prune --before now --yes --json").json()["position"].as_u64().unwrap();
    assert_eq!((keyed()["mission"].clone(), scene.effects()), (first["mission"].clone(), 1));
    assert_eq!(scene.missions(), [first.text("mission")]);
    assert_eq!(events_of(first.text("mission")), story);
    scene.cli("missions --self-approved --since 7d").run().exits(0).says(&["has been pruned"]);
    scene.cli("log --after 0 --json").run().exits(3);
    assert_eq!(scene.cli("log --json").json()[0]["position"], position + 1);
    scene.cli("replay --at 2 --json").fails(3, "history_pruned");
    scene.cli("down").text();
    assert!(log_bytes(&scene) < before / 4, "{} of {before}", log_bytes(&scene));

    let new = scene.ran("-- true");
    scene.cli(&format!("prove {} new.proof", new.text("mission"))).text();
    for proof in ["old.proof", "new.proof"] {
        scene.as_stranger(&format!("verify {proof}")).text();
    }
    let audit = scene.cli("audit --checkpoint old.checkpoint --html --json").json();
    assert_eq!((&audit["ok"], &audit["beginning"]["position"]), (&json!(true), &json!(position)));
    let joined =
        scene.cli("audit old.archive --with-log --checkpoint old.checkpoint --json").json();
    assert_eq!(
        json!([joined["ok"], joined["beginning"], joined["missions"]]),
        json!([true, null, 5])
    );

    scene.as_stranger("audit old.archive --with-log --json").fails(2, "no_log");
    scene.cli("prune --before now --yes").text();
    assert_eq!(
        scene.cli("audit --checkpoint old.checkpoint --json").json()["checkpoint"]["pruned"],
        false
    );

    scene.cli("export pruned.archive").text();
    assert_eq!(
        ids(&scene.as_stranger("missions --archive pruned.archive --json").json(), "mission"),
        scene.missions()
    );
    scene.cli("export saved.archive --salvage").text();
    for archive in ["pruned.archive", "saved.archive"] {
        let other = Scene::new();
        other.cli("restore").args([scene.work.join(archive)]).text();
        other.kill_daemon();
        assert_eq!(other.missions(), scene.missions());
        other.assert_audits_clean();
    }
}

#[test]
fn a_pruned_log_can_be_salvaged_even_if_the_damage_comes_before_its_summary() {
    let scene = Scene::new();
    scene.ran("-- true");
    let kept = scene.ran("--key kept -- true").text("mission").to_owned();
    let now = scene.cli("log --json --limit 1").json()[0].text("time").to_owned();
    scene.cli("down").text();
    scene.ran("-- true");
    scene.cli("down").text();
    scene.cli("export backup.archive").text();
    scene.cli("down").text();
    let mut volumes = beneath(&scene.home.join("log"));
    volumes.sort();
    let middle = volumes.swap_remove(1);
    scene.cli(&format!("prune --before {now} --yes")).text();
    scene.cli("down").text();
    fs::remove_file(middle).unwrap();
    fs::remove_file(scene.home.join("log/pruned")).unwrap();
    scene.cli("missions --json").fails(5, "log_damaged");

    scene.cli("export saved.archive --salvage").run();
    scene.as_stranger("audit backup.archive saved.archive --json").fails(2, "archive_salvaged");
    let other = Scene::new();
    other.write(
        other.home.join("keys/operator.key"),
        fs::read(scene.home.join("keys/operator.key")).unwrap(),
    );
    other.cli("restore").args([scene.work.join("saved.archive")]).text();
    assert_eq!(other.missions(), [kept]);
    other.assert_audits_clean();
}

#[test]
fn an_erasure_with_a_key_can_be_asked_for_again_after_a_pruning() {
    let scene = Scene::new();
    let mission = scene.ran("-- true").text("mission").to_owned();
    scene.ran("-- true");
    let erase = || scene.cli(&format!("erase {mission} --key once --json")).json();
    let first = erase();
    let ordered = scene.cli("log --json --limit 2").json()[0].text("time").to_owned();
    scene.cli(&format!("prune --before {ordered} --yes")).text();
    assert_eq!(erase(), first);
}

#[test]
fn a_checkpoint_that_cannot_be_compared_leaves_the_audit_incomplete_and_hides_no_violation() {
    let (scene, other) = (Scene::new(), Scene::new());
    scene.ran("-- true");
    scene.cli("checkpoint forgotten").text();
    let positions =
        beneath(&scene.home).into_iter().find(|it| it.to_string_lossy().ends_with("positions"));
    fs::remove_file(positions.unwrap()).unwrap();
    scene.ran("-- true");
    scene.ran("-- true");
    scene.cli("prune --before now --yes").text();
    scene.cli("checkpoint later").text();
    let audit = || scene.cli("audit --checkpoint forgotten --checkpoint later");
    audit().run().exits(1).says(&["The audit is incomplete", "1 not compared"]);

    other.ran("-- true");
    other.cli("checkpoint").args([scene.work.join("foreign")]).text();
    let output = audit().args(["--checkpoint", "foreign"]).run();
    output.exits(1).says(&["The log has 1 violation, and the audit is incomplete."]);
}
