//! Stopping always works, and says no more than was seen.

use checkrein_events::Principal;

use crate::harness::*;

#[test]
fn promise_04_a_stop_is_verified_by_an_observation_and_names_its_cause() {
    Brake::each(async |world, brake| {
        let mission = world.started(fixed("desk", &["later", "well"])).await;
        let stopped = world.braked(brake, mission).await;
        assert!(stopped.recorded);
        assert_eq!(verdicts(&stopped.stops), [(brake.cause(), Verdict::Verified)]);
        let stop = &stopped.stops[0];
        assert_eq!(stop.evidence.as_deref(), Some("it is at rest"));
        assert_eq!(stop.by, Some(Principal::Operator("olive".into())));

        let view = world.mission(mission).await;
        assert_eq!(
            (view.state, outcomes(&view)),
            (MissionState::Stopped, vec![Outcome::Interrupted])
        );
        assert_eq!(view.receipts[0].stop.as_ref(), Some(stop));
        assert_eq!(code(world.call(start(mission)).await), "mission_stopped");
    });
}

#[test]
fn promise_04_an_acknowledged_stop_that_is_ignored_is_unknown_and_a_late_result_revives_nothing() {
    scenario(async |world| {
        world.wire.ignores_stops.set(true);
        let mission = world.started(fixed("desk", &["later", "well"])).await;
        let stopped = world.ok(stop(mission)).await;
        assert_eq!(verdicts(&stopped.stops), [(Cause::Requested, Verdict::Unknown)]);
        assert!(stopped.stops[0].quarantined);
        let before = world.mission(mission).await;

        world.wire.finish(mission);
        world.pass(MINUTE).await;
        assert_eq!(world.mission(mission).await, before);
        assert_eq!(outcomes(&before), [Outcome::Unknown]);
        assert!(world.shown_account("desk").await.quarantined);
    });
}

#[test]
fn promise_04_silence_panics_blindness_and_stale_readings_verify_nothing() {
    let faults: [fn(&World); 6] = [
        |world| world.wire.hold(Point::Stop),
        |world| world.wire.hold(Point::Observe),
        |world| world.wire.panics_at.set(Some(Point::Stop)),
        |world| world.wire.panics_at.set(Some(Point::Observe)),
        |world| world.wire.blind.set(true),
        |world| world.wire.reading_age.set(MINUTE),
    ];
    for fault in faults {
        scenario(async |world| {
            let mission = world.started(fixed("desk", &["later"])).await;
            fault(world);
            let stopped = world.ok(stop(mission)).await;
            assert_eq!(verdicts(&stopped.stops), [(Cause::Requested, Verdict::Unknown)]);
            assert_eq!(world.mission(mission).await.state, MissionState::Unknown);
            assert!(world.shown_account("desk").await.quarantined);
        });
    }
}

#[test]
fn promise_04_a_lagging_feed_verifies_only_once_it_shows_a_time_after_the_stop() {
    scenario(async |world| {
        world.wire.reading_age.set(3 * SECOND);
        let mission = world.started(fixed("desk", &["later"])).await;
        let stopping = world.begin(stop(mission), unwatched()).await;
        world.pass(2 * SECOND).await;
        assert!(!stopping.is_answered());
        let stop = stopping.answer().await.unwrap().stops.remove(0);
        assert!(stop.observed_at >= Some(stop.began_at));
    });
}

#[test]
fn promise_07_a_stop_reaches_the_account_while_the_disk_hangs() {
    Brake::each(async |world, brake| {
        let mission = world.started(fixed("desk", &["later", "well"])).await;
        world.jam().await;
        let (options, mut watching) = watched();
        let stopping = world.brake(brake, mission, options).await;
        assert!(!world.wire.is_working(mission));
        world.pass(MINUTE).await;
        assert!(!stopping.is_answered() && news(&mut watching).is_empty());
        world.store.release();
        assert!(stopping.answer().await.unwrap().recorded);
    });
}

#[test]
fn promise_07_a_stop_is_acknowledged_at_once_and_answered_in_time_while_the_adapter_hangs() {
    Brake::each(async |world, brake| {
        for point in [Point::Send, Point::Stop, Point::Observe] {
            world.wire.hold(point);
        }
        let mission = world.started(fixed("desk", &["well"])).await;
        let (options, mut watching) = watched();
        let stopping = world.brake(brake, mission, options).await;
        assert!(matches!(news(&mut watching)[..], [Progress::Fenced { missions: 1, .. }]));
        world.pass(world.limits.stop_patience).await;
        assert!(stopping.is_answered());
        let stopped = stopping.answer().await.unwrap();
        assert_eq!(verdicts(&stopped.stops), [(brake.cause(), Verdict::Unknown)]);
    });
}

#[test]
fn promise_07_a_stop_gets_past_a_full_door_and_a_full_queue() {
    for brake in Brake::ALL {
        let setup = Setup::limited(|it| (it.requests_at_once, it.queue_per_account) = (1, 1));
        setup.run(async |world| {
            let mission = world.started(fixed("desk", &["later"])).await;
            let one_too_many = world.approved(fixed("desk", &["well"])).await;
            assert_eq!(code(world.call(start(one_too_many)).await), "busy");
            world.wire.hold(Point::Prepare);
            world.begin(Propose::new(fixed("desk", &["well"])), unwatched()).await;
            assert_eq!(code(world.call(ListMissions::default()).await), "busy");

            let stopped = world.braked(brake, mission).await;
            assert_eq!(verdicts(&stopped.stops), [(brake.cause(), Verdict::Verified)]);
        });
    }
}

#[test]
fn promise_07_at_the_quota_new_work_is_refused_and_stops_are_recorded() {
    for brake in Brake::ALL {
        Setup::limited(|limits| limits.log_quota = Some(50_000)).run(async |world| {
            let spare = world.approved(fixed("desk", &["well"])).await;
            let steps =
                json!([{ "action": "act", "bytes": 50_000 }, { "action": "act", "ends": "later" }]);
            let mission = world.started(json!({ "account": "desk", "steps": steps })).await;
            assert_eq!(code(world.call(Propose::new(open("desk", 1))).await), "quota_reached");
            assert_eq!(code(world.call(start(spare)).await), "quota_reached");
            assert_eq!(world.ok(Status {}).await.problem.unwrap().code, "quota_reached");

            let stopped = world.braked(brake, mission).await;
            assert!(stopped.recorded);
            assert_eq!(verdicts(&stopped.stops), [(brake.cause(), Verdict::Verified)]);
        });
    }
}

#[test]
fn promise_07_a_watcher_that_reads_nothing_holds_up_no_stop() {
    scenario(async |world| {
        let steps = json!([{ "action": "act", "bytes": 4 << 20, "ends": "later" }]);
        let mission = world.approved(json!({ "account": "desk", "steps": steps })).await;
        let (options, _unread) = watched();
        world.begin(start(mission), options).await;
        assert!(world.begin(stop(mission), unwatched()).await.is_answered());
        assert_eq!(outcomes(&world.mission(mission).await), [Outcome::Interrupted]);
    });
}

#[test]
fn promise_07_a_stop_runs_to_its_end_when_its_caller_goes_away() {
    Brake::each(async |world, brake| {
        let mission = world.started(fixed("desk", &["later"])).await;
        world.jam().await;
        world.brake(brake, mission, unwatched()).await.abandon();
        world.settle().await;
        world.store.release();
        let view = world.ok(wait(mission)).await;
        assert_eq!(verdicts(&view.stop), [(brake.cause(), Verdict::Verified)]);
    });
}

#[test]
fn a_mission_that_is_stopped_before_it_starts_never_will() {
    scenario(async |world| {
        let reviewed = world.proposed(fixed("desk", &["well"])).await;
        let approved = world.approved(fixed("desk", &["well"])).await;
        for mission in [reviewed.mission.mission, approved] {
            let stopped = world.ok(stop(mission)).await;
            assert_eq!(stopped.stops[0].evidence.as_deref(), Some("nothing was sent"));
            assert_eq!(world.ok(stop(mission)).await, stopped);
            assert_eq!(code(world.call(start(mission)).await), "mission_stopped");
        }
        assert_eq!(
            code(world.call(reviewed.approve(&world.key).unwrap()).await),
            "mission_stopped"
        );
        assert_eq!(world.wire.times(Point::Open), 0);
    });
}

#[test]
fn a_stop_or_a_revocation_leaves_other_work_alone() {
    for brake in [Brake::Stop, Brake::Revoke] {
        scenario(async |world| {
            let mission = world.started(fixed("desk", &["later"])).await;
            world.clock.advance(SECOND);
            world.allow("desk", None).await;
            let under_newer_grant = world.started(fixed("desk", &["well"])).await;
            assert_eq!(world.braked(brake, mission).await.stops.len(), 1);
            assert_eq!(world.ok(wait(under_newer_grant)).await.state, MissionState::Succeeded);
        });
    }
}

#[test]
fn a_needless_resume_disturbs_no_mission() {
    scenario(async |world| {
        let mission = world.started(fixed("desk", &["later", "well"])).await;
        assert_eq!(world.ok(Resume {}).await.dispatch, Dispatch::Enabled);
        world.wire.finish(mission);
        assert_eq!(world.ok(wait(mission)).await.state, MissionState::Succeeded);
    });
}

#[test]
fn promise_11_an_unknown_stop_is_named_by_every_later_stop_that_covers_it_until_it_is_settled() {
    Brake::each(async |world, how| {
        let elsewhere = world.account("other", "plain").await;
        world.wire.ignores_stops.set(true);
        let mission = world.started(fixed("desk", &["later"])).await;
        world.ok(stop(mission)).await;
        world.restart().await;
        for _ in 0..2 {
            let stopped = world.braked(how, mission).await;
            assert_eq!(verdicts(&stopped.stops), [(Cause::Requested, Verdict::Unknown)]);
            assert!(stopped.may_still_run());
        }
        assert_eq!(world.ok(Revoke { grant: elsewhere.to_string() }).await.stops, []);

        let quarantine = world.quarantines().await.remove(0);
        world.ok(Reconcile::sign(&world.key, &quarantine, Finding::Applied, "Seen")).await;
        assert!(!world.braked(how, mission).await.may_still_run());
    });
}
