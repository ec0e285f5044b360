//! Every view in light, dark and narrow. Screenshots are left in `target/tmp/console`, to be looked at.
//!
//! They are the slow part, so the dark and narrow ones are taken only if `CHECKREIN_SCREENSHOTS` is set.

use std::path::Path;

use serde_json::json;

use super::Served;
use super::chromium::Window;
use crate::harness::{HOLD, Json, Scene, shell_mission};

const LOOKS: [(&str, &str, u64); 4] = [
    ("light", "light", 1200),
    ("dark", "dark", 1200),
    ("narrow", "light", 380),
    ("narrow-dark", "dark", 380),
];
const CHECKS: &str = "(scrollTo(0, 1e6), {
    fits: document.documentElement.scrollWidth <= innerWidth,
    stop_in_view: (r => document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2).textContent)(document.querySelector('.stop').getBoundingClientRect()),
    headings: document.querySelectorAll('h1').length,
    unlabelled: [...document.querySelectorAll('input:not([type=hidden]), select, textarea')].filter(e => !e.labels.length && !e.ariaLabel).length,
    dark: getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128,
})";

pub fn check(window: &Window, name: &str, page: &str, says: &str) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("console");
    std::fs::create_dir_all(&folder).unwrap();
    window.go(page);
    window.sees("main", says);
    window.until("[...document.images].every(image => image.naturalWidth > 0)");
    window.eval("document.getAnimations().forEach(animation => animation.finish())");
    for (look, scheme, width) in LOOKS {
        window.prefer(scheme);
        window.resize(width, 640);
        let expected = json!({"fits": true, "stop_in_view": "Stop all", "headings": 1, "unlabelled": 0, "dark": scheme == "dark"});
        assert_eq!(window.eval(CHECKS), expected, "{name}, {look}");
        if look != "light" && std::env::var_os("CHECKREIN_SCREENSHOTS").is_none() {
            continue;
        }
        window.resize(
            width,
            window.eval("Math.min(2000, document.documentElement.scrollHeight)").as_u64().unwrap(),
        );
        window.eval("scrollTo(0, 0)");
        std::fs::write(folder.join(format!("{name}-{look}.png")), window.screenshot()).unwrap();
    }
    window.resize(1200, 1400);
}

#[test]
fn every_empty_view_says_what_to_do() {
    let scene = Scene::new();
    let mut served = Served::start(&scene);
    let window = Window::open(&served.link());
    for (page, says) in [
        ("", "checkrein propose"),
        ("missions", "checkrein run"),
        ("tasks", "checkrein task"),
        ("assistant", "checkrein enroll"),
        ("receipts", "checkrein run"),
        ("calls", "checkrein launch"),
        ("activity", "checkrein launch"),
        ("team", "checkrein standing add"),
        ("stopped", "Nobody has stopped everything"),
        ("refusals", "Nothing has been refused"),
        ("sessions", "checkrein launch"),
        ("quarantine", "checkrein demo crash"),
        ("accounts", "Enrol one below"),
        ("audit", "Run an audit"),
    ] {
        check(&window, &format!("empty-{page}"), page, says);
    }
}

#[test]
fn every_view_fits_and_keeps_stop_all_in_view() {
    let scene = Scene::with_coder();
    let run = |mission: serde_json::Value| scene.await_past("running", &scene.start(&mission));
    let exec = |argv: &[&str]| json!({"action": "exec", "argv": argv});

    scene.write("ledger/keep", "");
    scene.cli("enroll ledger --adapter process --set dir=ledger").text();
    scene.cli("grant ledger --allow exec --for 8h").text();
    let lost = scene.start(&json!({"title": "Pay the invoice", "account": "ledger", "steps": [exec(&["sh", "-c", HOLD])]}));
    scene.await_lines("ledger/pids", 1);
    scene.kill_daemon();

    let (_game, url) = crate::game::serve(&scene);
    scene.cli(&format!("enroll valley --adapter iocalc-browser --set url={url}")).text();
    let grant = scene.cli("grant valley --allow play_season --for 8h --json").json();
    scene.cli("connect valley --previous-controller-stopped").text();
    let season = json!({"action": "play_season", "command": "gather wood", "screenshot": true});
    let played = run(json!({"title": "Play a season", "account": "valley", "steps": [season]}));
    scene.cli("disconnect valley").text();
    let steps = [exec(&["echo", "12 pages built"]), exec(&["ls", "missing"]), exec(&["true"])];
    let failed = run(json!({"title": "Check the links", "account": "site", "steps": steps}));
    let stopped = scene.start(&shell_mission(&[HOLD]));
    scene.await_lines("pids", 1);
    scene.cli(&format!("stop {stopped}")).text();
    scene.start(&json!({"title": "Watch the build", "account": "site", "steps": [exec(&["sh", "-c", HOLD])]}));

    let steps = [exec(&["git", "pull", "--ff-only"]), exec(&["make", "publish"])];
    scene.write(
        "publish.json",
        json!({"title": "Publish the site", "account": "site", "steps": steps}).to_string(),
    );
    let proposed = scene.cli("propose publish.json --json").agent("coder").json();
    scene.coder_may_run("git push origin main");
    scene.cli("launch --agent coder -- true").text();
    let [call, session] =
        ["calls", "sessions"].map(|list| scene.cli(&format!("{list} --json")).json()[0].take());

    let mut served = Served::start(&scene);
    let window = Window::open(&served.link());
    window.go("audit");
    window.click("#run-audit button");
    window.sees("#verdict", "No violations");
    let show = |id: &str| format!("show?id={id}");
    for (name, page, says) in [
        ("inbox", "".into(), "git push origin main"),
        ("missions", "missions".into(), "Pay the invoice"),
        ("proposal", show(proposed.text("mission")), "make publish"),
        ("mission-failed", show(failed.text("mission")), "1 step never began"),
        ("mission-stopped", show(&stopped), "verified"),
        ("mission-unknown", show(&lost), "Reconcile ledger"),
        ("receipts", "receipts".into(), "ls missing"),
        ("receipt", show(played["receipts"][0].text("receipt")), "Yes, exactly once."),
        ("calls", "calls".into(), "reported"),
        ("call", show(call.text("receipt")), call.text("digest")),
        ("sessions", "sessions".into(), "agent coder"),
        ("session", show(session.text("session")), "succeeded"),
        ("quarantine", "quarantine".into(), "ledger"),
        ("accounts", "accounts".into(), "iocalc-browser"),
        ("account", show("valley"), "play_season"),
        ("grant", show(grant.text("grant")), "Revoke"),
        ("actors", "actors".into(), "turn/site"),
        ("actor", "actors?actor=turn/site".into(), "Memory"),
        ("audit", "audit".into(), "No violations"),
    ] {
        check(&window, name, &page, says);
    }
}
