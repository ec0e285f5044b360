//! All that QuickJS can ask of the host: the time, a line of console and a read.

use wasmi::{Caller, Extern, ExternType, Func, Instance, Module, Store};

use super::vm::{Handle, Vm};
use crate::wasm::meter::{Meter, bytes_at};
use crate::wasm::{Fault, Host};

/// The names of the functions that the prelude is given, in the order it takes them.
pub const HOST_FUNCTIONS: [&str; 2] = [LOG, "read"];
const LOG: &str = "log";
const SUCCESS: u32 = 0;

pub fn instantiate<'a, H: Host>(
    store: &'a mut Store<Meter<H>>,
    module: &Module,
) -> Result<Vm<'a, H>, Fault> {
    let mut imports = Vec::new();
    for import in module.imports() {
        let store = &mut *store;
        imports.push(Extern::Func(match (import.name(), import.ty()) {
            ("host_call", _) => Func::wrap(
                store,
                |caller: Caller<Meter<H>>,
                 name: u32,
                 len: u32,
                 _this: u32,
                 argc: u32,
                 argv: u32| {
                    answer(caller, |vm| host_call(vm, [name, len], argc, argv))
                },
            ),
            ("clock_time_get", _) => Func::wrap(
                store,
                |caller: Caller<Meter<H>>, _clock: u32, _precision: u64, to: u32| {
                    answer(caller, |vm| clock(vm, to))
                },
            ),
            ("host_get_timezone_offset", _) => Func::wrap(store, |_high: u32, _low: u32| 0),
            ("random_get", _) => {
                Func::wrap(store, |caller: Caller<Meter<H>>, to: u32, len: u32| {
                    answer(caller, |vm| no_entropy(vm, to, len))
                })
            }
            // Files and module loading, which no script should be able to reach.
            (name, ExternType::Func(ty)) => {
                let refusal = format!("the engine called `{name}`, which is not provided");
                Func::new(store, ty.clone(), move |_, _, _| Err(wasmi::Error::new(refusal.clone())))
            }
            (name, _) => return Err(Fault::trap(&format!("the engine imports `{name}`"))),
        }));
    }
    match Instance::new(&mut *store, module, &imports) {
        Ok(instance) => Ok(Vm::Outside(store, instance)),
        Err(error) => Err(store.data_mut().explain(&error)),
    }
}

fn answer<H: Host>(
    caller: Caller<Meter<H>>,
    body: impl FnOnce(&mut Vm<H>) -> Result<u32, Fault>,
) -> Result<u32, wasmi::Error> {
    let mut vm = Vm::Within(caller);
    body(&mut vm).map_err(|fault| vm.store().data_mut().abort(fault))
}

fn clock<H: Host>(vm: &mut Vm<H>, to: u32) -> Result<u32, Fault> {
    let mut store = vm.store();
    store.data().check()?;
    let millis = u64::try_from(store.data_mut().host.now_ms()).unwrap_or(0);
    vm.write(to, &millis.saturating_mul(1_000_000).to_le_bytes())?;
    Ok(SUCCESS)
}

/// The engine asks for entropy as it starts, and every process must take the same snapshot.
fn no_entropy<H: Host>(vm: &mut Vm<H>, to: u32, len: u32) -> Result<u32, Fault> {
    (0..len).try_for_each(|offset| vm.write(to.wrapping_add(offset), &[0]))?;
    Ok(SUCCESS)
}

fn host_call<H: Host>(
    vm: &mut Vm<H>,
    [name, len]: [u32; 2],
    argc: u32,
    argv: u32,
) -> Result<u32, Fault> {
    if argc != 1 {
        return Err(Fault::trap("a host function takes one string"));
    }
    let text = Handle(vm.word(argv)?);
    let result = if bytes_at(vm.memory()?.data(&vm.store()), name, len) == Some(LOG.as_bytes()) {
        vm.read_string(text, |meter, line| meter.output.log(line))?;
        vm.value("qjs_get_undefined", [])?
    } else {
        let answer = vm.read_string(text, Meter::research)?;
        vm.string(&answer)?
    };
    Ok(result.0)
}
