//! Damage in PostgreSQL, whose rows have no checksum but the record's own.

use super::{Postgres, TAKEOVER, node};

/// It undoes itself when it is run again.
const FLIP: &str = "UPDATE checkrein.events SET content = set_byte(content, 20, get_byte(content, 20) # 1) \
    WHERE position = (SELECT min(position) FROM checkrein.events WHERE length(content) > 20)";

#[test]
fn damage_that_an_audit_finds_without_the_daemon_shows_until_it_is_put_right() {
    let postgres = Postgres::start();
    let scene = node(&postgres, "main", TAKEOVER);
    scene.cli("run --yes -- true").run().exits(0);
    postgres.sql(FLIP);
    scene.cli("audit").run().exits(1);
    scene.cli("status").run().exits(0).says(&["Damage", "--salvage"]);
    scene.cli("down").run().exits(0);
    scene.cli("doctor").run().exits(5).says(&["FIX  log", "--salvage"]);
    postgres.sql(FLIP);
    scene.assert_audits_clean();
    scene.cli("doctor").run().exits(0);
}

#[test]
fn content_that_an_audit_finds_missing_shows_until_an_audit_is_clean() {
    let postgres = Postgres::start();
    let scene = node(&postgres, "main", TAKEOVER);
    scene.cli("run --yes -- true").run().exits(0);
    postgres.sql(
        "CREATE TABLE kept AS SELECT * FROM checkrein.events WHERE content IS NOT NULL ORDER BY position DESC LIMIT 1;
         UPDATE checkrein.events SET content = NULL WHERE position = (SELECT position FROM kept)",
    );
    scene.cli("audit").run().exits(1);
    scene.cli("down").run().exits(0);
    scene.cli("up").run().exits(0).says(&["Damage", "absent"]);
    postgres.sql(
        "UPDATE checkrein.events SET content = kept.content FROM kept WHERE events.position = kept.position",
    );
    scene.assert_audits_clean();
    assert!(scene.cli("status --json").json()["damage"].is_null());
}
