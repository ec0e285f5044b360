//! Unknown is a value, and it closes the account until it is settled.

use checkrein_adapters::Lookup;
use checkrein_events::OperatorKey;

use crate::harness::*;

fn remembered() -> Option<Lookup> {
    Some(Lookup { finding: Finding::Applied, evidence: "it is in the history".into() })
}

#[test]
fn promise_05_unknown_quarantines_only_its_account_and_the_way_out_is_printed() {
    scenario(async |world| {
        let mission = world.ran(fixed("desk", &["unseen", "well"])).await.mission;
        world.restart().await;
        let quarantine = world.quarantines().await.remove(0);
        assert_eq!(quarantine.receipt, Some(mission.receipt(1)));
        assert!(quarantine.hint.contains("checkrein reconcile desk"));

        let next = world.approved(fixed("desk", &["well"])).await;
        let refusal = world.call(start(next)).await.unwrap_err();
        assert_eq!((&*refusal.code, &refusal.hint), ("quarantined", &quarantine.hint));
        assert_eq!(world.wire.sent(), [mission.receipt(1)]);
        world.account("shed", "plain").await;
        assert_eq!(world.ran(fixed("shed", &["well"])).await.state, MissionState::Succeeded);
    });
}

#[test]
fn promise_05_missions_that_wait_behind_an_unknown_are_stopped_unsent() {
    scenario(async |world| {
        world.wire.hold(Point::Send);
        let first = world.started(fixed("desk", &["unseen"])).await;
        let waiting =
            [world.started(fixed("desk", &["well"])).await, world.started(open("desk", 1)).await];
        world.wire.release(Point::Send);
        for mission in waiting {
            let stop = world.ok(wait(mission)).await.stop;
            assert_eq!(verdicts(&stop), [(Cause::Quarantined, Verdict::Verified)]);
        }
        assert_eq!(world.wire.sent(), [first.receipt(1)]);
    });
}

#[test]
fn promise_05_only_the_operators_signed_decision_on_this_quarantine_lifts_it() {
    scenario(async |world| {
        world.ran(fixed("desk", &["unseen"])).await;
        let quarantine = world.quarantines().await.remove(0);
        let decide = |key| Reconcile::sign(key, &quarantine, Finding::Applied, "I looked");
        let (honest, stranger) = (decide(&world.key), OperatorKey::from_secret(&[2; 32]));
        for (decision, refusal) in [
            (decide(&stranger), "not_an_operator"),
            (Reconcile { outcome: Finding::NotApplied, ..honest.clone() }, "bad_signature"),
            (Reconcile { note: "I guessed".into(), ..honest.clone() }, "bad_signature"),
            (Reconcile::sign(&world.key, &quarantine, Finding::Applied, " "), "empty_note"),
        ] {
            assert_eq!(code(world.call(decision).await), refusal);
        }
        assert!(world.shown_account("desk").await.quarantined);

        let lifted = world.ok(honest.clone()).await;
        assert_eq!(lifted.operator.as_deref(), Some("olive"));
        assert_eq!(lifted.note.as_deref(), Some("I looked"));
        assert_eq!(code(world.call(honest.clone()).await), "not_quarantined");
        let next = world.ran(fixed("desk", &["well", "unseen"])).await;
        assert_eq!(outcomes(&next), [Outcome::Succeeded, Outcome::Unknown]);
        assert_eq!(code(world.call(honest).await), "stale_decision");
    });
}

#[test]
fn promise_05_the_accounts_own_history_lifts_a_quarantine() {
    scenario(async |world| {
        world.wire.history.replace(remembered());
        let lost_reply = world.ran(fixed("desk", &["unseen"])).await.mission;
        world.settle().await;
        let lost_to_a_kill = world.started(fixed("desk", &["later"])).await;
        world.restart().await;
        for mission in [lost_reply, lost_to_a_kill] {
            let found = world.mission(mission).await.receipts.remove(0).reconciliation.unwrap();
            assert_eq!((found.outcome, found.operator), (Finding::Applied, None));
        }
        assert_eq!(world.quarantines().await, []);
    });
}

#[test]
fn promise_05_history_does_not_lift_a_quarantine_while_the_work_may_go_on() {
    scenario(async |world| {
        world.wire.history.replace(remembered());
        world.wire.ignores_stops.set(true);
        world.ok(stop(world.started(fixed("desk", &["later"])).await)).await;
        world.pass(MINUTE).await;
        assert!(world.shown_account("desk").await.quarantined);
    });
}

#[test]
fn a_slow_look_up_does_not_lift_a_later_quarantine() {
    scenario(async |world| {
        world.wire.history.replace(remembered());
        world.wire.hold(Point::LookUp);
        world.ran(fixed("desk", &["unseen"])).await;
        let quarantine = world.quarantines().await.remove(0);
        world.ok(Reconcile::sign(&world.key, &quarantine, Finding::Applied, "I looked")).await;
        world.wire.blind.set(true);
        let later = world.ran(fixed("desk", &["unseen"])).await.mission;
        world.wire.release(Point::LookUp);
        world.settle().await;
        assert_eq!(world.quarantines().await[0].mission, later);
    });
}

#[test]
fn promise_11_unknown_is_shown_as_unknown_before_and_after_it_is_reconciled() {
    scenario(async |world| {
        world.wire.hold(Point::Send);
        let mission = world.started(fixed("desk", &["unseen"])).await;
        let why = async || json!(world.ok(Why { receipt: mission.to_string() }).await);
        let in_flight = why().await;
        assert_eq!(in_flight["turn"]["outcome"], "unknown");
        assert_eq!(in_flight["turn"]["in_flight"], true);

        world.wire.release(Point::Send);
        world.ok(wait(mission)).await;
        let quarantined = why().await;
        let quarantine = world.quarantines().await.remove(0);
        world.ok(Reconcile::sign(&world.key, &quarantine, Finding::NotApplied, "I looked")).await;
        let reconciled = why().await;
        for story in [&quarantined, &reconciled] {
            assert_eq!([&story["state"], &story["turn"]["outcome"]], ["unknown"; 2]);
        }
        assert_eq!([&quarantined["quarantined"], &reconciled["quarantined"]], [true, false]);
    });
}

#[test]
fn a_quarantine_is_lifted_once_though_the_journal_fails_while_it_writes_that() {
    scenario(async |world| {
        world.ran(fixed("desk", &["unseen"])).await;
        let quarantine = world.quarantines().await.remove(0);
        let decide = |finding| Reconcile::sign(&world.key, &quarantine, finding, "I looked");
        world.store.hold();
        world.begin(decide(Finding::Applied), unwatched()).await;
        world.begin(RestartActor { actor: "journal".into(), force: true }, unwatched()).await;
        let second = world.begin(decide(Finding::NotApplied), unwatched()).await;
        world.store.release();
        assert_eq!(code(second.answer().await), "not_quarantined");
        assert_eq!(world.count("account-reconciled"), 1);
    });
}

#[test]
fn promise_11_a_verified_stop_does_not_make_an_unknown_outcome_stopped() {
    scenario(async |world| {
        world.wire.hold(Point::Send);
        let mission = world.started(fixed("desk", &["well"])).await;
        let stop = world.ok(stop(mission)).await.stops.remove(0);
        assert_eq!((stop.cessation, stop.quarantined), (Verdict::Verified, true));
        let view = world.mission(mission).await;
        assert_eq!((view.state, outcomes(&view)), (MissionState::Unknown, vec![Outcome::Unknown]));
    });
}

#[test]
fn promise_05_another_name_for_the_same_thing_does_not_escape_its_quarantine() {
    scenario(async |world| {
        for account in ["one", "two"] {
            world.ok(Enroll::new(name(account), "plain", &[("dir", "/srv")])).await;
            world.allow(account, None).await;
        }
        world.ran(fixed("one", &["unseen"])).await;
        let again = world.approved(fixed("two", &["well"])).await;
        let refusal = world.call(start(again)).await.unwrap_err();
        assert_eq!(refusal.code, "quarantined");
        assert!(refusal.hint.contains("checkrein reconcile one"));
    });
}
