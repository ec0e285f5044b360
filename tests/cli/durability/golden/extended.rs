//! What holds the kinds of event that came after the first release. `make-extended` shows how it was made.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use checkrein::events::Event;
use checkrein::events::store::{Detail, Origin, SledStore, Source};
use checkrein::host::{Decision, HostActor};
use checkrein::{Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{still_says, whole};
use crate::durability::files::Files;
use crate::harness::{Json, Scene};

/// Kinds that a later release adds come after these, and go in a store of their own.
const KINDS: usize = 86;
const PROOFS: [&str; 8] = [
    "failure-step",
    "gateway",
    "research",
    "runbook",
    "session",
    "standing",
    "tool-call",
    "two-approvers",
];

fn file(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/format-1-extended").join(name)
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(file(name)).unwrap()).unwrap()
}

fn home(name: &str) -> Scene {
    Files::read(&file(name)).scene()
}

/// Runs `words`, in which `@NAME` is a checked-in file, and gives its JSON.
#[track_caller]
fn ask(scene: &Scene, exit: i32, words: &str) -> Value {
    let words = words.split(' ').map(|word| word.strip_prefix('@').map_or(word.into(), file));
    scene.cli("--json").args(words).run().exits(exit).json()
}

/// Each of these lists, with `flags`, has all that the writer of the home `name` said of it.
#[track_caller]
fn assert_lists(scene: &Scene, name: &str, flags: &str, is_wanted: impl Fn(&str) -> bool) {
    let expected = read_json(&format!("{name}/expected.json"));
    for (list, expected) in expected.as_object().unwrap().iter().filter(|(list, _)| is_wanted(list))
    {
        let found = ask(scene, 0, &format!("{list}{flags}"));
        assert!(
            still_says(&found, expected),
            "{list} of {name}: expected {expected:#}\nfound {found:#}"
        );
    }
}

#[test]
fn the_homes_hold_every_kind_that_came_later() {
    let mut kinds = BTreeSet::new();
    for name in ["home", "pruned", "restored", "host"] {
        let scene = home(name);
        let store = SledStore::open(&scene.home).unwrap();
        let origin = Origin::of(&store).unwrap();
        let records = origin.records(&store, store.head().unwrap(), Detail::WithContent);
        kinds.extend(records.map(|record| record.unwrap().event.label()));
    }
    let missing =
        Vec::from_iter(Event::LABELS[whole::KINDS..KINDS].iter().filter(|it| !kinds.contains(*it)));
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_home_a_pruned_one_and_a_salvaged_one_open_to_what_their_writers_said() {
    for name in ["home", "pruned", "restored"] {
        let scene = home(name);
        assert_lists(&scene, name, "", |_| true);
        scene.assert_audits_clean();
    }
}

#[test]
fn a_chain_of_archives_is_one_history_alone_and_with_the_pruned_log() {
    let scene = home("pruned");
    for (words, events) in [("audit @archives", 130), ("audit @archives --with-log", 132)] {
        let audit = ask(
            &scene,
            0,
            &format!("{words} --checkpoint @early.checkpoint --checkpoint @late.checkpoint"),
        );
        assert_eq!(
            json!([audit["complete"], audit["events"], audit["beginning"]]),
            json!([true, events, null])
        );
        assert_eq!(audit["rejudged"]["matched"], 1);
    }
    assert_lists(&scene, "home", " --archive @archives", |_| true);
}

#[test]
fn a_pruned_archive_meets_an_earlier_checkpoint_and_restores() {
    let scene = Scene::new();
    let audit = ask(&scene, 0, "audit @pruned.archive --checkpoint @early.checkpoint");
    assert_eq!(json!([audit["complete"], audit["beginning"]["position"]]), json!([true, 130]));
    ask(&scene, 0, "restore @pruned.archive");
    // A restore brings a key of its own.
    assert_lists(&scene, "pruned", "", |list| list != "operator list");
    scene.assert_audits_clean();
}

#[test]
fn a_salvaged_archive_names_its_losses_and_restores_with_what_was_ended_beyond_them() {
    let scene = Scene::new();
    let audit = ask(&scene, 1, "audit @salvaged.archive");
    assert_eq!(json!([audit["violations"], audit["content_lost"]]), json!([[], 1]));
    assert_eq!(audit["gaps"][0]["missing"], json!([{"first": 22, "last": 22}]));
    ask(&scene, 0, "restore @salvaged.archive");
    let log = ask(&scene, 0, "log");
    for carried in ["request-keys-carried", "revocation-carried", "erasure-carried"] {
        assert!(log.each("kind").contains(&carried), "{carried}");
    }
    scene.assert_audits_clean();
}

#[test]
fn the_proof_of_each_kind_of_work_gives_the_same_answers() {
    let scene = Scene::new();
    for name in PROOFS {
        let found = ask(&scene, 0, &format!("verify @proofs/{name}.proof"));
        let mut expected = read_json(&format!("proofs/{name}.json"));
        // This is wording, which may change.
        expected.as_object_mut().unwrap().remove("not_shown");
        assert!(still_says(&found, &expected), "expected {expected:#}\nfound {found:#}");
    }
}

#[derive(Default, Clone, Serialize, Deserialize)]
struct Sum {
    total: u32,
    /// A snapshot leaves this out, so it counts only the events that came after one.
    #[serde(skip)]
    applied: u32,
}

impl HostActor for Sum {
    const KIND: &'static str = "sum";
    type Command = Vec<u32>;
    type Event = u32;

    fn decide(&self, _: &str, numbers: Vec<u32>) -> Result<Decision<u32>> {
        Ok(Decision::record(numbers))
    }

    fn apply(&mut self, number: &u32) {
        (self.total, self.applied) = (self.total + number, self.applied + 1);
    }
}

/// Embeds a runtime in the scene's home, sends it `commands`, and gives the actor's state.
fn sum_after(scene: &Scene, commands: Vec<Vec<u32>>) -> Result<Sum> {
    actix::System::new().block_on(async {
        let runtime = Home::at(&scene.home)?.runtime()?.actor::<Sum>().start().await?;
        let actor = runtime.operator("service").actor::<Sum>("first");
        for numbers in commands {
            actor.send(numbers).await?;
        }
        let state = actor.state().await;
        runtime.shut_down().await?;
        state
    })
}

#[test]
fn a_hosts_actor_is_rebuilt_from_its_snapshot_and_the_events_after_it() {
    if std::env::var_os("CHECKREIN_BLESS").is_some() && !file("host").exists() {
        let scene = Scene::new();
        sum_after(&scene, vec![(1..=50).collect(), (51..=100).collect(), vec![7]]).unwrap();
        Files::read(&scene.home).without_scratch().write(&file("host"));
    }
    let scene = home("host");
    let sum = sum_after(&scene, Vec::new()).unwrap();
    assert_eq!((sum.total, sum.applied), (5_057, 1));
    scene.assert_audits_clean();
}
