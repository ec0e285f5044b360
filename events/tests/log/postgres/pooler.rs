//! Behind PgBouncer.

use std::process::Command;

use checkrein_events::store::{Database, Detail, Store, Tenure};

use super::cluster::Pooler;
use super::server::PASSWORD;
use super::{Postgres, open, open_on};
use crate::support::{append, entries, read_all, wait};

#[test]
fn in_transaction_mode_each_statement_brings_its_settings_and_leaves_nothing_behind() {
    let mut postgres = Postgres::start();
    postgres.sql("ALTER ROLE checkrein SET default_transaction_isolation = serializable");
    postgres.sql("ALTER ROLE checkrein SET synchronous_commit = local");
    let pooler = Pooler::start(&postgres);
    let [north, south] = ["north", "south"].map(|it| open_on(&pooler.database("transactions"), it));
    let settings = "concat_ws(', ', current_setting('transaction_isolation'), current_setting('synchronous_commit'))";
    postgres.sql("ALTER TABLE checkrein.events ADD written_under text");
    postgres
        .sql(&format!("ALTER TABLE checkrein.events ALTER written_under SET DEFAULT {settings}"));

    let (epoch, mut all) = (north.claim().unwrap(), entries(6));
    append(&north, epoch, all[..3].to_vec()).unwrap();
    assert_eq!(south.claim().unwrap_err().code, "not_the_writer");
    postgres.restart(&[]);
    append(&north, epoch, all[3..].to_vec()).unwrap();
    wait(north.erase(vec![1, 2])).unwrap();
    all[..2].iter_mut().for_each(|entry| entry.content = None);
    assert_eq!(wait(north.renew()), Ok(None));
    wait(north.release()).unwrap();
    assert_eq!(south.claim(), Ok(epoch + 1));
    assert_eq!(read_all(&south, Detail::WithContent), Ok(all));
    assert_eq!(
        postgres.sql("SELECT DISTINCT written_under FROM checkrein.events"),
        "read committed, on"
    );

    let left = format!(
        "SELECT {settings}, current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
    );
    let next_client =
        Command::new("psql").args(["-XAt", &pooler.url("transactions"), "-c", &left]).output();
    assert_eq!(String::from_utf8_lossy(&next_client.unwrap().stdout), "serializable, local|0|0\n");

    // A session of one's own is not taken for a pooler's, which would cost each commit a transaction around it.
    let _direct = open(&postgres, "east");
    postgres.await_session(
        "query LIKE '%INSERT INTO checkrein.partitions%' AND pid <> pg_backend_pid()",
    );
}

#[test]
fn what_a_pooler_refuses_is_named() {
    let postgres = Postgres::start();
    let pooler = Pooler::start(&postgres);
    let error = pooler.database("statements").check_durable().unwrap_err();
    assert!(
        error.message.contains("statement pooling mode") && error.hint.contains("pool_mode"),
        "{error:?}"
    );
    let wrong = Database::parse(&pooler.url("transactions").replace(PASSWORD, "wrong")).unwrap();
    for database in [wrong, pooler.database("absent")] {
        let error = database.partitions().unwrap_err();
        assert_eq!(error.code, "store_refused", "{error}");
    }
}
