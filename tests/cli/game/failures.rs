//! Slow buttons, crashes and hangs.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::fixture::{Fixture, ok, page};
use super::{season, serve, within};
use crate::harness::{Json, Scene, eventually, with_time_enough};

#[track_caller]
fn assert_unknown_then_settled(scene: &Scene, receipt: &Value) {
    assert_eq!(receipt.text("outcome"), "unknown", "{receipt}");
    assert_eq!(receipt["attachments"][0]["media_type"], "image/png", "{receipt}");
    let settled = &receipt["reconciliation"];
    assert_eq!((settled.text("outcome"), &settled["operator"]), ("applied", &Value::Null));
    assert!(settled.text("note").contains("Season 1: repair wall"), "{settled}");
    assert_eq!(scene.cli("quarantine --json").json(), json!([]));
    scene.assert_audits_clean();
}

#[test]
fn a_button_that_blocks_past_its_timeout_is_clicked_once_and_the_page_settles_the_unknown() {
    let (scene, game, ran) = with_time_enough(500, |limit_ms| {
        let on_click = format!("block({limit_ms} + 700); advance()");
        let (scene, game) = (Scene::new(), Fixture::new(move |_, _| page("", &on_click)));
        scene.open_page("valley", &game.url);
        let ran = scene.play("valley", &[within(limit_ms, "repair wall"), season("defend")]);
        (game.count("/clicked") > 0).then_some((scene, game, ran))
    });
    assert_unknown_then_settled(&scene, &ran.exits(4).json()["receipts"][0]);
    assert_eq!(game.count("/clicked"), 1);
}

#[test]
fn a_stop_during_a_blocking_click_is_verified_only_by_the_page() {
    let (scene, (release, held)) = (Scene::new(), std::sync::mpsc::channel::<()>());
    let held = std::sync::Mutex::new(held);
    // The click blocks until the stop is acknowledged, and then for longer than a stop waits for a move.
    let game = Fixture::new(move |path, _| {
        if path == "/clicked" {
            held.lock().unwrap().recv().ok()?;
        }
        page("", "block(1000); advance()")
    });
    scene.open_page("valley", &game.url);
    let running = scene.begin(&json!({"title": "Play", "account": "valley", "steps": [season("repair wall"), season("defend")]}));
    game.await_click();
    let stopping = scene.cli("stop --all").spawn();
    stopping.await_text("Nothing more will be sent");
    release.send(()).unwrap();
    stopping.wait().says(&["verified", "from season 0 to 1"]);
    let receipt = &running.wait().exits(4).json()["receipts"][0];
    assert_eq!(receipt["stop"].text("cessation"), "verified");
    assert_unknown_then_settled(&scene, receipt);
    assert_eq!(game.count("/clicked"), 1);
}

#[test]
fn a_click_that_shows_nothing_stays_unknown_and_quarantines_only_its_account() {
    let (scene, game, ran) = with_time_enough(1_000, |limit_ms| {
        let (scene, game) = (Scene::new(), Fixture::with_page("", ""));
        scene.configure("stop_patience = \"1s\"");
        scene.open_page("valley", &game.url);
        let ran = scene.play("valley", &[within(limit_ms, "defend")]);
        (game.count("/clicked") > 0).then_some((scene, game, ran))
    });
    let receipt = &ran.exits(4).json()["receipts"][0];
    assert_eq!(
        (receipt["stop"].text("cessation"), &receipt["reconciliation"]),
        ("unknown", &Value::Null)
    );
    scene.play("valley", &[season("defend")]).exits(3).error("quarantined");
    scene.open_page("hill", &game.url);
    scene.play("hill", &[json!({"action": "read_state"})]).exits(0);
    assert_eq!(game.count("/clicked"), 1);
}

/// A game that is kept on its server, and whose page never comes back from a click.
fn hanging_game() -> Fixture {
    Fixture::new(|path, earlier| match (path, earlier.iter().any(|path| path == "/clicked")) {
        ("/", false) => page("", "for (;;);"),
        ("/", true) => page("<script>c.value = 'repair wall'; advance()</script>", "advance()"),
        _ => ok("text/plain", ""),
    })
}

#[test]
fn a_crash_or_a_hang_makes_the_turn_unknown_and_disconnects_only_that_account() {
    let (scene, steady) = (Scene::new(), Fixture::with_page("", "advance()"));
    scene.open_page("steady", &steady.url);
    for (account, why) in
        [("killed", "crashed or was killed"), ("renderer", "the page crashed"), ("hung", "hung")]
    {
        let game = hanging_game();
        scene.open_page(account, &game.url);
        let running = scene
            .begin(&json!({"title": "Play", "account": account, "steps": [season("repair wall")]}));
        game.await_click();
        let processes = scene.chromium(account);
        match account {
            "killed" => processes[0].0.signal(Signal::KILL),
            "renderer" => processes
                .iter()
                .filter(|(_, flags)| flags.contains("--type=renderer"))
                .for_each(|(process, _)| process.signal(Signal::KILL)),
            _ => {}
        }
        scene.play("steady", &[season("defend")]).exits(0);
        let mission = running.wait().exits(4).json();
        assert!(mission["stop"].text("evidence").contains(why), "{mission}");
        assert_eq!(
            (mission["receipts"][0].text("outcome"), mission["stop"].text("cessation")),
            ("unknown", "unknown")
        );
        processes.iter().for_each(|(process, _)| process.await_end());
        eventually("the disconnection", || scene.show(account)["connected"] == false);
        assert_eq!(scene.show(account)["quarantined"], true);
        assert!(scene.chromium(account).is_empty());

        assert_eq!(scene.connect(account).exits(0).json()["quarantined"], false);
        assert_eq!(
            scene.show(mission.text("mission"))["receipts"][0]["reconciliation"]["outcome"],
            "applied"
        );
        assert_eq!(game.count("/clicked"), 1);
        scene.cli(&format!("disconnect {account}")).text();
    }
    scene.assert_audits_clean();
}

#[test]
fn a_crash_between_turns_stops_the_open_mission_and_loses_no_game() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    scene.configure("restarts_per_minute = 1");
    scene.open_page("valley", &url);
    // The second crash is past the restart budget, which must not halt the runtime.
    for played in 1..=3 {
        let id = scene.start(&json!({"title": "Play", "account": "valley", "bounds": {"turns": 5, "actions": ["resolve_season"]}}));
        let receipt = scene.cli(&format!("step {id} resolve_season --key {played} --json")).json();
        assert_eq!(receipt["result"]["after"]["season"], played);
        scene.chromium("valley")[0].0.signal(Signal::KILL);
        let stop = &scene.await_past("running", &id)["stop"];
        assert_eq!((stop.text("cause"), stop.text("cessation")), ("disconnected", "verified"));
        scene.play("valley", &[season("defend")]).exits(3).error("not_connected");
        scene.connect("valley").exits(0);
    }
    scene.assert_audits_clean();
}

#[test]
fn a_step_may_wait_longer_than_a_hang_would_take_and_a_late_cookie_is_kept() {
    let (scene, game) = (
        Scene::new(),
        Fixture::with_page("", "block(6000); document.cookie = 'game=seven'; advance()"),
    );
    scene.configure("browser_patience = \"5s\"");
    scene.open_page("valley", &game.url);
    scene.play("valley", &[json!({"action": "resolve_season", "timeout": "30s"})]).exits(0);
    let kept = || std::fs::read_to_string(scene.home.join("accounts/valley/cookies.json")).unwrap();
    eventually("the cookie to be kept", || kept().contains("seven"));
}

#[test]
fn a_season_whose_button_cannot_be_clicked_is_not_sent() {
    let scene = Scene::new();
    let game = Fixture::with_page("<script>b.disabled = true</script>", "advance()");
    scene.open_page("valley", &game.url);
    let mission = scene.play("valley", &[json!({"action": "resolve_season"})]).exits(1).json();
    assert_eq!(mission["receipts"].each("outcome"), ["not-sent"], "{mission}");
    assert_eq!(game.count("/clicked"), 0);
    scene.assert_audits_clean();
}
