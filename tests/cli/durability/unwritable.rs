//! A home that cannot be written can still be listed, audited and exported.

use std::fs;
use std::path::Path;

use super::disk::Disk;
use super::files::Files;
use super::served::Served;
use super::work::{Operator, answers, echo};
use crate::harness::{Json, Scene};

const PAYLOAD: &str = "what the last volume holds";

/// A home on `disk` with a sealed volume and a later run that came to `end`, and what its daemon last answered.
fn history(disk: &Disk, end: fn(Served)) -> (Scene, serde_json::Value) {
    let scene = Scene::with_home(disk.path("home"));
    scene.configure("free_space = '0'");
    let served = Served::start(&scene, &[]);
    Operator::of(&scene).noop_account("idle");
    served.shut_down();
    let served = Served::start(&scene, &[]);
    Operator::of(&scene).run(echo("idle", PAYLOAD));
    let answered = answers(&scene);
    end(served);
    (scene, answered)
}

/// `temporary` is the folder that the first command is given as `TMPDIR`.
#[track_caller]
fn assert_is_read_whole(scene: &Scene, answered: &serde_json::Value, temporary: &Path) {
    let show = scene.cli("show").args([answered["missions"][0].text("mission")]);
    show.env("TMPDIR", temporary).run().exits(0).says(&[PAYLOAD, "no daemon could start"]);
    assert_eq!(&answers(scene), answered);
    scene.assert_audits_clean();
    scene.cli("export out.archive").run().exits(0);
    let audit = scene.cli("audit out.archive --json").json();
    assert_eq!((&audit["ok"], &audit["missions"]), (&true.into(), &1.into()), "{audit}");
}

#[test]
fn a_read_only_home_is_read_after_a_clean_end_and_after_a_crash() {
    for end in [Served::shut_down, Served::kill] {
        let mut disk = Disk::in_memory();
        let (scene, answered) = history(&disk, end);
        disk.remount("ro");
        assert_is_read_whole(&scene, &answered, &scene.work);
        scene.cli("run --yes --json -- true").fails(5, "home_unusable");
        disk.remount("rw");
        scene.cli("run --yes -- true").run().exits(0);
    }
}

#[test]
fn a_home_on_a_full_disk_is_read_even_if_the_temporary_folder_is_there_too() {
    for end in [Served::shut_down, Served::kill] {
        let disk = Disk::in_memory();
        let (scene, answered) = history(&disk, end);
        disk.fill_leaving(0);
        assert_is_read_whole(&scene, &answered, &disk.path(""));
    }
}

#[test]
fn a_reader_refuses_damage_as_a_daemon_does() {
    let mut disk = Disk::in_memory();
    let (scene, _) = history(&disk, Served::kill);
    let volume = scene.home.join(Files::read(&scene.home).volumes().pop().unwrap());
    let mut bytes = fs::read(&volume).unwrap();
    let places: Vec<_> = memchr::memmem::find_iter(&bytes, PAYLOAD).collect();
    places.into_iter().for_each(|at| bytes[at] ^= 1);
    fs::write(&volume, bytes).unwrap();
    disk.remount("ro");
    let error = scene.cli("missions --json").fails(5, "log_damaged");
    assert!(error.text("message").contains(volume.to_str().unwrap()), "{error}");
}
