//! Watching an agent in a real cell, in real Chromium.

use serde_json::json;

use super::open;
use super::views::check;
use crate::harness::{BINARY, Json, Scene, eventually};

/// An agent that edits, asks to push, reaches one host and is refused another, and then waits.
const AGENT: &str = r#"
echo two >> cart.py; echo new > "$(printf 'caf\351')"; rm old.txt; echo 1 > x; seq 30000 > y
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
    let (mut served, window) = open(&scene);
    let launch = scene.cli("launch --wait 5m -- sh -c").args([
        AGENT,
        "sh",
        &server.port.to_string(),
        BINARY,
    ]);
    let launched = launch.spawn();
    window.click("#running a");
    window.sees("#waiting .ask", "git push origin main");
    window.sees("#file-5 .diff", "30000");
    let page = format!("show?id={}", scene.cli("sessions --json").json()[0].text("session"));
    check(&window, "session-running", &page, "once the session is over");
    assert_eq!(window.texts("#hosts .state"), ["reached", "refused"]);
    assert_eq!(
        window.texts("#hosts code"),
        [format!("127.0.0.1:{}", server.port), "refused.example:80".into()]
    );
    assert_eq!(window.texts(".file header code"), ["caf\u{fffd}", "cart.py", "old.txt", "x", "y"]);
    assert_eq!(window.texts(".diff :is(.added, .removed)")[..3], ["new", "two", "old"]);
    window.sees("#file-5 .rest", "+ 30000");
    assert!(window.texts("#file-5 pre").len() < 300);
    assert_eq!(window.texts("[data-post=undo], #outward li").len(), 0);

    let trees = crate::harness::beneath(&scene.home.join("snapshots/trees"));
    assert_eq!(trees.iter().filter(|it| it.is_file()).count(), 1, "watching keeps no snapshot");

    window.click("#waiting [value=session]");
    window.sees("#outward li", "git push origin main");
    window.sees("#asked li", "no report yet");
    window.click("#stop button");
    launched.wait();
    window.sees("#facts .badge.good", "verified");

    let (operator, id) = (served.log_in(), page.trim_start_matches("show?id="));
    let mut shown = json!(null);
    eventually("the session's last snapshot", || {
        shown = operator.get(&format!("/api/changes?session={id}")).is(200).json();
        shown["to_undo"] == 5
    });
    scene.write("cart.py", "the user's own\n");
    for digest in [&shown["digest"], &shown["files"][1]["undoing"]["digest"]] {
        operator
            .post("/api/undo", json!({"session": id, "digest": digest}))
            .fails(409, "digest_mismatch");
    }
    check(&window, "session-over", &page, "Undo 4 changes");
    window.click("#file-1 button");
    window.sees(".file .badge", "undone");
    assert_eq!(
        std::fs::read_dir(&scene.work).unwrap().count(),
        4,
        "cart.py, push.json, x and y are left"
    );
    window.click("#undo-all button");
    window.until("!document.querySelector('#undo-all')");
    assert_eq!([scene.lines("old.txt"), scene.lines("cart.py")], [["old"], ["the user's own"]]);
    window.click(".overwrite summary");
    window.sees(".overwrite .removed", "the user's own");
    window.click(".overwrite button");
    window.until("!document.querySelector('[data-post=undo]')");
    assert_eq!(scene.lines("cart.py"), ["one"]);
    assert_eq!(scene.cli("missions --json").json().each("state"), ["succeeded"; 3]);
    scene.assert_audits_clean();
}
