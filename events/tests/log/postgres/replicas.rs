//! Hosts that hang, replicas that are promoted or missing, and databases that are set back.

use checkrein_events::store::{
    AppendError, Batch, Database, Detail, PostgresStore, Source, Store, Tenure,
};
use futures_util::FutureExt;

use super::cluster::{Pooler, both, configure, freeze, synchronous_replica};
use super::{Postgres, main_partition, open, open_on};
use crate::support::{append, entries, read_all, wait};

#[test]
fn a_writer_follows_its_synchronous_replica_when_the_primary_hangs_and_that_is_promoted() {
    let primary = Postgres::start();
    let replica = synchronous_replica(&primary);
    // The replica is listed first, and a writer must pass it over.
    let store = open_on(&both(&replica, &primary, ""), "north");
    let (epoch, all) = (store.claim().unwrap(), entries(6));
    append(&store, epoch, all[..3].to_vec()).unwrap();
    let is_on_replica = |options| {
        let reader =
            PostgresStore::open_to_read(&both(&primary, &replica, options), main_partition());
        reader.unwrap().is_on_replica().unwrap()
    };
    replica.await_session("to_regclass('checkrein.events') IS NOT NULL");
    replica.await_session("EXISTS (SELECT FROM checkrein.events)");
    assert!(is_on_replica("&target_session_attrs=prefer-standby"));
    assert!(!is_on_replica("&target_session_attrs=primary"));

    let _frozen = freeze(&primary);
    let commit = store.append(Batch { epoch, after: 3, entries: all[3..].to_vec() });
    assert_eq!(replica.sql("SELECT pg_promote()"), "t");
    assert_eq!(wait(commit), Ok(()));
    assert_eq!(wait(store.renew()), Ok(None));
    assert_eq!(read_all(&store, Detail::WithContent), Ok(all));

    let listed = both(&primary, &replica, "").partitions().unwrap();
    assert_eq!((listed[0].events, listed[0].epoch), (6, epoch));
    let alone = Database::parse(&(primary.url() + "&connect_timeout=2"));
    let error = alone.unwrap().partitions().unwrap_err();
    assert!(
        error.code == "store_unreachable" && error.message.contains("no answer in 2s"),
        "{error}"
    );
}

#[test]
fn a_commit_whose_wait_for_a_replica_is_cancelled_is_not_acknowledged() {
    let postgres = Postgres::start();
    // Neither setting may hide the warning or the wait.
    postgres.sql("ALTER ROLE checkrein SET client_min_messages = error");
    postgres.sql("ALTER ROLE checkrein SET synchronous_commit = local");
    let pooler = Pooler::start(&postgres);
    for (after, database) in [(0, postgres.database()), (3, pooler.database("transactions"))] {
        let store = open_on(&database, "north");
        let epoch = store.claim().unwrap();
        configure(&postgres, "synchronous_standby_names", "absent");
        let error = postgres.database().check_durable().unwrap_err();
        assert!(error.code == "store_not_durable" && error.message.contains("is local"), "{error}");
        // The server's checkpointer is what tells the sessions that a replica is now required.
        postgres.sql("CHECKPOINT");

        let mut commit = store.append(Batch { epoch, after, entries: entries(3) });
        postgres.await_session("wait_event = 'SyncRep'");
        postgres.sql(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'",
        );
        let waits_again = format!(
            "wait_event = 'SyncRep' AND (SELECT head FROM checkrein.partitions) = {after} + 3"
        );
        postgres.await_session(&waits_again);
        assert_eq!((&mut commit).now_or_never(), None);

        configure(&postgres, "synchronous_standby_names", "");
        assert_eq!((wait(commit), store.head()), (Ok(()), Ok(after + 3)));
        wait(store.release()).unwrap();
    }
}

#[test]
fn a_database_that_was_set_back_is_named_by_whatever_asks_next_and_is_not_claimed() {
    let postgres = Postgres::start();
    let [north, south] = ["north", "south"].map(|name| open(&postgres, name));
    let epoch = north.claim().unwrap();
    append(&north, epoch, entries(5)).unwrap();
    assert_eq!(south.head(), Ok(5));
    postgres.sql(
        "DELETE FROM checkrein.events WHERE position > 3; UPDATE checkrein.partitions SET head = 3",
    );

    let names_it =
        |text: &str| text.contains("was set back: it has 3 events, and this node has seen 5");
    let renewal_names_it =
        || matches!(wait(north.renew()), Err(AppendError::NotWritten(why)) if names_it(&why));
    assert!(renewal_names_it() && north.time_left().is_zero());
    let appended = wait(north.append(Batch { epoch, after: 5, entries: entries(1) }));
    assert!(
        matches!(&appended, Err(AppendError::NotWritten(why)) if names_it(why)),
        "{appended:?}"
    );

    postgres.sql("UPDATE checkrein.partitions SET epoch = 0, writer = NULL, writer_token = NULL");
    assert!(renewal_names_it());
    let read = south.read(1, 9, Detail::Records);
    for error in [south.head().unwrap_err(), read.unwrap_err(), south.claim().unwrap_err()] {
        assert!(error.code == "log_damaged" && names_it(&error.message), "{error}");
    }
}
