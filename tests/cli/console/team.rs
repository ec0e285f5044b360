//! Seeing and ending what people and agents may do, in real Chromium.

use std::time::Duration;

use checkrein::Client;
use checkrein::api::{AgentToken, IssueToken};
use checkrein::events::OperatorKey;

use super::chromium::Window;
use super::views::check;
use super::{Served, open};
use crate::harness::{Json, Scene};

#[test]
fn a_standing_approval_a_token_and_a_key_are_revoked_and_a_grant_can_need_two_people() {
    let scene = Scene::with_coder();
    scene.write("runbook.toml", "account = 'site'\nsteps = [{action = 'exec', argv = ['true']}]");
    scene
        .write("nightly.toml", "title = 'Nightly build'\nrunbook = 'runbook.toml'\nexpires = '1h'");
    scene.cli("standing add nightly.toml").text();
    let mut client = Client::connect(&scene.home.join("run/operator.sock"), None).unwrap();
    let token = AgentToken::generate("coder".parse().unwrap());
    client.call(&IssueToken::new(&token, Duration::from_secs(3_600))).unwrap();
    scene.cli(&format!("operator add second {}", OperatorKey::generate().public())).text();
    let (_served, window) = open(&scene);
    check(&window, "agent", "agent?agent=coder", "Signed by");
    check(&window, "team", "team", "Nightly build");

    window.click("#standing button");
    window.sees("#standing", "None is in force");
    window.click("#tokens button");
    window.sees(".toast.good", "Revoked");
    assert!(!scene.cli("token list --json").json().each("state").contains(&"live"));
    window.click("#operators [type=checkbox]");
    window.click("#operators button");
    window.sees("#operators .badge", "revoked");

    window.go("show?id=site");
    window.write("[name=approvers]", "2");
    window.click("[name=not_proposer]");
    window.click("#issue button");
    window.sees("#grants li", "needs");
    let grants = scene.cli("grants --json").json();
    let quorum = &grants.as_array().unwrap().last().unwrap()["quorum"];
    assert_eq!(*quorum, serde_json::json!({"approvers": 2, "not_proposer": true}));
    scene.assert_audits_clean();
}

#[test]
fn what_a_role_may_not_do_is_greyed_out() {
    let (scene, other) = (Scene::with_coder(), Scene::new());
    let key = checkrein::Home::at(&other.home).unwrap().operator_key().unwrap().public();
    scene.cli(&format!("operator add second {key} --role approve --accounts coder")).text();
    assert!(!scene.coder_may_run("make docs"));
    let console = other.cli("console --listen 127.0.0.1:0 --json");
    let console = console.env("CHECKREIN_SOCKET", scene.home.join("run/operator.sock"));
    let mut served = Served { running: console.piped_input().spawn(), links: 0 };
    let window = Window::open(&served.link());
    window.sees("#role", "approve on coder");
    let usable = "[...document.querySelectorAll('.ask button, .stop')].filter(e => getComputedStyle(e).pointerEvents !== 'none').map(e => e.textContent)";
    assert_eq!(window.eval(usable), serde_json::json!(["Stop all", "Approve once", "Reject"]));
}
