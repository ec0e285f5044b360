//! Who may `exec`, and what approves it.

use serde_json::json;

use crate::harness::{BINARY, Invocation, Json, Scene};

impl Scene {
    /// As under cron, where there is no terminal to ask on.
    fn unattended(&self, words: &str) -> Invocation {
        self.program("setsid").args(["--wait", BINARY]).args(words.split_whitespace())
    }
}

#[test]
fn with_nobody_to_ask_it_runs_only_once_its_key_is_approved() {
    let scene = Scene::new();
    scene.unattended("exec -- touch made").run().exits(125).says(&["--yes"]);
    assert_eq!(scene.cli("missions --json").json().each("state"), ["rejected"]);
    scene.unattended("exec --key k -- touch made").run().exits(125).says(&["checkrein approve"]);
    let id = scene.approve(&scene.cli("missions --json").json()[1]);
    scene.cli(&format!("start {id} --json")).fails(3, "started_by_exec");
    assert!(!scene.work.join("made").exists());
    scene.unattended("exec --key k -- touch made").run().exits(0);
    assert!(scene.work.join("made").exists());
}

#[test]
fn a_standing_approval_covers_it_only_if_it_says_attached() {
    let scene = Scene::new();
    scene.write("secrets", "USERNAME=site\nAPI_TOKEN=hunter22\n");
    scene.write("sub/file", "");
    scene.cli("enroll site --adapter process --set dir=. --credentials secrets").text();
    scene.grant("--for 1h");
    let exec = || {
        scene
            .unattended("exec --account site -- printenv API_TOKEN")
            .current_dir(scene.work.join("sub"))
            .run()
    };
    for attached in [false, true] {
        exec().exits(125);
        let step = json!({"action": "exec", "argv": ["printenv", "API_TOKEN"], "cwd": "sub", "attached": attached});
        scene.write(
            "standing.json",
            json!({"account": "site", "expires": "1h", "steps": [step]}).to_string(),
        );
        scene.cli("standing add standing.json").text();
    }
    assert_eq!(exec().exits(0).text(), "hunter22\n");
    assert_eq!(scene.last_receipt()["stdout"]["text"], "[masked]\n");
    scene
        .cli("exec --yes --account site -- true")
        .current_dir(&scene.user_home)
        .run()
        .exits(125)
        .says(&["cwd_outside_account"]);
}

#[test]
fn neither_an_agent_nor_a_confined_grant_can_have_an_attached_step() {
    let scene = Scene::new();
    scene.enroll_site();
    scene.grant("--for 1h --agent coder");
    scene.cli("exec --yes -- touch made").agent("coder").run().exits(125).says(&["operator_only"]);
    let mission = json!({"account": "site", "steps": [{"action": "exec", "argv": ["true"], "attached": true}]});
    scene.write("attached.json", mission.to_string());
    scene.cli("propose attached.json --json").agent("coder").fails(3, "operator_only");
    scene.grant("--for 1h --confined");
    scene.cli("exec --yes --account site -- touch made").run().exits(125).says(&["needs_cell"]);
    assert!(!scene.work.join("made").exists());
}
