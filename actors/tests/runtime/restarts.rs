//! What a kill, a shutdown and the next start leave behind.

use checkrein_events::store::{Detail, Entry, Source, Store};

use crate::harness::*;

#[test]
fn promise_06_a_restart_resumes_no_mission() {
    scenario(async |world| {
        world.account("shed", "plain").await;
        let idle = world.approved(open("shed", 3)).await;
        world.ok(step(idle, "well")).await;
        let running = world.started(fixed("desk", &["later", "well"])).await;
        let waiting = world.started(fixed("desk", &["well"])).await;
        world.restart().await;
        world.pass(MINUTE).await;

        assert_eq!(world.mission(idle).await.state, MissionState::Approved);
        assert_eq!(world.mission(running).await.state, MissionState::Unknown);
        assert_eq!(world.mission(waiting).await.state, MissionState::Approved);
        assert_eq!((world.wire.sent().len(), world.ok(Status {}).await.running), (2, 0));
        assert!(!world.wire.is_working(running), "what was left running is stopped");
    });
}

#[test]
fn promise_06_a_restart_reconnects_no_account() {
    scenario(async |world| {
        world.account("game", "login").await;
        world.ok(connect("game")).await;
        let mission = world.approved(fixed("game", &["well"])).await;
        world.restart().await;
        assert_eq!(world.shown_account("game").await.connected, Some(false));
        assert_eq!(code(world.call(start(mission)).await), "not_connected");
        assert_eq!((world.wire.times(Point::Open), world.wire.open_connections()), (1, 0));
    });
}

#[test]
fn promise_06_a_login_is_not_reopened_even_to_stop_its_work() {
    scenario(async |world| {
        world.account("game", "login").await;
        world.ok(connect("game")).await;
        let mission = world.started(fixed("game", &["later"])).await;
        world.restart().await;
        let stop = world.mission(mission).await.stop;
        assert_eq!(verdicts(&stop), [(Cause::Restart, Verdict::Unknown)]);
        assert_eq!(world.wire.times(Point::Open), 1);
    });
}

#[test]
fn promise_06_an_observation_from_before_a_restart_verifies_nothing_after_it() {
    scenario(async |world| {
        let mission = world.started(fixed("desk", &["later"])).await;
        world.store.hold();
        world.begin(stop(mission), unwatched()).await;
        assert!(world.wire.times(Point::Observe) > 0, "it was seen at rest");
        world.kill(true).await;
        world.wire.reading_age.set(MINUTE);
        world.boot().await.unwrap();
        let stop = world.ok(wait(mission)).await.stop;
        assert_eq!(verdicts(&stop), [(Cause::Requested, Verdict::Unknown)]);
    });
}

#[test]
fn promise_06_stop_all_outlasts_a_restart_and_resuming_revives_nothing() {
    scenario(async |world| {
        let stopped = world.started(fixed("desk", &["later", "well"])).await;
        let spare = world.approved(fixed("desk", &["well"])).await;
        world.ok(StopAll {}).await;
        world.restart().await;
        assert_eq!(world.ok(Status {}).await.dispatch, Dispatch::Stopped);
        assert_eq!(code(world.call(start(spare)).await), "dispatch_stopped");

        world.ok(Resume {}).await;
        assert_eq!(code(world.call(start(stopped)).await), "mission_stopped");
        world.ok(Start::and_wait(spare)).await;
        assert_eq!(world.wire.sent(), [stopped.receipt(1), spare.receipt(1)]);
    });
}

#[test]
fn promise_08_an_acknowledged_stop_is_finished_by_the_next_start() {
    Brake::each(async |world, brake| {
        let mission = world.approved(open("desk", 3)).await;
        world.ok(step(mission, "well")).await;
        world.wire.hold(Point::Stop);
        let (options, mut watching) = watched();
        world.brake(brake, mission, options).await;
        assert!(matches!(news(&mut watching)[..], [Progress::Fenced { .. }]));
        world.kill(false).await;
        world.wire.release(Point::Stop);
        world.boot().await.unwrap();
        let stop = world.mission(mission).await.stop;
        assert_eq!(verdicts(&stop), [(brake.cause(), Verdict::Verified)]);
    });
}

#[test]
fn promise_08_a_tombstone_alone_ends_a_mission_that_never_started() {
    scenario(async |world| {
        let mission = world.approved(fixed("desk", &["well"])).await;
        world.store.hold();
        world.begin(stop(mission), unwatched()).await;
        world.kill(true).await;
        world.boot().await.unwrap();
        assert_eq!(world.mission(mission).await.state, MissionState::Stopped);
        assert_eq!(world.count("stop-settled"), 1);
    });
}

#[test]
fn promise_08_nothing_is_acknowledged_before_it_is_durable_and_all_that_was_survives() {
    scenario(async |world| {
        let done = world.ran(fixed("desk", &["well", "badly"])).await;
        world.store.hold();
        let lost = world.begin(Propose::new(open("desk", 1)), unwatched()).await;
        world.pass(MINUTE).await;
        assert!(!lost.is_answered());
        world.restart().await;
        assert_eq!(lost.answer().await.unwrap_err().kind, checkrein_events::ErrorKind::Unknown);
        assert_eq!(world.mission(done.mission).await, done);
        assert_eq!(world.count("mission-proposed"), 1);
    });
}

#[test]
fn promise_08_a_damaged_log_is_refused_by_name_and_left_as_it_was() {
    scenario(async |world| {
        world.ran(fixed("desk", &["well"])).await;
        world.kill(false).await;
        let sound = world.store.clone();
        let entries = sound.read(1, usize::MAX, Detail::WithContent).unwrap();
        let flip: fn(&mut Vec<Entry>) = |entries| {
            let mut bytes = entries[4].record.to_vec();
            bytes[20] ^= 1;
            entries[4].record = bytes.into();
        };
        for damage in [flip, |entries| drop(entries.remove(4)), |entries| entries.swap(4, 5)] {
            let mut entries = entries.clone();
            damage(&mut entries);
            world.store = entries.iter().cloned().collect();
            let refusal = world.boot().await.unwrap_err();
            assert_eq!(refusal.code, "log_damaged");
            assert!(refusal.message.contains("event 5"), "{refusal}");
            assert_eq!(world.store.read(1, usize::MAX, Detail::WithContent).unwrap(), entries);
        }
        world.store = sound;
    });
}

#[test]
fn a_kill_at_any_commit_of_a_mission_sends_no_turn_twice_and_leaves_none_open() {
    for (commits, keep_held) in (0..4).flat_map(|commits| [(commits, false), (commits, true)]) {
        scenario(async |world| {
            let mission = world.approved(fixed("desk", &["well"; 3])).await;
            world.store.hold();
            world.begin(start(mission), unwatched()).await;
            for _ in 0..commits {
                assert!(world.store.release_one());
                world.settle().await;
            }
            world.kill(keep_held).await;
            world.boot().await.unwrap();
            assert_eq!(world.wire.sent().len(), commits);
            assert_eq!(world.count("turn-intended"), world.count("turn-ended"));
            assert_eq!(world.ok(Status {}).await.running, 0);
        });
    }
}

#[test]
fn an_open_mission_that_a_stop_had_reached_is_not_revived_by_a_kill() {
    for (turns, obeys) in [(3, true), (1, false)] {
        scenario(async |world| {
            let mission = world.approved(with(open("desk", turns), "deadline", "1m")).await;
            world.begin(step(mission, "later"), unwatched()).await;
            world.wire.ignores_stops.set(!obeys);
            world.wire.hold(Point::Observe);
            world.jump(MINUTE).await;
            world.wire.finish(mission);
            world.settle().await;
            assert_eq!((world.count("turn-ended"), world.count("mission-ended")), (1, 0));
            world.kill(false).await;
            world.wire.release(Point::Observe);
            world.boot().await.unwrap();
            let stop = world.mission(mission).await.stop;
            assert_eq!(verdicts(&stop), [(Cause::Restart, Verdict::Verified)]);
        });
    }
}

#[test]
fn a_second_writer_fences_the_first_which_halts() {
    scenario(async |world| {
        let mission = world.started(fixed("desk", &["later"])).await;
        world.store.claim().unwrap();
        assert_eq!(code(world.call(Propose::new(open("desk", 1))).await), "halted");
        world.settle().await;
        assert!(!world.wire.is_working(mission));
    });
}

#[test]
fn a_shutdown_stops_running_work_answers_its_waiters_and_spares_an_idle_open_mission() {
    scenario(async |world| {
        world.account("shed", "plain").await;
        let idle = world.approved(open("shed", 3)).await;
        world.ok(step(idle, "well")).await;
        let running = world.started(fixed("desk", &["later", "well"])).await;
        world.started(fixed("desk", &["well"])).await;
        let waiter = world.begin(wait(running), unwatched()).await;
        let idle_waiter = world.begin(wait(idle), unwatched()).await;
        let operator = world.operator();

        assert_eq!(verdicts(&world.shut_down().await), [(Cause::Shutdown, Verdict::Verified); 2]);
        assert_eq!(waiter.answer().await.unwrap().state, MissionState::Stopped);
        assert_eq!(code(idle_waiter.answer().await), "shutting_down");
        assert_eq!(code(operator.call(Status {}).await), "shutting_down");
        assert_eq!(world.wire.open_connections(), 0);

        world.boot().await.unwrap();
        assert_eq!(world.quarantines().await, []);
        assert_eq!(world.ok(step(idle, "well")).await.turn, 2);
    });
}

#[test]
fn a_drained_runtime_takes_no_new_work_and_still_answers_reads_and_stops() {
    scenario(async |world| {
        let mission = world.approved(fixed("desk", &["well"])).await;
        assert_eq!(world.runtime().drain().await.unwrap(), []);
        assert_eq!(code(world.call(start(mission)).await), "shutting_down");
        assert!(world.ok(stop(mission)).await.recorded);
        assert_eq!(world.mission(mission).await.state, MissionState::Stopped);
    });
}
