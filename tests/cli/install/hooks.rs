//! The registered hooks, run as a client would run them.

use serde_json::json;

use super::*;

#[test]
fn a_missing_binary_blocks_only_a_launched_agent() {
    let scene = Scene::new();
    let program = install_from_elsewhere(&scene, &PROVIDERS);
    let grouped = "/hooks/PreToolUse/0/hooks/0";
    for (provider, file, place, switch) in [
        ("claude", ".claude/settings.json", grouped, ("onFailure", json!("block"))),
        ("codex", ".codex/hooks.json", grouped, ("onFailure", json!("block"))),
        ("cursor", ".cursor/hooks.json", "/hooks/preToolUse/0", ("failClosed", json!(true))),
    ] {
        let handler = settings(&scene, file).pointer(place).unwrap().clone();
        assert_eq!((&handler["timeout"], &handler[switch.0]), (&json!(15), &switch.1));
        let hook = || scene.program("sh").args(["-c", handler["command"].as_str().unwrap()]);
        let abstention = if provider == "cursor" { "{\"permission\":\"allow\"}\n" } else { "" };
        assert_eq!(hook().text(), abstention);
        assert!(!hook().agent("coder").run().exits(2).stderr.is_empty());
        write_script(&scene, &program, "exit 101");
        hook().agent("coder").run().exits(2);
        write_script(&scene, &program, r#"echo "$@"; cat"#);
        let mut running = hook().agent("coder").piped_input().spawn();
        running.write("event");
        assert_eq!(running.wait().exits(0).text(), format!("hook {provider}\nevent"));
        fs::remove_file(&program).unwrap();
    }
}

#[test]
fn hooks_run_the_link_that_outlives_an_upgrade() {
    let scene = Scene::new();
    let script = r#"mkdir v1 v2 bin && cp "$0" v1/checkrein && ln -s "$0" v2/checkrein
        ln -s ../v1/checkrein bin/checkrein && PATH=$PWD/v1:$PWD/bin:$PATH checkrein mcp install claude
        bin/checkrein mcp install codex && ln -sf ../v2/checkrein bin/checkrein && rm -r v1"#;
    scene.program("sh").args(["-ec", script, BINARY]).run().exits(0);
    let link = scene.work.join("bin/checkrein");
    for file in [".claude/settings.json", ".claude.json", ".codex/hooks.json", ".codex/config.toml"]
    {
        assert!(text(&scene, file).contains(link.to_str().unwrap()), "{}", text(&scene, file));
    }
    let report = scene.cli("doctor --json").run().json();
    let found = report["checks"].as_array().unwrap().iter().find(|it| it["name"] == "claude");
    assert!(
        found.unwrap()["detail"].as_str().unwrap().ends_with("hooks are in place."),
        "{report}"
    );
}

#[test]
fn the_users_hooks_keep_their_places() {
    let (scene, file) = (Scene::new(), ".codex/hooks.json");
    let mine = json!({"type": "command", "command": "checkrein hook codex"});
    put(&scene, file, json!({"hooks": {"PreToolUse": [{"hooks": [mine]}]}}).to_string());
    scene.cli("mcp install").run().exits(0).says(&["trust", "/hooks"]);
    assert!(!text(&scene, ".codex/config.toml").contains("trust"));
    let mut edited = settings(&scene, file);
    edited["hooks"]["PreToolUse"][1]["hooks"].as_array_mut().unwrap().push(mine.clone());
    put(&scene, file, format!("{edited:#}"));
    scene.cli("mcp uninstall").run().exits(0);
    let left = json!({"hooks": {"PreToolUse": [{"hooks": [mine]}, {"hooks": [mine]}]}});
    assert_eq!(settings(&scene, file), left);
}

const DRIVER: &str = r#"
import plugin from "./plugin.mjs";
const [call, args] = [{ tool: "bash", sessionID: "s" }, { command: "ls" }];
if (process.argv[2] === "1") {
  const hooks = await plugin.server({ directory: "/project" });
  await hooks["tool.execute.before"]?.({ ...call, callID: "c" }, { args });
  await hooks["tool.execute.after"]?.({ ...call, callID: "c", args }, "done");
} else {
  const hook = (_, run) => run({ ...call, id: "c", input: args, result: "done" });
  await plugin.setup({ location: { directory: "/project" }, tool: { hook } });
}
"#;

#[test]
fn the_opencode_plugin_reports_calls_and_throws_refusals() {
    let scene = Scene::new();
    let program = install_from_elsewhere(&scene, &["opencode"]);
    scene.write("plugin.mjs", text(&scene, PLUGIN));
    scene.write("driver.mjs", DRIVER);
    let before = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "c",
        "tool_name": "bash", "tool_input": {"command": "ls"}, "cwd": "/project",
    });
    let mut after = before.clone();
    (after["hook_event_name"], after["tool_response"]) = ("PostToolUse".into(), "done".into());
    for generation in ["1", "2"] {
        let drive = || scene.program("node").args(["driver.mjs", generation]);
        drive().run().exits(0);
        drive().agent("coder").run().exits(1).says(&["hook could not run: spawn"]);
        write_script(&scene, &program, r#"echo "refused by $*" >&2; exit 2"#);
        drive().agent("coder").run().exits(1).says(&["refused by hook opencode"]);
        write_script(&scene, &program, &format!("(cat; echo) >> events{generation}"));
        drive().agent("coder").run().exits(0);
        let lines = scene.lines(&format!("events{generation}"));
        let events: Vec<Value> = lines.iter().map(|it| serde_json::from_str(it).unwrap()).collect();
        assert_eq!(events, [before.clone(), after.clone()]);
        fs::remove_file(&program).unwrap();
    }
}
