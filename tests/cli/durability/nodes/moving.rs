//! Moving a log between sled and PostgreSQL, and a database that was set back.

use super::server::PASSWORD;
use super::{Postgres, TAKEOVER, await_role, copy_key, node};
use crate::harness::{Json, Scene};

#[test]
fn a_log_moves_to_postgres_and_back_with_its_head_and_its_proofs() {
    let postgres = Postgres::start();
    let homes = [Scene::new(), node(&postgres, "moved", TAKEOVER), Scene::new()];
    let first = &homes[0];
    let receipt = first.cli("run --yes --json -- echo kept").json()["receipts"][0].take();
    first.cli(&format!("prove {} before.proof", receipt.text("receipt"))).run().exits(0);
    first.cli("checkpoint before.checkpoint").run().exits(0);

    for [from, to] in homes.array_windows() {
        let (archive, head) =
            (from.work.join("log.archive"), from.cli("status --json").json()["head"].take());
        assert_eq!(from.cli("export --json").args([&archive]).json()["head"], head);
        copy_key(from, to);
        assert_eq!(to.cli("restore --json").args([&archive]).json()["restored"], head);

        let audit =
            to.cli("audit --json --checkpoint").args([first.work.join("before.checkpoint")]);
        assert_eq!(audit.json()["ok"], true);
        assert_eq!(to.show(receipt.text("receipt")), first.show(receipt.text("receipt")));
        to.cli("verify").args([first.work.join("before.proof")]).run().exits(0);
        to.cli("resume").run().exits(0);
        to.cli("run --yes -- true").run().exits(0);
    }
    let again = node(&postgres, "moved", TAKEOVER);
    again.cli("restore --json").args([first.work.join("log.archive")]).fails(3, "store_not_empty");
    first.cli("down").run().exits(0);
    first.cli("up --json --store").args([postgres.url()]).fails(2, "other_log");
}

#[test]
fn a_database_that_was_set_back_is_refused_and_not_taken_for_the_whole_history() {
    let postgres = Postgres::start();
    let scene = node(&postgres, "main", TAKEOVER);
    scene.cli("run --yes -- true").run().exits(0);
    scene.cli("down").run().exits(0);
    postgres.sql(
        "DELETE FROM checkrein.events WHERE position > 3; UPDATE checkrein.partitions SET head = 3",
    );
    let error = scene.cli("up --json").fails(5, "log_damaged");
    assert!(error.text("message").contains("has 3 events, and this node has seen"), "{error}");
    for command in ["audit", "doctor", "missions", "replay", "checkpoint point"] {
        scene.cli(command).run().exits(5).says(&["was set back", "checkrein export"]);
    }
    // The same log under another URL is known by its id.
    let renamed = postgres.url().replace("&port", "/.&port");
    scene.cli("audit").env("CHECKREIN_STORE", renamed).run().exits(5).says(&["was set back"]);
    scene.cli("export what-is-left").run().exits(0);

    // Another node, which never saw the lost events, writes past them.
    let other = node(&postgres, "main", TAKEOVER);
    copy_key(&scene, &other);
    for _ in 0..2 {
        other.cli("run --yes -- true").run().exits(0);
    }
    let error = scene.cli("up --json").fails(5, "log_damaged");
    assert!(error.text("message").contains("has another event"), "{error}");
}

#[test]
fn an_idle_writer_notices_that_its_database_was_set_back_and_says_so_until_it_is_put_right() {
    let postgres = Postgres::start();
    let scene = node(&postgres, "main", TAKEOVER);
    scene.cli("run --yes -- true").run().exits(0);
    postgres.sql(
        "UPDATE checkrein.partitions SET head = 3; UPDATE checkrein.events SET partition = 0 WHERE position > 3",
    );
    for command in ["audit", "doctor"] {
        scene.cli(command).run().exits(5).says(&["was set back", "has 3 events"]);
    }
    await_role(&scene, "deposed");
    let status = scene.cli("status").run().exits(5).says(&["was set back"]);
    assert!(!status.text().contains("disk"), "{}", status.text());

    postgres.sql(
        "UPDATE checkrein.events SET partition = 1; UPDATE checkrein.partitions SET head = (SELECT count(*) FROM checkrein.events)",
    );
    await_role(&scene, "writer");
    scene.assert_audits_clean();
}

#[test]
fn the_daemon_gets_what_psql_would_take_from_its_starter_and_a_stop_needs_none_of_it() {
    let (postgres, scene) = (Postgres::start(), Scene::new());
    scene.configure("store = 'postgres:///postgres'");
    scene.write(scene.user_home.join(".pgpass"), format!("*:*:*:checkrein:{PASSWORD}"));
    scene.program("chmod").args(["600"]).args([scene.user_home.join(".pgpass")]).run().exits(0);
    let with_variables = |command| {
        scene.cli(command).env("PGHOST", postgres.folder.path()).env("PGUSER", "checkrein")
    };
    with_variables("run --yes -- true").run().exits(0);
    let error = with_variables("audit --json").env("PGSSLMODE", "on").fails(2, "bad_store");
    assert!(error.text("message").contains("PGSSLMODE"), "{error}");

    for (name, value) in [("PGSSLMODE", "on"), ("PGPORT", "1")] {
        with_variables("stop --all").env(name, value).run().exits(0);
        assert_eq!(with_variables("status --json").json()["dispatch"], "stopped");
        with_variables("resume").run().exits(0);
    }
    with_variables("audit").run().exits(0);
}

#[test]
fn variables_that_are_meant_for_another_database_neither_move_a_node_nor_block_a_stop() {
    let (postgres, scene) = (Postgres::start(), Scene::new());
    postgres.sql("CREATE DATABASE checkrein");
    postgres.sql("CREATE DATABASE myapp");
    let url = postgres.url().replace("/postgres?", "/?");
    let cli = |command: &str| scene.cli(command).env("CHECKREIN_STORE", &url);
    cli("run --yes -- true").run().exits(0);
    for (name, value) in
        [("PGDATABASE", "myapp"), ("PGSERVICE", "absent"), ("PGREQUIREAUTH", "md5")]
    {
        for stop in ["stop --all", "stop --all --every-partition"] {
            cli(stop).env(name, value).run().exits(0);
            assert_eq!(cli("status --json").env(name, value).json()["dispatch"], "stopped");
            cli("resume").run().exits(0);
        }
        cli("completions bash").env(name, value).run().exits(0);
    }
    cli("down").run().exits(0);
    cli("up --json").env("PGGSSENCMODE", "require").fails(2, "bad_store");
    cli("stop --all").env("PGGSSENCMODE", "require").run().exits(0);
    cli("down").run().exits(0);

    let elsewhere = postgres.url().replace("/postgres?", "/myapp?");
    scene.cli("up --json").env("CHECKREIN_STORE", &elsewhere).fails(5, "log_damaged");
    let schemas = "SELECT count(*) FROM pg_namespace WHERE nspname = 'checkrein'";
    let found = scene.program("psql").args(["-XAt", &elsewhere, "-c", schemas]).text();
    assert_eq!(found.trim(), "0");
    cli("up").env("PGDATABASE", "myapp").run().exits(0);
    cli("down").run().exits(0);
}

#[test]
fn a_reader_prefers_the_primary_and_says_how_far_a_replica_is_behind() {
    let (mut primary, scene) = (Postgres::start(), Scene::new());
    let replica = primary.replica();
    let url = primary.url().replace("host=", &format!("host={},", replica.folder.path().display()));
    scene.configure(format!("store = {url:?}"));
    let run = || {
        scene.cli("run --yes -- true").run().exits(0);
        scene.cli("down").run().exits(0);
        primary.sql("SELECT head FROM checkrein.partitions").parse::<u64>().unwrap()
    };
    let early = run();
    let written = primary.sql("SELECT pg_current_wal_flush_lsn()");
    replica.await_session(&format!("pg_last_wal_replay_lsn() >= '{written}'"));
    replica.sql("SELECT pg_wal_replay_pause()");
    replica.await_session("pg_get_wal_replay_pause_state() = 'paused'");
    let late = run();
    assert_eq!(scene.cli("audit --json").json()["events"], late);

    let lag = format!("is {} events behind", late - early);
    let standby = url + "&target_session_attrs=prefer-standby";
    scene.cli("doctor").env("CHECKREIN_STORE", standby).run().says(&[&lag]);
    primary.crash();
    for command in ["audit", "export short", "missions"] {
        scene.cli(command).run().exits(0).says(&[&lag]);
    }
}
