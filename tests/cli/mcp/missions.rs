//! Missions through the bridge, with an agent's authority and no more.

use serde_json::json;

use super::{Bridge, bridge_for, coding_scene, fixed, open_mission, step};
use crate::harness::{HOLD, Json, eventually};

const PAY: &str = "echo paid >> counter; echo done";

#[test]
fn a_proposal_is_pending_at_once_and_an_identical_retry_collects_the_decision() {
    let scene = coding_scene();
    let bridge = bridge_for(&scene, "coder");
    let context = bridge.ok("context", json!({}));
    assert_eq!(context["grants"].each("account"), ["site"]);
    assert!(context["actions"].text("exec").contains("argv"));

    let pending = bridge.ok("propose", fixed("pay", PAY));
    let mission = json!({"mission": pending["mission"]});
    assert_eq!(pending["decision"], "pending");
    assert_eq!(bridge.ok("propose", fixed("pay", PAY)), pending);
    bridge.fails("propose", fixed("pay", "true"), "key_conflict");
    bridge.fails("start", mission.clone(), "not_approved");

    for command in pending["operator_runs"].as_array().unwrap() {
        scene.cli(command.as_str().unwrap().strip_prefix("checkrein ").unwrap()).text();
    }
    assert_eq!(bridge.ok("propose", fixed("pay", PAY))["decision"], "approved");
    assert_eq!(scene.effects(), 0);
    for _ in 0..2 {
        let ended = bridge.ok("start", mission.clone());
        assert_eq!(ended["state"], "succeeded");
        assert_eq!(ended["receipts"][0]["stdout"]["text"], "done\n");
    }
    let receipts = bridge.ok("receipts", mission)["receipts"].take();
    assert_eq!((receipts.each("outcome"), scene.effects()), (vec!["succeeded"], 1));
    let shown = bridge.ok("status", json!({"id": receipts[0]["receipt"]}));
    assert_eq!(shown["stdout"]["text"], "done\n");
    scene.assert_audits_clean();
}

#[test]
fn rejected_and_expired_are_told_apart_from_pending() {
    let scene = coding_scene();
    let bridge = bridge_for(&scene, "coder");
    let id = bridge.ok("propose", fixed("no", PAY))["mission"].take();
    scene.cli("reject --reason Later").args(id.as_str()).text();
    let rejected = bridge.ok("propose", fixed("no", PAY));
    assert_eq!((rejected.text("decision"), rejected.text("rejection")), ("rejected", "Later"));

    let mut brief = fixed("late", PAY);
    brief["deadline"] = "1s".into();
    eventually("it to expire", || bridge.ok("propose", brief.clone())["decision"] == "expired");
    assert!(bridge.ok("propose", brief).text("next").starts_with("Expired, not run"));
    let listed = bridge.ok("status", json!({}));
    assert_eq!(listed["missions"].each("decision"), ["expired", "rejected"]);
}

#[test]
fn a_step_is_taken_once_for_each_key_until_the_mission_is_finished() {
    let scene = coding_scene();
    let bridge = bridge_for(&scene, "coder");
    let mission = open_mission(&scene, &bridge);
    let receipt = bridge.ok("step", step("one", &mission, PAY));
    assert_eq!(bridge_for(&scene, "coder").ok("step", step("one", &mission, PAY)), receipt);
    assert_eq!(bridge.ok("step", step("two", &mission, "exit 3"))["outcome"], "failed");
    let finished = bridge.ok("finish", json!({"mission": mission}));
    assert_eq!((finished.text("state"), &finished["turns_taken"]), ("succeeded", &json!(2)));
    bridge.fails("step", step("three", &mission, PAY), "mission_over");
    assert_eq!(scene.effects(), 1);
}

#[test]
fn no_tool_approves_even_on_the_operators_socket() {
    let scene = coding_scene();
    let socket = scene.home.join("run/operator.sock");
    let bridge =
        Bridge::open(scene.cli("mcp serve").agent("coder").env("CHECKREIN_SOCKET", socket));
    let names = "context propose start step finish stop status receipts research_open research_read \
        research_report compute delegate task_say task_inbox task_status task_cancel";
    assert_eq!(bridge.tools().each("name").join(" "), names);

    let pending = bridge.ok("propose", fixed("pay", PAY));
    assert_eq!(pending["agent"], "coder");
    let approval = json!({"mission": pending["mission"], "digest": pending["digest"]});
    for tool in ["approve", "approve-and-start", "grant", "call"] {
        let error = bridge.reply(&bridge.begin(tool, approval.clone()))["error"].take();
        assert_eq!((&error["code"], error["data"].text("code")), (&json!(-32602), "unknown_tool"));
    }
    assert_eq!(bridge.request("approve", approval.clone())["error"]["code"], -32601);
    bridge.fails("start", approval, "unknown_argument");
    let mut named = fixed("named", PAY);
    named["approver"] = "root".into();
    bridge.fails("propose", named, "unknown_argument");
    bridge.fails("start", json!({"mission": pending["mission"]}), "not_approved");
    assert_eq!(scene.show(pending.text("mission"))["state"], "proposed");
}

#[test]
fn an_agent_stops_its_own_mission_and_cannot_reach_anothers() {
    let scene = coding_scene();
    let (coder, other) = (bridge_for(&scene, "coder"), bridge_for(&scene, "other"));
    let id = scene.approve(&coder.ok("propose", fixed("hold", HOLD)));
    assert_eq!(coder.ok("start", json!({"mission": id, "wait": false}))["state"], "running");
    scene.await_processes::<1>();
    other.fails("stop", json!({"mission": id}), "no_such_mission");
    other.fails("status", json!({"id": id}), "no_such_id");
    assert_eq!(other.ok("receipts", json!({}))["receipts"], json!([]));
    assert_eq!(coder.ok("stop", json!({"mission": id}))["stops"].each("cessation"), ["verified"]);
}
