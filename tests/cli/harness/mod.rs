//! A scratch world for the binary, and ways to run and watch it there.

pub mod agent;
pub mod clients;
pub mod codex;
mod devtools;
pub mod fixture;
mod invocation;
mod isolation;
mod messages;
mod output;
mod process;
pub mod responses;
mod scene;
mod shortcuts;
mod terminal;
mod wire;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use devtools::DevTools;
pub use invocation::{Invocation, Running};
pub use isolation::{as_ordinary_user, with_loopback_only};
pub use output::{Json, Ran};
pub use process::Process;
pub use scene::Scene;
pub use shortcuts::{GATED, HOLD, STUBBORN, shell_mission};
pub use terminal::Terminal;
pub use wire::Wire;

pub const BINARY: &str = env!("CARGO_BIN_EXE_checkrein");
pub const ENGINE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/target/tools/quickjs/node_modules/quickjs-wasi/quickjs.wasm"
);
/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(60);
const POLL_MIN: Duration = Duration::from_millis(5);
/// A look often starts a process, so a long wait looks less often and leaves the cores to other tests.
const POLL_MAX: Duration = Duration::from_millis(100);

/// Looks until there is something to see. `None` if there never is.
pub fn within_patience<T>(mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        match look() {
            None if began.elapsed() < PATIENCE => {
                std::thread::sleep((began.elapsed() / 8).clamp(POLL_MIN, POLL_MAX))
            }
            seen => return seen,
        }
    }
}

/// Waits until `holds`, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(within_patience(|| holds().then_some(())).is_some(), "gave up waiting for {what}");
}

/// For a test of a time limit that must run out only after some work is under way, since the binary's clock cannot be held.
///
/// `attempt` is given the limit in milliseconds. It returns `None` if the limit ran out first, which shows nothing,
/// and is then given twice as long.
#[track_caller]
pub fn with_time_enough<T>(first_ms: u64, attempt: impl FnMut(u64) -> Option<T>) -> T {
    let doubling = std::iter::successors(Some(first_ms), |limit_ms| Some(2 * limit_ms));
    let mut limits = doubling.take_while(|limit_ms| Duration::from_millis(*limit_ms) < PATIENCE);
    limits.find_map(attempt).expect("the work was never under way in time")
}

/// Every file, socket and folder beneath `folder`.
pub fn beneath(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            found.extend(beneath(&path));
        }
        found.push(path);
    }
    found
}
