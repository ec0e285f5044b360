//! Chromium's life: how it is found, started and ended.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use super::fixture::Fixture;
use super::{processes_with, season, serve};
use crate::harness::{Json, Scene, eventually};

#[test]
fn a_move_needs_a_connect_and_its_receipt_shows_the_page_before_and_after() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    scene.enroll_game("valley", "browser", &format!("--set url={url}/play?debug#top"));
    scene.play("valley", &[season("defend")]).exits(3).error("not_connected");
    assert!(scene.chromium("valley").is_empty());
    scene.connect("valley").exits(0);

    let flags = &scene.chromium("valley")[0].1;
    assert_eq!(flags.contains("--no-sandbox"), rustix::process::geteuid().is_root(), "{flags}");
    assert!(
        flags.contains("--disable-background-networking") && !flags.contains("ignore-certificate"),
        "{flags}"
    );
    assert_eq!(
        scene.home.join("accounts/valley").metadata().unwrap().permissions().mode() & 0o777,
        0o700
    );

    let steps = [
        json!({"action": "submit_command", "command": "gather wood"}),
        json!({"action": "resolve_season", "screenshot": true}),
    ];
    let receipts = &scene.play("valley", &steps).exits(0).json()["receipts"];
    let (before, after) = (&receipts[1]["result"]["before"], &receipts[1]["result"]["after"]);
    assert_eq!(
        (&before["season"], &before["history"], &after["season"]),
        (&json!(0), &json!([]), &json!(1))
    );
    assert!(after["history"][0].as_str().unwrap().contains("gather wood"), "{after}");
    assert_eq!(receipts[0]["attachments"], json!([]));
    let saved =
        scene.cli(&format!("show {} --save shots --json", receipts[1].text("receipt"))).json();
    assert!(
        std::fs::read(scene.work.join(saved[0].as_str().unwrap())).unwrap().starts_with(b"\x89PNG")
    );

    scene.cli("disconnect valley").text();
    scene.connect("valley").exits(0);
    let again = scene.play("valley", &[season("defend")]).exits(0).json();
    assert_eq!(&again["receipts"][0]["result"]["before"]["history"], &after["history"]);
    scene.cli("disconnect valley").text();
    eventually("Chromium to end", || scene.chromium("valley").is_empty());
    scene.assert_audits_clean();
}

#[test]
fn our_chromium_ends_with_the_daemon_and_an_unrelated_one_is_untouched() {
    let (scene, other, game) = (Scene::new(), Scene::new(), Fixture::with_page("", "advance()"));
    other.open_page("valley", &game.url);
    scene.enroll_game("valley", "browser", &format!("--set url={}", game.url));
    for killed in [false, true] {
        scene.cli("down").text();
        let log = std::fs::read_to_string(scene.home.join("daemon.log")).unwrap();
        assert!(!log.contains("login was lost"), "{log}");
        let daemon = scene.cli("serve --managed --json").piped_input().spawn();
        daemon.await_text("\n");
        assert_eq!(scene.show("valley")["connected"], false);
        scene.connect("valley").exits(0);
        assert!(scene.chromium("valley").len() > 1);
        if killed {
            daemon.signal(Signal::KILL);
        }
        // Waiting closes its standard input.
        daemon.wait();
        eventually("every process of ours to end", || {
            processes_with(&format!("{}/accounts", scene.home.display())).is_empty()
        });
    }
    other.play("valley", &[season("defend")]).exits(0);
}

#[test]
fn a_missing_or_broken_browser_gives_advice() {
    let scene = Scene::new();
    scene.cli("up").env("PATH", "/nowhere").text();
    scene.enroll_game("valley", "browser", "--set url=http://127.0.0.1:1/");
    assert!(
        scene
            .connect("valley")
            .exits(5)
            .error("no_browser")
            .text("hint")
            .contains("apt install chromium")
    );

    scene.write("broken", "#!/bin/sh\necho 'libnss3.so: cannot open' >&2");
    std::fs::set_permissions(scene.work.join("broken"), PermissionsExt::from_mode(0o755)).unwrap();
    scene.configure(format!("browser = {:?}", scene.work.join("broken")));
    scene.cli("down").text();
    assert!(
        scene
            .connect("valley")
            .exits(5)
            .error("browser_failed")
            .text("message")
            .contains("libnss3.so")
    );
    assert_eq!(scene.show("valley")["connected"], false);
}
