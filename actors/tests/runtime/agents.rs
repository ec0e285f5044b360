//! An agent works within its grant, on its own missions, and is never an operator.

use checkrein_events::{MissionId, Principal, Result};

use crate::harness::*;

const OPERATOR_CALLS: &str = "enroll connect disconnect certify reconcile look-up grant revoke operators add-operator revoke-operator rotate-operator assign-role issue-token revoke-token tokens draft-standing add-standing revoke-standing approve approve-and-start reject pose-question answer-question answers bind-owner enroll-and-bind owners decide-message accept-task settle-task approve-policy approve-tool-call reject-tool-call gateways settle-session stop-all resume erase erase-by-age draft-pruning prune tree inspect actor-log restart prove refusals activity agents adapters last-stop-all accounts notices log kept-log entries audit";

async fn by_name(agent: &Agent, call: &str, request: Value) -> Result<Value> {
    let request = serde_json::value::to_raw_value(&request).unwrap();
    let reply = agent.call_json(call, &request, Options::default()).await?;
    Ok(serde_json::from_str(reply.get()).unwrap())
}

async fn approved_for(world: &World, agent: &str, mission: Value) -> MissionId {
    world.allow("desk", Some(agent)).await;
    world.approve(&world.agent(agent).call(Propose::new(mission)).await.unwrap()).await
}

#[test]
fn an_agent_proposes_steps_and_stops_its_own_work_under_its_own_name() {
    scenario(async |world| {
        let (ada, mission) =
            (world.agent("ada"), approved_for(world, "ada", open("desk", 9)).await);
        let receipt = by_name(&ada, Step::NAME, json!(step(mission, "well"))).await.unwrap();
        assert_eq!([&receipt["outcome"], &receipt["approver"]], ["succeeded", "olive"]);
        let stopped = ada.call(stop(mission)).await.unwrap();
        assert_eq!(stopped.stops[0].by, Some(Principal::Agent(name("ada"))));
    });
}

#[test]
fn promise_09_an_agent_is_refused_every_operators_call_even_with_a_true_signature() {
    scenario(async |world| {
        world.allow("desk", Some("ada")).await;
        let ada = world.agent("ada");
        let reviewed = ada.call(Propose::new(fixed("desk", &["well"]))).await.unwrap();
        let (approve, head) = (json!(reviewed.approve(&world.key)), world.head());

        // The refusal of an unknown call lists every call, so a new one cannot be missed here.
        let listing = by_name(&ada, &"?".repeat(40), json!({})).await.unwrap_err().hint.clone();
        let mut refused = Vec::new();
        for call in listing.trim_start_matches("Use one of: ").trim_end_matches('.').split(", ") {
            if code(by_name(&ada, call, approve.clone()).await) == "operator_only" {
                refused.push(call);
            }
        }
        assert_eq!(refused.join(" "), OPERATOR_CALLS);
        assert_eq!(world.head(), head);
    });
}

#[test]
fn promise_09_identity_comes_from_the_connection_and_no_field_can_claim_another() {
    scenario(async |world| {
        approved_for(world, "ada", open("desk", 1)).await;
        let bob = world.agent("bob");
        let as_ada = Propose::new(with(open("desk", 1), "agent", "ada"));
        assert_eq!(code(bob.call(as_ada).await), "unknown_field");
        let as_ada = json!({ "mission": open("desk", 1), "by": { "agent": "ada" } });
        assert_eq!(code(by_name(&bob, Propose::NAME, as_ada).await), "bad_request");
        let page =
            by_name(&bob, "missions", json!({ "filter": { "agent": "ada" } })).await.unwrap();
        assert_eq!(page["items"], json!([]));
        assert_eq!(
            code(world.agent("olive").call(Propose::new(open("desk", 1))).await),
            "no_grant"
        );
    });
}

#[test]
fn promise_09_an_agent_cannot_enrol_or_grant_by_way_of_a_directory() {
    scenario(async |world| {
        let (mission, directory) = (json!({ "steps": [{ "action": "act" }] }), Some("/srv".into()));
        let propose = Propose { mission, directory, ready_now: false };
        assert_eq!(code(world.agent("ada").call(propose.clone()).await), "missing_field");
        world.ok(propose.clone()).await;
        assert_eq!(code(world.agent("ada").call(propose).await), "no_grant");
    });
}

#[test]
fn promise_09_an_agent_can_neither_see_nor_touch_anothers_work() {
    scenario(async |world| {
        let adas = approved_for(world, "ada", open("desk", 9)).await;
        world.agent("ada").call(step(adas, "unseen")).await.unwrap();
        let operators = world.approved(open("desk", 9)).await;
        let (own_grant, bob) = (world.allow("desk", Some("bob")).await, world.agent("bob"));

        for mission in [adas, operators] {
            for call in ["review", "start", "finish", "wait", "stop"] {
                let answer = by_name(&bob, call, json!({ "mission": mission })).await;
                assert_eq!(code(answer), "no_such_mission", "{call}");
            }
            assert_eq!(code(bob.call(step(mission, "well")).await), "no_such_mission");
        }
        for id in
            [adas.short(), adas.receipt(1).to_string(), world.grant.to_string(), "desk".into()]
        {
            assert_eq!(code(bob.call(Show { id: id.clone() }).await), "no_such_id");
            assert_eq!(code(bob.call(Why { receipt: id }).await), "no_such_receipt");
        }
        for list in ["missions", "receipts", "quarantine"] {
            assert_eq!(by_name(&bob, list, json!({})).await.unwrap()["items"], json!([]));
        }
        let grants = bob.call(ListGrants::default()).await.unwrap().items;
        assert_eq!(Vec::from_iter(grants.iter().map(|view| view.grant)), [own_grant]);
        assert!(bob.call(Status {}).await.unwrap().quarantined.is_empty());
    });
}

#[test]
fn an_agent_with_no_grant_gets_no_look_at_the_account() {
    scenario(async |world| {
        let proposal = world.agent("eve").call(Propose::new(fixed("desk", &["well"]))).await;
        assert_eq!(code(proposal), "no_grant");
        assert_eq!(world.wire.times(Point::Prepare), 0);
    });
}
