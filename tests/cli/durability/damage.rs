//! A damaged log is refused by name and left alone. Damaged projections are rebuilt.

use std::fs;
use std::path::{Path, PathBuf};

use super::files::{Files, assert_no_panic, refusal};
use super::served::Served;
use super::work::{Operator, answers, echo};
use crate::harness::{Json, Scene};

/// Shows where real data is, since most of sled's file is zeros.
const PAYLOAD: &str = "the last payload that was acknowledged";
const ROWS: &str = "projections/rows.redb";

/// One store at three times.
struct History {
    last_epoch: Files,
    this_epoch: Files,
    end: Files,
}

fn history(end: fn(Served)) -> History {
    let scene = Scene::new();
    let served = Served::start(&scene, &[]);
    let mut operator = Operator::of(&scene);
    operator.noop_account("idle");
    operator.run(echo("idle", "first"));
    served.shut_down();
    let last_epoch = Files::read(&scene.home);

    let served = Served::start(&scene, &[]);
    let mut operator = Operator::of(&scene);
    operator.run(echo("idle", "second"));
    let this_epoch = Files::read(&scene.home).without_scratch();
    operator.run(echo("idle", PAYLOAD));
    end(served);
    History { last_epoch, this_epoch, end: Files::read(&scene.home) }
}

fn flip_middle(bytes: &mut [u8]) {
    bytes[bytes.len() / 2] ^= 0x10;
}

fn halve(bytes: &mut Vec<u8>) {
    bytes.truncate(bytes.len() / 2);
}

fn payloads(bytes: &[u8]) -> Vec<usize> {
    let found: Vec<_> = memchr::memmem::find_iter(bytes, PAYLOAD).collect();
    assert!(!found.is_empty());
    found
}

fn every_damage_is_refused(History { last_epoch, this_epoch, end }: History) {
    let [oldest, newest]: [PathBuf; 2] = end.volumes().try_into().unwrap();
    let head = Path::new("head");
    let check = |damage: &str, named: &Path, harm: &dyn Fn(&mut Files)| {
        println!("{damage}: {}", named.display());
        let mut files = end.clone();
        harm(&mut files);
        let scene = files.scene();
        let error = refusal(&scene, "log_damaged");
        // A volume that is gone could have had either ending.
        let named = scene.home.join(named.to_str().unwrap().split('.').next().unwrap());
        assert!(error.text("message").contains(named.to_str().unwrap()), "{error}");
        assert!(error.text("hint").contains("checkrein export FILE --salvage"), "{error}");
    };
    for file in [head, &oldest, &newest] {
        check("emptied", file, &|files| files.bytes(file).clear());
        check("deleted", file, &|files| drop(files.0.remove(file)));
    }
    for file in [head, &oldest] {
        check("truncated", file, &|files| halve(files.bytes(file)));
        check("flipped", file, &|files| flip_middle(files.bytes(file)));
    }
    check("truncated", &newest, &|files| {
        let bytes = files.bytes(&newest);
        bytes.truncate(payloads(bytes)[0]);
    });
    // sled may have rewritten a leaf, and then only one of the copies is read.
    check("flipped", &newest, &|files| {
        let bytes = files.bytes(&newest);
        payloads(bytes).into_iter().for_each(|at| bytes[at] ^= 1);
    });
    check("deleted", Path::new("log"), &|files| files.0.retain(|path, _| path == head));
    for earlier in [&last_epoch, &this_epoch] {
        check("rolled back", &newest, &|files| {
            *files = earlier.clone();
            files.bytes(head).clone_from(&end.0[head]);
        });
    }
    check("rolled back", head, &|files| files.bytes(head).clone_from(&last_epoch.0[head]));

    // A commit does not sync the head, so one that lags is no damage, and must cost no events.
    let mut lagging = end.clone();
    lagging.bytes(head).clone_from(&this_epoch.0[head]);
    let whole = answers(&end.scene());
    assert_eq!(whole["missions"].each("state"), ["succeeded"; 3]);
    assert_eq!(answers(&lagging.scene()), whole);
}

#[test]
fn damage_after_a_clean_end_is_refused_by_name_and_left_alone() {
    every_damage_is_refused(history(Served::shut_down));
}

#[test]
fn damage_after_a_kill_is_refused_by_name_and_left_alone() {
    every_damage_is_refused(history(Served::kill));
}

#[test]
fn damaged_projections_are_rebuilt_with_the_same_answers() {
    let scene = Scene::with_site();
    let saved_rows = || {
        scene.cli("down").run().exits(0);
        fs::read(scene.home.join(ROWS)).unwrap()
    };
    let earlier = saved_rows();
    let run = || scene.cli("run --yes --json --account site --key once").shell("echo >> counter");
    let (mission, expected) = (run().json(), answers(&scene));
    let sound = saved_rows();

    let flipped = |places: &mut dyn Iterator<Item = usize>| {
        let mut bytes = sound.clone();
        places.for_each(|at| bytes[at] ^= 0x10);
        Some(bytes)
    };
    let cases = [
        ("deleted", None),
        ("emptied", Some(Vec::new())),
        ("truncated", Some(sound[..sound.len() / 2].to_vec())),
        ("rolled back", Some(earlier)),
        ("flipped in its rows", flipped(&mut memchr::memmem::find_iter(&sound, "site"))),
        ("flipped in its pages' headers", flipped(&mut (4_096..sound.len()).step_by(4_096))),
    ];
    for (damage, bytes) in cases {
        println!("{damage}");
        fs::remove_file(scene.home.join(ROWS)).unwrap();
        if let Some(bytes) = bytes {
            fs::write(scene.home.join(ROWS), bytes).unwrap();
        }
        assert_eq!(answers(&scene), expected);
        // The index of keys is among the rows.
        assert_eq!((run().json(), scene.effects()), (mission.clone(), 1));
        assert_no_panic(&scene);
        scene.cli("down").run().exits(0);
    }
}
