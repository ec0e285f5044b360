//! `game`, `guard` and `demo game`.

use serde_json::{Value, json};

use super::fixture::{Fixture, ok};
use super::serve;
use crate::harness::{Json, Scene};

fn passed(report: &Value, name: &str) -> bool {
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .any(|check| check["name"] == name && check["result"] == "passed")
}

#[test]
fn our_game_passes_the_conformance_suite_over_http_and_in_chromium_and_a_bad_one_fails() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    for flag in ["", "--browser"] {
        let report = scene.cli(&format!("game check {url} {flag} --json")).json();
        assert!(
            ["refusals", "isolation", "resolve"].iter().all(|name| passed(&report, name)),
            "{report}"
        );
    }
    let empty = Fixture::new(|_, _| ok("application/json", "{}"));
    scene
        .cli(&format!("game check {}", empty.url))
        .run()
        .exits(1)
        .says(&["failed", "breaks the contract"]);
    let taken = url.trim_start_matches("http://");
    scene.cli(&format!("game serve --listen {taken} --json")).fails(5, "cannot_listen");
    assert!(!scene.home.exists(), "none of this needs a home");
}

#[test]
fn guard_prints_the_verdict_and_exits_by_it() {
    let scene = Scene::new();
    let guard = |request: Value| {
        scene.write("request.json", format!("\u{feff}{request}\r\n"));
        scene.cli("guard request.json --json").run()
    };
    let from = |zone: &str, text: &str| {
        guard(json!({"subjectKind": "prompt", "trustZone": zone, "text": text}))
    };
    assert_eq!(from("trusted-operator", "hello").exits(0).json().text("verdict"), "allow");
    assert_eq!(from("untrusted-web", "hello").exits(3).json().text("verdict"), "review");
    assert_eq!(from("trusted-operator", "sudo it").exits(3).json().text("verdict"), "block");
    assert_eq!(from("untrusted-web", "sudo it").exits(3).json().text("verdict"), "quarantine");
    assert!(
        !from("hunter2", "hello").exits(2).error("bad_request").to_string().contains("hunter2")
    );
}

#[test]
fn the_demo_plays_in_chromium_and_shows_its_receipts() {
    let said = [
        "from season 2 to 3",
        "screenshot.png",
        "verdict on this step is quarantine",
        "has been removed",
    ];
    let ran = Scene::new().cli("demo game").run().exits(0).says(&said);
    assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "a demo that succeeds warns of nothing");
}
