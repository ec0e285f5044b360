//! Connections that are lost during a commit.

use std::time::Duration;

use checkrein_events::store::{AppendError, Batch, Database, Detail, PostgresStore, Source, Store};

use super::{Postgres, main_partition, node, open, open_on};
use crate::support::{entries, read_all, wait};

#[test]
fn a_batch_whose_commit_was_cut_short_is_written_once() {
    let mut postgres = Postgres::start();
    let store = open(&postgres, "north");
    let epoch = store.claim().unwrap();
    wait(store.append(Batch { epoch, after: 0, entries: vec![] })).unwrap();
    let _held = postgres.hold("LOCK checkrein.events");
    let commit = store.append(Batch { epoch, after: 0, entries: entries(3) });
    postgres.await_session("wait_event_type = 'Lock'");
    postgres.restart(&[]);
    assert_eq!(wait(commit), Ok(()));
    assert_eq!(read_all(&store, Detail::WithContent), Ok(entries(3)));
}

#[test]
fn a_batch_whose_answer_was_lost_is_found_and_not_written_again() {
    let mut postgres = Postgres::start();
    let store = open(&postgres, "north");
    let epoch = store.claim().unwrap();
    // The commit is made durable here, and its answer waits for a replica that there is not.
    postgres.restart(&["synchronous_standby_names=absent"]);
    let commit = store.append(Batch { epoch, after: 0, entries: entries(3) });
    postgres.await_session("wait_event = 'SyncRep'");
    postgres.restart(&[]);
    assert_eq!(wait(commit), Ok(()));
    assert_eq!(read_all(&store, Detail::WithContent), Ok(entries(3)));
}

#[test]
fn a_commit_that_cannot_be_looked_at_again_is_indeterminate() {
    let mut postgres = Postgres::start();
    let brief = node("north", Duration::from_secs(1));
    let store = PostgresStore::open(&postgres.database(), main_partition(), brief).unwrap();
    let epoch = store.claim().unwrap();
    let _held = postgres.hold("LOCK checkrein.events");
    let commit = store.append(Batch { epoch, after: 0, entries: entries(3) });
    postgres.await_session("wait_event_type = 'Lock'");
    postgres.crash();
    assert!(matches!(wait(commit), Err(AppendError::Indeterminate(_))));
    let unsent = wait(store.append(Batch { epoch, after: 0, entries: entries(3) }));
    assert!(matches!(unsent, Err(AppendError::NotWritten(_))), "{unsent:?}");
}

#[test]
fn a_statement_timeout_is_only_a_pause() {
    let postgres = Postgres::start();
    let hasty =
        Database::parse(&(postgres.url() + "&options=-c%20statement_timeout%3D200")).unwrap();
    let store = open_on(&hasty, "north");
    let epoch = store.claim().unwrap();
    let held = postgres.hold("LOCK checkrein.events");
    let commit = store.append(Batch { epoch, after: 0, entries: entries(3) });
    std::thread::scope(|scope| {
        let read = scope.spawn(|| store.read(1, 1, Detail::Records).map(drop));
        let log = postgres.folder.path().join("server.log");
        while std::fs::read_to_string(&log).unwrap().matches("statement timeout").count() < 4 {
            assert!(!read.is_finished());
            postgres.await_session("wait_event_type = 'Lock'");
        }
        drop(held);
        assert_eq!((wait(commit), read.join().unwrap()), (Ok(()), Ok(())));
    });
    assert_eq!(read_all(&store, Detail::WithContent), Ok(entries(3)));
}
