//! Every way in which running work is stopped.

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    BINARY, GATED, HOLD, Json, Process, STUBBORN, Scene, shell_mission, with_time_enough,
};

const NEVER: &str = "echo later >> counter";

/// Starts a mission that runs until it is stopped, and has a second step that must not run.
fn hold(scene: &Scene) -> (String, Process) {
    let id = scene.start(&shell_mission(&[HOLD, NEVER]));
    let [command] = scene.await_processes();
    (id, command)
}

#[track_caller]
fn assert_stopped_by(scene: &Scene, id: &str, cause: &str) {
    let mission = scene.await_past("running", id);
    assert_eq!(mission["state"], "stopped", "{mission}");
    assert_eq!(mission["receipts"].each("outcome"), ["interrupted"]);
    let stop = &mission["receipts"][0]["stop"];
    assert_eq!((stop.text("cause"), stop.text("cessation")), (cause, "verified"));
    assert_eq!(scene.lines("counter"), ["paid"]);
    scene.assert_audits_clean();
}

#[test]
fn stop_answers_with_evidence_and_nothing_more_is_sent() {
    let scene = Scene::with_site();
    let (id, command) = hold(&scene);
    let stop = || scene.cli(&format!("stop {id} --json")).json()["stops"].take();
    let stops = stop();
    assert!(command.has_ended());
    assert_eq!((stops.each("mission"), stops.each("account")), (vec![&*id], vec!["site"]));
    assert!(stops[0].text("evidence").contains(&command.pid.to_string()), "{stops}");
    assert_eq!(stop(), stops);
    scene.cli(&format!("start {id} --json")).fails(3, "mission_stopped");
    assert_stopped_by(&scene, &id, "requested");
}

#[test]
fn a_tree_that_ignores_sigterm_is_verified_only_once_all_of_it_is_gone() {
    let scene = Scene::with_site();
    let id = scene.start(&shell_mission(&[STUBBORN]));
    let tree: [_; 2] = scene.await_processes();
    let stop = scene.cli(&format!("stop {id} --json")).json()["stops"][0].take();
    assert!(tree.iter().all(Process::has_ended));
    assert_eq!(stop["cessation"], "verified");
    assert!(stop.text("evidence").contains("KILL to 2"), "{stop}");
}

#[test]
fn work_that_goes_on_after_a_stop_is_unknown_and_a_late_result_revives_nothing() {
    let scene = Scene::new();
    scene.configure("stop_patience = \"500ms\"");
    scene.enroll_site();
    scene.grant("--for 1h");
    // The command takes the stop and suspends its parent, the warden, so no KILL follows.
    let script =
        format!("trap 'kill -STOP $PPID' TERM; echo $PPID >> pids; echo $$ >> pids; {GATED}");
    let id = scene.start(&shell_mission(&[&script, NEVER]));
    let [warden, command] = scene.await_processes();
    scene.await_lines("counter", 1);
    let stopped = scene.cli(&format!("stop {id}")).run();
    let went_on = !command.has_ended();
    scene.write("go", "");
    command.await_end();
    warden.signal(Signal::CONT);
    assert!(went_on);
    stopped.exits(4).says(&["unknown", "quarantined", "checkrein reconcile site"]);
    warden.await_end();
    assert_eq!(scene.show(&id)["state"], "unknown");
    scene.cli("run --yes --json").shell(NEVER).fails(3, "quarantined");
    assert_eq!(scene.lines("counter"), ["paid"]);
    scene.assert_audits_clean();
}

#[test]
fn stop_all_outlasts_a_crash_and_resume_restarts_nothing() {
    let scene = Scene::with_site();
    let (id, _) = hold(&scene);
    let waiting = scene.start(&shell_mission(&[NEVER]));
    let stopped = scene.cli("stop --all --json").json();
    assert_eq!(stopped["stops"].each("cessation"), ["verified"; 2]);
    scene.kill_daemon();
    assert_eq!(scene.cli("up --json").json()["dispatch"], "stopped");
    let refusal = scene.cli("run --yes --json").shell(NEVER).fails(3, "dispatch_stopped");
    assert!(refusal.text("hint").contains("checkrein resume"), "{refusal}");
    assert_eq!(scene.cli("resume --json").json()["dispatch"], "enabled");
    scene.cli("run --yes -- true").run().exits(0);
    assert_eq!(scene.show(&waiting)["state"], "stopped");
    assert_stopped_by(&scene, &id, "stop-all");
}

#[test]
fn revoking_a_grant_stops_its_work() {
    let scene = Scene::new();
    scene.enroll_site();
    let grant = scene.grant("--for 1h");
    let (id, command) = hold(&scene);
    let revoked = scene.cli(&format!("revoke {grant} --json")).json();
    assert!(command.has_ended());
    assert_eq!(revoked["stops"].each("mission"), [&id]);
    assert_stopped_by(&scene, &id, "revoked");
    scene.cli(&format!("why {id}")).run().exits(0).says(&["its grant was revoked"]);
}

#[test]
fn a_grant_that_expires_stops_its_work_unasked() {
    with_time_enough(1_000, |limit_ms| {
        let scene = Scene::new();
        scene.enroll_site();
        scene.write("m.json", shell_mission(&[HOLD, NEVER]).to_string());
        scene.grant(&format!("--for {limit_ms}ms"));
        let ran = scene.cli("run m.json --yes --json").run();
        let command = Process::find(scene.lines("pids").first()?.parse().unwrap());
        assert!(command.is_none_or(|command| command.has_ended()));
        assert_stopped_by(&scene, ran.exits(1).json().text("mission"), "grant-expired");
        Some(())
    });
}

#[test]
fn a_deadline_stops_the_work_and_its_key_starts_nothing_again() {
    with_time_enough(1_000, |limit_ms| {
        let scene = Scene::new();
        let words = format!("run --yes --json --deadline {limit_ms}ms --key pay");
        let run = || scene.cli(&words).shell(HOLD).run();
        let ran = run();
        scene.lines("pids").first()?;
        let mission = ran.exits(1).json();
        assert_eq!(run().exits(1).json(), mission);
        assert_stopped_by(&scene, mission.text("mission"), "deadline");
        Some(())
    });
}

#[test]
fn sigterm_or_a_hang_up_in_run_stops_the_mission() {
    for signal in [Signal::TERM, Signal::HUP] {
        let scene = Scene::new();
        // The test's own runner may be under `nohup`.
        let run = scene.program("env").args(["--default-signal", BINARY, "run", "--yes", "--json"]);
        let run = run.shell(HOLD).spawn();
        scene.await_lines("pids", 1);
        run.signal(signal);
        assert_stopped_by(&scene, run.wait().exits(1).json().text("mission"), "requested");
    }
}

#[test]
fn down_stops_running_work_and_leaves_nothing_unknown() {
    let scene = Scene::with_site();
    let run = scene.cli("run --yes --json --account site").shell(HOLD).spawn();
    let ([command], daemon) = (scene.await_processes(), scene.daemon().unwrap());
    assert_eq!(scene.cli("down --json").json()["stops"].each("cessation"), ["verified"]);
    assert!(command.has_ended());
    daemon.await_end();
    assert_stopped_by(&scene, run.wait().exits(1).json().text("mission"), "shutdown");
    assert_eq!(scene.cli("quarantine --json").json(), json!([]));
}

#[test]
fn what_a_command_leaves_behind_ends_with_it() {
    let scene = Scene::new();
    let script = format!("(setsid sh -c '{HOLD}' &); until [ -e go ]; do sleep 0.02; done");
    let run = scene.cli("run --yes").shell(&script).spawn();
    let [left] = scene.await_processes();
    scene.write("go", "");
    run.wait().exits(0).says(&["it left processes behind"]);
    assert!(left.has_ended());

    let receipt = scene.cli("receipts --json").json()[0].take();
    let (id, how) = (receipt.text("receipt"), "it left processes behind: sent TERM to 1 process");
    assert!(receipt["result"].text("ended_by_adapter").starts_with(how), "{receipt}");
    scene.cli(&format!("prove {id} proof")).text();
    let answer = "Yes, but not by itself.";
    for command in [&format!("why {id}"), "verify proof"] {
        scene.cli(command).run().exits(0).says(&["Did it really stop?", answer, how]);
    }
    let page = scene.console_page(&format!("/show?id={id}"));
    assert!(page.split_once(answer).is_some_and(|(_, rest)| rest.contains(how)), "{page}");

    scene.cli(&format!("erase {}", receipt.text("mission"))).text();
    scene.cli(&format!("why {id}")).run().says(&["Did it really stop? It ended. How is erased"]);
}

#[test]
fn the_stop_demo_shows_its_evidence() {
    let scene = Scene::new();
    scene.cli("demo stop").run().exits(0).says(&["verified", "KILL", "0 of 2 are left"]);
    assert!(!scene.home.exists());
}
