mod engine_file;
mod hostile_scripts;
mod modules;
mod scripts;

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::json;

use super::{Fault, Guest, Host, Language, Ran, Sandbox};

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(Some(installed_engine()), None));

fn in_workspace(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn installed_engine() -> PathBuf {
    let path = in_workspace("target/tools/quickjs/node_modules/quickjs-wasi/quickjs.wasm");
    assert!(path.is_file(), "{} is missing: run scripts/install-tools", path.display());
    path
}

/// A clock that ticks when read, and reads that echo their locator.
#[derive(Default)]
struct TestHost {
    ticks: i64,
    reads: Vec<String>,
    polls_until_stop: Cell<Option<u32>>,
    polls_since_tick: Cell<u32>,
}

impl TestHost {
    fn stopping_after(polls: u32) -> Self {
        Self { polls_until_stop: Cell::new(Some(polls)), ..Self::default() }
    }
}

impl Host for TestHost {
    fn now_ms(&mut self) -> i64 {
        self.ticks += 1;
        self.polls_since_tick.set(0);
        1_700_000_000_000 + self.ticks
    }

    fn research(&mut self, locator: &str, _: Instant) -> Result<String, Fault> {
        self.reads.push(locator.to_owned());
        if locator == "last" {
            // The check that follows the read passes, and the next does not.
            self.polls_until_stop.set(Some(1));
        }
        let answer = match locator {
            "fatal" => return Err(Fault::new("diverged", "the recording has no such read")),
            "denied" => {
                json!({"error": {"code": "not_granted", "message": "no grant", "hint": "Ask."}})
            }
            _ => {
                json!({"source": "test", "coverage": "complete", "observed_at": 1, "data": locator})
            }
        };
        Ok(answer.to_string())
    }

    fn is_stopped(&self) -> bool {
        self.polls_since_tick.update(|polls| polls + 1);
        let left = self.polls_until_stop.get();
        self.polls_until_stop.set(left.map(|polls| polls.saturating_sub(1)));
        left == Some(0)
    }
}

fn js(code: &str) -> Guest<'_> {
    Guest {
        language: Language::JavaScript,
        code: code.as_bytes(),
        input: "null",
        heap_bytes: 2 << 20,
        wall: Duration::from_secs(120),
        output_bytes: 45_000,
        seed: [7; 16],
    }
}

fn wat(code: &str) -> Guest<'_> {
    Guest { language: Language::Wat, ..js(code) }
}

/// Runs `guest`, then checks that the next calculation works.
fn run_with(guest: Guest, host: TestHost) -> (Ran, TestHost) {
    let outcome = SANDBOX.run(&guest, host);
    let next = match guest.language {
        Language::JavaScript => js("return await 1 + 1"),
        _ => wat(r#"(module (func (export "run") (result i32) i32.const 2))"#),
    };
    assert_eq!(SANDBOX.run(&next, TestHost::default()).0.value.as_deref(), Ok("2"));
    outcome
}

fn run(guest: Guest) -> Ran {
    run_with(guest, TestHost::default()).0
}

#[track_caller]
fn value(guest: Guest) -> String {
    run(guest).value.unwrap()
}

/// Checks that `guest` ends in the fault `code`, with a message that has `words`.
#[track_caller]
fn assert_fault(guest: Guest, code: &str, words: &str) -> Fault {
    let source = String::from_utf8_lossy(guest.code);
    let fault = run(guest).value.expect_err(&source);
    assert!(fault.code == code && fault.message.contains(words), "{source:.200} gave {fault:?}");
    fault
}

/// Checks that both a stop and the wall limit end `guest`, which would otherwise run on.
#[track_caller]
fn assert_interruptible(guest: Guest) {
    let source = String::from_utf8_lossy(guest.code);
    let stopped = run_with(guest, TestHost::stopping_after(100)).0.value;
    assert_eq!(stopped.map_err(|fault| fault.code), Err("stopped"), "{source}");
    assert_fault(Guest { wall: Duration::from_millis(20), ..guest }, "time_limit", "20ms");
}
