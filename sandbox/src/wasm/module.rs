//! Runs a plain WebAssembly module.
//!
//! It exports `run`, which either takes nothing and returns a number, or takes the address and
//! length of its input and returns those of its output, as `address << 32 | length`. Its one
//! import, `checkrein.research`, has that second shape too.

use wasmi::{
    AsContextMut, Caller, Extern, ExternType, Func, FuncType, Instance, Memory, Module, Store, Val,
    ValType,
};

use super::compiler::{Compiled, Compiler};
use super::meter::{self, Meter, PAGE_BYTES, bytes_at};
use super::{Fault, Guest, Host};

pub fn run<H: Host>(compiler: &Compiler, guest: &Guest, host: H) -> (Result<String, Fault>, H) {
    let mut meter = Meter::new(guest, 0, host);
    let Compiled { module, calls_allowed } = match compiler.compile(guest, || meter.check()) {
        Ok(compiled) => compiled,
        Err(fault) => return (Err(fault), meter.host),
    };
    meter.calls_allowed = calls_allowed;
    let mut store = meter.into_store(module.engine());
    let value = evaluate(&mut store, &module, guest);
    (value, store.into_data().host)
}

fn evaluate<H: Host>(
    store: &mut Store<Meter<H>>,
    module: &Module,
    guest: &Guest,
) -> Result<String, Fault> {
    store.data().check()?;
    let instance = instantiate(store, module)?;
    let run = instance.get_func(&*store, "run");
    let run = run.ok_or_else(|| Fault::bad_module("it exports no function `run`"))?;
    let signature = run.ty(&*store);
    let memory = match (signature.params(), signature.results()) {
        ([], [ValType::I32 | ValType::I64 | ValType::F32 | ValType::F64]) => None,
        _ if takes_and_gives_text(&signature) => {
            Some(exported_memory(instance.get_export(&*store, "memory"))?)
        }
        _ => {
            return Err(Fault::bad_module(
                "`run` must be `() -> i32|i64|f32|f64` or `(i32, i32) -> i64`",
            ));
        }
    };
    if let Some(initialize) = instance.get_func(&*store, "_initialize") {
        if initialize.typed::<(), ()>(&*store).is_err() {
            return Err(Fault::bad_module("`_initialize` must take and return nothing"));
        }
        meter::call(&mut *store, initialize, &[], &mut [])?;
    }

    let mut result = [Val::I64(0)];
    let Some(memory) = memory else {
        meter::call(&mut *store, run, &[], &mut result)?;
        return store.data().output.value(number(&result[0])?.as_bytes());
    };
    let (address, len) = hand_over(&mut *store, memory, guest.input)?;
    meter::call(&mut *store, run, &[address, len].map(|word| Val::I32(word as i32)), &mut result)?;
    let json = result[0]
        .i64()
        .and_then(|packed| bytes_at(memory.data(&*store), (packed >> 32) as u32, packed as u32));
    store
        .data()
        .output
        .value(json.ok_or_else(|| Fault::bad_output("its value lies outside its memory"))?)
}

fn instantiate<H: Host>(store: &mut Store<Meter<H>>, module: &Module) -> Result<Instance, Fault> {
    let research =
        Func::wrap(&mut *store, |mut caller: Caller<Meter<H>>, address: u32, len: u32| {
            research(&mut caller, address, len).map_err(|fault| caller.data_mut().abort(fault))
        });
    let imports =
        module.imports().map(|import| match (import.module(), import.name(), import.ty()) {
            ("checkrein", "research", ExternType::Func(ty)) if takes_and_gives_text(ty) => {
                Ok(Extern::Func(research))
            }
            ("checkrein", "research", _) => {
                Err(Fault::bad_module("`checkrein.research` must be `(i32, i32) -> i64`"))
            }
            (from, name, _) => Err(Fault::new(
                "forbidden_import",
                &format!(
                    "it imports `{from:.64}.{name:.64}`, and only `checkrein.research` is allowed"
                ),
            )),
        });
    let imports = imports.collect::<Result<Vec<_>, _>>()?;
    Instance::new(&mut *store, module, &imports).map_err(|error| {
        match store.data_mut().explain(&error) {
            Fault { code: "trap", message, .. } => Fault::bad_module(&message),
            over_a_limit => over_a_limit,
        }
    })
}

fn takes_and_gives_text(signature: &FuncType) -> bool {
    signature.params() == [ValType::I32, ValType::I32] && signature.results() == [ValType::I64]
}

fn exported_memory(export: Option<Extern>) -> Result<Memory, Fault> {
    export.and_then(Extern::into_memory).ok_or_else(|| Fault::bad_module("it exports no `memory`"))
}

fn research<H: Host>(caller: &mut Caller<Meter<H>>, address: u32, len: u32) -> Result<u64, Fault> {
    let memory = exported_memory(caller.get_export("memory"))?;
    let (bytes, meter) = memory.data_and_store_mut(&mut *caller);
    let locator = bytes_at(bytes, address, len);
    let answer =
        meter.research(locator.ok_or_else(|| Fault::trap("a locator lies outside its memory"))?)?;
    let (address, len) = hand_over(caller, memory, &answer)?;
    Ok(u64::from(address) << 32 | u64::from(len))
}

/// Puts `text` in pages grown for it, so that the guest needs no allocator.
fn hand_over<H: Host>(
    mut store: impl AsContextMut<Data = Meter<H>>,
    memory: Memory,
    text: &str,
) -> Result<(u32, u32), Fault> {
    let address = memory.data_size(&store);
    let placed = memory
        .grow(&mut store, text.len().div_ceil(PAGE_BYTES) as u64)
        .and_then(|_| memory.write(&mut store, address, text.as_bytes()));
    if let (Ok(()), Ok(address), Ok(len)) = (placed, address.try_into(), text.len().try_into()) {
        return Ok((address, len));
    }
    let heap_bytes = store.as_context().data().heap_bytes;
    Err(match memory.ty(&store).maximum() {
        Some(pages) if pages.saturating_mul(PAGE_BYTES as u64) < heap_bytes => {
            let message =
                format!("its memory's own maximum of {pages} pages leaves no room to hand it data");
            Fault::new("memory_limit", &message)
        }
        _ => Fault::memory_limit(heap_bytes),
    })
}

fn number(value: &Val) -> Result<String, Fault> {
    match *value {
        Val::I32(whole) => Ok(whole.to_string()),
        Val::I64(whole) => Ok(whole.to_string()),
        Val::F32(real) if real.to_float().is_finite() => Ok(format!("{:?}", real.to_float())),
        Val::F64(real) if real.to_float().is_finite() => Ok(format!("{:?}", real.to_float())),
        _ => Err(Fault::bad_output("its value is NaN or infinite, which JSON cannot hold")),
    }
}
