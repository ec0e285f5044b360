//! Starts the engine once and keeps its memory, so that each run begins from a copy.

use std::time::{Duration, Instant};

use wasmi::{CompilationMode, Engine, Module, Store};

use super::imports::{self, HOST_FUNCTIONS};
use super::vm::{Completion, EXPORTS, Handle, Vm};
use super::{STACK_BYTES, trim};
use crate::wasm::meter::{self, Meter, PAGE_BYTES};
use crate::wasm::{Fault, Guest, Host, Language};

/// The engine's memory begins with its stack, which holds nothing between calls.
const STATE_ADDRESS: usize = 1 << 20;

const STARTUP: Guest = Guest {
    language: Language::JavaScript,
    code: &[],
    input: "null",
    heap_bytes: 16 << 20,
    wall: Duration::MAX,
    output_bytes: 0,
    seed: [0; 16],
};

/// The functions that `prelude.js` returns.
pub struct Prelude {
    pub begin: Handle,
    pub encode: Handle,
    pub describe: Handle,
    pub trace: Handle,
}

pub struct Snapshot {
    pub prelude: Prelude,
    pub memory_bytes: usize,
    module: Module,
    /// The memory from [`STATE_ADDRESS`] to its last byte that is not zero.
    state: Vec<u8>,
}

impl Snapshot {
    pub fn take(wasm: &[u8]) -> Result<Self, Fault> {
        // Starting up touches little of the code, so it is compiled as it is reached.
        let lazy = Engine::new(meter::config().compilation_mode(CompilationMode::Lazy));
        let mut store = Meter::new(&STARTUP, 0, StartupHost).into_store(&lazy);
        let mut vm = imports::instantiate(&mut store, &compile(&lazy, wasm)?)?;
        let prelude = start(&mut vm)?;

        let memory = vm.memory()?.data(&store);
        let end = memory.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        let state = memory.get(STATE_ADDRESS..end).ok_or_else(unexpected)?.to_vec();
        let trimmed =
            trim::trim(wasm, memory.len() / PAGE_BYTES, EXPORTS).ok_or_else(unexpected)?;
        let module = compile(&Engine::new(&meter::config()), &trimmed)?;
        Ok(Self { prelude, memory_bytes: memory.len(), module, state })
    }

    pub fn engine(&self) -> &Engine {
        self.module.engine()
    }

    /// A fresh instance, as it was just after the prelude ran.
    pub fn restore<'a, H: Host>(&self, store: &'a mut Store<Meter<H>>) -> Result<Vm<'a, H>, Fault> {
        let mut vm = imports::instantiate(store, &self.module)?;
        vm.write(STATE_ADDRESS as u32, &self.state)?;
        Ok(vm)
    }
}

fn compile(engine: &Engine, wasm: &[u8]) -> Result<Module, Fault> {
    Module::new(engine, wasm).map_err(|error| Fault::bad_module(&error.to_string()))
}

fn start(vm: &mut Vm<StartupHost>) -> Result<Prelude, Fault> {
    vm.tell("_initialize", [])?;
    if vm.ask("qjs_init", [])? != 0 {
        return Err(unexpected());
    }
    vm.tell("qjs_set_max_stack_size", [STACK_BYTES as u32])?;

    let mut host_functions = Vec::new();
    for name in HOST_FUNCTIONS {
        let [name, len] = vm.copy_in(name.as_bytes())?;
        host_functions.push(vm.value("qjs_new_host_function", [name, len, 1])?);
    }
    let returned =
        |completion: Completion| completion.map_err(|_| Fault::trap("the prelude threw"));
    let install = returned(vm.eval(include_str!("prelude.js"), "prelude")?)?;
    let functions = returned(vm.call(install, &host_functions)?)?;
    let mut function = |name: &str| {
        let [name, _] = vm.copy_in(name.as_bytes())?;
        vm.value("qjs_get_prop_string", [functions.0, name])
    };
    Ok(Prelude {
        begin: function("begin")?,
        encode: function("encode")?,
        describe: function("describe")?,
        trace: function("trace")?,
    })
}

fn unexpected() -> Fault {
    Fault::bad_module("it is not built as expected")
}

/// The host during startup. Its clock stands still, so every process takes the same snapshot.
struct StartupHost;

impl Host for StartupHost {
    fn now_ms(&mut self) -> i64 {
        0
    }

    fn research(&mut self, _: &str, _: Instant) -> Result<String, Fault> {
        Err(Fault::trap("the prelude tried to read"))
    }

    fn is_stopped(&self) -> bool {
        false
    }
}
