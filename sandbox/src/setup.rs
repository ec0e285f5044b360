//! What calculations and research turns may use.

use std::path::PathBuf;
use std::time::Duration;

use checkrein_events::event::Allowance;

/// How a runtime runs code.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComputeSetup {
    /// A local copy of the JavaScript engine, `quickjs.wasm`. Otherwise it is fetched with `npm` on first use.
    pub js_engine: Option<PathBuf>,
    /// The folder that keeps a fetched engine.
    pub cache: Option<PathBuf>,
    /// A calculation's memory.
    pub heap_bytes: u64,
    /// Its wall time, reads included.
    pub wall: Duration,
    /// Its value and its console together.
    pub output_bytes: u64,
    /// The size of a script.
    pub script_bytes: u64,
    /// The size of a WebAssembly module, in either form.
    pub module_bytes: u64,
    /// How many calculations run at once.
    pub workers: usize,
    /// How many more may wait.
    pub queue: usize,
    /// A research turn's reads, direct and nested together.
    pub reads: u32,
    /// Its calculations.
    pub calculations: u32,
}

impl ComputeSetup {
    /// The most that a calculation is ever given, whatever a setting or an archive says.
    pub const ALLOWANCE_MAX: Allowance =
        Allowance { heap_bytes: 1 << 30, wall_ms: 600_000, output_bytes: 1 << 20 };

    /// What each calculation is given.
    #[doc(hidden)]
    pub fn allowance(&self) -> Allowance {
        let wall_ms = self.wall.as_millis().try_into().unwrap_or(u64::MAX);
        capped(Allowance { heap_bytes: self.heap_bytes, wall_ms, output_bytes: self.output_bytes })
    }
}

/// `asked`, with each limit lowered to at most [`ComputeSetup::ALLOWANCE_MAX`].
pub fn capped(asked: Allowance) -> Allowance {
    let most = ComputeSetup::ALLOWANCE_MAX;
    Allowance {
        heap_bytes: asked.heap_bytes.min(most.heap_bytes),
        wall_ms: asked.wall_ms.min(most.wall_ms),
        output_bytes: asked.output_bytes.min(most.output_bytes),
    }
}

impl Default for ComputeSetup {
    fn default() -> Self {
        let absolute =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let caches = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        Self {
            js_engine: None,
            cache: caches.map(|caches| caches.join("checkrein")),
            heap_bytes: 32 << 20,
            wall: Duration::from_secs(15),
            output_bytes: 45_000,
            script_bytes: 16_000,
            module_bytes: 1 << 20,
            workers: 2,
            queue: 16,
            reads: 6,
            calculations: 3,
        }
    }
}
