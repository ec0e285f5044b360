//! A fuzz target for each reader of bytes that someone else may have written. `scripts/fuzz` runs them.
//!
//! They are plain functions, so that the workspace's lints and tests cover them with no fuzzer.

mod cli;
mod logs;
mod seeds;
mod targets;

// A module of `adapters` that is compiled here too looks for this at the root of its crate.
use checkrein_adapters::Secrets;
use seeds::{files, texts};
use targets::{
    archive, checkpoint, policy, proof, record, salvage, secrets, shell, starlark, traffic,
};

/// One reader, with checks of what it makes of an input.
pub struct Target {
    /// What `scripts/fuzz` calls it.
    pub name: &'static str,
    /// Panics if it finds a fault.
    pub run: fn(&[u8]),
    /// Sound inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Runs a target that reads only text.
fn as_text(bytes: &[u8], run: fn(&str)) {
    if let Ok(text) = str::from_utf8(bytes) {
        run(text);
    }
}

/// Every target.
pub const TARGETS: &[Target] = &[
    Target { name: "archive", run: archive::run, seeds: seeds::archives },
    Target {
        name: "checkpoint",
        run: checkpoint::run,
        seeds: || files("tests/golden", ".checkpoint"),
    },
    Target { name: "proof", run: proof::run, seeds: seeds::proofs },
    Target { name: "record", run: record::run, seeds: seeds::records },
    Target {
        name: "salvage",
        run: salvage::run,
        seeds: || files("tests/golden/format-1-extended", ".sealed"),
    },
    Target { name: "policy", run: |bytes| as_text(bytes, policy::run), seeds: seeds::policies },
    Target { name: "shell", run: |bytes| as_text(bytes, shell::run), seeds: seeds::commands },
    Target { name: "git", run: traffic::git, seeds: || texts(traffic::GIT) },
    Target {
        name: "graphql",
        run: |bytes| as_text(bytes, traffic::graphql),
        seeds: || texts(traffic::GRAPHQL),
    },
    Target { name: "events", run: traffic::events, seeds: || texts(traffic::EVENTS) },
    Target { name: "proxy", run: traffic::proxy, seeds: || texts(traffic::PROXY) },
    Target { name: "secrets", run: secrets::run, seeds: || texts(secrets::SEEDS) },
    Target { name: "terminal", run: cli::run, seeds: || texts(cli::SEEDS) },
    Target {
        name: "starlark",
        run: |bytes| as_text(bytes, starlark::run),
        seeds: || texts(starlark::SEEDS),
    },
    #[cfg(feature = "documents")]
    Target {
        name: "mission",
        run: |bytes| _ = checkrein::fuzz_mission(bytes),
        seeds: || [files("examples", ".toml"), files("fuzz/seeds", "runbook.toml")].concat(),
    },
    #[cfg(feature = "documents")]
    Target {
        name: "standing",
        run: |bytes| _ = checkrein::fuzz_standing(bytes),
        seeds: || files("fuzz/seeds", "standing.toml"),
    },
    #[cfg(feature = "documents")]
    Target {
        name: "login",
        run: |bytes| _ = checkrein::fuzz_login(bytes),
        seeds: || texts(&[&format!("Bearer login.{}.1000.{}", "1".repeat(64), "2".repeat(128))]),
    },
];

#[test]
fn every_target_has_seeds_and_finds_no_fault_in_them() {
    for target in TARGETS {
        let seeds = (target.seeds)();
        println!("{} has {} seeds", target.name, seeds.len());
        assert!(!seeds.is_empty());
        seeds.iter().for_each(|seed| (target.run)(seed));
    }
}
