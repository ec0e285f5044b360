//! Missions in different lanes of one account run at once, and an unknown holds up only its own lane.

use checkrein_actors::restore;
use checkrein_adapters::Lookup;
use checkrein_events::Clock;
use checkrein_events::store::MemoryStore;

use crate::harness::*;

fn job(lane: &str, ends: &str) -> Value {
    in_lane(fixed("desk", &[ends]), lane)
}

async fn quarantined_lanes(world: &World) -> Vec<String> {
    world.quarantines().await.into_iter().rev().map(|it| it.lane.unwrap_or("*".into())).collect()
}

#[test]
fn lanes_run_at_once_up_to_the_bound_and_each_keeps_its_order() {
    Setup::limited(|limits| limits.lanes_at_once = 2).run(async |world| {
        let mut missions = Vec::new();
        for lane in ["a", "a", "b", "c"] {
            missions.push(world.started(job(lane, "later")).await);
        }
        let sent =
            |numbers: &[usize]| Vec::from_iter(numbers.iter().map(|it| missions[*it].receipt(1)));
        assert_eq!(world.wire.sent(), sent(&[0, 2]));
        let account = world.shown_account("desk").await;
        assert_eq!(
            (account.leases, account.waiting),
            (vec![missions[0], missions[2]], vec![missions[1], missions[3]])
        );
        for (ended, then) in
            [(2, sent(&[0, 2, 3])), (3, sent(&[0, 2, 3])), (0, sent(&[0, 2, 3, 1]))]
        {
            world.wire.finish(missions[ended]);
            world.settle().await;
            assert_eq!(world.wire.sent(), then);
        }
        assert_eq!(world.mission(missions[1]).await.lane.as_deref(), Some("a"));
    });
}

#[test]
fn a_mission_that_is_open_or_spans_lanes_has_the_account_to_itself() {
    scenario(async |world| {
        let mut spanning = in_lane(fixed("desk", &["later", "well"]), "a");
        spanning["steps"][1]["lane"] = "b".into();
        for whole in [spanning, open("desk", 1)] {
            let before = world.started(job("c", "later")).await;
            let (whole, after) =
                (world.started(whole).await, world.started(job("d", "well")).await);
            assert_eq!(world.shown_account("desk").await.waiting, [whole, after]);
            world.wire.finish(before);
            world.settle().await;
            assert_eq!(world.shown_account("desk").await.leases, [whole]);
            world.ok(stop(whole)).await;
            assert_eq!(world.ok(wait(after)).await.state, MissionState::Succeeded);
        }
    });
}

#[test]
fn promise_05_an_unknown_quarantines_only_its_lane() {
    scenario(async |world| {
        let running = world.started(job("c", "later")).await;
        let unknown = world.ran(job("a", "unseen")).await;
        assert_eq!(unknown.stop.unwrap().lane.as_deref(), Some("a"));
        world.ran(job("b", "unseen")).await;
        world.wire.finish(running);
        assert_eq!(world.ok(wait(running)).await.state, MissionState::Succeeded);
        world.restart().await;

        let (account, held) = (world.shown_account("desk").await, world.quarantines().await);
        assert_eq!((account.quarantined, account.lanes_quarantined), (false, 2));
        assert!(
            held[1].hint.contains(&format!("reconcile desk --mission {}", unknown.mission.short()))
        );
        for barred in [job("a", "well"), fixed("desk", &["well"])] {
            assert_eq!(code(world.call(start(world.approved(barred).await)).await), "quarantined");
        }
        assert_eq!(
            code(world.call(Erase { mission: unknown.mission.to_string() }).await),
            "quarantined"
        );
        assert_eq!(world.ran(job("c", "well")).await.state, MissionState::Succeeded);

        let decision = Reconcile::sign(&world.key, &held[1], Finding::Applied, "I looked");
        world.store.hold();
        let twice = [
            world.begin(decision.clone(), unwatched()).await,
            world.begin(decision, unwatched()).await,
        ];
        world.store.release();
        let [first, second] = twice;
        assert_eq!(first.answer().await.unwrap().mission, unknown.mission);
        assert_eq!(code(second.answer().await), "stale_decision");
        assert_eq!(quarantined_lanes(world).await, ["b"]);
        assert_eq!(world.ran(job("a", "well")).await.state, MissionState::Succeeded);
    });
}

#[test]
fn a_list_of_quarantines_pages_through_an_accounts_lanes() {
    scenario(async |world| {
        world.account("shed", "plain").await;
        world.ran(fixed("shed", &["unseen"])).await;
        for lane in ["a", "a/b", "c"] {
            world.ran(job(lane, "unseen")).await;
        }
        let (mut list, mut seen) = (List::default(), Vec::new());
        list.limit = Some(1);
        loop {
            let page = world.ok(ListQuarantine(list.clone())).await;
            seen.extend(page.items.iter().map(QuarantineView::what));
            let Some(next) = page.next else { break };
            list.before = Some(next);
        }
        assert_eq!(
            seen,
            ["shed", "the lane `c` of desk", "the lane `a/b` of desk", "the lane `a` of desk"]
        );
    });
}

#[test]
fn a_stop_of_everything_or_a_revocation_fences_every_lane_in_one_commit() {
    for brake in [Brake::StopAll, Brake::Revoke] {
        scenario(async |world| {
            let mut missions = Vec::new();
            for lane in ["a", "b", "c", "a"] {
                missions
                    .push(world.started(in_lane(fixed("desk", &["later", "well"]), lane)).await);
            }
            world.store.hold();
            let stopping = world.brake(brake, missions[0], unwatched()).await;
            assert!(
                missions.iter().all(|it| !world.wire.is_working(*it)) && world.store.held() == 1
            );
            world.store.release();
            let stops = stopping.answer().await.unwrap().stops;
            assert_eq!(verdicts(&stops), [(brake.cause(), Verdict::Verified); 4]);
            assert_eq!(world.wire.sent().len(), 3);
        });
    }
}

#[test]
fn the_same_lane_under_another_name_is_quarantined_too() {
    scenario(async |world| {
        for account in ["one", "twin"] {
            world.ok(Enroll::new(name(account), "plain", &[("url", "same")])).await;
            world.allow(account, None).await;
        }
        world.ran(in_lane(fixed("one", &["unseen"]), "a")).await;
        let [same, other] = ["a", "b"].map(|lane| in_lane(fixed("twin", &["well"]), lane));
        assert_eq!(code(world.call(start(world.approved(same).await)).await), "quarantined");
        assert_eq!(world.ran(other).await.state, MissionState::Succeeded);
    });
}

#[test]
fn the_queue_is_bounded_for_each_lane_and_in_all_and_so_is_a_lanes_name() {
    Setup::limited(|limits| limits.queue_per_account = 1).run(async |world| {
        let refusal = world.call(Propose::new(job(&"x".repeat(201), "well"))).await.unwrap_err();
        assert!(refusal.message.contains("lane's name"), "{refusal:?}");
        assert_eq!(code(world.call(Propose::new(job("", "well"))).await), "empty_lane");
        for lane in 0..16 {
            world.started(job(&lane.to_string(), "later")).await;
            let more = world.approved(job(&lane.to_string(), "well")).await;
            assert_eq!(code(world.call(start(more)).await), "busy");
        }
        assert_eq!(code(world.call(start(world.approved(job("new", "well")).await)).await), "busy");
    });
}

#[test]
fn a_crash_or_a_restore_quarantines_each_lane_that_was_in_flight() {
    scenario(async |world| {
        for lane in ["a", "b", "a"] {
            world.started(job(lane, "later")).await;
        }
        world.approved(job("c", "well")).await;
        world.kill(false).await;
        let (store, restored) = (world.store.clone(), MemoryStore::new());
        restore(&store, &restored, world.key.public(), "olive", world.clock.now(), |_| ())
            .await
            .unwrap();
        world.store = restored;
        world.boot().await.unwrap();
        // The mission that was never started may have gone on to take any lane.
        assert_eq!(quarantined_lanes(world).await, ["*", "a", "b"]);
        audit(&world.store).unwrap();

        world.kill(false).await;
        world.store = store;
        world.boot().await.unwrap();
        assert_eq!(quarantined_lanes(world).await, ["a", "b"]);
    });
}

#[test]
fn a_quarantine_sends_those_queued_in_its_lane_back_to_being_approved() {
    scenario(async |world| {
        world.wire.hold(Point::Send);
        world.started(job("a", "unseen")).await;
        let queued = world.approved(job("a", "well")).await;
        let waiting = world.begin(Start::and_wait(queued), unwatched()).await;
        world.settle().await;
        world.wire.release(Point::Send);
        assert_eq!(code(waiting.answer().await), "quarantined");
        assert_eq!(world.mission(queued).await.state, MissionState::Approved);

        let held = world.quarantines().await;
        world.ok(Reconcile::sign(&world.key, &held[0], Finding::Applied, "I looked")).await;
        assert_eq!(world.ok(Start::and_wait(queued)).await.state, MissionState::Succeeded);
        audit(&world.store).unwrap();
    });
}

#[test]
fn what_a_slow_recovery_may_quarantine_is_neither_listed_as_clear_nor_reached_by_another_name() {
    scenario(async |world| {
        for account in ["one", "twin"] {
            world.ok(Enroll::new(name(account), "plain", &[("url", "same")])).await;
            world.allow(account, None).await;
        }
        world.started(in_lane(fixed("one", &["later"]), "a")).await;
        let twin = world.approved(in_lane(fixed("twin", &["well"]), "a")).await;
        world.kill(false).await;
        world.wire.hold(Point::Observe);
        world.boot().await.unwrap();
        let listing = world.begin(ListQuarantine::default(), unwatched()).await;
        let starting = world.begin(start(twin), unwatched()).await;
        let free = world.ran(in_lane(fixed("twin", &["well"]), "b")).await;
        assert_eq!(free.state, MissionState::Succeeded);
        world.wire.release(Point::Observe);
        assert_eq!(listing.answer().await.unwrap().items.len(), 1);
        assert_eq!(code(starting.answer().await), "quarantined");
    });
}

#[test]
fn no_look_up_lifts_a_quarantine_that_a_restore_came_after() {
    scenario(async |world| {
        let unknown = world.ran(job("a", "unseen")).await.mission;
        world.kill(false).await;
        let restored = MemoryStore::new();
        restore(&world.store, &restored, world.key.public(), "olive", world.clock.now(), |_| ())
            .await
            .unwrap();
        world.store = restored;
        let evidence = "found".into();
        world.wire.history.replace(Some(Lookup { finding: Finding::Applied, evidence }));
        world.boot().await.unwrap();
        assert_eq!(world.ok(LookUp::new(unknown)).await, None);
        audit(&world.store).unwrap();
    });
}
