//! Reads the texts of a policy's fields, within their limits.

use checkrein_events::{Error, Fields, Result};
use serde_json::Value;

const ENTRIES_MAX: usize = 256;
pub(crate) const TEXT_BYTES_MAX: usize = 256;

/// A field that holds one text or a list of them.
pub(crate) fn entries<T>(
    fields: Fields,
    name: &str,
    read: impl Fn(&str) -> Result<T>,
) -> Result<Vec<T>> {
    let read = |text| bounded(text).and_then(&read);
    if let Some(Value::String(text)) = fields.value(name) {
        return Ok(vec![read(text).map_err(|error| error.within(name))?]);
    }
    let Some(texts) = fields.texts(name)? else { return Ok(Vec::new()) };
    if texts.is_empty() || texts.len() > ENTRIES_MAX {
        let message = format!("a list has 1 to {ENTRIES_MAX} entries");
        return Err(invalid(message, "Leave out an empty list, and split a long one.").within(name));
    }
    let placed = |(index, text)| read(text).map_err(|e| e.within(format!("{name}[{index}]")));
    texts.into_iter().enumerate().map(placed).collect()
}

pub(crate) fn bounded(text: &str) -> Result<&str> {
    if text.trim().is_empty() || text.len() > TEXT_BYTES_MAX {
        let message = format!("a text has 1 to {TEXT_BYTES_MAX} bytes, and is not blank");
        return Err(invalid(message, "Remove it, or shorten it."));
    }
    Ok(text)
}

pub(crate) fn invalid(message: impl Into<String>, hint: &str) -> Error {
    Error::input("bad_policy", message, hint)
}
