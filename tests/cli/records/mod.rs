//! What the log keeps of every kind of work, and what it leaves out.

mod lists;
mod masking;
mod older_daemon;
mod refusals;
mod sessions;
mod subjects;

use std::io::ErrorKind;
use std::path::PathBuf;

use crate::harness::agent::Agent;
use checkrein::events::{Clock, SystemClock, Timestamp};
use serde_json::Value;

use crate::harness::{Invocation, Ran, Scene, beneath};

/// A made-up token. It is put together here so that no scanner takes this file for a leak.
const SHAPED_TOKEN: &str = concat!("ghp", "_A1b2C3d4E5f6G7h8I9j0K1l2");

/// An id as lists show it.
fn short(id: &str) -> &str {
    &id[..10]
}

/// Signs the starter policy for `coder`, with `settings` above it and `rules` below it.
fn sign_policy(scene: &Scene, settings: &str, rules: &str) {
    let starter = scene.cli("policy starter").text();
    scene.write("policy.toml", format!("{settings}\n{starter}\n{rules}\n"));
    scene.cli("policy approve coder policy.toml").text();
}

/// Enrols the account `site`, with `secret` in the vault.
fn enroll_with_secret(scene: &Scene, secret: &str) {
    scene.write("site.env", format!("USERNAME=site\nPHRASE={secret}\n"));
    scene.cli("enroll site --adapter process --set dir=. --credentials site.env").text();
}

fn holders(scene: &Scene, text: &str) -> Vec<PathBuf> {
    let holds = |path: &PathBuf| match std::fs::read(path) {
        Ok(bytes) => memchr::memmem::find(&bytes, text.as_bytes()).is_some(),
        // A running daemon may replace a file after it was listed.
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => panic!("{path:?}: {error}"),
    };
    beneath(&scene.home).into_iter().filter(|path| path.is_file() && holds(path)).collect()
}

/// Ends the daemon, so that all is on disk, and searches the home. Finding what is `kept` shows that the search works.
#[track_caller]
fn assert_home_holds(scene: &Scene, kept: &[&str], gone: &[&str]) {
    scene.cli("down").text();
    for text in kept {
        assert!(!holders(scene, text).is_empty(), "{text:?} is in no file");
    }
    for text in gone {
        assert_eq!(holders(scene, text), [] as [PathBuf; 0], "{text:?} is still there");
    }
}

/// What a command printed, and the times between which it ran.
struct Timed {
    ran: Ran,
    during: std::ops::RangeInclusive<Timestamp>,
}

impl Timed {
    #[track_caller]
    fn run(command: Invocation) -> Self {
        Self::exiting(command, 0)
    }

    #[track_caller]
    fn exiting(command: Invocation, code: i32) -> Self {
        let began = SystemClock.now();
        let ran = command.run().exits(code);
        Self { ran, during: began..=SystemClock.now() }
    }

    #[track_caller]
    fn assert_ran_at(&self, time: &Value) {
        let time: Timestamp = serde_json::from_value(time.clone()).unwrap();
        assert!(self.during.contains(&time), "{time} is not in {:?}", self.during);
    }

    /// `record` says that an operator asked, at a time when this command was running.
    #[track_caller]
    fn assert_is_operators(&self, record: &Value) {
        assert!(record["by"]["operator"].as_str().is_some_and(|it| !it.is_empty()), "{record}");
        self.assert_ran_at(&record["at"]);
    }
}
