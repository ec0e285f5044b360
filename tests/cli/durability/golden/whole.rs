//! One log with every kind of event: as a home, an archive, a database and proofs. Its keys were made for it alone.

use std::collections::BTreeSet;
use std::path::PathBuf;

use checkrein::events::Event;
use serde_json::json;

use super::{assert_as_expected, folder, golden, open, still_says};
use crate::durability::Postgres;
use crate::harness::{ENGINE, Json, Scene};
use crate::promised::tour::TOKEN;

/// Kinds that a later release adds come after these, and go in a store of their own.
pub const KINDS: usize = 52;

fn file(name: &str) -> PathBuf {
    folder("whole").join(name)
}

#[test]
fn a_home_with_every_kind_opens_to_the_same_state_and_its_key_vault_and_game_still_serve() {
    let scene = golden("whole");
    let private = r#"cp -r keys vault accounts "$0" && chmod -R go= "$0""#;
    scene
        .program("sh")
        .args(["-c", private])
        .args([&scene.home])
        .current_dir(folder("whole"))
        .text();
    assert_as_expected(&scene, "whole");
    let log = scene.cli("log --json").json();
    assert_eq!(
        BTreeSet::from_iter(log.each("kind")),
        Event::LABELS[..KINDS].iter().copied().collect()
    );

    for words in
        ["resume", "grant sealed --allow exec --for 1h", "grant valley --allow research --for 1h"]
    {
        scene.cli(words).text();
    }
    scene.cli("run --yes --account sealed").shell(&format!("test $TOKEN = {TOKEN}")).text();
    scene.cli("research read valley/history").run().exits(0).says(&["gather wood"]);
    scene.assert_audits_clean();
}

#[test]
fn its_archive_checkpoint_and_proofs_still_verify_and_its_calculations_recompute() {
    let scene = golden("whole");
    scene.configure(format!("js_engine = {ENGINE:?}"));
    let audit = scene.cli("audit --json --recompute --checkpoint");
    let audit = audit.args([file("log.checkpoint"), file("log.archive")]).json();
    assert_eq!((&audit["ok"], &audit["complete"]), (&json!(true), &json!(true)), "{audit}");
    assert_eq!(audit["recomputed"]["matched"], 1);
    assert_eq!(audit["events"], open(&scene)["head"]["position"]);
    for proof in ["receipt.proof", "task.proof"] {
        assert_eq!(scene.cli("verify --json").args([file(proof)]).json()["ok"], true);
    }
}

#[test]
fn its_archive_restores_and_its_database_opens_to_the_same_state() {
    let mut expected = open(&golden("whole"));
    let (postgres, node, restored) = (Postgres::start(), Scene::new(), Scene::new());
    let psql = node.program("psql").args(["-Xq", "-v", "ON_ERROR_STOP=1", &postgres.url(), "-f"]);
    psql.args([file("postgres.sql")]).text();
    node.configure(format!("store = {:?}", postgres.url()));
    node.cli("up").text();
    restored.cli("restore").args([file("log.archive")]).text();

    // Each restore brought a key of its own.
    for part in ["head", "added", "operator list"] {
        expected.as_object_mut().unwrap().remove(part);
    }
    for scene in [&node, &restored] {
        let found = open(scene);
        assert!(still_says(&found, &expected), "expected {expected:#}\nfound {found:#}");
        scene.assert_audits_clean();
    }
}
