//! A daemon that is suspended, that cannot start, or that is from before an upgrade.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{
    BINARY, HOLD, Json, Process, STUBBORN, Scene, Wire, eventually, shell_mission, with_time_enough,
};

const ORDER: &str = "run/unanswered/stop-all";

/// Suspends the daemon until it is dropped.
struct Frozen(Process);

impl Frozen {
    fn new(scene: &Scene) -> Self {
        let daemon = scene.daemon().unwrap();
        daemon.signal(Signal::STOP);
        let status = || fs::read_to_string(format!("/proc/{}/status", daemon.pid)).unwrap();
        eventually("the daemon to be suspended", || status().contains("State:\tT"));
        Self(daemon)
    }
}

impl Drop for Frozen {
    fn drop(&mut self) {
        self.0.signal(Signal::CONT);
    }
}

#[test]
fn a_read_names_the_suspended_daemon_and_a_change_says_that_it_waits() {
    let scene = Scene::with_site();
    let frozen = Frozen::new(&scene);
    let reads =
        ["status", "doctor", "missions", "resume", "console", "launch --agent coder -- true"];
    let reads = reads.map(|words| scene.cli("--json").args(words.split(' ')).spawn());
    let change = scene.cli("grant site --allow exec --for 1h --json").spawn();
    let process = format!("process {}, is suspended", frozen.0.pid);
    for read in reads {
        let error = read.wait().exits(5).error("daemon_frozen");
        assert!(error.text("message").contains(&process), "{error}");
        assert!(error.text("hint").contains(&format!("kill -CONT {}", frozen.0.pid)), "{error}");
    }
    change.await_text(&process);
    drop(frozen);
    assert_eq!(change.wait().exits(0).json()["state"], "live");
}

#[test]
fn stop_all_ends_commands_and_agents_without_the_daemon_which_records_it_when_it_wakes() {
    let scene = Scene::with_site();
    let mission = scene.start(&shell_mission(&[STUBBORN, HOLD]));
    let launched =
        scene.cli("launch --agent coder").shell("echo $$ >> pids; exec sleep 300").spawn();
    let processes = scene.await_processes::<3>();

    let frozen = Frozen::new(&scene);
    let process = format!("process {}", frozen.0.pid);
    scene.cli("stop --all").run().exits(4).says(&[&process, "1 running command", "kill -CONT"]);
    launched.wait().exits(1).says(&["stopped"]);
    assert!(processes.iter().all(Process::has_ended));
    drop(frozen);

    let ended = scene.await_past("running", &mission);
    let stop = (&ended["state"], &ended["stop"]["cause"], &ended["stop"]["cessation"]);
    assert_eq!(stop, (&json!("stopped"), &json!("stop-all"), &json!("verified")), "{ended}");
    assert_eq!(scene.effects(), 0);
    assert_eq!(scene.cli("status --json").json()["dispatch"], "stopped");
    eventually("the agent's end to be known", || scene.cli("stop --all").run().status.success());
    eventually("the order to be recorded", || !scene.home.join(ORDER).exists());
    scene.cli("resume").text();
    scene.cli("run --yes --account site -- true").text();
    scene.assert_audits_clean();
}

#[test]
fn a_step_that_ended_while_the_daemon_was_frozen_is_not_followed_by_the_next() {
    let scene = Scene::with_site();
    let first = "echo $$ >> pids; until [ -e go ]; do sleep 0.02; done";
    let mission = scene.start(&shell_mission(&[first, HOLD]));
    let [command] = scene.await_processes();
    let frozen = Frozen::new(&scene);
    scene.write("go", "");
    command.await_end();
    // The order alone, as when the command's own request is lost in a full queue.
    scene.write(scene.home.join(ORDER), "olive");
    drop(frozen);

    let ended = scene.await_past("running", &mission);
    assert_eq!((scene.effects(), &ended["stop"]["by"]), (0, &json!({"operator": "olive"})));
    scene.assert_audits_clean();
}

#[test]
fn the_stop_of_a_daemon_that_is_then_killed_is_recorded_by_the_next() {
    let scene = Scene::with_site();
    let mission = scene.start(&shell_mission(&[HOLD]));
    let [command] = scene.await_processes();
    let frozen = Frozen::new(&scene);
    scene.cli("stop --all --json").fails(4, "stopped_without_daemon");
    assert!(command.has_ended());
    frozen.0.signal(Signal::KILL);
    frozen.0.await_end();

    assert_eq!(scene.cli("up --json").json()["dispatch"], "stopped");
    assert_eq!(scene.show(&mission)["stop"]["cause"], "stop-all");
    scene.assert_audits_clean();
}

#[test]
fn a_stop_all_that_no_daemon_can_start_for_still_ends_agents_and_is_recorded_later() {
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    scene.cli("down").text();
    scene.configure("not toml");
    scene.cli("stop --all").run().exits(2).says(&["config.toml", "agents have been told to end"]);
    launched.wait().exits(1);
    assert!(process.has_ended());

    scene.configure("");
    assert_eq!(scene.cli("up --json").json()["dispatch"], "stopped");
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
    scene.assert_audits_clean();
}

#[test]
fn a_warden_ends_its_command_at_the_deadline_while_the_daemon_is_frozen() {
    with_time_enough(2_000, |limit_ms| {
        let scene = Scene::with_site();
        let mut mission = shell_mission(&[HOLD]);
        mission["deadline"] = format!("{limit_ms}ms").into();
        scene.write("mission.json", mission.to_string());
        let mut run = scene.cli("run mission.json --yes --json").spawn();
        eventually("the command", || !scene.lines("pids").is_empty() || !run.is_running());
        let frozen = Frozen::new(&scene);
        let command = Process::find(scene.lines("pids").first()?.parse().unwrap())?;
        command.await_end();
        drop(frozen);

        let ended = run.wait().exits(1).json();
        let stop = (&ended["stop"]["cause"], &ended["stop"]["cessation"]);
        assert_eq!(stop, (&json!("deadline"), &json!("verified")), "{ended}");
        assert_eq!(ended["receipts"].each("outcome"), ["interrupted"]);
        scene.assert_audits_clean();
        Some(())
    });
}

#[test]
fn a_command_that_waits_for_a_daemon_to_start_says_so() {
    let scene = Scene::new();
    fs::create_dir_all(scene.home.join("run")).unwrap();
    let starting = fs::File::create(scene.home.join("run/start.lock")).unwrap();
    starting.lock().unwrap();
    let waiting = scene.cli("missions --json").spawn();
    waiting.await_text("Waiting for the daemon");
    starting.unlock().unwrap();
    assert_eq!(waiting.wait().exits(0).json(), json!([]));
}

#[test]
fn status_and_doctor_notice_a_daemon_whose_binary_was_replaced() {
    let scene = Scene::new();
    scene.program("cp").args([BINARY, "installed"]).text();
    scene.program(scene.work.join("installed").to_str().unwrap()).args(["up"]).text();
    assert_eq!(scene.cli("status --json").json()["outdated"], false);
    fs::remove_file(scene.work.join("installed")).unwrap();
    assert_eq!(scene.cli("status --json").json()["outdated"], true);
    scene.cli("status").run().exits(0).says(&["has been replaced", "checkrein down"]);
    scene.cli("doctor").run().exits(1).says(&["has been replaced", "checkrein down"]);
}

#[test]
fn a_resume_that_waited_in_the_socket_does_not_undo_a_later_stop() {
    let scene = Scene::with_site();
    let mut early = Wire::open(&scene, "operator").hello(None);
    early.call("status", json!({}));
    // The order can be neither read nor removed, so it is still there whenever the request is met.
    fs::create_dir(scene.home.join(ORDER)).unwrap();
    let refused = early.call("resume", json!({}));
    assert_eq!(refused["error"]["code"], "stop_pending");
    assert!(refused["error"].text("hint").contains(ORDER));
    eventually("the stop", || scene.cli("status --json").json()["dispatch"] == "stopped");
    fs::remove_dir(scene.home.join(ORDER)).unwrap();
    assert_eq!(scene.cli("resume --json").json()["dispatch"], "enabled");
}

#[test]
fn nothing_is_promised_of_a_daemon_that_does_not_look_for_orders_or_of_a_mistyped_socket() {
    let scene = Scene::with_site();
    let mistyped =
        scene.cli("stop --all --json").env("CHECKREIN_SOCKET", scene.work.join("typo.sock"));
    assert!(!mistyped.fails(5, "daemon_not_running").text("hint").contains("told to end"));
    assert!(!scene.work.join("unanswered").exists());

    fs::remove_file(scene.home.join("run/unanswered/reader")).unwrap();
    let frozen = Frozen::new(&scene);
    let said = scene
        .cli("stop --all")
        .run()
        .exits(4)
        .says(&["too old", &format!("kill -9 {}", frozen.0.pid)]);
    assert!(!String::from_utf8_lossy(&said.stderr).contains("will send nothing more"));
}
