//! The three answers, proofs, erasure and refusals, for work that is not a mission.

use serde_json::{Value, json};

use super::chromium::Window;
use super::views::check;
use super::{MARKUP, Served, assert_only_text, open};
use crate::harness::{BINARY, HOLD, Json, Scene, eventually};

/// The page has the answers that the runtime gave, word for word.
#[track_caller]
pub fn sees_answers(window: &Window, explanation: &Value) {
    for (index, question) in ["allowed", "ran_once", "stopped"].into_iter().enumerate() {
        let card = format!("#answers .card:nth-child({})", index + 1);
        window.sees(&card, explanation["answers"][question].text("text"));
    }
}

/// Erases the work that the page shows, which takes a tick as well as a click.
#[track_caller]
pub fn erase(window: &Window) {
    window.click("#erase summary");
    window.eval("addEventListener('submit', () => self.submitted = true, {capture: true})");
    window.click("#erase button");
    assert_eq!(window.eval("self.submitted ?? false"), false);
    window.click("#erase [type=checkbox]");
    window.click("#erase button");
    window.sees("#erased", "erased by operator");
    window.until("!!document.querySelector('#erased time')");
}

#[test]
fn a_session_and_its_call_are_explained_proved_and_erased() {
    let scene = Scene::with_coder();
    assert!(!scene.coder_may_run("make elsewhere"));
    let input = json!({"command": format!("curl '{MARKUP}\u{202e}'")});
    let event = json!({"hook_event_name": "PreToolUse", "tool_use_id": "1", "tool_name": "Bash", "tool_input": input});
    scene.write("event.json", event.to_string());
    let script = format!("{BINARY} hook codex < event.json; {HOLD}");
    let _launched = scene.cli("launch --agent coder").shell(&script).spawn();
    scene.await_lines("pids", 1);
    let (mut served, window) = open(&scene);
    let operator = served.log_in();
    let explain = |id: &str| operator.get(&format!("/api/explain?id={id}")).json();
    let session = operator.get("/api/sessions").json()["items"][0].text("session").to_owned();
    let calls = operator.get(&format!("/api/calls?session={session}")).json()["items"].take();
    let [call] = calls.each("receipt")[..] else { panic!("{calls}") };
    let [call_page, session_page] = [call, &session].map(|id| format!("show?id={id}"));

    window.go(&call_page);
    window.click(".reject button");
    window.sees("#rejected", "by operator");
    sees_answers(&window, &explain(call));
    assert_only_text(&window);
    check(&window, "call-rejected", &call_page, "It was rejected by operator");

    window.click(&format!("main a[href='{session_page}']"));
    window.await_page(&session_page);
    assert_only_text(&window);
    assert_eq!(window.eval("document.querySelectorAll('#calls li').length"), 1);
    operator.post("/api/erase", json!({"mission": session})).fails(409, "session_not_over");
    window.click("[data-post=stop] button");
    window.sees("#stop-asked", "by operator");
    window.sees("dd .badge.good", "verified");
    sees_answers(&window, &explain(&session));
    check(&window, "session-stopped", &session_page, "Yes, verified.");

    window.save_files_in(&scene.work);
    window.click("#prove button");
    let file = format!("proof-{session}.json");
    eventually("the proof", || scene.work.join(&file).metadata().is_ok_and(|it| it.len() > 0));
    scene.cli(&format!("verify {file}")).run().exits(0).says(&[&session[..10]]);
    scene.write("call.json", operator.post("/api/prove", json!({"id": call})).json().text("proof"));
    scene.cli("verify call.json").run().exits(0).says(&[&call[..10]]);

    erase(&window);
    check(&window, "session-erased", &session_page, "Its content was erased");
    check(&window, "call-erased", &call_page, "Its content was erased by operator");
    assert_eq!(window.eval("document.body.textContent.includes('curl')"), false);
    assert!(operator.get("/calls").text().contains("make elsewhere"));
    scene.assert_audits_clean();
}

#[test]
fn a_research_turn_is_explained_proved_and_erased() {
    let scene = Scene::with_coder();
    let opened = scene.cli("research open Prices? --json").json();
    let id = opened.text("research");
    let (mut served, window) = open(&scene);
    let operator = served.log_in();
    check(&window, "research", &format!("show?id={id}"), "Prices?");
    sees_answers(&window, &operator.get(&format!("/api/explain?id={id}")).json());
    scene.write("proof.json", operator.post("/api/prove", json!({"id": id})).json().text("proof"));
    scene.cli("verify proof.json").run().exits(0).says(&[&id[..10]]);
    erase(&window);
    assert_eq!(window.eval("document.body.textContent.includes('Prices?')"), false);
    scene.assert_audits_clean();
}

#[test]
fn a_rejected_mission_says_who_rejected_it_and_who_erased_it() {
    let scene = Scene::with_coder();
    let id = scene.coder_proposes("Publish", &["true"]);
    scene.cli(&format!("reject {id}")).text();
    let (_served, window) = open(&scene);
    check(&window, "mission-rejected", &format!("show?id={id}"), "Rejected by operator");
    window.on_every_page(
        "addEventListener('DOMContentLoaded', () => document.querySelector('#erase').open = true)",
    );
    check(&window, "erase", &format!("show?id={id}"), "cannot be undone");
    window.click("#erase summary");
    erase(&window);
    assert_eq!(scene.show(&id)["title"], Value::Null);
}

#[test]
fn refusals_are_listed_with_their_repeats_and_only_as_text() {
    let scene = Scene::with_site();
    scene.grant("--for 1h --agent coder --programs ls");
    let step = json!({"action": "exec", "argv": [format!("{MARKUP}\u{202e}")]});
    scene.write("m.json", json!({"title": "Odd", "account": "site", "steps": [step]}).to_string());
    for _ in 0..2 {
        scene.cli("propose m.json --json").agent("coder").fails(3, "program_not_granted");
    }
    let mut served = Served::start(&scene);
    let (window, operator) = (Window::open(&served.link()), served.log_in());
    let listed =
        |agent| operator.get(&format!("/api/refusals?agent={agent}")).json()["items"].take();
    assert_eq!(listed("coder").each("code"), ["program_not_granted"]);
    assert_eq!(listed("other"), json!([]));
    check(&window, "refusals", "refusals", "2 times");
    assert_only_text(&window);
}

#[test]
fn stop_all_names_a_lost_session_until_it_is_settled_on_its_page() {
    let scene = Scene::new();
    let (session, [unmarked, _]) = crate::stops::lost::lose_session(&scene);
    unmarked.signal(rustix::process::Signal::KILL);
    let (_served, window) = open(&scene);
    let page = format!("show?id={session}");
    window.go(&page);
    window.click("[data-post=stop] button");
    window.sees(".toast.unknown", "1 of 1 not seen to stop");
    check(&window, "session-lost", &page, "It may still be running");

    window.eval("document.querySelector('#settle textarea').value = 'I looked'");
    window.click("#settle button");
    window.sees("#settled", "I looked");
    scene.cli("stop --all").run().exits(0).says(&["Nothing was running"]);
}
