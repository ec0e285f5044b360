//! Work whose stop is unknown is named by every later stop, until it is settled.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{HOLD, Json, Process, Scene, eventually, shell_mission};

/// Detaches one process that keeps the session's mark and one that drops it.
const DETACHING: &str = "setsid sh -c 'echo $$ >> pids; exec env -i sleep 300' & \
    until [ -s pids ]; do sleep 0.02; done; setsid sleep 300 & echo $! >> pids; exec sleep 300";

fn session(scene: &Scene) -> Value {
    scene.cli("sessions --json").json()[0].take()
}

/// A session whose launcher was killed, and its unmarked and marked processes.
pub fn lose_session(scene: &Scene) -> (String, [Process; 2]) {
    let launched = scene.cli("launch --agent coder").shell(DETACHING).spawn();
    let processes = scene.await_processes();
    let is_unmarked = || {
        std::fs::read(format!("/proc/{}/environ", processes[0].pid)).is_ok_and(|it| it.is_empty())
    };
    eventually("the mark to be dropped", is_unmarked);
    launched.signal(Signal::KILL);
    eventually("the session to be lost", || session(scene)["running"] == false);
    (session(scene).text("session").into(), processes)
}

#[test]
fn a_mission_that_a_crash_left_unknown_is_named_until_it_is_reconciled() {
    let scene = Scene::with_site();
    let mission = scene.start(&shell_mission(&[HOLD]));
    scene.await_processes::<1>();
    scene.kill_daemon();
    for words in [
        "stop --all",
        "stop --all --key again",
        "stop --all --key again",
        &format!("stop {mission}"),
    ] {
        let said =
            scene.cli(words).run().exits(4).says(&[&mission[..10], "unknown", "reconcile site"]);
        assert!(!said.text().contains("Nothing was running"));
    }
    scene.cli("reconcile site --outcome applied --note Counted").text();
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
    scene.cli(&format!("stop {mission}")).text();
}

#[test]
fn a_lost_session_is_swept_and_named_until_an_operator_signs_for_it() {
    let scene = Scene::new();
    let (id, [unmarked, marked]) = lose_session(&scene);
    let settle = format!("reconcile --session {id:.10} --note Looked --json");
    let stopped = scene.cli(&format!("stop {id} --json")).run().exits(4).json();
    assert!(
        stopped["sessions"][0].text("evidence").contains("sent KILL to 1 process"),
        "{stopped}"
    );
    marked.await_end();
    assert!(!unmarked.has_ended());
    unmarked.signal(Signal::KILL);

    scene.cli("down").text();
    let way_out = format!("checkrein reconcile --session {id:.10}");
    scene.cli("stop --all").run().exits(4).says(&["may still be running", &way_out]);
    scene.cli(&format!("stop {id}")).agent("coder").run().exits(4);
    scene.cli(&format!("erase {id} --json")).fails(3, "session_not_over");
    scene.cli(&settle).agent("coder").fails(3, "operator_only");
    scene.cli(&format!("reconcile site --session {id} --note x --json")).fails(2, "bad_usage");

    let settled = scene.cli(&settle).json();
    assert_eq!(
        (&settled["outcome"], &settled["settled"]["note"]),
        (&json!("unknown"), &json!("Looked"))
    );
    scene.cli(&settle).fails(3, "nothing_to_settle");
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
    scene.cli(&format!("why {id}")).run().exits(0).says(&["by the signed word of", "Looked"]);
    scene.cli(&format!("prove {id} proof.json")).text();
    scene.cli("verify proof.json").run().exits(0).says(&["was settled later", "Looked"]);
    scene.cli(&format!("erase {id}")).text();
    scene.assert_audits_clean();
}

#[test]
fn an_agent_that_ends_while_no_daemon_runs_is_settled_by_its_launchers_report() {
    let scene = Scene::new();
    let script = "echo $$ >> pids; until [ -e go ]; do sleep 0.02; done";
    let launched = scene.cli("launch --agent coder").shell(script).spawn();
    scene.await_processes::<1>();
    scene.cli("down").text();
    scene.write("go", "");
    launched.wait().exits(0);
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
    assert!(session(&scene)["settled"].text("note").contains("no descendant left"));
    scene.assert_audits_clean();
}

#[test]
fn an_agent_cannot_settle_its_own_session_and_a_stop_by_its_first_id_follows_it_to_the_next_daemon()
{
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    let first = session(&scene).text("session").to_owned();
    scene.kill_daemon();
    eventually("a second session", || scene.cli("sessions --json").json()[1]["running"] == true);

    let guess = json!({"token": "0".repeat(64), "succeeded": true, "evidence": "Trust me"});
    let mut agent = crate::harness::Wire::open(&scene, "agent").hello(Some("coder"));
    assert_eq!(agent.call("end-session", guess)["reply"], false);
    let settle = format!("reconcile --session {first} --note Guessed --json");
    scene.cli(&settle).fails(3, "nothing_to_settle");

    let stopped = scene.cli(&format!("stop {first} --json")).json();
    assert_eq!(stopped["sessions"].each("cessation"), ["verified"]);
    assert!(process.has_ended());
    launched.wait().exits(1);
    scene.assert_audits_clean();
}

#[test]
fn a_suspended_launchers_agent_is_killed_by_its_mark_and_settled_when_the_launcher_wakes() {
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    launched.signal(Signal::STOP);
    scene.cli("down").text();
    scene.cli("stop --all").run().exits(4).says(&[
        "agent coder",
        "sent KILL",
        "may still be running",
    ]);
    process.await_end();
    launched.signal(Signal::CONT);
    launched.wait();
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
    scene.assert_audits_clean();
}

#[test]
fn a_stop_of_any_of_an_agents_sessions_reaches_it() {
    let scene = Scene::new();
    let launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    let sessions = || scene.cli("sessions --json").json();
    for number in [1, 2] {
        scene.cli("down").text();
        eventually("another session", || sessions()[number]["running"] == true);
    }
    // Until the launcher has shown that session's token, the stop is unknown.
    let stop = format!("stop {}", sessions()[1].text("session"));
    eventually("a stop that is not unknown", || scene.cli(&stop).run().status.success());
    assert!(process.has_ended());
    launched.wait().exits(1);
    scene.assert_audits_clean();
}

#[test]
fn a_stop_in_a_restored_copy_leaves_the_first_homes_agent_alone() {
    let (scene, copy) = (Scene::new(), Scene::new());
    let _launched = scene.cli("launch --agent coder").shell(HOLD).spawn();
    let [process] = scene.await_processes();
    scene.cli("export log.archive").text();
    copy.cli("restore").args([scene.work.join("log.archive")]).text();
    let stopped = copy.cli("stop --all --json").run().exits(4).json();
    assert!(!stopped.to_string().contains("KILL") && !process.has_ended(), "{stopped}");
    assert_eq!(scene.cli("stop --all --json").json()["sessions"].each("cessation"), ["verified"]);
}
