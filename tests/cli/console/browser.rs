//! An operator's work, done in real Chromium.

use serde_json::json;

use super::{MARKUP, assert_only_text, open};
use crate::harness::{GATED, HOLD, Json, Process, Scene, shell_mission};

#[test]
fn a_proposal_arrives_is_approved_and_is_watched_to_its_end() {
    let scene = Scene::with_coder();
    let (_served, window) = open(&scene);
    window.sees(".empty", "Nothing waits for you");
    let id = scene.coder_proposes("Publish", &[GATED, "echo second step"]);
    window.sees(".ask .digest", scene.show(&id).text("digest"));
    window.sees(".ask pre", GATED);
    assert_eq!(scene.effects(), 0);

    window.click("button[name=start]");
    window.await_page(&format!("show?id={id}"));
    window.sees("#turn-1 .badge", "in flight");
    scene.write("go", "");
    window.sees("#turn-2 .output", "second step");
    window.sees("h1 .badge.good", "succeeded");
    assert_eq!(scene.effects(), 1);
    scene.assert_audits_clean();
}

#[test]
fn what_is_being_typed_outlasts_new_items_and_a_restart_of_the_daemon() {
    let scene = Scene::with_coder();
    let (earlier, id) =
        (scene.coder_proposes("Earlier", &["true"]), scene.coder_proposes("Later", &["true"]));
    let (served, window) = open(&scene);
    window.write(&format!("#reject-{id} [name=reason]"), "not today");

    scene.cli(&format!("reject {earlier}")).text();
    assert!(!scene.coder_may_run("make deploy"));
    window.sees(".ask", "make deploy");
    scene.kill_daemon();
    window.sees("#down", "The daemon is down");
    window.sees("#pulse .unknown", "unknown");
    scene.cli("up").text();
    window.until("!document.querySelector('#down, .stale')");

    window.press("Enter");
    assert_eq!(scene.await_past("proposed", &id)["rejection"], "not today");
    window.until("document.querySelectorAll('.ask').length === 1");
    window.click("[data-post=approve-call] button");
    window.sees(".empty", "Nothing waits for you");
    assert!(scene.coder_may_run("make deploy"));

    drop(served);
    window.sees("#offline", "The console does not answer");
}

#[test]
fn a_click_on_a_button_that_has_just_appeared_signs_nothing() {
    let scene = Scene::with_coder();
    let (_served, window) = open(&scene);
    // It clicks in the very task in which the button appears, and notes whether anything was posted.
    window.eval(
        "void new MutationObserver(() => { const form = document.querySelector('[data-signs]');
            if (form && !('posted' in self)) { form.querySelector('button').click(); self.posted = form.hasAttribute('aria-busy') }
        }).observe(document.body, {childList: true, subtree: true})",
    );
    let id = scene.coder_proposes("Sudden", &["true"]);
    window.until("self.posted === false");
    // So does one that came with the page.
    window.on_every_page(
        "addEventListener('DOMContentLoaded', () => { const form = document.querySelector('[data-signs]');
            form.querySelector('button').click(); self.posted = form.hasAttribute('aria-busy') })",
    );
    window.go(&format!("show?id={id}"));
    window.until("'posted' in self");
    assert_eq!(window.eval("self.posted"), false);
    assert_eq!(scene.show(&id)["state"], "proposed");
    // One that looks ready is ready, however soon that is.
    window.on_every_page(
        "addEventListener('DOMContentLoaded', () => { document.getAnimations().forEach(animation => animation.finish());
            document.querySelector('[data-signs] button')?.click() })",
    );
    window.eval("location.reload()");
    scene.await_past("proposed", &id);
}

#[test]
fn stop_all_works_from_the_keyboard_while_every_connection_is_taken() {
    let scene = Scene::with_site();
    let id = scene.start(&shell_mission(&[HOLD]));
    let [process] = scene.await_processes();
    let (_served, window) = open(&scene);
    window.sees("#pulse", "1 running");
    // These wait for an event that never comes, and far outnumber a browser's six connections.
    window.eval("import('./net.js').then(net => { for (let n = 0; n < 60; n++) net.send(`api/events?after=${1e9 + n}&wait=25`) })");

    window.press("s");
    window.press("Enter");
    window.sees("#stopped", "Stop all is in force");
    process.await_end();
    window.go(&format!("show?id={id}"));
    window.sees("#cessation .badge.good", "verified");
    window.click("#stopped button");
    window.until("!document.querySelector('#stopped')");
    assert_eq!(scene.cli("status --json").json()["dispatch"], "enabled");
}

#[test]
fn an_unknown_is_reconciled_with_a_signed_note() {
    let scene = Scene::with_site();
    let id = scene.start(&shell_mission(&[HOLD]));
    scene.await_lines("pids", 1);
    scene.kill_daemon();
    let (_served, window) = open(&scene);
    window.sees("#tabs .count.unknown", "1");
    window.press("7");
    window.await_page("quarantine");

    window.click("[value=applied]");
    window.write("[name=note]", "The counter has one line.");
    window.click(".held button");
    window.sees(".empty", "Nothing is quarantined");
    let settled = &scene.show(&id)["receipts"][0]["reconciliation"];
    assert_eq!(
        (settled.text("outcome"), settled.text("note")),
        ("applied", "The counter has one line.")
    );
    window.go(&format!("show?id={id}"));
    window.sees("h1 .badge.unknown", "unknown");
    window.sees("#settled", "The counter has one line.");
    scene.assert_audits_clean();
}

#[test]
fn hostile_markup_and_hidden_characters_are_only_ever_text() {
    let scene = Scene::with_coder();
    let (_served, window) = open(&scene);
    let id = scene.coder_proposes(
        &format!("{MARKUP}\u{202e}gpj\u{200b}"),
        &[&format!("echo '{MARKUP}\u{202e}'")],
    );
    assert!(!scene.coder_may_run(&format!("curl '{MARKUP}\u{202e}'")));
    // First as a live update, and then as whole pages.
    window.until("document.querySelectorAll('.ask').length === 2");
    assert_only_text(&window);
    window.click("button[name=start]");
    window.sees("h1 .badge", "succeeded");
    assert_only_text(&window);
    let receipt = format!("show?id={}", scene.show(&id)["receipts"][0].text("receipt"));
    for page in ["", "missions", "calls", &receipt] {
        window.go(page);
        assert_only_text(&window);
    }
    let refused =
        window.eval("(() => { try { document.body.innerHTML = '<b>' } catch { return true } })()");
    assert_eq!(refused, true, "the policy lets no script write markup");
}

#[test]
fn an_account_is_enrolled_granted_connected_and_revoked() {
    let scene = Scene::new();
    let (_game, url) = crate::game::serve(&scene);
    let (_served, window) = open(&scene);
    window.go("accounts");
    window.write("#enrol [name=account]", "valley");
    window.click("[value=iocalc-browser]");
    window.click("#enrol button");
    window.sees(".toast.bad", "url");
    window.write("[name=settings]", &format!("url = {url}"));
    window.click("#enrol button");
    window.await_page("show?id=valley");

    window.click("#connect [type=checkbox]");
    window.click("#connect button");
    window.sees("h1 .badge.good", "connected");
    window.eval("document.querySelector('[name=allow]').value = 'play_season, read_state'");
    window.write("#issue [name=agent]", "player");
    window.click("#issue button");
    window.sees("#grants li", "for agent player");
    assert_eq!(
        scene.cli("grants --json").json()[0]["capabilities"],
        json!(["play_season", "read_state"])
    );
    window.click("#grants button");
    window.click("#spent summary");
    window.sees("#grants .badge", "revoked");
    window.click("#disconnect button");
    window.sees("h1 .badge", "disconnected");
}

#[test]
fn one_mission_or_session_is_stopped_an_open_one_is_finished_and_an_actor_is_restarted() {
    let scene = Scene::with_site();
    let held = scene.start(&shell_mission(&[HOLD]));
    let [process] = scene.await_processes();
    let launch =
        scene.cli("launch --agent coder -- sh -c").args(["echo $$ > agent; exec sleep 300"]);
    let _launched = launch.spawn();
    let agent = Process::find(scene.await_lines("agent", 1)[0].parse().unwrap()).unwrap();
    let (_served, window) = open(&scene);

    window.go("actors?actor=turn/site");
    window.click("#restart button");
    window.sees(".toast.bad", "site");
    window.go(&format!("show?id={held}"));
    window.click("#stop button");
    window.sees(".toast.good", "Stopped: 1 verified.");
    window.sees("#cessation .badge.good", "verified");
    assert!(process.has_ended() && !agent.has_ended());

    window.go("sessions");
    window.click(".rows a");
    window.click("[data-post=stop] button");
    window.sees("dd .badge.good", "verified");
    assert!(agent.has_ended());

    let bounds = json!({"turns": 2, "actions": ["exec"]});
    let roaming = scene.start(&json!({"title": "Roam", "account": "site", "bounds": bounds}));
    window.go(&format!("show?id={roaming}"));
    window.click("#finish button");
    window.sees("h1 .badge.good", "succeeded");

    window.go("actors?actor=grant");
    window.sees("header", "0 restarts");
    window.click("#restart button");
    window.sees("header", "1 restart.");
    scene.assert_audits_clean();
}
