//! Checkpoints and retention by a setting.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{Json, Scene, beneath, eventually};

fn check(scene: &Scene, name: &str) -> Value {
    let checks = scene.cli("doctor --json").run().json()["checks"].take();
    checks.as_array().unwrap().iter().find(|it| it["name"] == name).cloned().unwrap_or_default()
}

#[test]
fn checkpoints_are_handed_to_a_command_and_doctor_tells_of_their_age_and_of_a_failure() {
    let scene = Scene::new();
    let kept = scene.work.join("kept");
    assert!(check(&scene, "checkpoint").text("detail").starts_with("none has been made"));
    let keep = r#"cat > "$0/.new" && mv "$0/.new" "$0/$$""#;
    scene.configure(format!(
        "[checkpoints]\nevery = '1s'\ncommand = ['sh', '-c', '{keep}', {kept:?}]"
    ));
    scene.ran("-- true");
    eventually("the failure to show", || check(&scene, "checkpoint")["ok"] == false);
    scene.cli("checkpoint by-hand").text();
    fs::create_dir(&kept).unwrap();
    eventually("a checkpoint to be handed over all the same", || !beneath(&kept).is_empty());
    for _ in 0..2 {
        let head = scene.cli("status --json").json()["head"]["position"].clone();
        eventually("a checkpoint", || {
            let found = check(&scene, "checkpoint");
            found["ok"] == true
                && found.text("detail").ends_with(&format!("old, at position {head}"))
        });
        scene.ran("-- true");
    }
    let audit = scene.cli("audit --checkpoint kept --json").json();
    assert!(audit["ok"] == true && audit["checkpoints"].as_array().unwrap().len() >= 2, "{audit}");
}

#[test]
fn retention_prunes_nothing_until_its_archive_is_written() {
    let scene = Scene::new();
    let folder = scene.work.join("archives");
    scene.configure(format!("[retention]\ncontent = '1s'\nhistory = '2s'\narchives = {folder:?}"));
    let mission = scene.ran("-- echo hello").text("mission").to_owned();
    eventually("the failure to show", || check(&scene, "retention")["ok"] == false);
    assert_eq!(scene.show(&mission)["erased"], false);
    fs::create_dir(&folder).unwrap();
    eventually("the pruning", || scene.missions().is_empty());
    scene.configure("");
    scene.cli("down").text();
    let audit = scene.cli("audit archives --with-log --json").json();
    assert_eq!(json!([audit["ok"], audit["beginning"], audit["missions"]]), json!([true, null, 1]));
    scene.as_stranger(&format!("why {mission} --archive archives")).text();
}

#[test]
fn a_mistake_in_those_settings_is_named() {
    for (settings, field) in [
        ("[checkpoints]\nevery = '1h'", "command"),
        ("[retention]\nhistory = '10ms'", "history"),
        ("[retention]\nhistroy = '90d'", "history"),
        ("[retention]\narchives = '~/kept'", "archives"),
    ] {
        let scene = Scene::new();
        scene.configure(settings);
        scene.cli("up").run().exits(2).says(&[field]);
    }
}

#[test]
fn a_pruning_by_hand_leaves_no_gap_in_the_chain_that_the_settings_keep() {
    let scene = Scene::new();
    let folder = scene.work.join("archives");
    fs::create_dir(&folder).unwrap();
    scene.configure(format!("[retention]\narchives = {folder:?}"));
    for _ in 0..2 {
        scene.ran("-- true");
        scene.cli("prune --before now --yes").text();
    }
    assert_eq!(scene.as_stranger("audit archives --json").json()["missions"], 2);
}
