//! `doctor` and `config.toml`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::harness::{HOLD, Json, Scene, shell_mission};

#[test]
fn doctor_passes_a_fresh_a_running_and_a_crashed_home() {
    let scene = Scene::new();
    let healthy = || assert_eq!(scene.cli("doctor --json").json()["ok"], true);
    healthy();
    assert!(!scene.home.exists());
    scene.cli("run --yes -- true").run().exits(0);
    healthy();
    scene.kill_daemon();
    healthy();
    assert!(scene.daemon().is_none());
}

#[test]
fn doctor_names_each_fault_with_its_fix() {
    let scene = Scene::new();
    scene.cli("run --yes -- true").run().exits(0);
    scene.cli("stop --all").run().exits(0);
    scene.configure("log_quota = \"lots\"");
    for (path, mode) in [("", 0o777), ("keys/operator.key", 0o644)] {
        fs::set_permissions(scene.home.join(path), Permissions::from_mode(mode)).unwrap();
    }
    let fixes = ["chmod 700", "config.toml:1: log_quota", "chmod 600", "checkrein resume"];
    scene.cli("doctor").run().exits(1).says(&fixes);
}

#[test]
fn a_bad_setting_names_its_line_and_starts_no_daemon() {
    let scene = Scene::new();
    scene.configure("# Limits\nstop_patiense = \"5s\"\n");
    let error = scene.cli("up --json").fails(2, "unknown_field");
    assert!(error.text("message").contains("config.toml:2: stop_patiense"), "{error}");
    assert_eq!(error["hint"], "Did you mean `stop_patience`?");
    assert!(scene.daemon().is_none());
}

#[test]
fn a_full_queue_refuses_new_work_and_a_stop_still_works() {
    let scene = Scene::new();
    scene.configure("\u{feff}queue_per_account = 1\r\n");
    scene.enroll_site();
    scene.grant("--for 1h");
    let id = scene.start(&shell_mission(&[HOLD]));
    scene.cli("run --yes --json --account site -- true").fails(5, "busy");
    assert_eq!(
        scene.cli(&format!("stop {id} --json")).json()["stops"].each("cessation"),
        ["verified"]
    );
}

#[test]
fn a_quota_refuses_new_work_and_stop_and_revoke_still_work() {
    let scene = Scene::with_site();
    let grant = scene.grant("--for 1h");
    scene.cli("down").run().exits(0);
    scene.configure("log_quota = \"1 B\"");
    scene.cli("run --yes --json -- true").fails(3, "quota_reached");
    for words in [&format!("revoke {grant} --json"), "stop --all --json"] {
        assert_eq!(scene.cli(words).json()["recorded"], true);
    }
}

#[test]
fn a_fault_in_the_settings_is_not_blamed_on_the_file_that_a_command_was_given() {
    let scene = Scene::new();
    scene.configure("stop_patience = 'soon'");
    scene.write("given.toml", "account = 'site'");
    for command in ["run --yes", "run --dry-run", "propose", "policy approve coder"] {
        let said = scene.cli(&format!("{command} given.toml")).run().exits(2);
        let said = said.says(&["config.toml:1: stop_patience"]);
        assert!(!String::from_utf8_lossy(&said.stderr).contains("given.toml"), "{said}");
    }
}
