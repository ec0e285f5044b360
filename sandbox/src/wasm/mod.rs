//! Runs one guest (a script or a module) on the calling thread, inside limits that the host enforces.
//!
//! A run is a function of its [`Guest`] and of what its [`Host`] answers, so a rerun with the same
//! answers gives the same bytes.

mod compiler;
mod depth;
mod engine_file;
mod fault;
mod meter;
mod module;
mod output;
mod quickjs;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use checkrein_events::research::Language;
use checkrein_events::{Error, Result};

use compiler::Compiler;
use quickjs::QuickJs;

/// Code to run, with its input and its limits.
#[derive(Debug, Clone, Copy)]
pub struct Guest<'a> {
    /// What `code` is written in.
    pub language: Language,
    /// The script or module.
    pub code: &'a [u8],
    /// The input, as JSON.
    pub input: &'a str,
    /// The memory it may use, beyond what the JavaScript engine needs to start.
    pub heap_bytes: u64,
    /// How long it may run, reads included.
    pub wall: Duration,
    /// The most that its value and its console may hold together.
    pub output_bytes: u64,
    /// Its only source of randomness.
    pub seed: [u8; 16],
}

/// Why a run gave no value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// A stable name for programs to match on.
    pub code: &'static str,
    /// What went wrong.
    pub message: String,
    /// The line of the guest's own text, counted from 1.
    pub line: Option<u32>,
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ran {
    /// The guest's value, as JSON.
    pub value: Result<String, Fault>,
    /// What the guest logged, however it ended.
    pub console: String,
}

/// All that a guest can learn of the world.
pub trait Host: Send + 'static {
    /// The guest's only clock, in milliseconds since the Unix epoch.
    fn now_ms(&mut self) -> i64;

    /// Answers a read by `until`, with the JSON `{"source", "coverage", "observed_at", "data"}` or
    /// `{"error": {"code", "message", "hint"}}`. A fault ends the run.
    fn research(&mut self, locator: &str, until: Instant) -> Result<String, Fault>;

    /// Whether the run must end now. Asked very often.
    fn is_stopped(&self) -> bool;
}

/// Runs guests, each in a fresh instance. Threads can share one.
pub struct Sandbox {
    engine_file: Option<PathBuf>,
    cache: Option<PathBuf>,
    quickjs: OnceLock<QuickJs>,
    /// It is held while the engine is fetched, and keeps the last failure with its time.
    preparing: Mutex<Option<(Instant, Error)>>,
    compiler: Compiler,
}

impl Sandbox {
    /// A sandbox whose JavaScript engine is `engine_file`, or else is fetched into the folder
    /// `cache`. Nothing is read until it is needed.
    pub fn new(engine_file: Option<PathBuf>, cache: Option<PathBuf>) -> Self {
        Self {
            engine_file,
            cache,
            quickjs: OnceLock::new(),
            preparing: Mutex::new(None),
            compiler: Compiler::default(),
        }
    }

    /// Whether a guest in `language` can start at once. Never blocks.
    pub fn is_ready(&self, language: Language) -> bool {
        language != Language::JavaScript || self.quickjs.get().is_some()
    }

    /// Gets ready for `language`, which may mean waiting for `npm`. A failure can be retried.
    pub fn prepare(&self, language: Language) -> Result<()> {
        if self.is_ready(language) { Ok(()) } else { self.quickjs().map(drop) }
    }

    /// Runs `guest` to its end and hands `host` back.
    ///
    /// It prepares first if nobody has, and a failure to prepare gives the fault `engine_unavailable`.
    pub fn run<H: Host>(&self, guest: &Guest, host: H) -> (Ran, H) {
        let failed = |fault| Ran { value: Err(fault), console: String::new() };
        if guest.language != Language::JavaScript {
            let (value, host) = module::run(&self.compiler, guest, host);
            return (Ran { value, console: String::new() }, host);
        }
        match self.quickjs() {
            Ok(quickjs) => quickjs.run(guest, host),
            Err(error) => (failed(Fault::new("engine_unavailable", &error.message)), host),
        }
    }

    fn quickjs(&self) -> Result<&QuickJs> {
        if let Some(quickjs) = self.quickjs.get() {
            return Ok(quickjs);
        }
        let asked = Instant::now();
        let mut failure = self.preparing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(quickjs) = self.quickjs.get() {
            return Ok(quickjs);
        }
        // Those who waited for one attempt share its failure, or each would wait for an attempt of its own in turn.
        if let Some((_, error)) = failure.as_ref().filter(|(failed, _)| *failed > asked) {
            return Err(error.clone());
        }
        let wasm =
            engine_file::obtain(self.engine_file.as_deref(), self.cache.as_deref(), &mut drop)
                .inspect_err(|error| *failure = Some((Instant::now(), error.clone())))?;
        let quickjs = QuickJs::load(&wasm)?;
        Ok(self.quickjs.get_or_init(|| quickjs))
    }
}
