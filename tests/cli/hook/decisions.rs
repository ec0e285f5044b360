//! What each client is told of a decision, and what is recorded.

use serde_json::json;

use super::*;
use crate::harness::Json;

#[test]
fn outside_launch_it_takes_no_position_and_starts_nothing() {
    let scene = Scene::new();
    for provider in PROVIDERS.into_iter().chain(["emacs", ""]) {
        // More than a pipe holds, so it is only written if it is read.
        for input in [before(provider, "u1", "sudo ls").to_string(), "?".repeat(1 << 20)] {
            assert_no_position(feed(scene.cli(&format!("hook {provider}")), input));
        }
    }
    assert!(!scene.home.exists());
}

#[test]
fn an_allowed_call_runs_and_its_report_closes_it() {
    let scene = governed();
    for provider in PROVIDERS {
        let allowed = feed(hook(&scene, provider), before(provider, provider, "ls")).exits(0);
        match provider {
            "claude" => {
                assert_eq!(allowed.json()["hookSpecificOutput"]["permissionDecision"], "allow")
            }
            "cursor" => assert_eq!(allowed.json(), json!({"permission": "allow"})),
            _ => assert_eq!(allowed.text(), ""),
        }
        let reported = assert_no_position(feed(hook(&scene, provider), after(provider, provider)));
        assert!(reported.stderr.is_empty(), "{reported}");
    }
    let calls = Value::from(calls(&scene));
    assert_eq!(calls.each("outcome"), ["succeeded", "unknown", "succeeded", "succeeded"]);
    scene.assert_audits_clean();
}

#[test]
fn an_allow_does_not_let_claude_code_out_of_its_sandbox() {
    let (scene, mut payload) = (governed(), before("claude", "u1", "ls"));
    payload["tool_input"]["dangerouslyDisableSandbox"] = true.into();
    assert_no_position(feed(hook(&scene, "claude"), payload));
    assert_eq!(calls(&scene)[0]["state"], "allowed");
}

#[test]
fn a_call_that_is_only_passed_gets_no_allow_in_any_client() {
    let scene = Scene::new();
    scene.write("policy.toml", "default = 'pass'");
    scene.cli("policy approve coder policy.toml").text();
    for provider in PROVIDERS {
        let said =
            assert_no_position(feed(hook(&scene, provider), before(provider, provider, "make")));
        assert_eq!(said.text().trim() == "{}", provider == "cursor");
    }
    assert_eq!(Value::from(calls(&scene)).each("state"), ["allowed"; 4]);
}

#[test]
fn housekeeping_passes_under_both_presets_and_a_remote_agent_asks() {
    for preset in ["strict", "guarded"] {
        let scene = Scene::new();
        scene.cli(&format!("launch --agent coder --preset {preset} -- true")).text();
        let own = |path: &str| json!({"file_path": scene.user_home.join(".claude").join(path)});
        for (provider, tool, input, exit) in [
            ("claude", "StructuredOutput", json!({"answer": 1}), 0),
            ("claude", "Skill", json!({"skill": "review"}), 0),
            ("claude", "Write", own("plans/one.md"), 0),
            ("claude", "Edit", own("projects/-app/memory/MEMORY.md"), 0),
            ("claude", "Read", own("projects/-app/s1/tool-results/long.txt"), 0),
            ("codex", "collaborationwait_agent", json!({}), 0),
            ("claude", "Agent", json!({"prompt": "Go on.", "isolation": "remote"}), 2),
        ] {
            let mut payload = before(provider, tool, "");
            (payload["tool_name"], payload["tool_input"]) = (tool.into(), input);
            assert_eq!(feed(hook(&scene, provider), payload).exits(exit).text(), "");
        }
    }
}

#[test]
fn cursor_is_asked_once_though_it_runs_claude_codes_hook_too() {
    let (scene, mut payload) = (governed(), before("cursor", "u1", "sudo ls"));
    payload["cursor_version"] = "3.0.0".into();
    assert_no_position(feed(hook(&scene, "claude"), &payload));
    assert_blocks("cursor", feed(hook(&scene, "cursor"), &payload), &["denied"]);
    assert_eq!(calls(&scene).len(), 1);
}

#[test]
fn a_denied_call_is_blocked_with_the_reason() {
    let scene = governed();
    for provider in PROVIDERS {
        let ran = feed(hook(&scene, provider), before(provider, provider, "ls && sudo ls"));
        assert_blocks(provider, ran, &["Checkrein denied", "sudo"]);
    }
}

#[test]
fn a_call_that_needs_a_person_is_pending_and_a_retry_collects_the_decision_once() {
    let scene = governed();
    let attempt = |id| feed(hook(&scene, "claude"), before("claude", id, "make deploy"));
    let first = attempt("u1");
    let call = calls(&scene).remove(0);
    let (id, digest) = (call.text("receipt"), call.text("digest"));
    let review = format!("checkrein review {id}");
    assert_blocks("claude", first, &["pending", &review, "identical call"]);
    assert_blocks("claude", attempt("u2"), &["pending", &review]);

    scene.cli(&format!("approve {id} --digest {digest} --json")).json();
    attempt("u3").exits(0).says(&["\"allow\""]);
    assert_blocks("claude", attempt("u4"), &["pending"]);

    let again = calls(&scene).remove(1);
    scene.cli("reject --reason Later --json").args([again.text("receipt")]).json();
    assert_blocks("claude", attempt("u5"), &["rejected", "Later"]);
}

#[test]
fn without_a_policy_or_after_stop_all_even_reading_is_blocked() {
    let scene = governed();
    let stranger = feed(hook(&scene, "codex").agent("stranger"), before("codex", "u1", "ls"));
    assert_blocks("codex", stranger, &["no_policy", "checkrein policy approve stranger"]);

    scene.cli("stop --all --json").json();
    let stopped = feed(hook(&scene, "codex"), before("codex", "u2", "ls"));
    assert_blocks("codex", stopped, &["dispatch_stopped", "resume"]);
}
