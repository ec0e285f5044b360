//! `export --salvage`, and the home that is restored from its archive.

mod bytes;
mod flips;
mod losses;
mod partition;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::Files;
use crate::harness::{Invocation, Json, Scene, beneath};

/// Every plain file of a home, and not only its log.
fn whole_home(home: &Path) -> Files {
    let paths = beneath(home).into_iter().filter(|path| path.is_file());
    let read = |path: PathBuf| (path.strip_prefix(home).unwrap().into(), fs::read(path).unwrap());
    Files(paths.map(read).collect())
}

/// The request under `key`, made of the home of `scene` from the folder of `origin`. Its effect is a line in `counter`.
fn pay(scene: &Scene, origin: &Scene, key: &str) -> Invocation {
    let run = scene.cli(&format!("run --yes --json --key {key}")).current_dir(&origin.work);
    run.shell(&format!("echo {key} >> counter; echo paid-$((40 + 2))-{key}"))
}

/// Salvages `damaged`, which must stay as it is, into `salvaged.archive` in its folder.
#[track_caller]
fn salvage(damaged: &Scene) -> Value {
    let before = whole_home(&damaged.home);
    let salvage = damaged.cli("export salvaged.archive --salvage --force --json").json();
    assert!(whole_home(&damaged.home) == before, "the salvage changed the home: {salvage}");
    salvage
}

/// A new home, restored from what was salvaged of `damaged`.
#[track_caller]
fn restored(damaged: &Scene) -> Scene {
    let scene = Scene::new();
    scene.cli("restore").args([damaged.work.join("salvaged.archive")]).text();
    scene.assert_audits_clean();
    scene
}

/// Lifts every quarantine and resumes, so that nothing but a request's key is left to hold it back.
#[track_caller]
fn reopen(scene: &Scene) {
    for account in scene.cli("quarantine --json").json().each("account") {
        scene.cli(&format!("reconcile {account} --outcome applied --note looked")).text();
    }
    scene.cli("resume").text();
}

/// Overwrites the last `text` in the log with other letters, which is far more than one flipped bit.
#[track_caller]
fn scribble(files: &mut Files, text: &[u8]) {
    let find = |bytes: &[u8]| bytes.windows(text.len()).rposition(|it| it == text);
    let volume = files.volumes().into_iter().rfind(|path| find(&files.0[path]).is_some()).unwrap();
    let bytes = files.bytes(volume);
    let start = find(bytes).unwrap();
    bytes[start..start + text.len()].fill(b'#');
}
