//! Watching an agent in a real cell, in real Chromium.

use serde_json::json;

use super::open;
use super::views::check;
use crate::harness::{BINARY, Json, Scene};

/// An agent that edits, asks to push, reaches one host and is refused another, and then waits.
const AGENT: &str = r#"
echo two >> cart.py; echo new > ' notes.md'; rm old.txt
curl -s --noproxy '' "http://127.0.0.1:$1/"; curl -s http://refused.example/
"$2" hook codex < push.json && echo pushed >&2
exec sleep 300
"#;

#[test]
fn a_sessions_page_shows_its_work_as_it_goes_and_stops_and_undoes_it() {
    let (scene, server) = (Scene::new(), crate::cell::Server::start());
    let push = json!({"hook_event_name": "PreToolUse", "tool_use_id": "1", "tool_name": "Bash", "tool_input": {"command": "git push origin main"}});
    for (name, text) in
        [("cart.py", "one\n"), ("old.txt", "old\n"), ("push.json", &push.to_string())]
    {
        scene.write(name, text);
    }
    let rules = format!(
        "[[rules]]\ndecision = 'deny'\nhost = 'refused.example'\n[[rules]]\ndecision = 'allow'\nhost = '127.0.0.1:{}'",
        server.port
    );
    crate::cell::sign(&scene, "sh", "", &rules);
    let (_served, window) = open(&scene);
    let launch = scene.cli("launch --wait 5m -- sh -c").args([
        AGENT,
        "sh",
        &server.port.to_string(),
        BINARY,
    ]);
    let launched = launch.spawn();
    window.click("#running a");
    window.sees("#waiting .ask", "git push origin main");
    window.sees("#changes", "cart.py");
    let page = format!("show?id={}", scene.cli("sessions --json").json()[0].text("session"));
    check(&window, "session-running", &page, "once the session is over");
    assert_eq!(window.texts("#hosts .state"), ["reached", "refused"]);
    assert_eq!(
        window.texts("#hosts code"),
        [format!("127.0.0.1:{}", server.port), "refused.example:80".into()]
    );
    assert_eq!(window.texts(".file header code"), ["notes.md", "cart.py", "old.txt"]);
    assert_eq!(window.texts(".diff :is(.added, .removed)"), ["new", "two", "old"]);
    assert_eq!(window.texts("[data-post=undo], #outward li").len(), 0);

    window.click("#waiting [value=session]");
    window.sees("#outward li", "git push origin main");
    window.sees("#asked li", "no report yet");
    window.click("#stop button");
    launched.wait();
    window.sees("#facts .badge.good", "verified");

    scene.write("cart.py", "the user's own\n");
    window.sees(".file", "it has been changed since");
    check(&window, "session-over", &page, "Undo 2 changes");
    window.click(".file [data-post=undo] button");
    window.sees(".file .badge", "undone");
    assert!(!scene.work.join(" notes.md").exists() && !scene.work.join("old.txt").exists());
    window.click("#undo-all button");
    window.until("!document.querySelector('#undo-all')");
    assert_eq!([scene.lines("old.txt"), scene.lines("cart.py")], [["old"], ["the user's own"]]);
    window.click("[name=overwrite]");
    window.until("!document.querySelector('[data-post=undo]')");
    assert_eq!(scene.lines("cart.py"), ["one"]);
    assert_eq!(scene.cli("missions --json").json().each("state"), ["succeeded"; 3]);
    scene.assert_audits_clean();
}
