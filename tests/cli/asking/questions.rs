//! Answering in the agent's own terminal.

use serde_json::json;

use super::{KEYS, LAUNCH, Person, own_rules, pending, write_agent};
use crate::harness::{Json, Scene};

#[test]
fn each_key_gives_its_answer_and_signs_the_rule_that_was_shown() {
    let scene = Scene::new();
    let calls =
        ["git push a", "git push b", "git push c", "git push c", "npm publish", "npm publish"];
    let mut person = Person::launching(&scene, &calls.map(|it| format!("call '{it}'\n")).concat());
    person.answers("│ git push a", "y");
    person.answers("│ git push b", "nnot today\r");
    let shown =
        person.sees(&["│ git push c", "Why", r#"command = "git push c""#, "session =", KEYS]);
    // As kitty's keyboard protocol sends the press and the release of `s`.
    person.terminal.type_in("\x1b[115;1:1u\x1b[115;1:3u");
    person.answers(r#"command = "npm publish""#, "a");
    person.sees(&["made 6 calls, with 4 questions and 5 outward effects.", "1 was blocked."]);
    person.has_the_terminal_back();
    person.terminal.wait().exits(0);

    let did =
        calls.map(|it| format!("{} {it}", if it == "git push b" { "blocked" } else { "ran" }));
    assert_eq!(scene.lines("did"), did);
    assert!(scene.lines("said").concat().contains("not today"));
    let rules = own_rules(&scene);
    assert_eq!(json!(rules).each("command"), ["git push c", "npm publish"]);
    assert!(shown.contains(rules[0].text("session")) && rules[1]["session"].is_null());
    scene.assert_audits_clean();
}

#[test]
fn the_agent_can_neither_answer_nor_draw_over_a_question() {
    let scene = Scene::new();
    let script = r#"stty raw -echo; tty >own; cat </dev/tty >typed &
        printf 'before\r\n\033[8m\033[?2026$p\033[21t'; call 'git push a' &
        await shown; printf '\033[2J\033[Hy\r\nforged\033[?2026$p\033[21t'; echo >printed; await end"#;
    write_agent(&scene, script);
    let mut person = Person::in_script(&scene, &format!("tty >real; exec $0 {LAUNCH}"));
    let before = person.sees(&["│ git push a", KEYS]);
    assert_ne!(scene.lines("own"), scene.lines("real"));
    scene.write("shown", "");
    scene.await_lines("printed", 1);
    // Late replies, a change of focus, a click and a paste. Each has a `y` in it, or is one byte from a key.
    person.terminal.type_in("\x1b[?1;2$y\x1b]ly\x07\x1b[I\x1b[M yy\x1b[200~y\x1b[201~");
    let after = person.sees(&["not taken as an answer"]);
    assert_eq!(after.rsplit_once('\n').unwrap().0, before.rsplit_once('\n').unwrap().0);

    let call = pending(&scene, 1)[0].take();
    scene.cli(&format!("reject {}", call.text("receipt"))).text();
    person.sees(&["forged"]);
    assert_eq!(scene.await_lines("did", 1), ["blocked git push a"]);
    person.terminal.type_in("\n");
    let replies = "\x1b[?2026;2$y\x1b]ly\x1b\\";
    assert_eq!(
        scene.await_lines("typed", 1),
        [format!("{replies}\x1b[?1;2$y\x1b]ly\x07\x1b[I{replies}")]
    );
    scene.write("end", "");
    person.terminal.wait().exits(0);
}

#[test]
fn calls_that_wait_together_come_one_by_one_and_ctrl_c_rejects_the_rest() {
    let scene = Scene::new();
    let script = "trap 'echo interrupted' INT; call 'git push a' & await one; call 'git push b' & await two; call 'git push c' & wait; wait";
    let mut person = Person::launching(&scene, script);
    for (count, file) in [(1, "one"), (2, "two")] {
        pending(&scene, count);
        scene.write(file, "");
    }
    person.sees(&["(1 of 3)"]);
    person.answers("│ git push a", "yyyy\r");
    person.answers("│ git push b", "\x03");
    person.sees(&["interrupted", "2 were blocked"]);
    assert_eq!(scene.cli("calls --json").json().each("state"), ["allowed", "rejected", "rejected"]);
    person.terminal.wait().exits(0);
}

#[test]
fn a_long_write_is_a_difference_under_its_path_that_scrolls() {
    let scene = Scene::new();
    let (file, more) = (scene.user_home.join(".bashrc"), "echo more\n".repeat(60));
    scene.write(&file, "kept\nold\n");
    let input = json!({"file_path": file, "content": format!("kept\n{more}\x1b[2Jlast\n")});
    scene.write(
        "event",
        json!({"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": input})
            .to_string(),
    );
    let mut person = Person::launching(&scene, "$checkrein hook claude <event >/dev/null");
    person.sees(&["/.bashrc\n", "   kept\n - old\n + echo more", "more lines below"]);
    person.terminal.type_in("\x1b[F");
    person.answers("+ \\u{1b}[2Jlast", "y");
    person.terminal.wait().exits(0);
}

#[test]
fn a_launcher_that_is_no_operator_only_says_what_waits() {
    let scene = Scene::new();
    scene.cli("launch --agent coder --preset guarded -- true").text();
    write_agent(&scene, "call 'git push a'");
    let mut person = Person::running(scene.interactive(LAUNCH).agent("coder"));
    assert!(!person.sees(&["│ git push a", "checkrein inbox"]).contains(KEYS));
    person.terminal.type_in("y");
    person.sees(&["not taken as an answer"]);
    let call = pending(&scene, 1)[0].take();
    scene.cli(&format!("approve {} --digest {}", call.text("receipt"), call.text("digest"))).text();
    person.terminal.wait().exits(0);
    assert_eq!(scene.lines("did"), ["ran git push a"]);
}

#[test]
fn after_a_lost_daemon_the_question_goes_away_and_is_asked_anew() {
    let scene = Scene::new();
    let mut person = Person::launching(&scene, "echo working; call 'git push a'");
    person.sees(&[KEYS]);
    scene.kill_daemon();
    person.sees(&["working"]);
    scene.cli("up").text();
    person.answers("│ git push a", "y");
    person.terminal.wait().exits(0);
    assert_eq!(scene.lines("did"), ["ran git push a"]);
}
