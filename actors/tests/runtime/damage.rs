//! What a start takes up again cannot keep it from starting, whichever old event is damaged.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use checkrein_actors::Runtime;
use checkrein_events::store::{Detail, Entry, MemoryStore, Source, Store};
use checkrein_projections::Projections;

use crate::harness::*;

fn entries(store: &MemoryStore) -> Vec<Entry> {
    store.read(1, usize::MAX, Detail::WithContent).unwrap()
}

/// Leaves a turn in flight, a mission between turns, a session and an erasure.
async fn crash_amid_work(world: &mut World) {
    let over = world.ran(fixed("desk", &["well"])).await.mission;
    world.account("shed", "plain").await;
    world.ok(step(world.approved(open("shed", 2)).await, "well")).await;
    world.started(fixed("desk", &["later"])).await;
    let (agent, (options, _watching)) = (world.agent("coder"), watched());
    let launch = Supervise { command: "work".into() };
    tokio::task::spawn_local(async move { agent.call_with(launch, options).await });
    world.settle().await;
    assert_eq!(world.count("session-began"), 1);
    world.store.hold();
    world.begin(Erase { mission: over.to_string() }, unwatched()).await;
    world.kill(true).await;
}

async fn start_on(world: &World, store: &MemoryStore, rows: &Path) -> Runtime {
    let store: Arc<dyn Store> = Arc::new(store.clone());
    let builder = Runtime::builder(Arc::clone(&store)).clock(world.clock.clone()).projections(rows);
    let troupe = Puppet::troupe(&world.wire, &store).into_iter();
    troupe.fold(builder, |builder, puppet| builder.adapter(puppet)).start().await.unwrap()
}

#[test]
fn promise_08_no_old_damage_keeps_a_start_from_serving_and_a_later_one_winds_up_the_rest() {
    scenario(async |world| {
        crash_amid_work(world).await;
        let (sound, sent) = (entries(&world.store), world.wire.sent().len());
        // With its projections saved, a start reads only the last event and what it takes up.
        let (saved, rows) = (world.projections_file(), world.home().join("rows"));
        Projections::open(Some(&saved), &world.store).unwrap().close();
        let mut left_open = 0;
        for index in 0..sound.len() - 1 {
            println!("event {}", index + 1);
            let (mut harmed, mut bytes) = (sound.clone(), sound[index].record.to_vec());
            bytes[20] ^= 1;
            harmed[index].record = bytes.into();
            let store = MemoryStore::from_iter(harmed);
            fs::copy(&saved, &rows).unwrap();
            let runtime = start_on(world, &store, &rows).await;
            let operator = runtime.operator("olive");
            let status = operator.call(Status {}).await.unwrap();
            assert_eq!(status.problem, None);
            left_open += status.running + status.sessions;
            operator.call(Enroll::new(name("annex"), "plain", &[])).await.unwrap();
            runtime.shut_down().await.unwrap();

            let mut mended = entries(&store);
            mended[index].record = sound[index].record.clone();
            let store = MemoryStore::from_iter(mended);
            store.claim().unwrap();
            let runtime = start_on(world, &store, &rows).await;
            let status = runtime.operator("olive").call(Status {}).await.unwrap();
            assert_eq!((status.running, status.sessions, status.erasing.len()), (0, 0, 0));
            runtime.shut_down().await.unwrap();
            assert_eq!(audit(&store), Ok(()));
        }
        assert!(left_open > 0, "no start met the damage");
        assert_eq!(world.wire.sent().len(), sent);
    });
}
