//! The three adapters side by side, and what is special to the two that need no browser.

use serde_json::{Value, json};

use super::fixture::{Fixture, ok};
use super::{season, serve};
use crate::harness::{Json, Scene, eventually};

const PLAN: [&str; 3] =
    ["gather wood and stone", "build farm and scout rival", "repair wall and gather food"];

fn reports(scene: &Scene, account: &str) -> Vec<String> {
    let steps = PLAN.iter().flat_map(|command| [season(command), json!({"action": "read_report"})]);
    let mission = scene.play(account, &steps.collect::<Vec<_>>()).exits(0).json();
    let words = |receipt: &Value| {
        receipt["result"].text("text").split_whitespace().collect::<Vec<_>>().join(" ")
    };
    mission["receipts"].as_array().unwrap().iter().skip(1).step_by(2).map(words).collect()
}

#[test]
fn the_same_commands_give_the_same_seasons_on_every_adapter() {
    let scene = Scene::new();
    let (_server, url) = serve(&scene);
    scene.enroll_game("near", "local", "");
    scene.enroll_game("far", "http", &format!("--set url={url}"));
    scene.open_page("page", &url);
    let near = reports(&scene, "near");
    assert!(near[2].starts_with("Season 3"), "{near:?}");
    assert_eq!(near, reports(&scene, "far"));
    assert_eq!(near, reports(&scene, "page"));
    scene.assert_audits_clean();
}

#[test]
fn a_local_game_outlasts_a_killed_daemon_and_a_torn_save() {
    let scene = Scene::new();
    scene.enroll_game("near", "local", "--set scenario=broken-wall");
    let played = scene.play("near", &PLAN.map(season)).exits(0).json();
    scene.kill_daemon();
    let save = scene.home.join("accounts/near/moves.jsonl");
    std::fs::write(&save, std::fs::read_to_string(&save).unwrap() + "{\"resol").unwrap();
    let next = scene.play("near", &[season("defend")]).exits(0).json();
    assert_eq!(next["receipts"][0]["result"]["before"], played["receipts"][2]["result"]["after"]);
    scene.kill_daemon();
    let state = scene.play("near", &[json!({"action": "read_state"})]).exits(0).json();
    assert_eq!(state["receipts"][0]["result"]["season"], 4);
}

/// A game that never answers a resolve, and that plays it only if it `applies`.
fn game_that_loses_replies(applies: bool) -> Fixture {
    Fixture::new(move |path, earlier| {
        let played = usize::from(applies && earlier.iter().any(|path| path.contains("resolve")));
        let answer = match path.split(['/', '?']).nth(3)? {
            "state" => json!({"mode": "season_duel", "season": played}),
            "match-history" => {
                json!({"matches": vec![json!({"season": 1, "command": "defend"}); played]})
            }
            "command" => json!({"accepted": true, "command": "defend"}),
            _ => return None,
        };
        ok("application/json", answer.to_string())
    })
}

#[test]
fn a_lost_reply_is_settled_by_the_games_history_or_stays_unknown() {
    let scene = Scene::new();
    // Only the look that is to find nothing is cut short.
    for (account, applies, patience) in [("shown", true, "60s"), ("silent", false, "1s")] {
        scene.cli("down").text();
        scene.configure(format!("stop_patience = {patience:?}"));
        let game = game_that_loses_replies(applies);
        scene.enroll_game(account, "http", &format!("--set url={}", game.url));
        let receipt = &scene.play(account, &[season("defend"), season("defend")]).exits(4).json()["receipts"]
            [0];
        assert_eq!((receipt.text("outcome"), game.count("/api/game/resolve")), ("unknown", 1));
        assert_eq!(receipt["reconciliation"]["outcome"] == "applied", applies, "{receipt}");
        assert_eq!(scene.show(account)["quarantined"], !applies);
    }
    let url = scene.show("silent")["settings"].text("url").to_owned();
    scene.enroll_game("alias", "http", &format!("--set url={url} --set sandbox=silent"));
    scene.play("alias", &[season("defend")]).exits(3).error("quarantined");
    scene.assert_audits_clean();
}

#[test]
fn a_stop_between_the_command_and_the_season_plays_no_season() {
    let (scene, (release, held)) = (Scene::new(), std::sync::mpsc::channel::<()>());
    let held = std::sync::Mutex::new(held);
    let game = Fixture::new(move |path, _| {
        if path.contains("command") {
            held.lock().unwrap().recv().ok()?;
        }
        ok("application/json", r#"{"season": 0, "accepted": true, "resolved": true}"#)
    });
    scene.configure("stop_patience = \"1s\"");
    scene.enroll_game("far", "http", &format!("--set url={}", game.url));
    let running =
        scene.begin(&json!({"title": "Play", "account": "far", "steps": [season("defend")]}));
    eventually("the command", || game.count("/api/game/command") == 1);
    let stop = scene.cli("stop --all").spawn();
    stop.await_text("Nothing more will be sent");
    release.send(()).unwrap();
    stop.wait();
    assert_ne!(running.wait().json()["receipts"][0]["outcome"], "succeeded");
    assert_eq!(game.count("/api/game/resolve"), 0);
}

#[test]
fn a_certificate_that_nobody_vouches_for_is_refused() {
    let scene = Scene::new();
    let openssl = |words: &str| scene.program("openssl").args(words.split(' '));
    openssl("req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost")
        .text();
    let server = openssl("s_server -accept 127.0.0.1:0 -www -key key.pem -cert cert.pem").spawn();
    server.await_text("ACCEPT 127.0.0.1:");
    let url =
        format!("--set url=https://{}", server.printed().split("ACCEPT ").nth(1).unwrap().trim());
    scene.enroll_game("page", "browser", &url);
    assert!(
        scene
            .connect("page")
            .exits(1)
            .error("page_unreachable")
            .text("message")
            .contains("ERR_CERT")
    );
    scene.enroll_game("far", "http", &url);
    let receipt = &scene.play("far", &[season("defend")]).exits(3).json()["receipts"][0];
    assert!(receipt.text("evidence").contains("certificate"), "{receipt}");
}

#[test]
fn a_game_that_is_not_running_is_sent_nothing_and_leaves_no_quarantine() {
    let scene = Scene::new();
    let (server, url) = serve(&scene);
    scene.enroll_game("far", "http", &format!("--set url={url}"));
    server.signal(rustix::process::Signal::KILL);
    server.wait();
    let receipt = &scene.play("far", &[season("defend")]).exits(3).json()["receipts"][0];
    assert_eq!(
        (receipt.text("outcome"), receipt["refusal"].text("code")),
        ("not-sent", "game_unreadable")
    );
    assert_eq!(scene.show("far")["quarantined"], false);
}

#[test]
fn bad_settings_and_steps_are_refused_by_name() {
    let scene = Scene::new();
    for (settings, code) in [
        ("http", "missing_setting"),
        ("http --set url=http://127.0.0.1:1/api", "bad_setting"),
        ("http --set url=http://127.0.0.1:1 --set sandbox=my-token", "bad_setting"),
        ("browser --set url=http://127.0.0.1:1/admin", "bad_setting"),
        ("browser --set url=file:///play", "bad_setting"),
        ("local --set scenario=rivervalley", "bad_setting"),
        ("local --set url=x", "unknown_setting"),
    ] {
        scene.cli(&format!("enroll game --json --adapter iocalc-{settings}")).fails(2, code);
    }
    scene.enroll_game("page", "browser", "--set url=http://127.0.0.1:1/");
    for (step, code, field) in [
        (json!({"action": "play_season"}), "missing_field", "steps[0].command"),
        (season("dance wildly"), "bad_argument", "steps[0].command"),
        (json!({"action": "resolve_season", "seed": "a"}), "unknown_field", "steps[0].seed"),
        (json!({"action": "read_state", "timeout": "2m"}), "bad_argument", "steps[0].timeout"),
        (json!({"action": "read_ledger"}), "unknown_action", "steps[0].action"),
    ] {
        assert_eq!(scene.play("page", &[step]).exits(2).error(code)["field"], field);
    }
}
