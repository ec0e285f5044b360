//! The wording of faults.

use super::Fault;
use super::depth::CALLS_MAX;

/// A guest chooses much of a message, so its length is bounded.
const MESSAGE_BYTES: usize = 1024;

impl Fault {
    pub(crate) fn new(code: &'static str, message: &str) -> Self {
        let kept = &message[..message.floor_char_boundary(MESSAGE_BYTES)];
        let message =
            if kept.len() < message.len() { format!("{kept}…") } else { kept.to_owned() };
        Self { code, message, line: None }
    }

    pub(crate) fn stopped(message: &str) -> Self {
        Self::new(checkrein_events::research::Fault::STOPPED, message)
    }

    /// Places the fault at the first `FILE:LINE` in `trace` that is in `file`.
    pub(super) fn located(self, trace: &str, file: &str) -> Self {
        let line = trace.split(file).skip(1).find_map(|after| {
            let mut numbers = after.strip_prefix(':')?.split(|c: char| !c.is_ascii_digit());
            numbers.next()?.parse().ok()
        });
        Self { line, ..self }
    }

    pub(super) fn bad_module(reason: &str) -> Self {
        Self::new("bad_module", reason)
    }

    pub(super) fn bad_output(reason: &str) -> Self {
        Self::new("bad_output", reason)
    }

    pub(super) fn trap(reason: &str) -> Self {
        Self::new("trap", reason)
    }

    pub(super) fn memory_limit(heap_bytes: u64) -> Self {
        Self::new(
            "memory_limit",
            &format!("it needed more than the limit of {} of memory", size(heap_bytes)),
        )
    }

    pub(super) fn output_limit(output_bytes: u64) -> Self {
        let limit = size(output_bytes);
        Self::new(
            "output_limit",
            &format!("its value and console came to more than the limit of {limit}"),
        )
    }

    pub(super) fn call_limit(calls: usize, stack_bytes: usize) -> Self {
        let stack = size(stack_bytes as u64);
        let mut message =
            format!("its calls nested deeper than the limit of {calls} calls or {stack} of stack");
        if calls < CALLS_MAX {
            message += ". A module may nest less deeply the more code follows a call in one function: split its longest function";
        }
        Self::new("stack_limit", &message)
    }

    pub(super) fn stack_limit(stack_bytes: usize) -> Self {
        let limit = size(stack_bytes as u64);
        Self::new(
            "stack_limit",
            &format!("its calls nested deeper than the limit of {limit} of stack allows"),
        )
    }
}

/// Exact, and in the largest unit that keeps it so.
fn size(bytes: u64) -> String {
    let units = [(1 << 20, "MiB"), (1_000_000, "MB"), (1 << 10, "KiB"), (1000, "KB")];
    match units.into_iter().find(|(unit, _)| bytes >= *unit && bytes.is_multiple_of(*unit)) {
        Some((unit, name)) => format!("{} {name}", bytes / unit),
        None => format!("{bytes} bytes"),
    }
}
