//! A cell's end is known, whatever has become of its launcher and its daemon.

use std::fs::File;

use rustix::process::Signal;

use super::{confined, only_session, outside, sign};
use crate::harness::{Json, Running, Scene, as_ordinary_user, eventually};

/// A detached process with no environment, which ignores SIGTERM and holds a lock for as long as it lives.
const HIDING: &str = "trap '' TERM; (setsid env -i /usr/bin/flock lock sh -c 'echo >> held; exec sleep 300' &); exec sleep 300";

fn hiding(scene: &Scene) -> (Running, String) {
    let launcher = confined(scene, HIDING).spawn();
    scene.await_lines("held", 1);
    assert!(!is_gone(scene));
    (launcher, only_session(scene).text("session").into())
}

fn is_gone(scene: &Scene) -> bool {
    File::open(scene.work.join("lock")).unwrap().try_lock().is_ok()
}

#[test]
fn a_stop_is_verified_with_a_launcher_that_answers_and_with_one_that_is_frozen() {
    for signal in [Signal::CONT, Signal::STOP] {
        let scene = Scene::new();
        let (launcher, id) = hiding(&scene);
        launcher.signal(signal);
        let stopped = scene.cli(&format!("stop {id} --json")).json();
        assert!(is_gone(&scene));
        assert_eq!(stopped["sessions"][0]["cessation"], "verified", "{stopped}");
        scene.assert_audits_clean();
    }
}

#[test]
fn a_killed_launcher_takes_its_cell_with_it_and_the_next_launch_clears_up() {
    let scene = Scene::new();
    let (launcher, id) = hiding(&scene);
    launcher.signal(Signal::KILL);
    eventually("the session to end", || scene.show(&id)["running"] == false);
    scene.cli("stop --all").text();
    assert!(is_gone(&scene));
    scene.cli(&format!("why {id}")).run().exits(0).says(&["first process of its cell"]);

    scene.cli("resume").text();
    assert_eq!(scene.cli(&format!("changes {id} --json")).json().each("path"), ["held", "lock"]);
    scene.cli("launch --agent plain -- true").text();
    assert_eq!(outside(&scene, "ls -A"), "held\nlock\n");
    scene.assert_audits_clean();
}

#[test]
fn a_later_daemon_sees_the_end_of_a_cell_whose_launcher_was_killed_or_frozen_too() {
    for signal in [Signal::KILL, Signal::STOP] {
        let scene = Scene::new();
        let (launcher, id) = hiding(&scene);
        launcher.signal(Signal::STOP);
        scene.kill_daemon();
        launcher.signal(signal);
        scene.cli("stop --all").text();
        assert!(is_gone(&scene));
        assert!(scene.show(&id)["settled"].is_object(), "{}", scene.show(&id));
        scene.assert_audits_clean();
    }
}

#[test]
fn a_cell_has_no_more_processes_than_its_policy_says() {
    as_ordinary_user(|| {
        let scene = Scene::new();
        sign(&scene, "sh", "processes = 16", "");
        confined(&scene, "for count in $(seq 40); do sleep 300 & echo >> started; done").run();
        assert!((1..16).contains(&scene.lines("started").len()));
        assert_eq!(only_session(&scene)["cell"]["processes"], 16);
    });
}
