//! How deep a module's calls may nest.
//!
//! wasmi charges for a block as it is entered. So the code after a call is paid for on the way down, and a whole stack
//! of it can run on the way back up with no pause for a check. The more of it a frame can hold, the fewer frames there may be.
//!
//! Scripts need no such bound. What follows a script's call is bytecode, and QuickJS's loop is charged for each step of it.

use wasmparser::{BinaryReaderError, FunctionBody, Operator, Parser, Payload};

pub const CALLS_MAX: usize = 50_000;
/// The most code that may be paid for and not yet run. Slow arithmetic gets through it in about 25 ms.
const PREPAID_BYTES: usize = 2 << 20;
/// `run` and its callee. Neither repeats unchecked, so the size of a module bounds their work.
const CALLS_MIN: usize = 2;

pub fn calls_allowed(wasm: &[u8]) -> usize {
    // The compiler is left to say what is wrong with a malformed module.
    let tail = longest_tail(wasm).unwrap_or(wasm.len());
    (PREPAID_BYTES / tail.max(1)).clamp(CALLS_MIN, CALLS_MAX)
}

fn longest_tail(wasm: &[u8]) -> Result<usize, BinaryReaderError> {
    Parser::new(0).parse_all(wasm).try_fold(0, |longest, payload| match payload? {
        Payload::CodeSectionEntry(body) => Ok(longest.max(tail(&body)?)),
        _ => Ok(longest),
    })
}

/// The bytes after a function's first call. A tail call does not count, since it leaves no frame to return to.
fn tail(body: &FunctionBody) -> Result<usize, BinaryReaderError> {
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        if let Operator::Call { .. } | Operator::CallIndirect { .. } | Operator::CallRef { .. } =
            operators.read()?
        {
            return Ok(body.range().end.saturating_sub(operators.original_position()));
        }
    }
    Ok(0)
}
