//! Questions to the assistant, in real Chromium.

use super::views::check;
use super::{MARKUP, assert_only_text, open};
use crate::harness::{Json, Scene};

#[test]
fn an_answer_streams_is_cancelled_and_stands_as_a_report_with_its_sources_and_drafts() {
    let scene = Scene::with_site();
    scene.enroll_faulty_agent("spends");
    scene.write("reply", format!("{MARKUP}\u{202e}"));
    scene.write("docs/prices.json", "[3, 4, 5]");
    scene.cli("enroll docs --adapter folder --set dir=docs").text();
    scene.cli("grant docs --allow research --agent spends --for 1h").text();
    scene.grant("--agent spends --for 1h");
    let (_served, window) = open(&scene);
    window.go("assistant");
    window.write("[name=question]", "What do they cost?");
    window.click("#ask button");
    window.sees("#so-far", "Hello.");
    assert_only_text(&window);

    // This runtime calls no tools, so the test does so in its name.
    let asked = scene.cli("answers --json").json()[0].take();
    let (mission, research) =
        (asked["mission"].text("mission"), asked["research"].text("research"));
    scene
        .cli(&format!("research read docs/prices.json --research {research}"))
        .agent("spends")
        .text();
    scene.write(
        "draft.json",
        r#"{"title": "Pay", "account": "site", "steps": [{"action": "exec", "argv": ["true"]}]}"#,
    );
    let draft = scene.cli("propose draft.json --json").agent("spends").json();
    let page = format!("answer?mission={mission}");
    check(&window, "answer-streaming", &page, "docs/prices.json");

    window.click("#cancel button");
    window.sees("#report", "The answer is incomplete");
    assert_only_text(&window);
    window.sees("#cessation .badge.good", "verified");
    window.sees("#sources .badge.good", "complete");
    window.sees("#usage", "At least 900 tokens");
    assert_eq!((scene.lines("heard"), scene.effects()), (vec!["session/cancel".into()], 1));
    check(&window, "answer-cancelled", &page, "Follow up");
    window.click("#drafts .rows a");
    window.sees(".ask .digest", draft.text("digest"));
    scene.assert_audits_clean();
}

#[test]
fn a_follow_up_continues_the_conversation_and_missing_usage_is_said() {
    let scene = Scene::new();
    scene.enroll_faulty_agent("sound");
    let first = scene.cli("ask First? --account sound --json").json();
    let (_served, window) = open(&scene);
    check(&window, "assistant", "assistant", "First?");
    window.click(".rows a");
    window.write("#follow-up [name=question]", "And then?");
    window.click("#follow-up button");
    window.sees(".earlier", "First?");
    window.sees("#report", "Hello.");
    window.sees("#usage .unknown", "not reported");
    let answers = scene.cli("answers --json").json();
    assert_eq!(answers.each("conversation"), [first.text("conversation"); 2]);

    scene.cli("stop --all").text();
    window.sees("#stopped", "Stop all is in force");
    window.write("#follow-up [name=question]", "Still there?");
    window.click("#follow-up button");
    window.sees(".toast.bad", "Resume, at the top of the page");
    assert_eq!(scene.effects(), 2);
}
