//! The console on an archive.

use serde_json::json;

use super::Served;
use crate::harness::{Json, Scene};

#[test]
fn an_archive_is_read_at_any_point_and_takes_no_change() {
    let scene = Scene::new();
    let mission = scene.cli("run --yes --json -- true").json();
    scene.cli("export log.archive").text();
    let events = scene.cli("log --json").json();
    let proposed =
        events.as_array().unwrap().iter().find(|it| it["kind"] == "mission-proposed").unwrap();
    let console = scene.cli("console --listen 127.0.0.1:0 --json --archive log.archive");
    let running =
        console.env("CHECKREIN_HOME", scene.user_home.join("no-home")).piped_input().spawn();
    let mut served = Served { running, links: 0 };
    let caller = served.log_in();
    let state = || caller.get("/api/missions").json()["items"][0]["state"].clone();

    for page in [
        "/",
        "/missions",
        "/receipts",
        "/sessions",
        "/quarantine",
        "/accounts",
        "/tasks",
        "/assistant",
        "/audit",
    ] {
        assert!(caller.get(page).is(200).text().contains("An archive, read-only."), "{page}");
    }
    caller.get(&format!("/show?id={}", mission.text("mission"))).is(200);
    assert_eq!(state(), "succeeded");
    caller.get(&format!("/step?at={}", proposed["position"])).is(303);
    assert_eq!(state(), "proposed");
    assert!(caller.get("/step?at=9999").is(400).text().contains("before 9999"));
    assert_eq!(state(), "proposed");
    assert!(caller.post("/api/resume", json!({})).text().contains("archive_read_only"));
    caller.get("/step").is(303);
    assert_eq!(state(), "succeeded");
    assert!(!scene.user_home.join("no-home").exists());
}
