//! The readers of what an agent prints to a terminal, and of what the terminal sends back.
//!
//! They are visible only within `crate::cli`, so this target has that name.
#![allow(dead_code, reason = "their own crate uses the rest")]

#[path = "../../src/cli/asking/keys.rs"]
mod keys;
#[path = "../../src/cli/asking/sequences.rs"]
mod sequences;

use std::time::Instant;

use keys::Keyboard;
use sequences::{Control, Splitter};

pub const SEEDS: &[&str] = &[
    "é\x1b[1;31my\x1b]0;title\x07\x1bP+q\x1b\\\x1bOA\x1b[200~y\r\x1b[201~\x1b[121;1:3u\x1b[M !!\x1b[3;4R",
];

/// A relay must pass on every byte, once and in order, wherever a read happens to end.
pub fn run(bytes: &[u8]) {
    let reads = || bytes.chunks(1 + bytes.len() % 7);
    for mut splitter in [Splitter::default(), Splitter::of_input()] {
        let mut passed = Vec::new();
        for read in reads() {
            splitter.feed(read, |_, piece| {
                let _ = Control::of(piece).map(|control| control.number(1, 1));
                passed.extend_from_slice(piece);
            });
        }
        passed.extend(splitter.give_up());
        assert_eq!(passed, bytes);
    }
    let now = Instant::now();
    let mut keyboard = Keyboard::new(now);
    let passed = Vec::from_iter(
        reads().flat_map(|read| keyboard.read(read, now)).flat_map(|(_, sent)| sent),
    );
    assert!(passed.len() <= bytes.len());
}
