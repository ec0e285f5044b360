//! Under a preset, a client whose tools would run unchecked is not started. Stand-ins show what a client is given.

use serde_json::{Value, json};

use super::{put, unattended};
use crate::harness::{Invocation, Json, Scene};

/// Each stand-in prints its wait and then its arguments, and knows no option of a newer version.
fn scene_with_stand_ins() -> Scene {
    let scene = Scene::new();
    let script = r#"mkdir bin; for name in claude codex opencode agent npx; do
        printf '#!/bin/sh\nprintf "%%s\\n" "$CHECKREIN_WAIT_MS" "$@"\n' > bin/$name; chmod +x bin/$name; done; ln -s claude bin/linked"#;
    scene.program("sh").args(["-ec", script]).run().exits(0);
    scene
}

fn with_stand_ins(scene: &Scene, launch: Invocation, command: &str) -> Invocation {
    launch
        .env("PATH", format!("{}/bin:/usr/bin:/bin", scene.work.display()))
        .args(command.split(' '))
}

#[test]
fn each_way_of_running_ungated_is_refused_by_name() {
    let scene = scene_with_stand_ins();
    for (variable, command, named) in [
        ("", "claude --bare", "--bare"),
        ("", "claude -p go --safe-mode", "--safe-mode"),
        ("", "claude --cloud", "--cloud"),
        ("", "claude --managed-settings {}", "--managed-settings"),
        ("CLAUDE_CODE_SHELL_PREFIX", "claude", "CLAUDE_CODE_SHELL_PREFIX"),
        (
            "",
            "claude --settings {\"env\":{\"CLAUDE_CODE_SHELL_PREFIX\":\"a\"}}",
            "CLAUDE_CODE_SHELL_PREFIX",
        ),
        ("", "sh -c true&&claude", "mcp install claude"),
        ("", "linked --bare", "--bare"),
        ("", "claude --settings {\"disableAllHooks\":true}", "disableAllHooks"),
        ("", "claude --settings missing.json", "missing.json"),
        ("CLAUDE_CODE_SIMPLE", "claude", "CLAUDE_CODE_SIMPLE"),
        ("CLAUDE_CODE_SAFE_MODE", "npx @anthropic-ai/claude-code", "CLAUDE_CODE_SAFE_MODE"),
        ("", "env A=b claude", "through `env`"),
        ("", "codex exec --disable hooks", "--disable hooks"),
        ("", "codex --disable=codex_hooks", "--disable codex_hooks"),
        ("", "codex -c hooks.PreToolUse=[]", "hooks.PreToolUse"),
        ("", "codex --remote unix://", "--remote"),
        ("", "codex", "did not list its hooks"),
        ("", "opencode run --pure", "--pure"),
        ("OPENCODE_PURE", "opencode", "OPENCODE_PURE"),
        ("OPENCODE_CONFIG_CONTENT", "opencode", "OPENCODE_CONFIG_CONTENT"),
        ("", "opencode attach here", "attach"),
        ("", "agent", "mcp install cursor"),
    ] {
        let launch = with_stand_ins(&scene, unattended(&scene), command);
        let launch = if variable.is_empty() { launch } else { launch.env(variable, "1") };
        assert_eq!(launch.run().exits(3).says(&["was not started", named]).text(), "");
    }
    let claude = |launch| with_stand_ins(&scene, launch, "claude").run();
    scene.write(".claude/settings.local.json", r#"{"env": {"CHECKREIN_SESSION": ""}}"#);
    claude(unattended(&scene)).exits(3).says(&["settings.local.json sets CHECKREIN_SESSION"]);
    scene.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    scene.write(
        ".claude/settings.json",
        json!({"hooks": {"SessionStart": [{"hooks": [{"command": "true"}]}]}}).to_string(),
    );
    claude(unattended(&scene)).exits(3).says(&["would run other hooks too"]);
    put(&scene, ".claude/settings.json", json!({"disableAllHooks": true}));
    claude(unattended(&scene)).exits(3).says(&["settings.json sets disableAllHooks"]);
    assert_eq!(scene.cli("sessions --json").json(), json!([]));

    scene.cli("mcp install claude").text();
    claude(scene.cli("launch --agent coder --")).exits(0).says(&["warning", "disableAllHooks"]);
}

#[test]
fn a_program_that_is_no_client_is_started_with_its_whole_wait() {
    let scene = scene_with_stand_ins();
    let launch = || scene.cli("launch --agent coder --preset guarded --wait 2m --");
    let ran = with_stand_ins(&scene, launch(), "bin/agent go").run().exits(0);
    assert_eq!(ran.says(&["passed no hook"]).text(), "120000\ngo\n");
    scene.cli("mcp install claude").text();
    assert_eq!(with_stand_ins(&scene, launch(), "sh -c claude").text(), "0\n");
}

#[test]
fn a_client_gives_its_hook_longer_than_the_wait_or_else_the_wait_is_cut() {
    let scene = scene_with_stand_ins();
    let launch = |command| {
        let launch = scene.cli("launch --agent coder --preset guarded --wait 2m --");
        with_stand_ins(&scene, launch, command).run().exits(0)
    };
    let given = launch("npx -y @anthropic-ai/claude-code go").text();
    let given = Vec::from_iter(given.lines());
    assert_eq!(
        [&given[..4], &given[6..]].concat(),
        ["120000", "-y", "@anthropic-ai/claude-code", "--settings", "go"]
    );
    let settings: Value = serde_json::from_str(given[4]).unwrap();
    assert_eq!(settings["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"], 135);
    assert_eq!(settings["env"].text("CHECKREIN_WAIT_MS"), "120000");

    scene.cli("mcp install cursor").run().exits(0).says(&["-- agent"]);
    assert_eq!(launch("agent").says(&["wait 0s"]).text(), "0\n");
    let hooks = std::fs::read_to_string(scene.user_home.join(".cursor/hooks.json")).unwrap();
    put(&scene, ".cursor/hooks.json", hooks.replace("\"timeout\": 15", "\"timeout\": 75"));
    assert_eq!(launch("agent").text(), "60000\n");
}
