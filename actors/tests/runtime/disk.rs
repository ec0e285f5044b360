//! Projections in a file are disposable: whatever becomes of it, the answers are the log's.

use std::fs;

use checkrein_events::store::{Detail, MemoryStore};
use checkrein_projections::Projections;

use crate::harness::*;

const REBUILT: &str = "rebuilding the projections";

/// What becomes of a file's bytes, or `None` if it is deleted.
type Harm = fn(Vec<u8>) -> Option<Vec<u8>>;

fn on_disk(story: impl AsyncFnOnce(&mut World)) {
    Setup { on_disk: true, ..Setup::default() }.run(story);
}

async fn make_history(world: &World) {
    world.account("shed", "plain").await;
    world.ran(fixed("desk", &["well", "badly"])).await;
    world.ran(fixed("shed", &["unseen"])).await;
    world.keyed("once", Propose::new(open("desk", 1))).await.unwrap();
    world.ok(StopAll {}).await;
}

/// Something from every table.
async fn answers(world: &World) -> Value {
    json!([
        world.keyed("once", Propose::new(open("desk", 1))).await.unwrap(),
        world.ok(ListMissions::default()).await,
        world.ok(ListReceipts::default()).await,
        world.ok(ListGrants::default()).await,
        world.ok(ListAccounts::default()).await,
        world.quarantines().await,
        world.ok(Status {}).await.dispatch,
    ])
}

#[test]
fn promise_08_the_answers_are_the_same_after_a_kill_and_after_a_shutdown() {
    on_disk(async |world| {
        make_history(world).await;
        let before = answers(world).await;
        world.restart().await;
        assert_eq!(answers(world).await, before);
        world.shut_down().await;
        world.boot().await.unwrap();
        assert_eq!(answers(world).await, before);

        // These change rows that are on disk, and the kill loses the changes.
        world.ok(Resume {}).await;
        world.approve(&world.keyed("once", Propose::new(open("desk", 1))).await.unwrap()).await;
        world.ran(fixed("desk", &["well"])).await;
        let later = answers(world).await;
        world.restart().await;
        assert_eq!(answers(world).await, later);
        assert!(!traces().contains(REBUILT), "{}", traces());
    });
}

#[test]
fn a_file_that_is_deleted_cut_or_damaged_is_rebuilt() {
    on_disk(async |world| {
        make_history(world).await;
        let (before, file) = (answers(world).await, world.projections_file());
        let harms: [Harm; 5] = [
            |_| None,
            |_| Some(Vec::new()),
            |_| Some(b"not a database".to_vec()),
            |bytes| Some(bytes[..bytes.len() / 2].to_vec()),
            |mut bytes| {
                let names: Vec<usize> = memchr::memmem::find_iter(&bytes, "desk").collect();
                assert!(!names.is_empty());
                names.into_iter().for_each(|at| bytes[at] = b'm');
                Some(bytes)
            },
        ];
        for harm in harms {
            world.shut_down().await;
            match harm(fs::read(&file).unwrap()) {
                Some(bytes) => fs::write(&file, bytes).unwrap(),
                None => fs::remove_file(&file).unwrap(),
            }
            world.boot().await.unwrap();
            assert_eq!(answers(world).await, before);
        }
    });
}

#[test]
fn a_file_from_another_history_is_rebuilt_whether_that_is_shorter_or_longer() {
    for missions in [0, 9] {
        let mut foreign = Vec::new();
        Setup { on_disk: true, seed: 1, ..Setup::default() }.run(async |world| {
            for _ in 0..missions {
                world.ran(fixed("desk", &["well"])).await;
            }
            world.shut_down().await;
            foreign = fs::read(world.projections_file()).unwrap();
        });
        on_disk(async |world| {
            make_history(world).await;
            let before = answers(world).await;
            world.shut_down().await;
            fs::write(world.projections_file(), foreign).unwrap();
            world.boot().await.unwrap();
            assert_eq!(answers(world).await, before);
            assert!(traces().contains("from another history"));
        });
    }
}

fn rows_are_being_saved() -> bool {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let mut names = threads.filter_map(|it| fs::read_to_string(it.path().join("comm")).ok());
    names.any(|name| name.trim_end() == "checkrein-rows")
}

#[test]
fn a_long_run_is_saved_in_the_background_and_a_kill_folds_only_the_rest() {
    on_disk(async |world| {
        make_history(world).await;
        world.ok(Resume {}).await;
        // Many accounts at once share their syncs.
        let mut missions = Vec::new();
        for number in 0..40 {
            let account = format!("shelf-{number}");
            world.account(&account, "plain").await;
            missions.push(world.approved(fixed(&account, &["well"; 220])).await);
        }
        let runs = missions.iter().map(|mission| world.ok(Start::and_wait(*mission)));
        for view in futures_util::future::join_all(runs).await {
            assert_eq!(outcomes(&view), [Outcome::Succeeded; 220]);
        }
        let before = answers(world).await;
        world.kill(false).await;
        // A real kill would end that thread too. Here it lives on, and holds the file until its save is done.
        while rows_are_being_saved() {
            tokio::time::sleep(SECOND / 100).await;
        }

        // Folding this copy from its beginning would fail, so only saved rows can open it.
        let mut entries = Vec::new();
        while entries.len() < world.head() as usize {
            let from = entries.len() as u64 + 1;
            entries.extend(world.log().read(from, usize::MAX, Detail::Records).unwrap());
        }
        entries.swap(0, 1);
        let copy = MemoryStore::from_iter(entries);
        let reopened = Projections::open(Some(&world.projections_file()), &copy).unwrap().head();
        assert_eq!(reopened.position, world.head());
        world.boot().await.unwrap();
        assert_eq!(answers(world).await, before);
    });
}
