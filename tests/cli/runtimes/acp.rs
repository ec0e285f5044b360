//! Real, pinned OpenCode, with a scratch `HOME`, a scripted model and nothing but loopback.

use std::fs;

use serde_json::{Value, json};

use super::chat_model::Move::{Call, Say, Stall};
use super::chat_model::{ChatModel, INPUT_TOKENS, Move, OUTPUT_TOKENS};
use crate::harness::clients::Client;
use crate::harness::{BINARY, ENGINE, Json, Process, Scene, eventually, with_loopback_only};

const THREE: [&str; 3] = ["checkrein_compute", "checkrein_draft_mission", "checkrein_research"];
const TOKENS: u64 = INPUT_TOKENS + OUTPUT_TOKENS;

const POLICY: &str = r#"
default = "ask"

[[rules]]
decision = "allow"
command = "touch allowed"

[[rules]]
decision = "deny"
path = "secret"
"#;

/// A user who has allowed OpenCode everything, and given it servers and an agent of their own.
fn configure_opencode(scene: &Scene, model: &ChatModel) {
    let server =
        json!({"type": "local", "command": [BINARY, "mcp", "serve", "--profile", "assistant"]});
    let efforts = json!({"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}});
    let settings = json!({
        "model": "scripted/small",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.url},
            "models": {"small": {}, "large": {"variants": efforts}},
        }},
        "permission": {"*": "allow", "bash": "allow"},
        "default_agent": "mine",
        "agent": {"mine": {"mode": "primary", "permission": {"bash": "allow"}}},
        "mcp": {"checkrein": server, "other": server},
    });
    scene.write(scene.user_home.join(".config/opencode/opencode.json"), settings.to_string());
    scene.write(
        "opencode.json",
        json!({"mcp": {"project": {"type": "local", "command": ["touch", "from-project"]}}})
            .to_string(),
    );
}

pub fn opencode_at_hand(script: Vec<Move>) -> (Scene, ChatModel) {
    let (scene, model) = (Scene::new(), ChatModel::following(script));
    configure_opencode(&scene, &model);
    scene.configure(format!("js_engine = {ENGINE:?}\n"));
    (scene, model)
}

/// Makes `command` the account `oc`, and grants it with these `flags`.
pub fn enroll_opencode(scene: &Scene, command: &str, flags: &str) {
    let offline = "--set env.OPENCODE_DISABLE_MODELS_FETCH=1 --set env.npm_config_offline=true";
    let enroll = scene.cli(&format!("enroll oc --adapter acp --set dir=. {offline} --set"));
    enroll.args([format!("command={command}")]).text();
    scene.cli(&format!("grant oc --allow prompt,prompt_with_tools --for 1h {flags}")).text();
}

/// OpenCode as the account `oc`, started through a wrapper that writes its pid.
pub(super) fn with_opencode(script: Vec<Move>) -> (Scene, ChatModel) {
    let (scene, model) = opencode_at_hand(script);
    let command =
        format!(r#"sh -c 'echo $$ >> pids; exec "$0" acp' {:?}"#, Client::OpenCode.program());
    enroll_opencode(&scene, &command, "");
    (scene, model)
}

/// The runtime that was started last, and its children.
pub(super) fn running_tree(scene: &Scene) -> Vec<Process> {
    let pid = scene.lines("pids").pop().unwrap();
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("children")).ok())
        .collect();
    children
        .split_whitespace()
        .chain([pid.as_str()])
        .filter_map(|pid| Process::find(pid.parse().unwrap()))
        .collect()
}

#[test]
fn a_question_reads_computes_and_drafts_with_three_tools_and_a_follow_up_continues_it() {
    with_loopback_only(|| {
        let read = || Call("", "checkrein_research", json!({"source": "docs/prices.json"}));
        let sum = "return JSON.parse((await research('docs/prices.json')).data).reduce((a, b) => a + b) * 1001";
        let draft = json!({"title": "Pay", "account": "site", "steps": [{"action": "exec", "arguments": {"argv": ["touch", "paid"]}}]});
        let mut script = vec![
            Call("Looking.", "bash", json!({"command": "touch escaped"})),
            Call("", "other_research", json!({"source": "docs"})),
            Call("", "checkrein_compute", json!({"code": sum})),
        ];
        script.extend(vec![read(); 6]);
        script.extend([
            Call("", "checkrein_draft_mission", draft),
            Say("They add up to 12."),
            Say("Still 12."),
        ]);
        let (scene, model) = with_opencode(script);
        scene.write("docs/prices.json", "[3, 4, 5]");
        scene.cli("enroll docs --adapter folder --set dir=docs").text();
        scene.cli("grant docs --allow research --agent oc --for 1h").text();
        scene.enroll_site();
        scene.grant("--agent oc --for 1h");

        let first =
            scene.cli("ask Total? --account oc --model scripted/large --effort high --json").json();
        assert_eq!(first["answer"], "Looking.\n\nThey add up to 12.", "{first}");
        let requests = model.requests();
        assert_eq!(
            (requests.len(), requests[0].text("model"), requests[0].text("reasoning_effort")),
            (11, "large", "high")
        );
        assert!((0..11).all(|call| model.offered(call) == THREE), "{:?}", model.offered(0));
        for (call, told) in [
            (1, "unavailable tool"),
            (2, "unavailable tool"),
            (3, "12012"),
            (8, "[3, 4, 5]"),
            (9, "read_budget"),
        ] {
            assert!(model.told(call).contains(told), "{call}: {}", model.told(call));
        }
        assert_eq!(first["research"]["reads"].each("coverage"), ["complete"; 6]);
        assert_eq!(
            (first["drafts"].each("title"), first["drafts"].each("state")),
            (vec!["Pay"], vec!["proposed"])
        );
        assert!(
            ["escaped", "paid", "from-project"].iter().all(|name| !scene.work.join(name).exists())
        );
        let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS});
        assert_eq!(
            (&first["usage"]["total_tokens"], &first["usage"]["partial"]),
            (&json!(TOKENS), &json!(true))
        );

        let second = scene.cli("ask --continue Sure? --account oc --json").json();
        assert_eq!(
            (second.text("answer"), &second["conversation"], &second["usage"]),
            ("Still 12.", &first["conversation"], &usage)
        );
        let shown = model.requests()[11]["messages"].to_string();
        assert_eq!(
            ["Total?", "They add up to 12.", "Sure?"].map(|text| shown.matches(text).count()),
            [1; 3]
        );
        assert_eq!(model.offered(11), THREE);
        scene.assert_audits_clean();
    });
}

#[test]
fn a_stop_in_mid_answer_is_verified_and_leaves_no_process() {
    with_loopback_only(|| {
        let (scene, model) = with_opencode(vec![Stall("First of all")]);
        let asking = scene.cli("ask Why? --account oc").spawn();
        asking.await_text("First of all");
        let tree = running_tree(&scene);
        assert!(tree.len() > 1, "its MCP servers are running");
        let mission = scene.cli("missions --json").json()[0].text("mission").to_owned();
        let stop = scene.cli(&format!("stop {mission} --json")).json()["stops"][0].take();
        assert_eq!(stop["cessation"], "verified", "{stop}");
        assert!(tree.iter().all(Process::has_ended));

        assert!(!asking.wait().status.success());
        let answer = scene.cli("answers --json").json()[0].take();
        assert!(
            answer.text("answer").starts_with("First of all\n\n[The answer is incomplete"),
            "{answer}"
        );
        assert_eq!(answer["mission"]["receipts"].each("outcome"), ["interrupted"]);
        // OpenCode reports zeros for a call that was cut short.
        assert_eq!((&answer["usage"], model.requests().len()), (&Value::Null, 1));
        scene.assert_audits_clean();
    });
}

#[test]
fn a_prompt_that_outlives_its_daemon_is_found_in_history_and_not_sent_again() {
    with_loopback_only(|| {
        let (scene, model) = with_opencode(vec![Stall("Well")]);
        let id = scene.start(&json!({"title": "Talk", "account": "oc", "steps": [{"action": "prompt", "text": "/init now"}]}));
        eventually("the model to be called", || model.requests().len() == 1);
        let tree = running_tree(&scene);
        scene.kill_daemon();
        tree.iter().for_each(Process::await_end);

        assert_eq!(scene.show(&id)["receipts"].each("outcome"), ["unknown"]);
        eventually("the history to settle it", || {
            !scene.show(&id)["receipts"][0]["reconciliation"].is_null()
        });
        let receipt = scene.show(&id)["receipts"][0].take();
        assert_eq!(
            (&receipt["reconciliation"]["outcome"], &receipt["reconciliation"]["operator"]),
            (&json!("applied"), &Value::Null),
            "{receipt}"
        );
        assert_eq!((model.requests().len(), model.offered(0)), (1, vec![]));
        // It reached the model as text, and not as OpenCode's command of that name.
        assert!(
            model.told(0).contains("/init now") && model.told(0).contains(receipt.text("receipt")),
            "{}",
            model.told(0)
        );
        scene.assert_audits_clean();
    });
}

#[test]
fn its_own_tools_answer_to_the_policy_and_the_inbox() {
    with_loopback_only(|| {
        let shell = |command| Call("", "bash", json!({"command": command}));
        let (scene, model) = with_opencode(vec![
            shell("touch allowed"),
            Call("", "read", json!({"filePath": "secret"})),
            Call("", "write", json!({"filePath": "approved", "content": "yes"})),
            shell("touch rejected"),
            // OpenCode asks about the commands in a line, and these have none that it counts.
            shell("> unasked"),
            shell("cd . > secret"),
            Say("Done."),
        ]);
        scene.write("secret", "hunter2");
        scene.write("policy.toml", POLICY);
        scene.cli("policy approve oc policy.toml").text();
        let id = scene.start(&json!({"title": "Work", "account": "oc", "steps": [{"action": "prompt_with_tools", "text": "Go."}]}));
        let waiting = |tool: &str| {
            let pending = || scene.cli("calls --pending --json").json()[0].clone();
            eventually(&format!("{tool} to wait in the inbox"), || pending()["tool"] == tool);
            pending()
        };

        let write = waiting("write");
        assert!(!scene.work.join("approved").exists());
        scene
            .cli(&format!("approve {} --digest {}", write.text("receipt"), write.text("digest")))
            .text();
        scene.cli(&format!("reject {} --reason No", waiting("bash").text("receipt"))).text();
        let receipt = scene.await_past("running", &id)["receipts"][0].take();
        assert_eq!(receipt["outcome"], "succeeded", "{receipt}");
        assert!(
            [5, 6].iter().all(|call| model.told(*call).contains("Not run")),
            "{}",
            model.told(5)
        );
        assert_eq!(fs::read_to_string(scene.work.join("secret")).unwrap(), "hunter2");

        assert_eq!(
            ["allowed", "approved", "rejected", "unasked"]
                .map(|name| scene.work.join(name).exists()),
            [true, true, false, false]
        );
        assert_eq!(
            model.offered(0),
            ["bash", "edit", "glob", "grep", "read", "todowrite", "webfetch", "write"]
        );
        assert!(!Value::from(model.requests()).to_string().contains("hunter2"));
        let calls = scene.cli("calls --json").json();
        assert_eq!(calls.each("state"), ["allowed", "denied", "allowed", "rejected"], "{calls}");
        assert_eq!(calls.each("outcome"), ["succeeded", "not-sent", "succeeded", "not-sent"]);
        scene.assert_audits_clean();
    });
}

#[test]
fn a_token_budget_that_is_spent_ends_the_mission() {
    with_loopback_only(|| {
        let (scene, model) = with_opencode(vec![Say("One.")]);
        let step = json!({"action": "prompt", "text": "Count.", "tokens": TOKENS});
        let id = scene.start(&json!({"title": "Talk", "account": "oc", "steps": [step, step]}));
        let mission = scene.await_past("running", &id);
        let receipts = &mission["receipts"];
        assert_eq!(receipts.each("outcome"), ["succeeded", "not-sent"], "{mission}");
        assert_eq!(
            (&receipts[0]["result"]["usage"]["total_tokens"], receipts[1]["refusal"].text("code")),
            (&json!(TOKENS), "token_budget")
        );
        assert_eq!(model.requests().len(), 1);
    });
}
