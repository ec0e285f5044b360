//! Checks on what a caller sends, which need no state.

use checkrein_events::{Error, Result};
use serde_json::Value;

use crate::limits::{NAME_BYTES_MAX, NESTING_MAX, PROGRAMS_MAX};

pub(crate) fn at_most(what: &str, size: usize, limit: usize) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    let message = format!("too many {what}: {size}, and the limit is {limit}");
    Err(Error::input("too_large", message, "Shorten it, or split the work up."))
}

pub(crate) fn check_text(name: &str, text: &str, bytes_max: usize) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::input(
            "empty_text",
            format!("the {name} is empty"),
            "Write it in a few words.",
        ));
    }
    at_most(&format!("bytes in the {name}"), text.len(), bytes_max)
}

pub(crate) fn check_programs(programs: &[String]) -> Result<()> {
    at_most("programs", programs.len(), PROGRAMS_MAX)?;
    if programs.is_empty() || programs.iter().any(String::is_empty) {
        return Err(Error::input(
            "no_programs",
            "the list of programs, or a name in it, is empty",
            "Name a program, or leave the list out to allow any.",
        ));
    }
    programs
        .iter()
        .try_for_each(|program| at_most("bytes in a program's name", program.len(), NAME_BYTES_MAX))
}

/// Whether `value` is nested more than `levels` deep. It looks no deeper than that.
fn deeper_than(value: &Value, levels: usize) -> bool {
    let within = |item| deeper_than(item, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(within),
        Value::Object(fields) => levels == 0 || fields.values().any(within),
        _ => false,
    }
}

pub(crate) fn check_nesting(value: &Value) -> Result<()> {
    if deeper_than(value, NESTING_MAX) {
        let message = format!("lists and tables are nested more than {NESTING_MAX} deep");
        return Err(Error::input("too_deep", message, "Flatten them."));
    }
    Ok(())
}

/// JSON that is the same for equal values, in whatever order their fields came.
pub(crate) fn sorted_json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}
