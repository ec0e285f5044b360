//! Holds running WebAssembly to its time and memory, and lets it be stopped.

use std::time::{Duration, Instant};

use wasmi::errors::LimiterError;
use wasmi::{
    AsContextMut, CompilationMode, Config, CustomFuelCosts, Engine, Func, ResourceLimiter,
    ResumableCall, Store, TrapCode, Val,
};

use super::depth::CALLS_MAX;
use super::output::Output;
use super::{Fault, Guest, Host, Language};

pub const PAGE_BYTES: usize = 1 << 16;

/// The fuel that a module burns between two checks of the clock and the stop flag. Fuel is not itself a limit, because
/// the time that a unit takes varies too much. The slice is small since a module can make each unit a cache miss.
const MODULE_SLICE: u64 = 30_000;
/// The same for a script. It is larger because QuickJS's dispatch loop is charged for far more than it executes.
const SCRIPT_SLICE: u64 = 1_000_000;
/// Copying is dearer than by default, since fresh pages are slow to touch. Compiling is free, since
/// a function compiled on first use cannot wait for the next slice.
const COSTS: CustomFuelCosts = CustomFuelCosts {
    bytes_copied_per_fuel: 4,
    fuel_per_bytes_translated: 0,
    fuel_per_bytes_validated: 0,
};
const VALUE_STACK_BYTES: usize = 8 << 20;
const TABLES: usize = 4;
const TABLE_ELEMENTS: usize = 100_000;
const LOCATOR_BYTES: usize = 2048;
/// Keeps the deadline within what an `Instant` can hold.
const LONGEST_WALL: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The settings under which [`call`] can do its job.
pub fn config() -> Config {
    let mut config = Config::default();
    config
        .consume_fuel(true)
        .fuel_cost(COSTS)
        // So that no slice is held up by the compiler.
        .compilation_mode(CompilationMode::Eager)
        // A start function runs during instantiation, which cannot be paused.
        .allow_start_fn(false)
        .wasm_multi_memory(false)
        .ignore_custom_sections(true)
        .set_max_recursion_depth(CALLS_MAX)
        .set_max_stack_height(VALUE_STACK_BYTES);
    config
}

/// The host's side of one run.
pub struct Meter<H> {
    pub host: H,
    pub output: Output,
    pub heap_bytes: u64,
    /// How deep its engine lets calls nest.
    pub calls_allowed: usize,
    base_bytes: u64,
    fuel_slice: u64,
    wall: Duration,
    deadline: Instant,
    /// Why the host cut the guest short, which a trap cannot carry.
    abort_reason: Option<Fault>,
}

impl<H: Host> Meter<H> {
    /// Starts the clock. The first `base_bytes` of memory are not counted against the guest.
    pub fn new(guest: &Guest, base_bytes: usize, host: H) -> Self {
        Self {
            host,
            output: Output::new(guest.output_bytes),
            heap_bytes: guest.heap_bytes,
            calls_allowed: CALLS_MAX,
            base_bytes: base_bytes as u64,
            fuel_slice: if guest.language == Language::JavaScript {
                SCRIPT_SLICE
            } else {
                MODULE_SLICE
            },
            wall: guest.wall,
            deadline: Instant::now() + guest.wall.min(LONGEST_WALL),
            abort_reason: None,
        }
    }

    pub fn into_store(self, engine: &Engine) -> Store<Self> {
        let mut store = Store::new(engine, self);
        store.limiter(|meter| meter);
        store
    }

    /// Whether the run may go on.
    pub fn check(&self) -> Result<(), Fault> {
        if self.host.is_stopped() {
            return Err(Fault::stopped("it was stopped"));
        }
        if Instant::now() >= self.deadline {
            return Err(Fault::new(
                "time_limit",
                &format!("it ran for longer than the limit of {:?}", self.wall),
            ));
        }
        Ok(())
    }

    /// The JSON that answers a read. A malformed locator is refused without asking the host.
    pub fn research(&mut self, locator: &[u8]) -> Result<String, Fault> {
        self.check()?;
        let locator = (locator.len() <= LOCATOR_BYTES).then(|| str::from_utf8(locator).ok());
        let Some(locator) = locator.flatten() else {
            let error = serde_json::json!({"error": {
                "code": "bad_locator",
                "message": format!("a locator is at most {LOCATOR_BYTES} bytes of UTF-8"),
                "hint": "Write it as SOURCE/PATH.",
            }});
            return Ok(error.to_string());
        };
        let answer = self.host.research(locator, self.deadline)?;
        self.check()?;
        Ok(answer)
    }

    /// What a host function returns to end the run with `fault`. No guest can catch it.
    pub fn abort(&mut self, fault: Fault) -> wasmi::Error {
        let error = wasmi::Error::new(fault.code);
        self.abort_reason = Some(fault);
        error
    }

    /// The fault behind an error from running or instantiating the guest.
    pub fn explain(&mut self, error: &wasmi::Error) -> Fault {
        self.abort_reason.take().unwrap_or_else(|| match error.as_trap_code() {
            Some(TrapCode::StackOverflow) => {
                Fault::call_limit(self.calls_allowed, VALUE_STACK_BYTES)
            }
            _ => Fault::trap(&error.to_string()),
        })
    }

    /// Traps, because a guest could catch a mere refusal and carry on.
    fn deny(&mut self, fault: Fault) -> Result<bool, LimiterError> {
        self.abort_reason = Some(fault);
        Err(LimiterError::ResourceLimiterDeniedAllocation)
    }
}

impl<H: Host> ResourceLimiter for Meter<H> {
    fn memory_growing(
        &mut self,
        _: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> Result<bool, LimiterError> {
        if maximum.is_some_and(|own_maximum| desired > own_maximum) {
            return Ok(false);
        }
        if desired as u64 > self.base_bytes.saturating_add(self.heap_bytes) {
            return self.deny(Fault::memory_limit(self.heap_bytes));
        }
        Ok(true)
    }

    fn table_growing(
        &mut self,
        _: usize,
        desired: usize,
        _: Option<usize>,
    ) -> Result<bool, LimiterError> {
        if desired > TABLE_ELEMENTS {
            let message =
                format!("a table needed more than the limit of {TABLE_ELEMENTS} elements");
            return self.deny(Fault::new("memory_limit", &message));
        }
        Ok(true)
    }

    fn instances(&self) -> usize {
        1
    }

    fn tables(&self) -> usize {
        TABLES
    }

    fn memories(&self) -> usize {
        1
    }
}

/// Calls `func` a slice at a time, checking before and after each whether the run may go on.
pub fn call<H: Host>(
    mut store: impl AsContextMut<Data = Meter<H>>,
    func: Func,
    params: &[Val],
    results: &mut [Val],
) -> Result<(), Fault> {
    refuel(&mut store, 0)?;
    let mut progress = func.call_resumable(&mut store, params, results);
    loop {
        let error = match progress {
            Ok(ResumableCall::Finished) => return store.as_context().data().check(),
            Ok(ResumableCall::OutOfFuel(paused)) => {
                refuel(&mut store, paused.required_fuel())?;
                progress = paused.resume(&mut store, results);
                continue;
            }
            Ok(ResumableCall::HostTrap(aborted)) => aborted.into_host_error(),
            Err(error) => error,
        };
        return Err(store.as_context_mut().data_mut().explain(&error));
    }
}

/// One step, such as a large `memory.fill`, can require more than a slice.
fn refuel<H: Host>(
    mut store: impl AsContextMut<Data = Meter<H>>,
    required: u64,
) -> Result<(), Fault> {
    let mut store = store.as_context_mut();
    store.data().check()?;
    let fuel = required.max(store.data().fuel_slice);
    store.set_fuel(fuel).map_err(|error| Fault::trap(&error.to_string()))
}

/// The `len` bytes at `address`, if `memory` has them.
pub fn bytes_at(memory: &[u8], address: u32, len: u32) -> Option<&[u8]> {
    memory.get(address as usize..)?.get(..len as usize)
}
