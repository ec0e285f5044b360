//! A service's home, and the commands that are given in it.

use checkrein::adapters::ProcessAdapter;
use checkrein::api::Start;
use checkrein::{Client, Home};
use futures_util::StreamExt;

use super::*;
use crate::harness::{BINARY, Json, Scene};

fn open(scene: &Scene) -> Result<Builder> {
    Ok(Home::at(&scene.home)?.runtime()?.adapter(NoopAdapter))
}

#[test]
fn a_command_says_at_once_that_a_service_which_does_not_listen_holds_the_home() {
    let scene = Scene::new();
    in_system(async {
        let (runtime, operator) = with_desk(open(&scene).unwrap()).await;
        for command in
            ["status", "missions", "up", "down", "export log.archive", "run --yes -- true", "serve"]
        {
            scene.cli(&format!("--json {command}")).fails(5, "service_holds_home");
        }
        assert!(scene.daemon().is_none());
        assert_eq!(open(&scene).err().unwrap().code, "store_locked");

        // A stop of everything is left where the service finds it.
        scene.cli("stop --all --json").fails(5, "service_holds_home");
        let mut records = operator.subscribe(0);
        while records.next().await.unwrap().unwrap().event.label() != "dispatch-stopped" {}
        runtime.shut_down().await.unwrap();
    });
}

#[test]
fn a_service_takes_its_home_back_from_a_daemon_and_leaves_a_daemons_own_home_alone() {
    let scene = Scene::new();
    in_system(async {
        with_desk(open(&scene).unwrap().listen()).await.0.shut_down().await.unwrap();
        assert!(!scene.home.join("run/operator.sock").exists());
        assert_eq!(scene.cli("accounts --json").json().each("account"), ["desk"]);
        assert!(scene.daemon().is_some());
        let runtime = open(&scene).unwrap().start().await.unwrap();
        assert!(scene.daemon().is_none());
        runtime.shut_down().await.unwrap();
        let _running =
            scene.cli("launch --agent a -- sh -c").args(["echo yes > began; sleep 600"]).spawn();
        scene.await_lines("began", 1);
        assert!(open(&scene).err().unwrap().message.contains("has work running"));
    });
    let scene = Scene::new();
    let pid = scene.cli("up --json").json()["pid"].take();
    for _ in 0..2 {
        assert_eq!(open(&scene).err().unwrap().code, "store_locked");
    }
    assert_eq!(scene.cli("status --json").json()["pid"], pid);
}

#[test]
fn only_a_home_can_listen() {
    let refused = in_system(on(&MemoryStore::new()).listen().start()).err().unwrap();
    assert_eq!(refused.code, "no_home");
}

#[test]
fn a_process_beneath_a_service_that_runs_commands_is_no_operator() {
    let scene = Scene::new();
    in_system(async {
        let processes = ProcessAdapter::new(vec![BINARY.into(), "warden".into()]);
        let runtime = open(&scene).unwrap().adapter(processes).listen().start().await.unwrap();
        scene.cli("resume --json").fails(3, "operator_only");
        runtime.shut_down().await.unwrap();
    });
}

#[test]
fn a_program_is_told_of_requests_and_an_operator_of_commands() {
    let scene = Scene::new();
    in_system(async {
        let (runtime, operator) = with_desk(open(&scene).unwrap().listen()).await;
        let mission = json!({ "account": "desk", "steps": [{ "action": "echo" }] });
        let start =
            Start::and_wait(operator.call(Propose::new(mission)).await.unwrap().mission.mission);
        assert_eq!(
            operator.call(start.clone()).await.unwrap_err().hint,
            "An operator can call `api::Review`."
        );
        let socket = scene.home.join("run/operator.sock");
        let asked =
            tokio::task::spawn_blocking(move || Client::connect(&socket, None)?.call(&start));
        assert!(asked.await.unwrap().unwrap_err().hint.contains("run: checkrein review"));
        runtime.shut_down().await.unwrap();
    });
}
