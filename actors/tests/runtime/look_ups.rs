//! Recovery without a person: a start waits for no remote system, and a quarantine lifts when that comes back.

use checkrein_actors::ActorName;
use checkrein_adapters::Lookup;
use tokio::time::Instant;

use crate::harness::*;

fn remember(world: &World) {
    let found = Lookup { finding: Finding::Applied, evidence: "it is in the history".into() };
    world.wire.history.replace(Some(found));
}

#[test]
fn a_look_up_is_tried_again_after_longer_and_longer_pauses_and_after_a_restart() {
    scenario(async |world| {
        world.ran(fixed("desk", &["unseen"])).await;
        // They come at once, and then after 1, 2, 4, 8 and 16 seconds.
        world.pass(MINUTE).await;
        assert_eq!(world.wire.times(Point::LookUp), 6);
        world.crash(&ActorName::Turn(name("desk"))).await;
        assert!(world.wire.times(Point::LookUp) > 6);

        world.kill(false).await;
        remember(world);
        world.boot().await.unwrap();
        world.pass(SECOND).await;
        assert_eq!(world.quarantines().await, []);
        let asked = world.wire.times(Point::LookUp);
        world.pass(10 * MINUTE).await;
        assert_eq!(world.wire.times(Point::LookUp), asked);
    });
}

#[test]
fn a_start_does_not_wait_for_a_remote_that_is_down_and_its_quarantine_lifts_when_it_is_back() {
    scenario(async |world| {
        let mission = world.started(fixed("desk", &["later"])).await;
        world.kill(false).await;
        world.wire.hold(Point::Stop);
        let began = Instant::now();
        world.boot().await.unwrap();
        assert!(began.elapsed() < SECOND / 100, "{:?}", began.elapsed());
        assert_eq!(world.mission(mission).await.state, MissionState::Running);

        remember(world);
        world.pass(MINUTE).await;
        assert_eq!(
            verdicts(&world.mission(mission).await.stop),
            [(Cause::Restart, Verdict::Unknown)]
        );
        // Its history alone settles nothing while the work may still be going on.
        assert_eq!((world.quarantines().await.len(), world.wire.times(Point::LookUp)), (1, 0));

        let head = world.head();
        world.wire.release(Point::Stop);
        world.pass(MINUTE).await;
        assert_eq!(world.kinds_after(head), ["rest-observed", "account-reconciled"]);
        let note =
            world.mission(mission).await.receipts.remove(0).reconciliation.unwrap().note.unwrap();
        assert!(note.contains("in the history") && note.contains("at rest"), "{note}");
        assert!(!world.ok(StopAll {}).await.may_still_run());
    });
}

#[test]
fn a_look_up_can_be_asked_for() {
    scenario(async |world| {
        let known = world.ran(fixed("desk", &["well"])).await.mission;
        assert_eq!(code(world.call(LookUp::new(known)).await), "not_quarantined");
        let mission = world.ran(fixed("desk", &["unseen"])).await.mission;
        assert_eq!(world.ok(LookUp::new(mission)).await, None);
        remember(world);
        let settled = world.ok(LookUp::new(mission)).await.unwrap();
        assert_eq!((settled.outcome, &settled.operator), (Finding::Applied, &None));
        assert_eq!(world.ok(LookUp::new(mission)).await, Some(settled));
        assert_eq!(world.wire.times(Point::LookUp), 3);
    });
}

#[test]
fn an_operators_decision_during_a_look_up_stands_alone() {
    scenario(async |world| {
        world.ran(fixed("desk", &["unseen"])).await;
        world.wire.hold(Point::LookUp);
        world.pass(2 * SECOND).await;
        let held = world.quarantines().await.remove(0);
        world.ok(Reconcile::sign(&world.key, &held, Finding::NotApplied, "I looked")).await;
        remember(world);
        world.wire.release(Point::LookUp);
        world.pass(MINUTE).await;
        assert_eq!(world.count("account-reconciled"), 1);
    });
}

#[test]
fn a_mission_behind_an_unknown_runs_if_the_first_look_up_settles_that() {
    scenario(async |world| {
        remember(world);
        world.wire.hold(Point::Send);
        world.wire.hold(Point::LookUp);
        world.started(fixed("desk", &["unseen"])).await;
        let behind = world.started(fixed("desk", &["well"])).await;
        world.wire.release(Point::Send);
        world.pass(SECOND).await;
        assert_eq!((world.mission(behind).await.waiting, world.wire.sent().len()), (true, 1));
        world.wire.release(Point::LookUp);
        assert_eq!(world.ok(wait(behind)).await.state, MissionState::Succeeded);
    });
}

#[test]
fn a_mission_that_was_queued_and_never_sent_can_be_started_again_after_a_crash() {
    scenario(async |world| {
        remember(world);
        world.started(fixed("desk", &["later"])).await;
        let (queued, stopped) = (
            world.approved(fixed("desk", &["well"])).await,
            world.started(fixed("desk", &["well"])).await,
        );
        world.keyed("once", start(queued)).await.unwrap();
        world.ok(stop(stopped)).await;
        world.restart().await;
        // Nothing is resumed by itself.
        assert_eq!(
            (world.mission(queued).await.state, world.wire.sent().len()),
            (MissionState::Approved, 1)
        );
        assert_eq!(code(world.call(start(stopped)).await), "mission_stopped");
        for _ in 0..2 {
            world.keyed("once", start(queued)).await.unwrap();
            assert_eq!(world.ok(wait(queued)).await.state, MissionState::Succeeded);
        }
        assert_eq!(world.wire.sent()[1..], [queued.receipt(1)]);
    });
}
