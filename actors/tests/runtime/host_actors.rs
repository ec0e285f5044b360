//! The event-sourced actors that a service defines.

use std::sync::Arc;

use checkrein_actors::{Decision, HostActor, Runtime, event_in, state_in};
use checkrein_events::Result;
use checkrein_events::store::MemoryStore;
use checkrein_replay::{Past, Point as At};
use serde::{Deserialize, Serialize};

use crate::harness::*;

fn wallet(world: &World, id: &str) -> ActorRef<Wallet> {
    world.operator().actor(id)
}

async fn add(world: &World, id: &str, amounts: &[i64]) -> Result<i64> {
    Ok(wallet(world, id).send(Order::Add(amounts.into())).await?.state.cents)
}

async fn cents(world: &World, id: &str) -> i64 {
    wallet(world, id).state().await.unwrap().cents
}

async fn loaded(world: &World) -> Vec<ActorView> {
    world.ok(Tree {}).await.into_iter().filter(|it| it.actor.starts_with("wallet/")).collect()
}

#[test]
fn each_id_decides_on_its_own_state_and_answers_once_that_is_durable() {
    scenario(async |world| {
        assert_eq!((add(world, "a", &[5, 2]).await, add(world, "b", &[1]).await), (Ok(7), Ok(1)));
        let head = world.head();
        assert_eq!(
            (code(add(world, "a", &[-8]).await), add(world, "a", &[]).await),
            ("overdrawn".into(), Ok(7))
        );
        assert_eq!(world.records().len() as u64, head);

        world.store.hold();
        let take = |_| {
            tokio::task::spawn_local({
                let it = wallet(world, "a");
                async move { it.send(Order::Add(vec![-4])).await }
            })
        };
        let [first, second] = [(); 2].map(take);
        world.settle().await;
        assert!(!first.is_finished() && !second.is_finished());
        world.store.release();
        assert_eq!(
            (first.await.unwrap().unwrap().state.cents, code(second.await.unwrap())),
            (3, "overdrawn".into())
        );

        world.restart().await;
        assert_eq!(loaded(world).await, []);
        assert_eq!(
            [cents(world, "a").await, cents(world, "b").await, cents(world, "new").await],
            [3, 1, 0]
        );
    });
}

#[test]
fn a_keyed_command_is_decided_once_even_if_a_crash_loses_its_answer() {
    scenario(async |world| {
        let keyed = |world: &World, cents| {
            let it = wallet(world, "a");
            async move { it.send_with(Order::Add(vec![cents]), Options::key("k")).await }
        };
        world.store.hold();
        tokio::task::spawn_local(keyed(world, 5));
        world.settle().await;
        world.kill(true).await;
        world.boot().await.unwrap();
        assert_eq!(keyed(world, 5).await.unwrap().state.cents, 5);
        assert_eq!(
            (code(keyed(world, 6).await), world.count("actor-event")),
            ("key_conflict".into(), 1)
        );
    });
}

#[test]
fn a_mission_is_proposed_in_the_same_commit_or_nothing_is_recorded() {
    scenario(async |world| {
        add(world, "a", &[2]).await.unwrap();
        let (head, as_ada) = (world.head(), world.agent("ada").actor::<Wallet>("a"));
        let spend = || as_ada.send_with(Order::Spend(fixed("desk", &["well"])), Options::key("k"));
        assert_eq!(
            (code(spend().await), world.head(), cents(world, "a").await),
            ("no_grant".into(), head, 2)
        );

        world.allow("desk", Some("ada")).await;
        let draft = json!({"account": "desk", "agent": "ada", "expires": "1h", "actions": [{"action": "act", "ends": "well"}]});
        world.ok(AddStanding::sign(&world.key, world.ok(DraftStanding::new(draft)).await)).await;
        let head = world.head();
        world.store.hold();
        let (spent, ()) = tokio::join!(spend(), async {
            world.settle().await;
            assert_eq!(world.store.held(), 1);
            world.store.release();
        });
        assert_eq!(
            world.kinds_after(head),
            ["mission-proposed", "standing-spent", "mission-covered", "actor-event"]
        );
        let mission = world.mission(spent.clone().unwrap().mission.unwrap()).await;
        assert_eq!((mission.state, mission.agent), (MissionState::Approved, Some(name("ada"))));
        assert_eq!(spend().await, spent);
    });
}

#[test]
fn a_load_begins_at_the_latest_snapshot_and_any_earlier_point_can_be_replayed() {
    scenario(async |world| {
        let mut positions = Vec::new();
        for _ in 0..5 {
            positions
                .push(wallet(world, "a").send(Order::Add(vec![1; 60])).await.unwrap().position);
        }
        world.restart().await;
        assert_eq!(
            (world.count("actor-snapshot"), wallet(world, "a").state().await),
            (2, Ok(Wallet { cents: 300, applied: 60 }))
        );
        let log = world.log();
        for (position, cents) in [(1, 0), (positions[0] - 1, 59), (positions[2], 180)] {
            assert_eq!(wallet(world, "a").state_at(position).await.unwrap().cents, cents);
            let past = Past::at(&*log, At::Position(position), |_| ()).unwrap();
            assert_eq!(state_in::<Wallet>(&past, "a").unwrap().cents, cents);
        }
        let records = world.records();
        let events =
            Vec::from_iter(records.iter().filter_map(|it| event_in::<Wallet>(it).unwrap()));
        assert_eq!(events, [("a", 1); 300]);
    });
}

/// A later release's wallet, whose events are in tenths of a cent.
#[derive(Default, Clone, Serialize, Deserialize)]
struct Finer {
    cents: i64,
}

impl HostActor for Finer {
    const KIND: &'static str = "wallet";
    const EVENT_VERSION: u32 = 2;
    const STATE_VERSION: u32 = 2;
    type Command = i64;
    type Event = i64;

    fn decide(&self, _: &str, tenths: i64) -> Result<Decision<i64>> {
        Ok(Decision::record([tenths]))
    }

    fn apply(&mut self, tenths: &i64) {
        self.cents += tenths;
    }

    fn upgrade(_: u32, cents: Value) -> Result<i64> {
        Ok(cents.as_i64().unwrap() * 10)
    }
}

#[test]
fn old_events_are_upgraded_old_snapshots_are_ignored_and_later_events_are_refused() {
    scenario(async |world| {
        add(world, "a", &[1; 100]).await.unwrap();
        assert_eq!(
            code(world.operator().actor::<Finer>("a").send(1).await.map(drop)),
            "unknown_actor_kind"
        );
        world.kill(false).await;
        let later = Runtime::builder(world.log())
            .clock(world.clock.clone())
            .actor::<Finer>()
            .start()
            .await
            .unwrap();
        assert_eq!(
            later.operator("olive").actor::<Finer>("a").send(5).await.unwrap().state.cents,
            1_005
        );
        later.shut_down().await.unwrap();
        world.boot().await.unwrap();
        assert_eq!(code(add(world, "a", &[1]).await), "actor_unreadable");

        let both =
            Runtime::builder(Arc::new(MemoryStore::new())).actor::<Wallet>().actor::<Finer>();
        assert_eq!(code(both.start().await.map(drop)), "bad_actor_kind");
    });
}

#[test]
fn an_actor_that_keeps_failing_records_nothing_and_halts_nothing() {
    scenario(async |world| {
        let running = world.started(fixed("desk", &["later"])).await;
        add(world, "a", &[3]).await.unwrap();
        assert_eq!(code(add(world, "a", &[1, POISON]).await), "actor_restarted");
        assert_eq!(cents(world, "a").await, 3);
        for _ in 0..5 {
            assert_eq!(code(wallet(world, "a").send(Order::Panic).await), "actor_restarted");
        }
        world.settle().await;
        assert_eq!(code(add(world, "a", &[1]).await), "actor_failed");
        assert_eq!(loaded(world).await[0].state, ActorState::Failed);
        assert_eq!((world.ok(Status {}).await.problem, add(world, "b", &[1]).await), (None, Ok(1)));
        assert_eq!(
            verdicts(&world.ok(stop(running)).await.stops),
            [(Cause::Requested, Verdict::Verified)]
        );

        world.ok(RestartActor { actor: "wallet/a".into(), force: false }).await;
        assert_eq!(add(world, "a", &[1]).await, Ok(4));
    });
}

#[test]
fn an_operator_sees_an_actor_that_is_not_loaded_and_an_agent_does_not() {
    scenario(async |world| {
        add(world, "Ada/1", &[4, 5]).await.unwrap();
        add(world, "ada/1", &[1]).await.unwrap();
        world.restart().await;
        let inspected = world.ok(Inspect { actor: "wallet/Ada/1".into() }).await;
        assert_eq!(
            (&inspected.memory.unwrap()["state"], inspected.events.len()),
            (&json!({"cents": 9}), 2)
        );
        let show = Show { id: "wallet/Ada/1".into() };
        let Shown::Actor(shown) = world.ok(show.clone()).await else {
            panic!("it is not an actor")
        };
        assert_eq!(
            Vec::from_iter(shown.latest.into_iter().map(|it| it.value)),
            [Some(json!(4)), Some(json!(5))]
        );
        assert_eq!(code(world.agent("ada").call(show).await), "no_such_id");
        assert_eq!(
            code(world.call(Inspect { actor: "wallet/none".into() }).await),
            "no_such_actor"
        );
        assert_eq!(code(world.call(Stop { mission: "wallet/ada/1".into() }).await), "not_work");
        assert_eq!(code(world.call(Explain::new("wallet/ada/1")).await), "not_work");
    });
}

#[test]
fn an_erased_actor_has_no_content_left_and_takes_no_command_that_raced_the_erasure() {
    scenario(async |world| {
        add(world, "a", &[1; 100]).await.unwrap();
        add(world, "b", &[1]).await.unwrap();
        world.store.hold();
        let erasing = world.begin(Erase { mission: "wallet/a".into() }, unwatched()).await;
        let (raced, ()) = tokio::join!(add(world, "a", &[1]), async {
            world.settle().await;
            world.store.release();
        });
        assert_eq!(
            (code(raced), erasing.answer().await.unwrap().events),
            ("actor_erased".into(), 101)
        );
        assert_eq!(code(wallet(world, "a").state().await), "actor_erased");
        let records = world.records();
        let kept = records
            .iter()
            .filter(|it| it.event.label().starts_with("actor-") && it.content.is_some());
        assert_eq!((kept.count(), cents(world, "b").await), (1, 1));
    });
}

#[test]
fn idle_actors_make_way_and_come_back_whole() {
    scenario(async |world| {
        for id in 0..5_000 {
            add(world, &id.to_string(), &[id * 1_000]).await.unwrap();
        }
        assert!(loaded(world).await.len() <= 1_024);
        assert_eq!(add(world, "7", &[1]).await, Ok(7_001));
    });
}

#[test]
fn what_is_past_a_limit_is_refused_by_name() {
    scenario(async |world| {
        for (id, events, refusal) in [
            ("", 1, "bad_actor_id"),
            ("a\u{1b}[2J", 1, "bad_actor_id"),
            (&"x".repeat(201), 1, "too_large"),
            ("a", 101, "too_large"),
        ] {
            assert_eq!(code(add(world, id, &vec![1; events]).await), refusal);
        }
        assert_eq!(world.count("actor-event"), 0);
    });
}
