//! Openings, framing, schemas and context.

use serde_json::{Value, json};

use super::bridge::greeting;
use super::{Bridge, coding_scene, open_mission, step, with_context};
use crate::harness::{Json, Scene, eventually};

fn inline(revision: &str) -> Value {
    json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
    }})
}

#[test]
fn a_client_may_open_with_any_revision_of_initialize() {
    let scene = Scene::new();
    let known = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"].map(|it| (it, it));
    for (asked, agreed) in known.into_iter().chain([("2099-01-01", "2025-11-25")]) {
        let bridge = Bridge::spawn(scene.cli("mcp serve"));
        let hello = bridge.request("initialize", greeting(asked));
        assert_eq!(hello["result"]["protocolVersion"], agreed, "{hello}");
        assert_eq!(bridge.request("ping", json!({}))["result"], json!({}));
        assert!(bridge.tools().each("name").contains(&"propose"));
    }
}

#[test]
fn a_client_may_open_with_discover() {
    let scene = Scene::new();
    let bridge = Bridge::spawn(scene.cli("mcp serve"));
    let found = bridge.request("server/discover", inline("2026-07-28"));
    let revisions = found["result"]["supportedVersions"].as_array().unwrap();
    assert!(revisions.contains(&json!("2026-07-28")), "{found}");
    let listed = &bridge.request("tools/list", inline("2026-07-28"))["result"];
    assert_eq!(listed["resultType"], "complete");
    assert!(listed["ttlMs"].is_u64() && listed["cacheScope"].is_string(), "{listed}");
    assert_eq!(bridge.request("tools/list", inline("2099-01-01"))["error"]["code"], -32022);
}

#[test]
fn an_unknown_first_method_is_refused_and_the_bridge_lives_on() {
    let scene = Scene::new();
    let bridge = Bridge::spawn(scene.cli("mcp serve"));
    assert_eq!(bridge.request("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(bridge.request("initialize", json!({}))["error"]["code"], -32602);
    assert_eq!(bridge.request("tools/call", json!({"name": 7}))["error"]["code"], -32602);
    assert!(bridge.request("initialize", greeting("2025-06-18"))["result"].is_object());
    assert_eq!(bridge.close().0.len(), 4);
}

#[test]
fn each_unusable_line_gets_one_error_and_the_next_is_served() {
    let scene = Scene::new();
    let bridge = Bridge::spawn(scene.cli("mcp serve"));
    let ping = |bytes: usize| {
        let ping = r#"{"jsonrpc":"2.0","id":"padded","method":"ping"}"#;
        ping.to_owned() + &" ".repeat(bytes - ping.len() - 1)
    };
    let no_id = r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#;
    let lines =
        ["{nope", &"[".repeat(9_999), &ping((1 << 20) + 1), &ping(3 << 20), "[]", no_id, ""];
    lines.iter().for_each(|line| bridge.write(line));
    bridge.write(&ping(1 << 20));
    assert_eq!(bridge.reply("padded")["result"], json!({}));
    let codes: Value = bridge.close().0.iter().map(|it| it["error"]["code"].clone()).collect();
    assert_eq!(codes, json!([-32700, -32700, -32700, -32700, -32600, -32600, null]));
}

#[test]
fn an_id_that_cannot_be_read_is_null_or_absent_as_the_revision_says() {
    let scene = Scene::new();
    for (revision, id) in [("2025-06-18", Some(&Value::Null)), ("2025-11-25", None)] {
        let bridge = Bridge::spawn(scene.cli("mcp serve"));
        bridge.write("{before");
        bridge.request("initialize", greeting(revision));
        bridge.write("{after");
        bridge.write(r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#);
        let messages = bridge.close().0;
        let ids = [0, 2, 3].map(|at| messages[at].get("id"));
        assert_eq!((ids, &messages[3]["error"]["code"]), ([None, id, id], &json!(-32600)));
    }
}

#[test]
fn the_revision_that_has_batches_gets_one_list_for_each() {
    let scene = Scene::new();
    let mut bridge = scene.cli("mcp serve").piped_input().spawn();
    let ask = |id: u32, method: &str| json!({"jsonrpc": "2.0", "id": id, "method": method});
    let mut hello = ask(0, "initialize");
    hello["params"] = greeting("2025-03-26");
    let told = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 4}});
    let mut send = |message: Value, answers: usize| {
        bridge.write(&format!("{message}\n"));
        eventually("the answer", || bridge.printed().matches('\n').count() >= answers);
    };
    send(hello.clone(), 1);
    send(json!([told]), 1);
    send(json!([ask(1, "ping"), told, ask(2, "no/such"), 7, ask(1, "ping"), hello]), 2);
    send(json!([]), 3);
    send((0..101).map(|id| ask(id, "ping")).collect(), 4);
    send(json!([ask(4, "ping"), cancel, ask(5, "ping")]), 5);
    let printed = bridge.wait().exits(0).text();
    let answers: Vec<Value> = printed.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let summed = |it: &Value| format!("{} {}", it["id"], it["error"]["code"]);
    let mut mixed = Vec::from_iter(answers[1].as_array().unwrap().iter().map(summed));
    mixed.sort();
    assert_eq!(mixed, ["0 -32600", "1 -32600", "1 null", "2 -32601", "null -32600"]);
    assert_eq!([&answers[2], &answers[3]].map(summed), ["null -32600"; 2]);
    let mut last = answers[4..].iter().filter_map(Value::as_array).flatten();
    assert!(last.any(|reply| reply["id"] == 5), "{printed}");
}

#[test]
fn with_trace_logging_and_a_noisy_child_only_replies_reach_standard_output() {
    let scene = coding_scene();
    let command = with_context(&scene, scene.cli("mcp serve"), "coder");
    let bridge = Bridge::open(command.env("CHECKREIN_LOG", "trace"));
    let mission = open_mission(&scene, &bridge);
    let quiet = json!({"name": "step", "arguments": step("quiet", &mission, "echo >> counter")});
    for (method, params) in [("tools/call", quiet), ("no/such", json!({})), ("ping", json!(7))] {
        bridge.write(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }
    let receipt = bridge.ok("step", step("loud", &mission, "seq 200000; seq 200000 >&2"));
    assert_eq!(receipt["truncated"], true);
    assert!(receipt.to_string().len() <= 40 << 10);
    let output = receipt["stdout"].text("text");
    assert!(output.starts_with("1\n2\n") && output.ends_with("200000\n"));

    let (messages, log) = bridge.close();
    assert_eq!((messages.len(), scene.effects()), (3, 0));
    assert!(log.contains("TRACE"));
}

#[test]
fn every_schema_is_closed_and_every_change_takes_a_key() {
    let scene = Scene::new();
    let bridge = Bridge::open(scene.cli("mcp serve"));
    for tool in bridge.tools().as_array().unwrap() {
        let schema = &tool["inputSchema"];
        assert_eq!(schema["additionalProperties"], false, "{tool}");
        let has_key = schema["properties"].get("key").is_some();
        assert_eq!(tool["annotations"]["readOnlyHint"], !has_key, "{tool}");
        bridge.fails(tool.text("name"), json!({"agent": "other"}), "unknown_argument");
    }
    let mut mission = super::fixed("k", "true");
    mission["steps"][0]["argv"] = json!(["true"]);
    assert_eq!(bridge.fails("propose", mission, "unknown_argument")["field"], "steps[0]");
    bridge.fails("step", json!({"mission": "a", "action": "exec"}), "missing_argument");
    bridge.fails("stop", json!({"mission": 7}), "bad_argument");
}

#[test]
fn without_both_variables_tools_list_and_calls_say_what_is_missing() {
    let scene = coding_scene();
    let full = || with_context(&scene, scene.cli("mcp serve"), "coder");
    for name in ["CHECKREIN_SOCKET", "CHECKREIN_AGENT"] {
        let unexpanded = full().env(name, format!("${{env:{name}}}"));
        for command in [full().without_env(name), full().env(name, ""), unexpanded] {
            let bridge = Bridge::open(command);
            assert!(bridge.tools().each("name").contains(&"context"));
            let error = bridge.fails("context", json!({}), "no_context");
            assert!(error.text("message").ends_with(&format!(": {name} is not set")), "{error}");
        }
    }
    Bridge::open(full().agent("not a name")).fails("context", json!({}), "no_context");
}

#[test]
fn it_starts_no_daemon_and_finds_one_that_comes_later() {
    let scene = Scene::new();
    let bridge = super::bridge_for(&scene, "coder");
    bridge.fails("context", json!({}), "daemon_not_running");
    assert!(!scene.home.exists());
    scene.cli("up").text();
    assert!(bridge.ok("context", json!({})).text("next").contains("--agent coder"));
}
