//! Compiles a guest's module without holding up a stop.
//!
//! Compilation cannot be paused, and a crafted module takes a good part of a second. So it has a
//! thread of its own, which a run that ends leaves to finish. No guest code runs there.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use wasmi::{EnforcedLimits, Engine, Module};

use super::{Fault, Guest, Language, depth, meter};

const MAGIC: &[u8] = b"\0asm";
/// What the text parser calls a source that has no path.
const WAT_FILE: &str = "<anon>";
/// New compilations wait while this many are under way, so abandoned ones cannot pile up.
const THREADS: usize = 4;
const POLL: Duration = Duration::from_millis(2);

pub struct Compiled {
    pub module: Module,
    pub calls_allowed: usize,
}

#[derive(Default)]
pub struct Compiler {
    /// Each thread holds a clone.
    under_way: Arc<()>,
}

impl Compiler {
    /// Gives up as soon as `check` fails.
    pub fn compile(
        &self,
        guest: &Guest,
        check: impl Fn() -> Result<(), Fault>,
    ) -> Result<Compiled, Fault> {
        if guest.language == Language::Wasm && !guest.code.starts_with(MAGIC) {
            return Err(Fault::bad_module("it does not begin as a binary WebAssembly module does"));
        }
        check()?;
        while Arc::strong_count(&self.under_way) > THREADS {
            thread::sleep(POLL);
            check()?;
        }
        let (sender, compiled) = mpsc::channel();
        let (code, counted) = (guest.code.to_vec(), Arc::clone(&self.under_way));
        let work = move || {
            let _counted = counted;
            _ = sender.send(build(&code));
        };
        let spawned = thread::Builder::new().name("compile".to_owned()).spawn(work);
        spawned.map_err(|error| {
            Fault::new("engine_unavailable", &format!("cannot start the compiler: {error}"))
        })?;
        loop {
            match compiled.recv_timeout(POLL) {
                Ok(module) => return module,
                Err(RecvTimeoutError::Timeout) => check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Fault::bad_module("the compiler failed on it"));
                }
            }
        }
    }
}

fn build(code: &[u8]) -> Result<Compiled, Fault> {
    let wasm = wat::parse_bytes(code).map_err(|error| {
        let told = error.to_string();
        Fault::bad_module(told.lines().next().unwrap_or_default()).located(&told, WAT_FILE)
    })?;
    let calls_allowed = depth::calls_allowed(&wasm);
    // An engine never frees code, so each module gets its own. The strict limits bound what it
    // can make the compiler do.
    let engine = Engine::new(
        meter::config()
            .enforced_limits(EnforcedLimits::strict())
            .set_max_recursion_depth(calls_allowed),
    );
    let module = Module::new(&engine, wasm).map_err(|error| refusal(&error.to_string()))?;
    Ok(Compiled { module, calls_allowed })
}

fn refusal(told: &str) -> Fault {
    match told {
        _ if told.contains("start function") => Fault::bad_module(
            "it has a start function, which could not be stopped: export it as `_initialize` instead",
        ),
        // wasmi counts locals as parameters here.
        _ if told.contains("too many function parameters") => {
            Fault::bad_module("a function has more than the limit of 30000 parameters and locals")
        }
        _ => Fault::bad_module(told),
    }
}
