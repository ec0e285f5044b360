//! The home is on a disk that really fills up.

use checkrein::api::Propose;
use serde_json::Value;

use super::disk::Disk;
use super::files::{Files, assert_no_panic};
use super::work::{Operator, echo};
use crate::harness::{HOLD, Json, Process, Scene, eventually, shell_mission};

/// A daemon that has acknowledged one mission, and is running a command for another.
struct AtWork {
    scene: Scene,
    done: Value,
    running: String,
    command: Process,
}

impl AtWork {
    fn on(disk: &Disk, free_space: &str, script: &str) -> Self {
        let scene = Scene::with_home(disk.path("home"));
        scene.configure(format!("free_space = \"{free_space}\""));
        scene.enroll_site();
        scene.grant("--for 1h");
        let done = scene.cli("run --yes --json --account site -- echo kept").json();
        let running = scene.start(&shell_mission(&[script, "echo later >> counter"]));
        let [command] = scene.await_processes();
        Self { scene, done, running, command }
    }

    fn await_refusal(&self) {
        // The daemon looks at the disk only now and then.
        eventually("the daemon to see that its disk is full", || {
            self.scene.cli("status --json").json()["problem"]["code"] == "disk_full"
        });
        self.scene.cli("run --yes --json --account site -- true").fails(5, "disk_full");
    }

    /// Restarts the daemon, and returns the state of the mission that was running.
    fn restart_with_room(&self, disk: &Disk) -> Value {
        let scene = &self.scene;
        scene.cli("down").run();
        disk.make_room();
        assert_eq!(scene.show(self.done.text("mission")), self.done);
        assert_eq!(scene.lines("counter"), ["paid"]);
        let mut operator = Operator::of(scene);
        operator.noop_account("afterwards");
        operator.run(echo("afterwards", "there is room again"));
        scene.assert_audits_clean();
        assert_no_panic(scene);
        scene.show(&self.running)["state"].take()
    }
}

#[test]
fn the_reserve_refuses_new_work_and_leaves_room_to_record_a_stop() {
    let disk = Disk::in_memory();
    let work = AtWork::on(&disk, "8 MiB", HOLD);
    disk.fill_leaving(4 << 20);
    work.await_refusal();
    let stopped = work.scene.cli(&format!("stop {} --json", work.running)).json();
    assert_eq!(stopped["recorded"], true);
    assert_eq!(stopped["stops"].each("cessation"), ["verified"]);
    assert!(work.command.has_ended());
    assert_eq!(work.restart_with_room(&disk), "stopped");
}

#[test]
fn with_no_byte_left_a_stop_halts_the_work_and_says_that_it_is_not_recorded() {
    let disk = Disk::in_memory();
    // The log lays some room ahead of itself, and this receipt does not fit in it.
    let work = AtWork::on(&disk, "8 MiB", &format!("head -c 1000000 /dev/zero; {HOLD}"));
    disk.fill_leaving(0);
    work.await_refusal();
    let scene = &work.scene;
    scene.cli(&format!("stop {}", work.running)).run().exits(5).says(&["Halted, not recorded"]);
    assert!(work.command.has_ended());
    scene.cli("run --yes --json --account site -- true").fails(5, "halted");
    assert_eq!(scene.cli("stop --all --json").run().exits(5).json()["recorded"], false);
    assert_eq!(work.restart_with_room(&disk), "unknown");
}

#[test]
fn a_write_that_fails_halts_running_work_unasked() {
    let disk = Disk::in_memory();
    let work = AtWork::on(&disk, "0", HOLD);
    let mut operator = Operator::of(&work.scene);
    operator.noop_account("idle");
    disk.fill_leaving(0);
    let too_large = Propose::new(echo("idle", &"x".repeat(1 << 20)));
    assert_eq!(operator.client.call(&too_large).unwrap_err().code, "halted");
    work.command.await_end();
    assert_eq!(work.restart_with_room(&disk), "unknown");
}

#[test]
fn a_start_on_a_full_disk_blames_the_disk_and_harms_nothing() {
    let disk = Disk::in_memory();
    let work = AtWork::on(&disk, "8 MiB", HOLD);
    work.scene.kill_daemon();
    disk.fill_leaving(0);
    let before = Files::read(&work.scene.home);
    let error = work.scene.cli("up --json").fails(5, "store_io");
    assert!(error.text("hint").contains("free space"), "{error}");
    assert!(Files::read(&work.scene.home) == before);
    assert_eq!(work.restart_with_room(&disk), "unknown");
}
