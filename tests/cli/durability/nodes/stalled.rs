//! A database that takes requests and does not answer them.

use super::Postgres;
use crate::harness::{HOLD, Json, shell_mission};

#[test]
fn reads_that_wait_for_the_database_delay_no_stop() {
    let postgres = Postgres::start();
    // So long that nothing here is ended by the node's losing its place.
    let scene = super::node(&postgres, "main", "10m");
    scene.enroll_site();
    scene.grant("--for 1h");
    let old = scene.cli("run --yes --account site --json -- echo old").json();
    // A new daemon has no content at hand.
    scene.cli("down").text();
    scene.start(&shell_mission(&[HOLD]));
    let [command] = scene.await_processes();

    let stall = postgres.hold("LOCK TABLE checkrein.events");
    let show = format!("show {} --json", old["receipts"][0].text("receipt"));
    let mut reads = [&show, "missions --json", "log --json", "export all.archive"]
        .map(|it| scene.cli(it).spawn());
    postgres.await_session("wait_event_type = 'Lock'");
    assert_eq!(scene.cli("status --json").json()["running"], 1);
    assert_eq!(scene.cli("grants --json").json().each("state"), ["live"]);
    let stop = scene.cli("stop --all --json").spawn();
    command.await_end();
    assert!(reads.iter_mut().all(|read| read.is_running()), "the database answered a read");
    stop.await_text("Still working");

    drop(stall);
    assert_eq!(stop.wait().exits(0).json()["stops"].each("cessation"), ["verified"]);
    let [shown, ..] = reads.map(|read| read.wait().exits(0));
    assert_eq!(shown.json()["stdout"]["text"], "old\n");
    scene.assert_audits_clean();
}
