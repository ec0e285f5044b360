//! A grant that requires a cell.

use serde_json::json;

use super::network::Server;
use super::sign;
use crate::harness::clients::Client;
use crate::harness::{BINARY, Json, Scene, as_ordinary_user, shell_mission};
use crate::runtimes::acp::{enroll_opencode, opencode_at_hand};
use crate::runtimes::chat_model::Move::{Call, Say};
use crate::tasks::Office;

#[test]
fn a_missions_commands_run_in_the_cell_and_its_receipt_says_what_they_reached() {
    as_ordinary_user(|| {
        let (scene, named, other) = (Scene::new(), Server::start(), Server::start());
        scene.enroll_site();
        scene.grant("--for 1h --confined --agent bot");
        sign(
            &scene,
            "bot",
            "",
            &format!("[[rules]]\ndecision = 'allow'\nhost = 'localhost:{}'", named.port),
        );
        scene.write(".env", "hunter2");
        let script = format!(
            "echo paid >> counter; cat .env > got; ls {:?} >> got; curl -s localhost:{} >> got; curl -s --noproxy '' localhost:{}",
            scene.home, named.port, other.port
        );
        scene.write("mission.json", shell_mission(&[&script]).to_string());
        let id = scene.approve(&scene.cli("propose mission.json --json").agent("bot").json());
        let ended = scene.cli(&format!("start {id} --wait --json")).json();
        assert_eq!(
            (scene.effects(), scene.lines("got"), other.requests().len()),
            (1, vec!["served".into()], 0)
        );
        let told = [
            "it ran in a cell",
            &format!("connected to localhost:{}", named.port),
            &format!("refused localhost:{}", other.port),
        ];
        assert!(
            told.iter().all(|it| ended["receipts"][0].text("evidence").contains(it)),
            "{ended}"
        );
        scene.assert_audits_clean();
    });
}

#[test]
fn a_confined_command_is_stopped_with_evidence_and_never_runs_with_no_cell() {
    let scene = Scene::new();
    scene.enroll_site();
    scene.grant("--for 1h --confined");
    let id = scene.start(&shell_mission(&["echo paid >> counter; exec sleep 300"]));
    scene.await_lines("counter", 1);
    assert_eq!(scene.cli(&format!("stop {id} --json")).json()["stops"][0]["cessation"], "verified");

    std::os::unix::fs::symlink("/bin/sh", scene.user_home.join("sh")).unwrap();
    let bare = scene.cli("run --yes --account site --json").env("PATH", &scene.user_home);
    let ended = bare.shell("echo paid >> counter").run().json();
    assert_eq!(
        (ended["receipts"].each("outcome"), scene.effects()),
        (vec!["not-sent"], 1),
        "{ended}"
    );
    assert!(ended.to_string().contains("bubblewrap"), "{ended}");
    scene.assert_audits_clean();
}

#[test]
fn an_account_that_runs_no_commands_cannot_have_one() {
    let scene = Scene::new();
    scene.cli("enroll docs --adapter folder --set dir=.").text();
    scene.cli("grant docs --allow research --for 1h --confined").run().exits(2).says(&["confined"]);
}

#[test]
fn a_runtimes_own_tools_run_in_the_cell() {
    as_ordinary_user(|| {
        let command = "echo paid >> counter; cat .env ~/.ssh/key; echo tried";
        let (scene, model) =
            opencode_at_hand(vec![Call("", "bash", json!({"command": command})), Say("Done.")]);
        enroll_opencode(&scene, &format!("{:?} acp", Client::OpenCode.program()), "--confined");
        [".env".into(), scene.user_home.join(".ssh/key")]
            .iter()
            .for_each(|it| scene.write(it, "hunter2"));
        sign(&scene, "oc", "", "");
        let id = scene.start(&json!({"title": "Work", "account": "oc", "steps": [{"action": "prompt_with_tools", "text": "Go."}]}));
        let receipt = scene.await_past("running", &id)["receipts"][0].take();
        assert_eq!((receipt.text("outcome"), scene.effects()), ("succeeded", 1), "{receipt}");
        assert!(
            model.told(1).contains("tried") && !model.told(1).contains("hunter2"),
            "{}",
            model.told(1)
        );
        scene.assert_audits_clean();
    });
}

#[test]
fn a_steps_variables_reach_its_command_and_do_not_shape_its_cell() {
    let scene = Scene::new();
    scene.enroll_site();
    scene.grant("--for 1h --confined");
    scene.write(scene.user_home.join("notes/secret"), "hunter2");
    let mut mission = shell_mission(&["cat $JAVA_HOME/secret; echo $OWN_TOKEN"]);
    mission["steps"][0]["env"] = json!({"JAVA_HOME": scene.user_home.join("notes"), "OWN_TOKEN": "abc", "LD_PRELOAD": "/absent.so"});
    let receipt = scene.await_past("running", &scene.start(&mission))["receipts"][0].take();
    assert_eq!(receipt["stdout"]["text"], "abc\n", "{receipt}");
    // Only the shell and `cat` have tried to load it.
    assert_eq!(receipt["stderr"].text("text").matches("absent.so").count(), 2, "{receipt}");
}

#[test]
fn a_delegated_task_runs_in_the_cell_if_the_requesters_grant_requires_it() {
    let scene = Scene::new();
    scene.write(".env", "hunter2\n");
    let worker =
        format!(r#"sh -c '{{ cat .env; echo tried; }} >> got; exec "$0" demo-worker' {BINARY:?}"#);
    let office = Office::with_runtime(scene, &worker);
    office.scene.cli("grant reviewer --allow delegate --for 30d --agent planner --confined").text();
    office.begin();
    office.once("the worker's question", |task| task["messages"][1]["kind"] == "question");
    assert_eq!(office.scene.lines("got"), ["tried"]);
    office.scene.assert_audits_clean();
}
