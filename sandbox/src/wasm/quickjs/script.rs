//! Takes a script from its text to its value.

use super::STACK_BYTES;
use super::snapshot::Prelude;
use super::vm::{Completion, Handle, Vm};
use crate::wasm::{Fault, Guest, Host};

/// What stack traces call the script.
const FILE: &str = "<script>";
/// As much of a message or a stack trace as is worth reading.
const EXCERPT_BYTES: usize = 16 << 10;
const PENDING: u32 = 0;
const FULFILLED: u32 = 1;

pub fn run<H: Host>(vm: &mut Vm<H>, prelude: &Prelude, guest: &Guest) -> Result<String, Fault> {
    let code = str::from_utf8(guest.code).map_err(|error| {
        Fault::new("exception", &format!("SyntaxError: the script is not UTF-8: {error}"))
    })?;
    let fault = match evaluate(vm, prelude, guest, code)? {
        Err(thrown) => uncaught(vm, prelude, thrown)?,
        Ok(value) => match vm.call(prelude.encode, &[value])? {
            Ok(json) => return vm.read_string(json, |meter, json| meter.output.value(json)),
            Err(thrown) => {
                let reason = excerpt(vm, prelude.describe, thrown)?;
                let fault =
                    Fault::bad_output(&format!("its value cannot be written as JSON: {reason}"));
                fault.located(&excerpt(vm, prelude.trace, thrown)?, FILE)
            }
        },
    };
    // An unclosed bracket is noticed in the wrapper, after the script's last line.
    let last_line = u32::try_from(code.lines().count().max(1)).unwrap_or(u32::MAX);
    Err(Fault { line: fault.line.map(|line| line.clamp(1, last_line)), ..fault })
}

fn evaluate<H: Host>(
    vm: &mut Vm<H>,
    prelude: &Prelude,
    guest: &Guest,
    code: &str,
) -> Result<Completion, Fault> {
    let given = [vm.string(guest.input)?, vm.string(&hex::encode(guest.seed))?];
    if let Err(thrown) = vm.call(prelude.begin, &given)? {
        return Ok(Err(thrown));
    }
    // The wrapper shares the first line, so that line numbers are the script's own.
    match vm.eval(&format!("(async function () {{{code}\n}})()"), FILE)? {
        Ok(promise) => settle(vm, promise),
        thrown => Ok(thrown),
    }
}

/// Runs jobs until `promise` settles. The engine is asked, since a script can replace `then`.
fn settle<H: Host>(vm: &mut Vm<H>, promise: Handle) -> Result<Completion, Fault> {
    if vm.ask("qjs_is_promise", [promise.0])? == 0 {
        return Err(Fault::new(
            "exception",
            "SyntaxError: the script closes a brace that it did not open",
        ));
    }
    loop {
        let state = vm.ask("qjs_promise_state", [promise.0])?;
        if state != PENDING {
            let result = vm.value("qjs_promise_result", [promise.0])?;
            return Ok(if state == FULFILLED { Ok(result) } else { Err(result) });
        }
        if vm.ask("qjs_is_job_pending", [])? == 0 {
            return Err(Fault::new(
                "never_settled",
                "it awaits a promise that nothing is left to settle",
            ));
        }
        if (vm.ask("qjs_execute_pending_job", [])? as i32) < 0 {
            return vm.value("qjs_get_exception", []).map(Err);
        }
    }
}

fn uncaught<H: Host>(vm: &mut Vm<H>, prelude: &Prelude, thrown: Handle) -> Result<Fault, Fault> {
    let fault = match excerpt(vm, prelude.describe, thrown)?.as_str() {
        "RangeError: Maximum call stack size exceeded" | "SyntaxError: stack overflow" => {
            Fault::stack_limit(STACK_BYTES)
        }
        // A request beyond what the engine can address fails without reaching the host's limiter.
        "InternalError: out of memory" | "InternalError: string too long" => vm.out_of_memory(),
        description => Fault::new("exception", description),
    };
    Ok(fault.located(&excerpt(vm, prelude.trace, thrown)?, FILE))
}

/// The beginning of what the prelude's `function` says about `thrown`.
fn excerpt<H: Host>(vm: &mut Vm<H>, function: Handle, thrown: Handle) -> Result<String, Fault> {
    match vm.call(function, &[thrown])? {
        Ok(text) => vm.read_string(text, |_, text| {
            Ok(String::from_utf8_lossy(&text[..text.len().min(EXCERPT_BYTES)]).into_owned())
        }),
        Err(_) => Ok("an exception that cannot be shown".to_owned()),
    }
}
