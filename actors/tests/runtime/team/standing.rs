//! Standing approvals: what fits, what it costs, and when they end.

use std::rc::Rc;

use checkrein_events::store::MemoryStore;
use checkrein_events::{Clock, OperatorKey};

use crate::harness::*;

fn refunds() -> Value {
    let action = json!({"action": "act", "cents": {"max": 1000, "total": 2500}, "note": {"one_of": ["prod", "staging"]}, "ends": {"any": true}, "order": {"id": {"any": true}}});
    json!({"title": "Refunds", "account": "desk", "expires": "5h", "period": "1h", "count": 5, "actions": [action]})
}

fn refund(cents: impl Into<Value>) -> Value {
    json!({"action": "act", "cents": cents.into(), "note": "prod"})
}

fn mission(steps: &[Value]) -> Value {
    json!({"account": "desk", "steps": steps})
}

impl World {
    async fn standing_by(&self, key: &OperatorKey, document: Value) -> StandingView {
        self.ok(AddStanding::sign(key, self.ok(DraftStanding::new(document)).await)).await
    }

    async fn covers(&self, steps: &[Value]) -> bool {
        self.proposed(mission(steps)).await.mission.state == MissionState::Approved
    }
}

#[test]
fn only_what_fits_is_covered_and_the_rest_is_told_why() {
    scenario(async |world| {
        world.standing_by(&world.key, refunds()).await;
        let misfits = [
            (mission(&[refund(1001)]), "`cents` is 1001"),
            (mission(&[refund(-5)]), "`cents` is -5"),
            (mission(&[refund(1.5)]), "not a whole number"),
            (mission(&[refund("010")]), "not a whole number"),
            (mission(&[refund(u64::MAX)]), "not a whole number"),
            (mission(&[json!({"action": "act", "note": "prod"})]), "`cents` is missing"),
            (mission(&[with(refund(1), "note", "Prod")]), "`note` is not one of"),
            (mission(&[with(refund(1), "bytes", 1)]), "`bytes` is not among"),
            (
                mission(&[with(refund(1), "order", json!({"id": 1, "to": "eve"}))]),
                "`order.to` is not among",
            ),
            (mission(&[with(refund(1), "order", 7)]), "`order` is not among"),
            (mission(&[refund(1), refund(1001)]), "in step 2"),
            (mission(&vec![refund(1000); 3]), "total of `cents` to 3000"),
            (mission(&vec![refund(1); 6]), "count to 6"),
            (with(mission(&[refund(1)]), "pilot", true), "pilot"),
            (open("desk", 1), "picked later"),
        ];
        for (mission, why) in misfits {
            let reviewed = world.proposed(mission).await;
            assert!(
                reviewed.mission.state == MissionState::Proposed
                    && reviewed.not_covered[0].contains(why),
                "{why}: {reviewed:?}"
            );
        }
        world.allow("desk", Some("clerk")).await;
        assert_eq!(
            world
                .agent("clerk")
                .call(Propose::new(mission(&[refund(1)])))
                .await
                .unwrap()
                .mission
                .state,
            MissionState::Proposed
        );
        let covered = world
            .proposed(mission(&[refund("1000"), with(refund(0), "order", json!({"id": [1]}))]))
            .await
            .mission
            .mission;
        assert_eq!(world.ok(Start::and_wait(covered)).await.state, MissionState::Succeeded);
        world.ok(Erase { mission: covered.to_string() }).await;
        let allowed = world.ok(Explain::new(covered.to_string())).await.answers.allowed.text;
        assert!(
            allowed.starts_with("olive, by standing approval") && allowed.ends_with("(Refunds)"),
            "{allowed}"
        );
    });
}

#[test]
fn an_exact_plan_covers_only_itself() {
    scenario(async |world| {
        let steps = [refund(1), refund(2)];
        world
            .standing_by(
                &world.key,
                json!({"account": "desk", "expires": "1h", "count": 2, "steps": steps}),
            )
            .await;
        for other in [&[refund(2), refund(1)][..], &[refund(1)], &[refund(1), refund(2), refund(2)]]
        {
            assert!(!world.covers(other).await);
        }
        assert_eq!(
            [world.covers(&steps).await, world.covers(&steps).await, world.covers(&steps).await],
            [true, true, false]
        );
    });
}

#[test]
fn a_total_holds_against_a_crowd_a_crash_an_unknown_and_the_clock() {
    scenario(async |world| {
        world.standing_by(&world.key, refunds()).await;
        let unknown =
            world.proposed(mission(&[with(refund(500), "ends", "unseen")])).await.mission.mission;
        assert_eq!(world.ok(Start::and_wait(unknown)).await.state, MissionState::Unknown);
        world
            .ok(Reconcile::sign(
                &world.key,
                &world.quarantines().await[0],
                Finding::NotApplied,
                "Not there",
            ))
            .await;
        world.jam().await;
        for _ in 0..40 {
            world.begin(Propose::new(mission(&[refund(1000)])), unwatched()).await;
        }
        world.store.release();
        world.settle().await;
        assert_eq!(["mission-proposed", "mission-covered"].map(|kind| world.count(kind)), [41, 3]);
        world.restart().await;
        assert!(!world.covers(&[refund(1)]).await);
        world.jump(HOUR).await;
        assert!(world.covers(&vec![refund(1000); 2]).await);
        world.clock.set(DAWN);
        assert!(!world.covers(&[refund(501)]).await);
        assert_eq!(world.ok(ListStanding::default()).await.items[0].totals[0].used, 2000);
    });
}

#[test]
fn revoking_stops_what_was_covered_and_the_same_terms_cannot_come_back() {
    scenario(async |world| {
        let standing = world.standing_by(&world.key, refunds()).await;
        let running =
            world.proposed(mission(&[with(refund(1), "ends", "later")])).await.mission.mission;
        let saved = world.proposed(mission(&[refund(1)])).await.mission.mission;
        world.ok(start(running)).await;
        world.settle().await;
        let stopped = world.ok(RevokeStanding::new(standing.standing.short())).await;
        assert_eq!(verdicts(&stopped.stops), [(Cause::Requested, Verdict::Verified); 2]);
        assert_eq!(code(world.call(start(saved)).await), "mission_stopped");
        assert_eq!(
            code(world.call(AddStanding::sign(&world.key, standing.terms)).await),
            "bad_approval"
        );
        assert!(!world.covers(&[refund(1)]).await);
        world.jump(HOUR).await;
        let ended = &world.ok(ListStanding::default()).await.items[0];
        assert_eq!((ended.period_began, ended.totals[0].used), (standing.period_began, 2));
    });
}

#[test]
fn it_ends_with_its_time_and_its_signer_and_covered_missions_cannot_be_saved_up() {
    scenario(async |world| {
        let amy = world.approver("amy").await;
        world.standing_by(&amy.key, refunds()).await;
        let old = world.proposed(mission(&[refund(1)])).await.mission.mission;
        world.jump(HOUR).await;
        assert_eq!(code(world.call(start(old)).await), "standing_ended");
        let recent = world.proposed(mission(&[refund(1)])).await.mission.mission;
        world.ok(world.keys().await.revoke(&world.key, amy.key.public())).await;
        assert_eq!(code(world.call(start(recent)).await), "standing_ended");
        assert!(!world.covers(&[refund(1)]).await);
        world.standing_by(&world.key, refunds()).await;
        world.jump(5 * HOUR).await;
        assert!(!world.covers(&[refund(1)]).await);
    });
}

#[test]
fn only_an_administrators_stands_in_for_a_quorum() {
    scenario(async |world| {
        world.standing_by(&world.approver("amy").await.key, refunds()).await;
        world.needing(None, 2, false).await;
        assert!(!world.covers(&[refund(1)]).await);
        world.standing_by(&world.key, refunds()).await;
        assert!(world.covers(&[refund(1)]).await);
    });
}

#[test]
fn a_restore_ends_it_and_every_token() {
    scenario(async |world| {
        let token = AgentToken::generate(name("clerk"));
        world.standing_by(&world.key, refunds()).await;
        world.ok(IssueToken::new(&token, HOUR)).await;
        let covered = world.proposed(mission(&[refund(1)])).await.mission.mission;
        world.kill(false).await;
        let archive = std::mem::replace(&mut world.store, MemoryStore::new());
        checkrein_actors::restore(
            &archive,
            &world.store,
            world.key.public(),
            "olive",
            world.clock.now(),
            |_| (),
        )
        .await
        .unwrap();
        world.wire = Rc::default();
        world.boot().await.unwrap();
        assert_eq!(world.mission(covered).await.state, MissionState::Unknown);
        assert!(!world.covers(&[refund(1)]).await);
        assert_eq!(code(world.operator().as_bearer(&token)), "bad_token");
    });
}

#[test]
fn a_mistake_in_the_file_is_named() {
    scenario(async |world| {
        let limit =
            |limit: Value| with(refunds(), "actions", json!([{"action": "act", "cents": limit}]));
        let mistakes = [
            (with(refunds(), "expires", Value::Null), "expires"),
            (with(refunds(), "count", 0), "count"),
            (with(refunds(), "perod", "1d"), "perod"),
            (with(refunds(), "period", "1ms"), "period"),
            (with(refunds(), "steps", json!([refund(1)])), "actions"),
            (with(refunds(), "actions", json!([{"action": "acts"}])), "actions[0].action"),
            (limit(json!({"max": 5, "totl": 9})), "actions[0].cents.totl"),
            (limit(json!({"max": 9.99})), "actions[0].cents.max"),
            (limit(json!({"min": 1})), "actions[0].cents"),
            (limit(json!({"min": 6, "max": 5})), "actions[0].cents"),
            (limit(json!({"min": -1, "total": 5})), "actions[0].cents"),
            (limit(json!({"one_of": []})), "actions[0].cents"),
            (limit(json!({"any": false})), "actions[0].cents"),
        ];
        for (document, field) in mistakes {
            assert_eq!(
                world.call(DraftStanding::new(document)).await.unwrap_err().field.as_deref(),
                Some(field)
            );
        }
    });
}
