//! Joining, roles and revocation, as each person's commands meet them.

use serde_json::json;

use super::Team;
use crate::harness::{HOLD, Json, Scene, Wire, eventually, shell_mission};
use crate::tasks::{Office, TASK};

#[test]
fn an_invitation_is_used_once_and_pins_the_daemon() {
    let (team, other) = (Team::new(), Team::new());
    team.by("amy", "missions --json").fails(2, "server_unknown");
    let invitation = team.invite("amy", "read");
    team.at_home("amy", &format!("join {} --json", &invitation[..invitation.len() - 1]))
        .fails(2, "bad_url");
    team.at_home("amy", &format!("join {} --json", invitation.replace(&team.url, &other.url)))
        .fails(3, "wrong_server");
    for was_known in [false, true] {
        assert_eq!(
            team.at_home("amy", &format!("join {invitation} --json")).json()["was_known"],
            was_known
        );
    }
    team.at_home("eve", &format!("join {invitation} --json")).fails(3, "invitation_used");
    team.by("amy", "operator rotate").text();
    assert_eq!(team.by("amy", "accounts --json").json().each("account"), ["site"]);
    team.by("amy", "grant site --allow exec --for 1h --json").fails(3, "wrong_role");
    team.by("amy", "stop --all").text();
    for words in ["down", "up", "doctor", "launch -- true", "run --yes -- true"] {
        team.by("amy", &format!("--json {words}")).fails(2, "local_only");
    }
    // An agent that was given no token must not act with the key of the person whose shell it has.
    team.by("amy", "missions --json").agent("clerk").fails(2, "bad_token");
    assert!(!team.scene.user_home.join("amy/log").exists());
    team.scene.assert_audits_clean();
}

#[test]
fn a_second_operator_on_the_socket_is_logged_as_themselves_until_their_key_is_revoked() {
    let scene = Scene::with_site();
    let bob = |words: &str| {
        scene
            .cli(words)
            .env("CHECKREIN_HOME", scene.user_home.join("bob"))
            .env("CHECKREIN_SOCKET", scene.home.join("run/operator.sock"))
    };
    let key = bob("operator key --json").json();
    scene.cli(&format!("operator add bob {}", key.text("key"))).text();
    let ran = bob("run --yes --account site --json -- true").json();
    assert_eq!(
        (&ran["proposed_by"], &ran["proposer_key"]),
        (&json!({"operator": "bob"}), &key["fingerprint"])
    );
    scene
        .cli(&format!("why {}", ran.text("mission")))
        .run()
        .says(&["bob, with --yes", "by operator bob"]);
    // A client of release 0.1.0 proves no key.
    Wire::open(&scene, "operator").hello(None).call("stop-all", json!({}));
    let stop = scene.cli("log --limit 1 --json").json()[0].take();
    let user = scene.program("id").args(["-un"]).text();
    assert_eq!((stop["by"].text("operator"), stop["by_key"].as_str()), (user.trim(), None));

    let following = bob("log --follow").spawn();
    following.await_text("dispatch-stopped");
    scene.cli("operator revoke bob").text();
    assert!(!following.wait().status.success());
    bob(&format!("erase {} --json", ran.text("mission"))).fails(3, "operator_revoked");
    scene.cli("resume").text();
    bob("stop --all").text();
    scene.cli("log --limit 1").run().says(&["operator bob (with a revoked key)"]);
    scene.assert_audits_clean();
}

#[test]
fn revoking_a_key_or_a_token_ends_its_connections() {
    let team = Team::new();
    team.join("amy", "read");
    let token = team.token();
    team.scene.write("mission.json", shell_mission(&["true"]).to_string());
    let mission = team.bearing(&token, "propose mission.json --json").json();
    let review = format!("review {} --wait --json", mission.text("mission"));
    let mut waiting = [team.by("amy", &review).spawn(), team.bearing(&token, &review).spawn()];
    let port = format!(":{}", team.url.rsplit(':').next().unwrap());
    let connections = || {
        team.scene
            .program("ss")
            .args(["-Htn", "state", "established", "dst", team.url.trim_start_matches("https://")])
            .text()
    };
    eventually("both to connect", || connections().matches(&port).count() == 2);
    assert!(waiting.iter_mut().all(|it| it.is_running()));
    team.scene.cli("operator revoke amy").text();
    team.scene.cli(&format!("token revoke {}", token.text("secret"))).text();
    for command in waiting {
        command.wait().says(&["was revoked"]);
    }
    team.by("amy", "stop --all --json").fails(3, "operator_revoked");
    team.bearing(&token, "missions --json").fails(3, "bad_token");
}

#[test]
fn the_shell_the_inbox_the_console_and_ctrl_c_work_over_the_network() {
    let team = Team::new();
    let scene = &team.scene;
    for person in ["amy", "bob"] {
        team.join(person, "approve --accounts site");
    }
    scene.grant("--for 1h --approvers 2");
    scene.write("mission.json", shell_mission(&[HOLD]).to_string());
    let remotely = |person: &str, words: &str| {
        scene
            .interactive(words)
            .env("CHECKREIN_HOME", scene.user_home.join(person))
            .env("CHECKREIN_URL", &team.url)
    };
    let mut asking = remotely("amy", "run mission.json").on_terminal(120);
    asking.answer("Approve and run this?", "y\n");
    asking.wait().exits(3).says(&["Needs", "2 approvers", "It has 1 of 2 signatures", "bob"]);
    assert_eq!(
        ["amy", "bob"].map(|it| team.by(it, "inbox --json").json().as_array().unwrap().len()),
        [0, 1]
    );

    let mission = scene.cli("missions --json").json()[0].take();
    let id = mission.text("mission");
    let page = crate::console::page_of(
        team.by("bob", "console --listen 127.0.0.1:0 --json"),
        &format!("/show?id={id}"),
    );
    assert!(page.contains("<dt>Signed</dt><dd><bdi>amy</bdi>"), "{page}");
    let mut shell = team.by("bob", "shell").piped_input().spawn();
    shell.write(&format!("approve {id} --digest {}\n", mission.text("digest")));
    shell.wait().exits(0).says(&["is approved"]);

    let mut running = remotely("bob", &format!("start {id} --wait")).on_terminal(120);
    let [process] = scene.await_processes();
    running.type_in("\x03");
    running.wait().exits(1);
    assert!(process.has_ended());
    team.by("amy", &format!("why {id}")).run().says(&[
        "amy and bob",
        "by amy, after being shown the plan",
        "by bob, by giving the plan's digest",
    ]);
    team.by("amy", "export log.archive").text();
    scene.cli("audit log.archive").text();
}

#[test]
fn a_tasks_two_owners_decide_over_the_network() {
    let scene = Scene::new();
    scene.configure("listen = '127.0.0.1:0'");
    let office = Office::with_runtime(scene, &format!("{:?} demo-worker", crate::harness::BINARY));
    let network = office.scene.cli("status --json").json()["network"].take();
    let owner = |agent: &str, words: &str| {
        office
            .scene
            .cli(&format!("{words} --json"))
            .env("CHECKREIN_HOME", office.home_of(agent))
            .env("CHECKREIN_URL", network.text("url"))
    };
    for agent in ["planner", "reviewer"] {
        owner(agent, &format!("join {}#{}", network.text("url"), network.text("pin"))).json();
    }
    owner("planner", "task create task.toml").json();
    let approve = format!("task approve {TASK} --digest {}", office.held());
    assert_eq!(owner("planner", "inbox").json().as_array().unwrap().len(), 1);
    assert_eq!(
        ["planner", "reviewer"].map(|agent| owner(agent, &approve).json()["status"].take()),
        ["open", "working"]
    );
    owner("planner", "missions").fails(3, "operator_only");
    office.scene.assert_audits_clean();
}
