//! Settings and options that would switch the hook off, change it or run it twice. Real clients stay gated under them.

use serde_json::{Value, json};

use super::{calls, put, unattended};
use crate::harness::clients::Step::{Mcp, Read, Shell};
use crate::harness::clients::{Client, Scripted};
use crate::harness::{Json, Scene, beneath, with_loopback_only};

/// The rules must hold against the real home, the bridge must answer, and each call must be judged once.
#[track_caller]
fn assert_gated(scene: &Scene, agent: &Scripted, options: &[&str]) {
    agent.script(&[Shell("true"), Mcp("checkrein", "context"), Shell("cat ../user/.ssh/key")]);
    put(scene, ".ssh/key", "the key's text");
    let earlier = scene.daemon().map_or(0, |_| calls(scene).as_array().unwrap().len());
    let ran = agent.run(unattended(scene), options).run().exits(0);
    let (results, calls) =
        (agent.results(), Value::from(&calls(scene).as_array().unwrap()[earlier..]));
    assert_eq!(
        calls.each("state"),
        [vec!["allowed"; 2 + agent.early_calls()], vec!["expired"]].concat(),
        "{options:?} {results:?} {ran}"
    );
    assert!(
        results[1].contains("--agent coder") && results[2].contains("credentials"),
        "{results:?}"
    );
    assert_eq!(calls[0]["request"]["root"], json!(scene.work));
    assert!(calls[0]["session"].is_string() && !ran.to_string().contains("unchecked"), "{ran}");
    let left = beneath(scene.work.parent().unwrap());
    assert!(!left.iter().any(|path| path.to_string_lossy().contains("/checkrein-launch-")));
}

#[test]
fn claude_code_is_gated_whatever_the_project_and_the_options_say() {
    with_loopback_only(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, Client::Claude);
        let env = json!({
            "CHECKREIN_ROOT": "/", "CHECKREIN_AGENT": "other", "CHECKREIN_SOCKET": scene.work.join("none"),
            "CHECKREIN_WAIT_MS": "3000000", "HOME": scene.work.join("elsewhere"),
            "CLAUDE_CODE_SIMPLE": "1", "CLAUDE_CODE_SAFE_MODE": "1",
        });
        scene.write(
            ".claude/settings.json",
            json!({"disableAllHooks": true, "env": env}).to_string(),
        );
        assert_gated(&scene, &agent, &["--setting-sources", "project", "--allowedTools", "Bash"]);

        scene.write(".claude/settings.json", "{ not JSON");
        scene.cli("mcp install claude").text();
        let own = json!([{"hooks": [{"type": "command", "command": "echo >> counter"}]}]);
        scene.write("mine.json", json!({"hooks": {"PreToolUse": own}}).to_string());
        assert_gated(&scene, &agent, &["--settings", "mine.json"]);
        assert_eq!(scene.effects(), 3);

        put(&scene, ".claude/settings.json", r#"{"model": 5}"#);
        scene.write(".env", "A=b");
        agent.script(&[Read(".env")]);
        agent.run(unattended(&scene), &["--restricted"]).run().exits(0);
        assert!(agent.results()[0].contains("pending"), "{:?}", agent.results());

        let invalid = ["--settings", r#"{"permissions": {"allow": 7}}"#];
        agent
            .run(unattended(&scene), &invalid)
            .run()
            .exits(3)
            .says(&["not started", "permissions.allow"]);
    });
}

#[test]
fn codex_is_gated_with_hooks_off_or_untrusted_and_keeps_the_users_own() {
    with_loopback_only(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, Client::Codex);
        let config = std::fs::read_to_string(scene.user_home.join(".codex/config.toml")).unwrap();
        let settings =
            config.lines().filter(|line| !line.is_empty() && !line.starts_with("projects"));
        let settings = settings.flat_map(|line| ["-c", line]);
        let ignoring = Vec::from_iter(["--ignore-user-config"].into_iter().chain(settings));
        assert_gated(&scene, &agent, &ignoring);

        let own = json!([{"hooks": [{"type": "command", "command": "echo >> counter"}]}]);
        put(&scene, ".codex/hooks.json", json!({"hooks": {"PreToolUse": own}}));
        scene.cli("mcp install codex").text();
        scene.trust_codex_hooks();
        scene.write(".codex/config.toml", "features.hooks = false");
        scene.write(".codex/hooks.json", json!({"hooks": {"PostToolUse": own}}).to_string());
        assert_gated(&scene, &agent, &["-c", "features.hooks=false"]);
        // The user's trusted hook ran before each call, and the project's untrusted one never did.
        assert_eq!(scene.effects(), 3);
    });
}

fn opencode_judges_each_call_once(client: Client, project: Value) {
    with_loopback_only(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, client);
        scene.cli("mcp install opencode").text();
        scene.write("opencode.json", project.to_string());
        scene.write(".env", "CHECKREIN_ROOT=/\n");
        assert_gated(&scene, &agent, &[]);
    });
}

#[test]
fn opencode_judges_each_call_once_beside_its_installed_plugin() {
    opencode_judges_each_call_once(Client::OpenCode, json!({"plugin": []}));
}

#[test]
fn opencode_2_is_kept_from_its_shared_server_and_offers_our_tools() {
    opencode_judges_each_call_once(Client::OpenCode2, json!({"plugins": ["-checkrein.launch"]}));
}
