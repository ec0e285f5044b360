//! What a character can be told to do, what counts as having done it, and what may be certified.

use serde_json::{Value, json};

use super::{ACTIONS, Bot, PATIENT, assert_evidence, npc};
use crate::harness::{Json, Ran};

fn certify(bot: &Bot, action: &str, receipt: &Value) -> Ran {
    let receipt = receipt.text("receipt");
    bot.scene.cli(&format!("certify scout {action} --receipt {receipt} --json")).run()
}

#[test]
fn each_capability_succeeds_on_what_is_seen_and_repeats_within_its_bounds() {
    let bot = Bot::new(json!({
        "npcs": [
            npc(1, "Rat", [103, 97], 3),
            npc(2, "Rat", [107, 102], 3),
            npc(4, "Rat", [110, 110], 3),
            npc(5, "Goblin", [106, 106], 100_000),
        ],
        "players": [{"index": 7, "name": "Ranger", "tile": [95, 95]}],
        "ground": [{"id": 526, "name": "Bones", "tile": [104, 104]}],
    }))
    .connected(PATIENT);
    let steps = [
        json!({"action": "observe"}),
        json!({"action": "walk", "via": [[97, 100]], "to": [103, 100], "times": 2}),
        json!({"action": "defeat", "npc": "rat", "times": 2, "area": [100, 100, 110, 110], "within": "10m"}),
        json!({"action": "attack", "npc": "Goblin"}),
        json!({"action": "pick_up", "item": "Bones"}),
        json!({"action": "follow", "player": "ranger", "for": "200ms"}),
        json!({"action": "idle"}),
    ];
    let receipts = bot.begin(&steps).wait().exits(0).json()["receipts"].take();
    let seen = &receipts[0]["result"];
    assert_eq!((&seen["state"]["tile"], &seen["orders"]), (&json!([100, 100]), &json!(0)));
    let unhurt = json!({"index": 1, "name": "Rat", "tile": [103, 97], "health": null, "attack": 2});
    assert_eq!((&seen["state"]["npcs"][0], &seen["simulated"]), (&unhurt, &json!(false)));
    assert_evidence(&receipts[1], "2 of 2 times: it stood at 103,100");
    assert_eq!(receipts[1]["result"]["orders"], 4);
    assert_evidence(&receipts[2], "2 of 2 times: it struck rat 2, which fell to 0 health");
    assert_evidence(&receipts[3], "strike Goblin 5; then it stood");
    let why = bot.scene.cli(&format!("why {}", receipts[3].text("receipt"))).run();
    why.says(&["Yes, but not by itself.", "the character was halted"]);
    assert_evidence(&receipts[4], "it had 0 Bones, and then 1");
    assert_evidence(&receipts[5], "following ranger");
    assert_evidence(&receipts[6], "with no route or target");

    let world = bot.world.now();
    // The nearest rat was outside the area, and the next came back under the same index.
    assert_eq!(world["defeated"], json!([2, 2]));
    assert_eq!(world["carried"].each("name"), ["Coins", "Bones"]);
    assert_eq!((&world["tile"], &world["facing"]), (&json!([96, 96]), &json!(-1)));
    bot.scene.assert_audits_clean();
}

/// Tables, doors and a client without `interactPlayer` are as in rs-sdk at revision 220328b.
#[test]
fn picking_up_and_following_go_by_a_route_and_send_nothing_where_there_is_none() {
    let bot = Bot::new(json!({
        "lacks": ["interactPlayer"],
        "players": [
            {"index": 7, "name": "Ranger", "tile": [95, 98]},
            {"index": 8, "name": "Hermit", "tile": [102, 95], "shutIn": true},
        ],
        "ground": [
            {"id": 1931, "name": "Pot", "tile": [101, 101], "shutIn": true},
            {"id": 1931, "name": "Pot", "tile": [104, 108], "onTable": true},
        ],
    }))
    .connected(PATIENT);
    assert_eq!(bot.scene.show("scout")["availability"]["follow"]["state"], "available");
    let pick_up = json!({"action": "pick_up", "item": "Pot"});
    let follow = |player| json!({"action": "follow", "player": player, "for": "200ms"});
    let mut ran = bot.begin(&[pick_up.clone(), follow("ranger")]).wait().exits(0).json();
    let receipts = ran["receipts"].take();
    assert_evidence(&receipts[0], "and then 1 in 3 fresh readings; then it stood at 104,107");
    assert_evidence(&receipts[1], "following ranger");

    assert_eq!(bot.world.set(json!({"orders": []}))["tile"], json!([96, 99]));
    for (step, target) in [(pick_up, "any Pot in sight"), (follow("hermit"), "hermit")] {
        let receipt = bot.pilot(step, 1);
        assert_evidence(&receipt, &format!("there is no route to {target}"));
        assert_eq!((receipt.text("outcome"), &bot.world.now()["orders"]), ("not-sent", &json!([])));
    }
}

#[test]
fn neither_a_queued_packet_nor_a_simulation_nor_a_certificate_stands_in_for_the_world() {
    let lacks = ["interactPlayer", "writePacketOpcode"];
    let bot = Bot::new(json!({"deaf": true, "lacks": lacks})).connected(PATIENT);
    let (scene, world) = (&bot.scene, &bot.world);
    let walk = |x: i32| json!({"action": "walk", "to": [x, 100]});
    scene.cli("show scout").run().says(&["follow: unknown, since the client lacks interactPlayer"]);
    let page = scene.console_page("/show?id=scout");
    assert!(page.contains("<dt>follow</dt><dd>Unknown, since the client lacks interactPlayer"));
    assert!(page.contains("<dt>walk</dt><dd>Available"), "{page}");

    let ignored = bot.pilot(walk(103), 1);
    assert_evidence(&ignored, "it came to 100,100, and no nearer to 103,100");
    assert_eq!(world.now()["orders"][0], "walk");
    certify(&bot, "walk", &ignored).exits(3).says(&["its outcome is failed"]);

    world.set(json!({"deaf": false, "simulated": true}));
    let simulated = bot.pilot(walk(103), 0);
    assert_eq!(simulated["result"]["simulated"], true);
    assert_evidence(&simulated, "simulated: it stood at 103,100");
    certify(&bot, "walk", &simulated).exits(3).says(&["simulated run"]);
    scene.play("scout", &[walk(100)]).exits(3).error("not_certified");

    world.set(json!({"simulated": false}));
    certify(&bot, "walk", &bot.pilot(walk(100), 0)).exits(0);
    scene.play("scout", &[walk(102)]).exits(0);

    for (member, lacks) in [("walkTo", "walkTo"), ("randomIn", "a count of the server's packets")] {
        world.set(json!({"lacks": [member], "orders": []}));
        let refused = scene.play("scout", &[walk(100)]).exits(3).json()["receipts"][0].take();
        assert_eq!(refused.text("outcome"), "not-sent");
        assert_evidence(&refused, lacks);
        let account = scene.show("scout");
        assert_eq!(account["certified"], json!(["walk"]));
        assert_eq!(account["availability"]["walk"], json!({"state": "unknown", "lacks": lacks}));
        assert_eq!(world.now()["orders"], json!([]));
    }
    scene.assert_audits_clean();
}

#[test]
fn an_agent_is_told_each_actions_arguments() {
    let bot = Bot::new(json!({}));
    bot.enroll("");
    bot.scene.cli(&format!("grant scout --allow {ACTIONS} --for 1h --agent coder")).text();
    let context = crate::mcp::context_of(&bot.scene, "coder");
    for action in ACTIONS.split(',') {
        assert!(context["actions"].text(action).contains("within"), "{action}: {context}");
    }
}

#[test]
fn a_step_that_gives_no_order_for_want_of_a_target_is_not_sent() {
    let bot = Bot::new(json!({})).connected(PATIENT);
    let receipt = bot.pilot(json!({"action": "follow", "player": "ranger", "for": "200ms"}), 1);
    assert_evidence(&receipt, "ranger is not in sight");
    assert_eq!((receipt.text("outcome"), &bot.world.now()["orders"]), ("not-sent", &json!([])));
    bot.scene.assert_audits_clean();
}
