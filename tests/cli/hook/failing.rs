//! Whatever goes wrong, a tool that has not run is blocked, and one that has is left alone.

use std::os::unix::net::UnixListener;

use super::*;
use crate::harness::eventually;

/// The hook names the time that it waited, which is well within what a client allows it.
const GAVE_UP: [&str; 2] = ["more than 4s", "hook_timed_out"];

#[test]
fn a_dead_daemon_blocks_and_is_not_started_again() {
    let scene = governed();
    scene.kill_daemon();
    for provider in PROVIDERS {
        let ran = feed(hook(&scene, provider), before(provider, "u1", "ls"));
        assert_blocks(provider, ran, &["daemon_not_running", "checkrein up"]);
        assert_no_position(feed(hook(&scene, provider), after(provider, "u1")))
            .says(&["daemon_not_running"]);
    }
    assert!(scene.daemon().is_none());
}

#[test]
fn a_hung_daemon_blocks_in_time() {
    let scene = Scene::new();
    let socket = scene.work.join("hung.sock");
    let _never_answers = UnixListener::bind(&socket).unwrap();
    let timed = |provider, payload| {
        feed(hook(&scene, provider).env("CHECKREIN_SOCKET", &socket), payload).says(&GAVE_UP)
    };
    std::thread::scope(|scope| {
        for provider in PROVIDERS {
            scope.spawn(|| {
                assert_blocks(provider, timed(provider, before(provider, "u1", "ls")), &[])
            });
            scope.spawn(|| assert_no_position(timed(provider, after(provider, "u1"))));
        }
    });
}

#[test]
fn input_that_never_ends_blocks_in_time() {
    let scene = Scene::new();
    let waiting =
        PROVIDERS.map(|provider| (provider, hook(&scene, provider).piped_input().spawn()));
    for (provider, mut running) in waiting {
        eventually("the hook to give up", || !running.is_running());
        assert_blocks(provider, running.wait(), &GAVE_UP);
    }
}

#[test]
fn bad_input_blocks() {
    let (scene, nested) = (governed(), "[".repeat(10_000));
    for provider in PROVIDERS {
        let good = before(provider, "u1", "ls").to_string();
        let inputs = [
            "",
            "{}",
            &good[..good.len() - 1],
            &good.replace("ToolUse", "Lunch"),
            &good.replace("tool_name", "name"),
            &good.replace("\"ls\"", "7"),
            &good.replace("\"ls\"", &nested),
        ];
        for input in inputs {
            assert_blocks(provider, feed(hook(&scene, provider), input), &["bad_hook_input"]);
        }
    }
    assert!(calls(&scene).is_empty());
}

#[test]
fn an_oversized_call_is_blocked_and_an_oversized_report_is_not() {
    let (scene, huge) = (governed(), "x".repeat(5 << 20));
    let ran = feed(hook(&scene, "claude"), before("claude", "u1", &format!("ls {huge}")));
    assert_blocks("claude", ran, &["too_large"]);

    feed(hook(&scene, "claude"), before("claude", "u2", "ls")).exits(0);
    let mut report = after("claude", "u2");
    report["tool_response"]["stdout"] = huge.into();
    assert_no_position(feed(hook(&scene, "claude"), report));
    let call = calls(&scene).remove(0);
    assert!(call["outcome"] == "unknown" && !call["reported_at"].is_null(), "{call}");
}

#[test]
fn a_bad_command_line_or_environment_blocks() {
    let scene = governed();
    let cases = [
        (hook(&scene, ""), "unknown provider"),
        (hook(&scene, "codx"), "Did you mean `codex`?"),
        (hook(&scene, "codex --json"), "unknown provider"),
        (hook(&scene, "codex").agent(""), "CHECKREIN_AGENT"),
        (hook(&scene, "codex").without_env("CHECKREIN_ROOT"), "no_root"),
    ];
    for (hook, reason) in cases {
        assert_blocks("codex", feed(hook, before("codex", "u1", "ls")), &[reason]);
    }
}
