//! Seeded damage all over a home with real history, through the real binary.

use std::path::Path;

use fastrand::Rng;
use serde_json::Value;

use super::{pay, reopen, restored, salvage, whole_home};
use crate::durability::files::Files;
use crate::harness::{Json, Scene};

const KEYS: [&str; 3] = ["first", "second", "third"];

/// `CHECKREIN_SEEDS=FROM..TO` picks others. Each seed damages every file once.
fn seeds() -> std::ops::Range<u64> {
    let given = std::env::var("CHECKREIN_SEEDS").unwrap_or("0..1".into());
    let (from, to) = given.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

/// A home that has had three daemons, of which the last was killed or shut down, and the ids of its missions.
fn history(killed: bool) -> (Scene, Files, Vec<String>) {
    let scene = Scene::new();
    scene.configure("stop_patience = '3s'\n");
    scene.write("site.env", "USERNAME=site\nTOKEN=a-made-up-token\n");
    scene.program("chmod").args(["600", "site.env"]).text();
    scene.cli("enroll site --adapter process --set dir=. --credentials site.env").text();
    let grant = scene.grant("--for 1h");
    let erased = scene.cli("run --yes --json -- echo private").json();
    for key in KEYS {
        pay(&scene, &scene, key).json();
        if key == KEYS[1] {
            scene.cli(&format!("revoke {grant}")).text();
            scene.cli(&format!("erase {}", erased.text("mission"))).text();
        }
        if key != KEYS[2] {
            scene.cli("down").text();
        }
    }
    let missions = ids(&scene.cli("missions --json").json());
    if killed {
        scene.kill_daemon();
    } else {
        scene.cli("down").text();
    }
    let mut files = whole_home(&scene.home).without_scratch();
    files.0.retain(|_, bytes| !bytes.is_empty());
    (scene, files, missions)
}

fn ids(missions: &Value) -> Vec<String> {
    missions.each("mission").into_iter().map(Into::into).collect()
}

/// A place that holds something. Most of sled's file and of the projections is zeros that nothing reads.
fn used_byte(bytes: &[u8], rng: &mut Rng) -> usize {
    let used = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at] != 0));
    used[rng.usize(..used.len())]
}

/// The home gives its whole history, or an error that names the damaged file.
fn assert_works_or_names(damaged: &Scene, path: &Path, missions: &[String]) {
    for words in ["missions --json", "audit --json"] {
        let ran = damaged.cli(words).run();
        if !ran.status.success() {
            let error = ran.json()["error"].to_string();
            assert!(
                error.contains(path.to_str().unwrap()),
                "{} is not named: {ran}",
                path.display()
            );
            return;
        }
        assert!(words.starts_with("audit") || ids(&ran.json()) == missions, "{ran}");
    }
}

fn assert_nothing_repeats(scene: &Scene, origin: &Scene) {
    reopen(scene);
    for key in KEYS {
        let ran = pay(scene, origin, key).run();
        assert!(ran.status.success() || ran.status.code() >= Some(3), "{ran}");
    }
    assert_eq!(origin.lines("counter"), KEYS);
}

fn flip_every_file(killed: bool) {
    let (origin, files, missions) = history(killed);
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        for path in files.0.keys() {
            let mut files = files.clone();
            let (byte, bit) = (used_byte(files.bytes(path), &mut rng), rng.u8(..8));
            println!("seed {seed}: bit {bit} of byte {byte} in {}", path.display());
            files.bytes(path)[byte] ^= 1 << bit;
            let damaged = files.scene();

            let salvage = salvage(&damaged);
            assert!(salvage["gap"].is_null() && salvage["content_lost"][0].is_null(), "{salvage}");
            assert_works_or_names(&damaged, path, &missions);
            let scene = restored(&damaged);
            assert_eq!(ids(&scene.cli("missions --json").json()), missions);
            assert_nothing_repeats(&scene, &origin);
        }
    }
}

#[test]
fn one_flipped_bit_in_any_file_of_a_closed_home_costs_nothing() {
    flip_every_file(false);
}

#[test]
fn one_flipped_bit_in_any_file_of_a_killed_home_costs_nothing() {
    flip_every_file(true);
}

/// The projections of a closed home have every request key, so none is lost even with its event.
#[test]
fn no_effect_repeats_when_a_file_of_the_log_is_missing_cut_short_or_zeroed() {
    let (origin, files, missions) = history(false);
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let log = files.volumes().into_iter().chain(["head".into()]);
        for (path, harm) in log.zip(seed..) {
            let mut files = files.clone();
            let from = used_byte(files.bytes(&path), &mut rng);
            println!("seed {seed}: harm {} from byte {from} in {}", harm % 3, path.display());
            match harm % 3 {
                0 => files.bytes(&path)[from..].iter_mut().take(512).for_each(|byte| *byte = 0),
                1 => files.bytes(&path).truncate(from),
                _ => drop(files.0.remove(&path)),
            }
            let damaged = files.scene();

            let salvage = salvage(&damaged);
            assert_works_or_names(&damaged, &path, &missions);
            let scene = restored(&damaged);
            let is_whole = ids(&scene.cli("missions --json").json()) == missions;
            assert!(is_whole || !salvage["gap"].is_null(), "{salvage}");
            assert_nothing_repeats(&scene, &origin);
        }
    }
}
