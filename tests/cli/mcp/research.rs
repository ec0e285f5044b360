//! Research turns through the bridge.

use serde_json::json;

use super::bridge_for;
use crate::harness::{ENGINE, Json, Scene};

#[test]
fn a_question_is_read_computed_and_reported_within_a_grant() {
    let scene = Scene::new();
    scene.configure(format!("js_engine = {ENGINE:?}"));
    scene.write("docs/prices.json", "[3, 4, 5]");
    scene.cli("enroll docs --adapter folder --set dir=docs").text();
    let bridge = bridge_for(&scene, "bot");
    let turn = bridge.ok("research_open", json!({"key": "open", "question": "Prices?"}));
    let turn = turn.text("research");
    let read = json!({"key": "read", "source": "docs/prices.json", "research": turn});
    bridge.fails("research_read", read.clone(), "no_grant");

    scene.cli("grant docs --allow research --for 1h --agent bot").text();
    for _ in 0..2 {
        assert_eq!(bridge.ok("research_read", read.clone())["data"], "[3, 4, 5]");
    }
    let code = "return JSON.parse((await research('docs/prices.json')).data)[input.at]";
    let sum = json!({"key": "pick", "code": code, "input": {"at": 2}, "research": turn});
    let calculation = bridge.ok("compute", sum);
    assert_eq!((calculation.text("label"), &calculation["value"]), ("calculation", &json!(5)));
    let report = json!({"key": "report", "research": turn, "text": "Five."});
    let reported = bridge.ok("research_report", report);
    assert_eq!((reported.text("state"), &reported["reads_left"]), ("reported", &json!(4)));
}
