//! `run`, with no terminal.

use std::path::Path;

use serde_json::json;

use crate::harness::{BINARY, GATED, Json, Scene, shell_mission};

fn example(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)).unwrap()
}

#[test]
fn one_person_runs_the_first_example_with_no_set_up() {
    let scene = Scene::new();
    scene.write("snapshot.toml", example("snapshot.toml"));
    scene.cli("run --yes snapshot.toml").run().exits(0).says(&[
        "Take a verified snapshot",
        "3. sha256sum snapshot.tar.gz",
        "Digest",
        "[1/3]",
        "./snapshot.toml",
        "[3/3]",
        "RECEIPT",
        "succeeded.",
        "checkrein why ",
    ]);
    assert!(scene.work.join("snapshot.tar.gz").exists());
    assert_eq!(scene.cli("receipts --json").json().each("outcome"), ["succeeded"; 3]);
    assert_eq!(scene.user_home.read_dir().unwrap().count(), 0);
    scene.assert_audits_clean();
}

#[test]
fn the_open_example_takes_steps_within_its_bounds() {
    let scene = Scene::new();
    scene.write("open.toml", example("open.toml"));
    let mission = scene.cli("run --yes open.toml --json").json();
    let id = mission.text("mission");
    let step = |key: &str, program: &str| {
        let arguments = json!({"argv": [program]}).to_string();
        scene.cli(&format!("step {id} exec --json --key {key} --args {arguments}"))
    };
    assert_eq!(step("a", "ls").json()["stdout"]["text"], "open.toml\n");
    step("b", "pwd").fails(3, "out_of_bounds");
    assert_eq!(scene.cli(&format!("finish {id} --json")).json()["state"], "succeeded");
}

#[test]
fn output_is_seen_before_the_command_ends() {
    let scene = Scene::new();
    let script = format!("echo out$((1+1)); echo err$((1+1)) >&2; {GATED}");
    let mut run = scene.cli("run --yes").shell(&script).spawn();
    run.await_text("out2");
    run.await_text("err2");
    assert!(run.is_running());
    scene.write("go", "");
    assert_eq!(run.wait().exits(0).stderr, b"err2\n");
}

#[test]
fn json_is_one_value_and_the_commands_output_goes_to_stderr() {
    let scene = Scene::new();
    let ran = scene.cli("run --yes --json -- echo $HOME * --json").run().exits(0);
    assert_eq!(ran.stderr, b"$HOME * --json\n", "no shell is implied");
    let mission = ran.json();
    assert_eq!((mission.text("state"), mission.text("digest").len()), ("succeeded", 64));
    let receipt = &mission["receipts"][0];
    assert_eq!((receipt.text("outcome"), receipt.text("receipt").len()), ("succeeded", 32));
    for shared in ["mission", "account"] {
        assert_eq!(receipt.text(shared), mission.text(shared));
    }
    assert_eq!(receipt["stdout"]["text"], "$HOME * --json\n");
}

#[test]
fn a_failed_step_exits_1_and_ends_the_mission() {
    let scene = Scene::with_site();
    scene.write("m.json", shell_mission(&["exit 7", "echo paid >> counter"]).to_string());
    let mission = scene.cli("run --yes m.json --json").run().exits(1).json();
    assert_eq!(mission["state"], "failed");
    assert_eq!(mission["receipts"].each("outcome"), ["failed"]);
    assert_eq!(mission["receipts"][0]["result"]["exit_code"], 7);
    assert_eq!(scene.effects(), 0);
}

#[test]
fn a_program_that_was_never_started_is_not_sent_and_exits_1() {
    let scene = Scene::new();
    scene.cli("run --yes -- no-such-program").run().exits(1).says(&["not found on PATH"]);
    scene.write("plain", "true");
    for program in ["no-such-program", "./plain"] {
        let mission = scene.cli(&format!("run --yes --json -- {program}")).run().exits(1).json();
        assert_eq!(mission["state"], "failed");
        assert_eq!(mission["receipts"].each("outcome"), ["not-sent"]);
        let why = scene.cli(&format!("why {}", mission.text("mission"))).run();
        why.says(&["Did it run once? No", "There was nothing to stop."]);
    }
    scene.assert_audits_clean();
}

#[test]
fn bad_usage_exits_2_and_says_what_to_type() {
    let scene = Scene::new();
    scene.cli("run --json").fails(2, "bad_usage");
    scene.cli("rnu --json").fails(2, "bad_usage");
    scene.cli("run make").run().exits(2).says(&["make cannot be read", "put `--` before it"]);
    scene.cli("run make publish").run().exits(2).says(&["checkrein run -- make publish"]);
    assert!(!scene.home.exists());
}

#[test]
fn a_dry_run_checks_policy_and_records_nothing() {
    let scene = Scene::new();
    scene.enroll_site();
    scene.write("m.json", shell_mission(&["echo paid >> counter"]).to_string());
    scene.cli("run --dry-run m.json --json").fails(3, "no_grant");
    let grant = scene.grant("--for 1h");
    let head = || scene.cli("status --json").json()["head"].take();
    let before = head();
    assert_eq!(scene.cli("run --dry-run --yes m.json --json").json()["grant"], grant);
    let elsewhere = scene.cli("run --dry-run -- true").current_dir(&scene.user_home);
    elsewhere.run().exits(0).says(&["1. true", "Nothing was recorded or sent"]);
    assert_eq!((head(), scene.effects()), (before, 0));
}

#[test]
fn a_key_runs_once_and_refuses_other_content() {
    let scene = Scene::new();
    let run = |script| scene.cli("run --yes --json --key pay-1").shell(script);
    let first = run("echo paid >> counter").json();
    assert_eq!(run("echo paid >> counter").json(), first);
    scene.kill_daemon();
    assert_eq!(run("echo paid >> counter").json(), first);
    run("echo twice >> counter").fails(3, "key_conflict");
    assert_eq!(scene.effects(), 1);
}

#[test]
fn racing_runs_under_one_key_start_once() {
    let scene = Scene::new();
    let runs = [(); 6].map(|()| scene.cli("run --yes --json --key pay-1").shell(GATED).spawn());
    scene.await_lines("counter", 1);
    scene.write("go", "");
    let missions = runs.map(|run| run.wait().exits(0).json());
    assert!(missions.iter().all(|mission| *mission == missions[0]), "{missions:?}");
    assert_eq!((missions[0].text("state"), scene.effects()), ("succeeded", 1));
}

#[test]
fn with_no_terminal_the_mission_waits_and_the_printed_commands_run_it() {
    let scene = Scene::new();
    let mut run = scene.cli("run").shell("echo paid >> counter").piped_input().spawn();
    run.write("y\n");
    let printed = run.wait().exits(3).says(&["Nothing has run", "--yes"]).text();
    assert_eq!(scene.cli("missions --json").json().each("state"), ["proposed"]);
    assert_eq!(scene.effects(), 0);
    for words in printed.lines().filter_map(|line| line.strip_prefix("  checkrein ")) {
        scene.cli(words).run().exits(0);
    }
    assert_eq!(scene.effects(), 1);
}

#[test]
fn output_of_any_bytes_is_passed_on_and_kept() {
    let scene = Scene::new();
    let ran = scene.cli("run --yes --json").shell(r"printf '\377\000\033'").run().exits(0);
    assert_eq!(ran.stderr, b"\xff\0\x1b");
    let receipt = &ran.json()["receipts"][0];
    assert_eq!(receipt["stdout"]["base64"], "/wAb");
    let shown = scene.cli(&format!("show {}", receipt.text("receipt"))).text();
    assert!(shown.contains(r"\u{0}\u{1b}"), "{shown}");
}

#[test]
fn large_output_streams_in_full_and_its_ends_are_kept() {
    let scene = Scene::new();
    let ran = scene.cli("run --yes --json -- seq 1000000").run().exits(0);
    let expected: String = (1..=1_000_000).map(|number| format!("{number}\n")).collect();
    assert!(ran.stderr == expected.as_bytes(), "{} bytes came", ran.stderr.len());
    let kept = &ran.json()["receipts"][0]["stdout"];
    assert_eq!(kept["bytes"], expected.len());
    assert_eq!(kept["omitted_bytes"], expected.len() - (1 << 20));
    assert!(kept.text("text").starts_with("1\n2\n") && kept.text("text").ends_with("\n1000000\n"));
}

#[test]
fn a_reader_that_leaves_does_not_end_the_mission() {
    let scene = Scene::new();
    let script = r#""$0" run --yes -- sh -c 'seq 200000; echo paid >> counter' | head -n 1"#;
    let ran = scene.program("sh").args(["-c", script, crate::harness::BINARY]).run().exits(0);
    assert!(ran.stderr.is_empty(), "{ran}");
    assert_eq!(scene.cli("missions --json").json().each("state"), ["succeeded"]);
    assert_eq!(scene.effects(), 1);
}

#[test]
fn a_hang_up_does_not_stop_a_run_under_nohup() {
    let scene = Scene::new();
    let run = scene.program("nohup").args([BINARY, "run", "--yes"]).shell(GATED).spawn();
    scene.await_lines("counter", 1);
    run.signal(rustix::process::Signal::HUP);
    // A stop would have reached the daemon by the time that a later request has.
    assert_eq!(scene.cli("missions --json").json()[0]["state"], "running");
    scene.write("go", "");
    run.wait().exits(0);
}
