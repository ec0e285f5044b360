//! Several partitions, and nodes that belong to none.

use rustix::process::Signal;
use serde_json::json;

use super::server::PASSWORD;
use super::{Postgres, TAKEOVER, await_role, node};
use crate::harness::{HOLD, Json, Scene, beneath, shell_mission};

#[test]
fn any_node_reads_any_partition_and_a_stop_across_them_names_those_it_did_not_reach() {
    let postgres = Postgres::start();
    let [east, frozen, idle, west] =
        ["east", "frozen", "idle", "west"].map(|it| node(&postgres, it, TAKEOVER));
    let [east_command, frozen_command, west_command] = [&east, &frozen, &west].map(|scene| {
        scene.enroll_site();
        scene.grant("--for 1h");
        scene.start(&shell_mission(&[HOLD]));
        let [command] = scene.await_processes();
        command
    });
    let done = idle.cli("run --yes --json -- true").json();
    idle.cli("down").run().exits(0);

    let stranger = Scene::new();
    let outside = |words: &str| stranger.cli(words).env("CHECKREIN_STORE", postgres.url());
    for read in
        [outside("missions --partition idle --json"), east.cli("missions --partition idle --json")]
    {
        assert_eq!(read.json().each("mission"), [done.text("mission")]);
    }
    assert_eq!(outside("audit --partition west --json").json()["ok"], true);
    assert!(
        outside("missions --partition wets --json")
            .fails(2, "no_such_partition")
            .text("hint")
            .contains("west")
    );
    east.cli("resume --partition west --json").fails(2, "other_log");
    let listed = outside("partitions --json").json();
    assert_eq!(listed.each("partition"), ["east", "frozen", "idle", "west"]);
    assert_eq!(
        (&listed[2]["writer"], &listed[2]["epoch"]),
        (&json!(null), &json!(1)),
        "a read claimed it"
    );

    let sleeper = frozen.daemon().unwrap();
    sleeper.signal(Signal::STOP);
    let stopped = east.cli("stop --all --every-partition --json").run().exits(4).json();
    assert_eq!(stopped["unreached"], json!(["frozen", "idle"]), "{stopped}");
    assert_eq!(stopped["stops"].each("cessation"), ["verified", "verified"]);
    assert!(east_command.has_ended() && west_command.has_ended() && !frozen_command.has_ended());

    sleeper.signal(Signal::CONT);
    frozen_command.await_end();
    await_role(&frozen, "writer");
    for scene in [&east, &frozen, &idle, &west] {
        assert_eq!(scene.cli("up --json").json()["dispatch"], "stopped");
        scene.assert_audits_clean();
    }
    west.cli("resume").run().exits(0);
    outside("stop --all --partition west").run().exits(0).says(&["Partition west"]);
    assert_eq!(west.cli("status --json").json()["dispatch"], "stopped");
}

#[test]
fn the_password_reaches_no_output_file_argument_or_command() {
    let postgres = Postgres::start();
    let scene = Scene::new();
    let on = |words: &str| {
        scene.cli(words).env("CHECKREIN_STORE", postgres.url()).env("CHECKREIN_LOG", "trace")
    };
    let mut printed = Vec::new();
    for words in [
        "run --yes -- env",
        "status",
        "doctor",
        "partitions",
        "log",
        "--help",
        "export all.archive",
    ] {
        let ran = on(words).run().exits(0);
        printed.extend([ran.stdout, ran.stderr]);
    }
    printed.push(std::fs::read(format!("/proc/{}/cmdline", scene.daemon().unwrap().pid)).unwrap());
    on("down").run().exits(0);
    let files = [beneath(&scene.home), beneath(&scene.work)].concat();
    printed.extend(files.iter().filter_map(|file| std::fs::read(file).ok()));
    assert!(!printed.iter().any(|bytes| String::from_utf8_lossy(bytes).contains(PASSWORD)));

    scene.cli("missions --json").fails(2, "no_store");
    let without = postgres.url().replace(&format!(":{PASSWORD}"), "");
    let up = || scene.cli("up --json --store").args([&without]);
    up().fails(5, "store_refused");
    up().env("PGPASSWORD", PASSWORD).json();
}

#[test]
fn a_stop_on_a_frozen_writers_own_node_waits_for_the_takeover_and_says_what_may_still_run() {
    let postgres = Postgres::start();
    let [north, south] = super::pair(&postgres);
    north.enroll_site();
    north.grant("--for 1h");
    let mission = north.start(&shell_mission(&[super::failover::UNMARKED]));
    let [command] = north.await_processes();
    south.cli("up").run().exits(0);

    let frozen = north.daemon().unwrap();
    frozen.signal(Signal::STOP);
    let stopped = north.cli("stop --all --json").run();
    let was_running = !command.has_ended();
    frozen.signal(Signal::CONT);
    let stops = stopped.exits(4).json()["stops"].take();
    assert_eq!(
        (stops.each("mission"), stops.each("cessation")),
        (vec![&*mission], vec!["unknown"])
    );
    assert!(!was_running, "its warden is within reach of this node's own command line");
    assert!(!north.home.join("run/unanswered/stop-all").exists());
    assert_eq!(south.cli("status --json").json()["dispatch"], "stopped");
    await_role(&north, "standby");
}

#[test]
fn a_slip_in_the_settings_does_not_show_the_password() {
    let scene = Scene::new();
    scene.configure(format!("store = postgres://checkrein:{PASSWORD}@localhost/log"));
    let error = scene.cli("up --json").fails(2, "bad_syntax");
    assert!(!error.to_string().contains(PASSWORD), "{error}");
}
