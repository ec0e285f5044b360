//! What the inbox shows, and what stays there, in real Chromium.

use serde_json::json;

use super::views::check;
use super::{MARKUP, assert_only_text, open};
use crate::harness::{GATED, HOLD, Json, Scene, shell_mission};

#[test]
fn all_that_waits_is_there_oldest_first_and_a_quarantine_shows_its_command() {
    let scene = Scene::with_coder();
    let lost = scene.start(&shell_mission(&[HOLD]));
    scene.await_lines("pids", 1);
    scene.kill_daemon();
    let (mut served, window) = open(&scene);
    window.sees(".held pre", HOLD);
    assert_eq!(window.texts(".empty"), [""; 0]);

    for number in 1..=52 {
        assert!(!scene.coder_may_run(&format!("make part{number}")));
    }
    let _launched = scene.cli("launch --agent coder -- sleep 300").spawn();
    window.sees("#running", "sleep 300");
    window.sees("#more", "3 more came after these");
    window.sees("#tabs .count.busy", "53");
    let commands = window.texts("#items > .held > pre, .ask .arguments pre");
    assert!(commands[0].contains(HOLD), "{commands:?}");
    assert_eq!(commands[1..], Vec::from_iter((1..=49).map(|it| format!("make part{it}"))));
    assert!(served.log_in().get("/metrics").text().contains("\ncheckrein_approvals_waiting 52\n"));

    window.click("[data-post=look-up] button");
    window.sees(".toast.unknown", "cannot tell");
    window.click("[value=not-applied]");
    window.write(".held [name=note]", "The ledger has no such line.");
    window.click(".held .primary");
    window.sees("#more", "2 more");
    for page in ["missions", "receipts", "activity?kind=mission", &format!("show?id={lost}")] {
        window.go(page);
        window.sees("main .badge.unknown + .badge", "found not applied");
    }
}

#[test]
fn a_mission_whose_start_is_refused_says_that_it_is_signed_and_stays() {
    let scene = Scene::with_coder();
    let id = scene.coder_proposes("Publish", &["echo paid >> counter"]);
    let (_served, window) = open(&scene);
    scene.cli("stop --all").text();
    window.sees("#stopped", "in force");
    window.click("button[name=start]");
    window.sees(".toast.bad", "It is signed and stays in the Inbox, but did not start");
    window.sees("#unstarted", "Publish");
    assert_eq!((window.texts(".empty").len(), scene.effects()), (0, 0));
    check(&window, "inbox-unstarted", "", "Approved, and not started");
    window.click("#stopped button");
    window.until("!document.querySelector('#stopped')");
    window.click("#unstarted button");
    window.await_page(&format!("show?id={id}"));
    window.sees("h1 .badge", "succeeded");
}

#[test]
fn an_edit_is_a_difference_under_its_path_and_an_approval_can_reach_calls_like_it() {
    let scene = Scene::with_coder();
    let path = |name: &str| scene.work.join(name).display().to_string();
    let new = format!("let total = 0;\n{MARKUP}\u{202e}");
    let edit = json!({"new_string": new, "old_string": "let total = 0;\nreturn 1;", "file_path": path("cart.js"), "replace_all": true});
    scene.coder_may_use("claude", "Edit", edit);
    let content = String::from_iter((1..=600).map(|it| format!("line {it}\n")));
    scene.coder_may_use(
        "claude",
        "Write",
        json!({"content": content, "file_path": path("long.txt")}),
    );
    assert!(!scene.coder_may_run("make docs"));
    let (_served, window) = open(&scene);
    check(&window, "inbox-edits", "", "Scroll to read all of it");
    assert_only_text(&window);
    assert_eq!(window.texts(".ask h2 + .path"), [path("cart.js"), path("long.txt")]);
    let lines = window.eval("[...document.querySelector('.path + .diff').children].map(e => [e.className, e.textContent.slice(0, 9)])");
    assert_eq!(
        lines,
        json!([["kept", "let total"], ["removed", "return 1;"], ["added", MARKUP[..9]]])
    );
    assert_eq!(window.texts(".ask:first-child .arguments dt"), ["replace_all"]);
    window.sees(".ask:nth-child(2) .diff .rest", "+ line 599\n+ line 600");

    window.sees(".ask:last-child .rules", "make docs");
    window.click(".ask:last-child [value=always]");
    window.until("document.querySelectorAll('.ask').length === 2");
    assert!(scene.coder_may_run("make docs") && scene.coder_may_run("make docs"));
    window.go("agent?agent=coder");
    window.sees("#policy li:last-child", "make docs");
    scene.assert_audits_clean();
}

#[test]
fn output_streams_with_its_colours_and_without_its_secrets_and_what_is_left_can_be_proposed() {
    let scene = Scene::with_site();
    let script = format!(
        r#"printf '\033[1;31mFAIL\033[0m %s\033[2K\n' "$API_TOKEN"; echo warning >&2; {GATED}; echo last; exit 1"#
    );
    scene.write("mission.json", shell_mission(&["true", &script, "echo third"]).to_string());
    let run = scene.cli("run mission.json --yes").env("API_TOKEN", "a-very-secret-value").spawn();
    scene.await_lines("counter", 1);
    let id = scene.cli("missions --json").json()[0].text("mission").to_owned();
    let (_served, window) = open(&scene);
    check(&window, "mission-streaming", &format!("show?id={id}"), "in flight");
    window.sees("#turn-2 .live", "warning");
    assert_eq!(window.texts("#turn-2 .live"), [r"FAIL [masked]\u{1b}[2K", "warning"]);
    assert_eq!(window.texts("#turn-2 .live .red.bold"), ["FAIL"]);

    scene.write("go", "");
    run.wait().exits(1);
    window.sees("#turn-2 > .output", "last");
    assert_eq!(
        (window.texts(".live").len(), window.texts(".output .red")),
        (0, vec!["FAIL".into()])
    );
    window.click("#remaining button");
    window.sees(".ask .steps", "echo third");
    assert_eq!(window.texts(".ask .steps li").len(), 2);
}

#[test]
fn stop_all_leaves_a_result_that_outlasts_a_resume_and_the_console() {
    let scene = Scene::with_coder();
    let id = scene.start(&shell_mission(&[HOLD]));
    let [process] = scene.await_processes();
    let launched =
        scene.cli("launch --agent coder -- sh -c").args(["echo up > up; exec sleep 300"]).spawn();
    scene.await_lines("up", 1);
    let (served, window) = open(&scene);
    window.sees("#pulse", "2 running");
    window.click("#stop-all button");
    window.sees("#stopped", "2 verified");
    launched.wait();
    // A second one finds nothing running, and must not take the place of the first.
    scene.cli("stop --all").text();
    window.click("#stopped a");
    window.await_page("stopped");
    check(&window, "stopped", "stopped", "no descendant left");
    assert!(process.has_ended());
    drop((served, window));

    scene.cli("resume").text();
    scene.cli("down").text();
    let (_served, window) = open(&scene);
    window.click("#last-stop a");
    window.sees("h1", "2 verified");
    window.sees("#evidence", "of coder");
    window.click(&format!("#stop-{id} a"));
    window.sees("#cessation", "everything was stopped");
}
