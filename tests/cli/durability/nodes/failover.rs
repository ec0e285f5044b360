//! Writers that die, freeze, race or lose their database.

use rustix::process::Signal;
use serde_json::json;

use super::{Postgres, TAKEOVER, await_role, node, pair, standing};
use crate::durability::load::{Load, Traffic};
use crate::durability::served::Served;
use crate::harness::{HOLD, Json, Scene, eventually, shell_mission};

const LOADS: [Load; 4] = [Load::Commands, Load::Commands, Load::Small, Load::Small];
/// A kill may find no turn in flight, so the writers are killed until one does, up to this many times.
/// It is even, so that the first node is the writer at the end.
const KILLS_MAX: usize = 12;
/// It drops the mark by which a node on the same host would find and kill it.
pub const UNMARKED: &str = "echo $$ >> pids; exec env -u CHECKREIN_TURN sleep 300";

fn await_more_effects(scene: &Scene) {
    let before = scene.effects();
    eventually("more effects", || scene.effects() > before + 4);
}

#[test]
fn a_standby_takes_over_from_a_writer_that_is_killed_under_load() {
    let postgres = Postgres::start();
    let nodes = pair(&postgres);
    let mut writing = Served::start(&nodes[0], &[]);
    let mut traffic = Traffic::open(&nodes[0], &LOADS);
    for round in 0..KILLS_MAX {
        let (writer, standby) = (&nodes[round % 2], &nodes[1 - round % 2]);
        let waiting = Served::start(standby, &[]);
        assert_eq!(standing(standby)["role"], "standby");
        traffic.during(writer, 0, &["daemon_lost"], || {
            await_more_effects(&nodes[0]);
            writing.kill();
        });
        await_role(standby, "writer");
        traffic.check_and_reconcile(standby);
        writing = waiting;
        // The first node is the writer again after every second round.
        if round % 2 == 1 && traffic.reconciled > 0 {
            break;
        }
    }
    assert!(traffic.reconciled > 0, "no kill caught a turn in flight");
    traffic.finish(&nodes[0], &nodes[0], 0);
}

#[test]
fn a_frozen_writer_is_replaced_and_on_waking_commits_nothing_and_stops_its_own_work() {
    let postgres = Postgres::start();
    let [north, south] = pair(&postgres);
    north.enroll_site();
    north.grant("--for 1h");
    let mission = north.start(&shell_mission(&[UNMARKED, "echo never >> counter"]));
    let ([command], frozen) = (north.await_processes(), north.daemon().unwrap());
    let name = standing(&north).text("name").to_owned();
    south.cli("up").run().exits(0).says(&["standing by partition main", &name]);

    let mut traffic = Traffic::open(&north, &LOADS);
    traffic.during(&north, 0, &["halted", "shutting_down", "daemon_lost"], || {
        await_more_effects(&north);
        frozen.signal(Signal::STOP);
        await_role(&south, "writer");
        let (lost, head) = (south.show(&mission), south.cli("status --json").json()["head"].take());
        assert_eq!(
            (&lost["state"], &lost["stop"]["cessation"]),
            (&json!("unknown"), &json!("unknown"))
        );
        assert!(lost["stop"].text("evidence").contains(&name), "{lost}");
        assert!(!command.has_ended());

        frozen.signal(Signal::CONT);
        command.await_end();
        await_role(&north, "standby");
        assert_eq!(north.cli("status --json").json()["head"], head);
    });
    traffic.check_and_reconcile(&south);
    traffic.finish(&south, &north, 1);
}

#[test]
fn a_writer_rides_out_a_database_that_restarts_in_mid_commit() {
    let mut postgres = Postgres::start();
    let writer = node(&postgres, "main", "1m");
    writer.cli("up").run().exits(0);
    let mut traffic = Traffic::open(&writer, &LOADS);
    traffic.during(&writer, 0, &[], || {
        let appending =
            "query LIKE '%INSERT INTO checkrein.events%' AND application_name = 'checkrein'";
        await_more_effects(&writer);
        let _before_the_commit = postgres.hold("LOCK checkrein.events IN EXCLUSIVE MODE");
        postgres.await_session(&format!("wait_event_type = 'Lock' AND {appending}"));
        // Now a commit is durable, and its answer waits for a replica that there is not.
        postgres.restart(&["synchronous_standby_names=absent"]);
        postgres.await_session("wait_event = 'SyncRep'");
        postgres.restart(&[]);
        await_more_effects(&writer);
    });
    traffic.check_and_reconcile(&writer);
    assert_eq!(traffic.reconciled, 0);
    traffic.finish(&writer, &writer, 0);
    assert_eq!(writer.cli("partitions --json").json()[0]["epoch"], 1);
}

#[test]
fn a_writer_that_loses_its_database_stops_its_work_and_rejoins_when_that_is_back() {
    let mut postgres = Postgres::start();
    let writer = node(&postgres, "main", TAKEOVER);
    writer.enroll_site();
    writer.grant("--for 1h");
    let mission = writer.start(&shell_mission(&[HOLD]));
    let [command] = writer.await_processes();
    postgres.crash();
    command.await_end();
    writer.cli("status").run().exits(5).says(&["lost its tenure", "cannot be reached", "deposed"]);
    let stopped = writer.cli("stop --all").run().exits(4).says(&["This node obeys", "again"]);
    assert!(!stopped.text().contains("stays stopped"));
    writer.cli("stop --all --every-partition").run().exits(5).says(&["no other node knows"]);

    postgres.restart(&[]);
    await_role(&writer, "writer");
    assert_eq!(writer.cli("status --json").json()["dispatch"], "stopped");
    assert_eq!((writer.show(&mission).text("state"), writer.effects()), ("unknown", 1));
    writer.assert_audits_clean();
}

#[test]
fn of_two_nodes_that_race_one_writes_and_the_other_only_reads_until_it_is_handed_the_partition() {
    let postgres = Postgres::start();
    let nodes = pair(&postgres);
    for started in nodes.each_ref().map(|scene| scene.cli("up").spawn()) {
        started.wait().exits(0);
    }
    let (writers, standbys): (Vec<_>, Vec<_>) =
        nodes.iter().partition(|it| standing(it)["role"] == "writer");
    let (&[writer], &[standby]) = (&writers[..], &standbys[..]) else {
        panic!("{} writers", writers.len())
    };

    let mut traffic = Traffic::open(writer, &LOADS);
    traffic.during(writer, 0, &[], || {
        await_more_effects(writer);
        let refused = standby
            .cli("run --yes --json")
            .shell("echo twice >> counter")
            .fails(5, "not_the_writer");
        assert!(refused.text("message").contains(standing(writer).text("name")), "{refused}");
    });
    let status = |scene: &Scene| {
        let status = scene.cli("status --json").json();
        json!([status["log"], status["head"]])
    };
    eventually("the standby to catch up", || status(standby) == status(writer));
    let receipt = writer.cli("receipts --json --limit 1").json()[0].take();
    let of_one =
        [("why", "receipt"), ("show", "receipt"), ("show", "mission"), ("show", "account")];
    let of_one = of_one.map(|(command, id)| format!("{command} {}", receipt.text(id)));
    let lists = "missions,receipts,grants,accounts,quarantine,log,calls,sessions,answers,task list,operator list";
    for read in lists.split(',').chain(of_one.iter().map(String::as_str)) {
        let answer = |scene: &Scene| scene.cli(&format!("{read} --json")).json();
        assert_eq!(answer(standby), answer(writer), "{read}");
    }

    writer.cli("down").run().exits(0);
    await_role(standby, "writer");
    traffic.check_and_reconcile(standby);
    traffic.finish(standby, writer, 0);
    writer.cli("resume --json").fails(5, "not_the_writer");
    assert!(writer.daemon().is_none(), "a command made its node a standby");
}
