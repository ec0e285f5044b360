//! Damage that a start does not meet stays in view until it is dealt with, and a log that is removed stops the daemon.

use std::fs;

use serde_json::{Value, json};

use super::files::assert_no_panic;
use super::served::Served;
use super::work::{Operator, echo};
use crate::harness::{HOLD, Json, Scene, eventually, shell_mission};

const SECRET: &str = "an old secret";
const FIRST_VOLUME: &str = "log/00000000000000000001.sealed";
const WAY_OUT: [&str; 2] = ["checkrein export FILE --salvage", "checkrein restore FILE --home NEW"];

impl Scene {
    /// Flips a bit where `text` last stands in the oldest volume, and returns that file as it was.
    pub fn damage_oldest(&self, text: &str) -> Vec<u8> {
        let sound = fs::read(self.home.join(FIRST_VOLUME)).unwrap();
        let mut bytes = sound.clone();
        bytes[memchr::memmem::rfind(&sound, text.as_bytes()).unwrap()] ^= 1;
        fs::write(self.home.join(FIRST_VOLUME), bytes).unwrap();
        sound
    }

    /// Puts a new file in the oldest volume's place, as a program that restores a backup does.
    pub fn put_back_oldest(&self, sound: &[u8]) {
        fs::write(self.home.join("copy"), sound).unwrap();
        fs::rename(self.home.join("copy"), self.home.join(FIRST_VOLUME)).unwrap();
    }
}

fn status(scene: &Scene) -> Value {
    scene.cli("status --json").run().json()
}

fn restart(scene: &Scene) {
    scene.cli("down").run().exits(0);
    scene.cli("up").run().exits(0);
}

#[track_caller]
fn assert_shows_damage(scene: &Scene) {
    scene.cli("doctor").run().exits(5).says(&["FIX  log", FIRST_VOLUME, "--salvage"]);
    scene.cli("status").run().says(&[FIRST_VOLUME, "--salvage"]);
}

#[test]
fn old_damage_and_the_erasure_that_it_refuses_outlast_restarts_and_block_nothing_else() {
    let scene = Scene::new();
    let served = Served::start(&scene, &[]);
    let mut operator = Operator::of(&scene);
    operator.noop_account("idle");
    let mission = operator.run(echo("idle", SECRET)).mission.to_string();
    // A start reads the newest 32 MiB, and a volume has 4 MiB and one batch at most.
    let filler = echo("idle", &"x".repeat(2_000_000));
    for _ in 0..21 {
        operator.propose(filler.clone());
    }
    served.shut_down();
    let sound = scene.damage_oldest(SECRET);

    let refusal = scene.cli(&format!("erase {mission} --json")).fails(5, "log_damaged");
    assert!(WAY_OUT.iter().all(|step| refusal.text("hint").contains(step)), "{refusal}");
    scene.cli("down").run().exits(0);
    assert_shows_damage(&scene);
    scene.cli("up").run().exits(0);
    assert_shows_damage(&scene);
    scene.cli("run --yes -- true").run().exits(0);

    assert_eq!(status(&scene)["erasing"], json!([mission]));
    scene.cli("doctor").run().says(&["FIX  erasure", &mission]);
    let shown = scene.show(&mission);
    assert_eq!([&shown["erased"], &shown["receipts"][0]["erased"]], [false; 2]);
    assert!(shown["erasure"].is_object() && !shown.to_string().contains(SECRET), "{shown}");
    scene.cli(&format!("show {mission}")).run().exits(0).says(&["may still be stored"]);
    let seen_by_agent = scene.cli("status --json").agent("coder").json();
    assert_eq!((&seen_by_agent["damage"], &seen_by_agent["erasing"]), (&Value::Null, &json!([])));

    scene.put_back_oldest(&sound);
    restart(&scene);
    let after = status(&scene);
    assert_eq!((&after["damage"], &after["erasing"]), (&Value::Null, &json!([])));
    assert_eq!(scene.show(&mission)["erased"], true);
    let bytes = fs::read(scene.home.join(FIRST_VOLUME)).unwrap();
    assert_eq!(memchr::memmem::find(&bytes, SECRET.as_bytes()), None);
    assert_no_panic(&scene);
}

#[test]
fn every_way_of_meeting_damage_shows_it_until_an_audit_finds_the_place_sound() {
    let scene = Scene::new();
    let ran = scene.cli("run --yes --json -- echo").args([SECRET]).json();
    restart(&scene);
    let show = format!("show {}", ran.text("mission"));
    for command in [&show, "audit", "export out.archive", "audit --html page.html"] {
        let sound = scene.damage_oldest(SECRET);
        assert_eq!(status(&scene)["damage"], Value::Null);
        scene.cli(command).run().exits(5).says(&["--salvage"]);
        assert_shows_damage(&scene);
        scene.put_back_oldest(&sound);
        scene.assert_audits_clean();
    }
    scene.cli("doctor").run().exits(0);
}

#[test]
fn a_daemon_whose_log_is_removed_sends_nothing_says_why_and_still_stops_work() {
    let scene = Scene::with_site();
    let running = scene.start(&shell_mission(&[HOLD]));
    let [command] = scene.await_processes();
    // In one step, so that the daemon cannot find it half gone and name a file in it.
    fs::rename(scene.home.join("log"), scene.work.join("log")).unwrap();

    eventually("the daemon to notice by itself", || !status(&scene)["problem"].is_null());
    scene.cli("status").run().exits(5).says(&["log is missing", "--salvage"]);
    scene.cli("doctor").run().exits(5).says(&["FIX  log", "missing"]);
    scene.cli("run --yes --json").shell("echo again >> counter").fails(5, "log_damaged");
    scene.cli(&format!("stop {running}")).run().exits(5).says(&["Halted, not recorded"]);
    assert!(command.has_ended());
    scene.cli("status").run().exits(5).says(&["halted", "log is missing", "--salvage"]);
    scene.cli("down").run();
    scene.cli("up --json").fails(5, "log_damaged");
    assert_eq!(scene.effects(), 1);
}
