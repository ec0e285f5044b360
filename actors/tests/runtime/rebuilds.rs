//! Projections rebuilt from nothing equal the live ones, at the end of any history and at every point in it.

use checkrein_events::Clock;
use checkrein_projections::Filter;
use checkrein_replay::{Past, Point as At};

use crate::harness::*;

const SEEDS: u64 = 16;
const ACTS: usize = 40;

/// Does something that may well be refused.
async fn act(world: &mut World, dice: &mut fastrand::Rng) {
    let account = ["desk", "shed"][dice.usize(..2)];
    let ending = ["well", "well", "badly", "later", "unseen"][dice.usize(..5)];
    let missions = world.ok(ListMissions::default()).await.items;
    let recent = dice.choice(missions.iter().take(3)).map(|view| view.mission);
    match (dice.u8(..14), recent) {
        (0..4, _) | (_, None) => {
            let mission =
                if dice.bool() { fixed(account, &["well", ending]) } else { open(account, 2) };
            let proposed = world.call(Propose::new(with(mission, "deadline", "1h"))).await;
            if let Some(approve) =
                proposed.ok().and_then(|it| it.approve(&world.key)).filter(|_| dice.u8(..4) > 0)
            {
                let _ = world.call(ApproveAndStart { wait: false, ..approve.and_run() }).await;
            }
        }
        (4, Some(mission)) => drop(world.call(step(mission, "well")).await),
        (5, Some(mission)) => drop(world.call(stop(mission)).await),
        (6, Some(mission)) => drop(
            world.call(Reject { mission: mission.to_string(), reason: Some("no".into()) }).await,
        ),
        (7, _) => {
            let grant = world.ok(ListGrants::default()).await.items[0].grant.to_string();
            world.ok(Revoke { grant }).await;
            world.allow(account, None).await;
        }
        (8, _) => {
            world.ok(StopAll {}).await;
            world.ok(Resume {}).await;
        }
        (9, _) => world.clock.advance(HOUR),
        (10, _) => world.restart().await,
        (11, _) => {
            world.shut_down().await;
            world.boot().await.unwrap();
        }
        _ => {
            for quarantine in world.quarantines().await {
                world.ok(Reconcile::sign(&world.key, &quarantine, Finding::Applied, "seen")).await;
            }
        }
    }
    // The clock never stands still across events, so each look has a time of its own.
    world.clock.advance(SECOND);
}

/// The live lists, oldest first, at a moment when the log stood still.
async fn live(world: &World) -> (u64, Value) {
    fn oldest_first<T>(mut items: Vec<T>) -> Vec<T> {
        items.reverse();
        items
    }
    loop {
        let head = world.ok(Status {}).await.head;
        let lists = json!({
            "accounts": oldest_first(world.ok(ListAccounts::default()).await.items),
            "grants": oldest_first(world.ok(ListGrants::default()).await.items),
            "missions": oldest_first(world.ok(ListMissions::default()).await.items),
            "quarantine": oldest_first(world.ok(ListQuarantine::default()).await.items),
        });
        if world.ok(Status {}).await.head == head {
            return (head.position, lists);
        }
    }
}

#[test]
fn the_past_rebuilt_from_nothing_is_what_was_shown_at_the_time() {
    let mut compared = 0;
    for seed in 0..SEEDS {
        Setup { seed, on_disk: seed % 4 == 0, ..Setup::default() }.run(async |world| {
            world.account("shed", "plain").await;
            let (mut dice, mut shown) = (fastrand::Rng::with_seed(seed), Vec::new());
            for _ in 0..ACTS {
                act(world, &mut dice).await;
                world.settle().await;
                shown.push((world.clock.now(), live(world).await));
                world.clock.advance(SECOND);
            }
            for (time, (position, lists)) in shown {
                let log = world.log();
                let past = Past::at(&*log, At::Time(time), |_| {}).unwrap();
                let rebuilt = past.standing(&Filter::default(), usize::MAX).unwrap();
                // Work under way may have added events in the same instant, after the look.
                if rebuilt.head.position == position {
                    compared += 1;
                    // A list of missions leaves out what their receipts say, and a replay does not.
                    let (mut rebuilt, mut lists) = (json!(rebuilt), lists);
                    for both in [&mut rebuilt, &mut lists] {
                        let missions = both["missions"].as_array_mut().unwrap().iter_mut();
                        for receipt in
                            missions.flat_map(|it| it["receipts"].as_array_mut().unwrap())
                        {
                            for content in ["evidence", "result"] {
                                receipt[content].take();
                            }
                            receipt["request"]["arguments"].take();
                        }
                    }
                    for (list, expected) in lists.as_object().unwrap() {
                        assert_eq!(&rebuilt[list], expected, "seed {seed}: {list} at {position}");
                    }
                }
            }
            world.ok(StopAll {}).await;
        });
    }
    assert!(compared > SEEDS as usize * ACTS * 3 / 4, "only {compared} points were compared");
}
