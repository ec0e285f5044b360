//! Each call belongs to its session.

use serde_json::json;

use super::{Agent, short};
use crate::harness::{Json, Scene, eventually};

/// The calls of `session`, which `calls` and `receipts` must agree on.
#[track_caller]
fn calls_of(scene: &Scene, session: &str) -> Vec<String> {
    let [calls, receipts] = ["calls", "receipts"]
        .map(|list| scene.cli(&format!("{list} --session {session} --json")).json());
    assert_eq!(calls.each("receipt"), receipts.each("receipt"));
    calls.each("receipt").into_iter().map(Into::into).collect()
}

#[test]
fn a_call_names_its_session_and_folder_even_after_the_daemon_is_restarted() {
    let scene = Scene::new();
    let [mut first, mut second] = ["trunk", "branch"].map(|folder| {
        scene.write(format!("{folder}/file"), "");
        let launch = scene.cli("launch --agent coder -- sh -s");
        Agent::launch_by(&scene, launch.current_dir(scene.work.join(folder)))
    });
    let [early, other] = [first.asks("ls", "allowed"), second.asks("ls", "allowed")];
    assert_eq!(scene.cli("status --json").json()["sessions"], 2);
    scene.cli("status").run().says(&["2 sessions"]);
    assert_eq!(scene.show(&early)["folder"], json!(scene.work.join("trunk")));
    let listed = [short(&first.session), "trunk", short(&second.session), "branch"];
    scene.cli("calls").run().says(&listed);
    assert_eq!(calls_of(&scene, short(&first.session)), [&*early]);
    assert_eq!(calls_of(&scene, &second.session), [&*other]);
    scene.cli(&format!("calls --session {early} --json")).fails(2, "no_such_session");
    let theirs = format!("calls --session {} --json", first.session);
    scene.cli(&theirs).agent("other").fails(2, "no_such_id");

    // An agent cannot put its calls down to another agent's session.
    let mut stranger = Agent::launch_by(&scene, scene.cli("launch --agent other -- sh -s"));
    stranger.shell(&format!("CHECKREIN_SESSION={}; echo", second.session));
    stranger.asks("ls", "allowed");
    stranger.end().exits(0);
    assert_eq!(calls_of(&scene, &second.session), [&*other]);
    second.end().exits(0);

    // The launcher opens a new session with the next daemon, though its agent still has the old one's id.
    scene.kill_daemon();
    let newest = || scene.cli("sessions --limit 1 --json").json()[0].take();
    eventually("the launcher to come back", || newest()["running"] == true);
    let continued = newest().text("session").to_owned();
    let late = first.asks("ls", "allowed");
    assert_eq!(calls_of(&scene, &first.session), [early]);
    assert_eq!(calls_of(&scene, &continued), [late]);
    first.end().exits(0);
    assert_eq!(scene.cli("status --json").json()["sessions"], 0);
    scene.assert_audits_clean();
}
