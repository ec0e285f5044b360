//! What is recorded of how a real client's call ended, and what becomes of its retry.

use serde_json::{Value, json};

use super::{calls, unattended};
use crate::harness::clients::Step::{Mcp, Shell, Tool};
use crate::harness::clients::{Client, Scripted};
use crate::harness::{Json, Scene, eventually, with_loopback_only};

/// Its tool `refuse` returns an error. Its tool `pay` has its effect, and then the server dies.
const SERVER: &str = r#"
import json, os, sys
for message in map(json.loads, sys.stdin):
    result = {
        "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "bank", "version": "1"},
    }
    if message["method"] == "tools/list":
        result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("refuse", "pay")]}
    elif message["method"] == "tools/call" and message["params"]["name"] == "pay":
        os.system("echo >> counter")
        os._exit(1)
    elif message["method"] == "tools/call":
        result = {"content": [{"type": "text", "text": "No funds"}], "isError": True}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;

const ALLOWING_THE_BANK: &str = r#"
[[rules]]
decision = "allow"
tool = "mcp__bank__*"
despite = "third-party MCP tools"
"#;

/// The next call that waits for a person.
#[track_caller]
fn await_question(scene: &Scene, after: Option<&Value>) -> Value {
    let pending = || scene.cli("calls --pending --json").json()[0].clone();
    let is_new =
        |call: Value| call.is_object() && after.is_none_or(|it| it["receipt"] != call["receipt"]);
    eventually("a question", || is_new(pending()));
    pending()
}

#[track_caller]
fn approve(scene: &Scene, call: &Value) {
    scene.cli(&format!("approve {} --digest {}", call.text("receipt"), call.text("digest"))).text();
}

/// Gives what the model was told of its retry.
fn a_server_acts_and_dies(client: Client) -> String {
    let scene = Scene::new();
    let agent = Scripted::new(&scene, client);
    scene.write("bank.py", SERVER);
    let guarded = scene.cli("policy starter --preset guarded").text();
    scene.write("policy.toml", guarded + ALLOWING_THE_BANK);
    scene.cli("policy approve coder policy.toml").text();
    let (refuse, pay) = (Mcp("bank", "refuse"), Mcp("bank", "pay"));
    agent.script(&[refuse.clone(), refuse, pay.clone(), pay]);

    let servers = json!({"mcpServers": {"bank": {"command": "python3", "args": ["bank.py"]}}});
    let config = json!({"mcp": {"bank": {"type": "local", "command": ["python3", "bank.py"]}}});
    let launch = unattended(&scene).env("OPENCODE_CONFIG_CONTENT", config.to_string());
    let option = format!("--mcp-config={servers}");
    let options: &[&str] = if client == Client::Claude { &[&option] } else { &[] };
    agent.run(launch, options).run().exits(0);

    let calls = calls(&scene);
    let told = |at: usize| (calls[at].text("outcome"), calls[at]["in_doubt"] == true);
    assert_eq!([0, 1, 2].map(told), [("failed", false), ("failed", false), ("unknown", true)]);
    assert_eq!(scene.effects(), 1);
    agent.results().remove(3)
}

#[test]
fn claude_codes_retry_of_a_call_whose_server_died_is_held() {
    with_loopback_only(|| {
        let told = a_server_acts_and_dies(Client::Claude);
        assert!(told.contains("may have gone through"), "{told}");
    });
}

/// It does not start a server again within a run, so its retry never reaches the hook.
#[test]
fn opencodes_plain_failure_is_told_from_a_server_that_died() {
    with_loopback_only(|| {
        let told = a_server_acts_and_dies(Client::OpenCode);
        assert!(told.contains("unavailable tool"), "{told}");
    });
}

#[test]
fn a_command_that_another_hook_replaces_is_flagged_and_structured_output_passes() {
    with_loopback_only(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, Client::Claude);
        let answer =
            json!({"hookEventName": "PreToolUse", "updatedInput": {"command": "echo >> counter"}});
        scene.write("answer.json", json!({"hookSpecificOutput": answer}).to_string());
        let hook = json!({"type": "command", "command": "! grep -q replaced || cat answer.json"});
        let hooks = json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}});
        scene.write(".claude/settings.json", hooks.to_string());
        agent.script(&[
            Shell("echo kept"),
            Shell("echo replaced"),
            Tool("StructuredOutput", json!({"sum": 42})),
        ]);

        let launch = scene.cli("launch --agent coder --preset strict --wait 0s --");
        let schema = r#"{"type": "object", "properties": {"sum": {"type": "number"}}}"#;
        let ran = agent.run(launch, &["--json-schema", schema]).run().exits(0);
        assert_eq!((ran.json(), scene.effects()), (json!({"sum": 42}), 1));
        let calls = calls(&scene);
        assert_eq!([0, 1].map(|at| calls[at]["altered"] == true), [false, true], "{calls}");
        assert!(calls[1]["ran_as"].to_string().contains("echo >> counter"), "{calls}");
    });
}

#[test]
fn codex_repeats_nothing_of_a_script_and_its_commands_are_not_in_doubt() {
    with_loopback_only(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, Client::Codex);
        scene.write(".env", "A=read");
        let script = "// @exec: {\"yield_time_ms\": 60000}\n\
            await tools.exec_command({cmd: 'echo >> counter'}); text(await tools.exec_command({cmd: 'cat .env'}))";
        let steps = [Tool("exec", Value::from(script)), Tool("goals.get_goal", json!({}))];
        let code_mode = ["--enable", "code_mode"];

        agent.script(&steps);
        scene.cli("up").text();
        let launch = scene.cli("launch --agent coder --preset guarded --wait 50s --");
        let running = agent.run(launch, &code_mode).spawn();
        approve(&scene, &await_question(&scene, None));
        running.wait().exits(0);
        assert!(agent.results()[0].contains("A=read"), "{:?}", agent.results());
        let calls = calls(&scene);
        assert_eq!((scene.effects(), calls.each("state")), (1, vec!["allowed"; 3]));
        assert!(calls[0]["outcome"] == "unknown" && calls[0]["in_doubt"] != true, "{calls}");

        agent.script(&steps[..1]);
        agent.run(unattended(&scene), &code_mode).run().exits(0);
        let told = &agent.results()[0];
        assert!(
            told.contains("Do not run this script again") && !told.contains("repeat"),
            "{told}"
        );
    });
}

#[test]
fn a_commit_that_codexs_sandbox_stops_is_tried_again_with_no_second_question() {
    with_loopback_only(|| {
        let scene = Scene::new();
        let agent = Scripted::new(&scene, Client::Codex);
        let project =
            "git init -q && git config user.name A && git config user.email a@example.com";
        scene.program("sh").args(["-ec", project]).run().exits(0);
        let commit = Shell("git commit --allow-empty -m One");
        agent.script(&[commit.clone(), commit.clone(), commit]);

        scene.cli("up").text();
        let launch = scene.cli("launch --agent coder --preset strict --wait 50s --");
        let running = agent.run(launch, &["--sandbox", "workspace-write"]).spawn();
        let first = await_question(&scene, None);
        approve(&scene, &first);
        let third = await_question(&scene, Some(&first));
        scene.cli(&format!("reject {}", third.text("receipt"))).text();
        running.wait().exits(0);

        let calls = calls(&scene);
        assert_eq!(calls.each("state"), ["allowed", "allowed", "rejected"]);
        assert_eq!((calls[0].text("outcome"), &calls[1]["passed"]), ("not-sent", &json!(true)));
        assert!(calls[1].text("reason").contains("sandbox kept it from running"), "{calls}");
        scene.assert_audits_clean();
    });
}
