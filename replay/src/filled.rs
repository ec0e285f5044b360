//! Whether the arguments that were sent for a runbook's step are its planned ones, with values that the plan allows.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::{Map, Value};

/// Among a step's arguments, these are for the runtime, and nothing is put into them.
const DIRECTIONS: [&str; 8] =
    ["name", "output", "service", "ready", "attached", "on_failure", "patterns", "values"];

static PLACEHOLDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{\{\{\{|\{\{ *([A-Za-z][A-Za-z0-9_-]{0,63}) *\}\}").ok());

/// Both are JSON. The error says what does not agree.
pub(crate) fn check(planned: &str, sent: &str) -> Result<(), String> {
    let read = |json| {
        serde_json::from_str::<Map<String, Value>>(json)
            .map_err(|_| "the arguments are not a JSON object")
    };
    let (mut planned, mut sent) = (read(planned)?, read(sent)?);
    let (fixed, values) =
        (planned.remove("values").unwrap_or_default(), sent.remove("values").unwrap_or_default());
    let patterns = planned
        .get("patterns")
        .and_then(Value::as_object)
        .ok_or("the step was planned with no values")?;
    for (name, pattern) in patterns {
        let whole = pattern.as_str().and_then(|it| Regex::new(&format!(r"\A(?:{it})\z")).ok());
        let matches =
            whole.zip(values[name].as_str()).is_some_and(|(whole, value)| whole.is_match(value));
        if !matches || fixed.get(name).is_some_and(|it| *it != values[name]) {
            return Err(format!(
                "the value of `{:.64}` is not one that the plan allows",
                name.escape_debug()
            ));
        }
    }
    planned
        .iter_mut()
        .filter(|(name, _)| !DIRECTIONS.contains(&name.as_str()))
        .for_each(|(_, it)| fill(it, &values));
    if planned == sent {
        Ok(())
    } else {
        Err("what was sent is not the planned step with its values".into())
    }
}

fn fill(argument: &mut Value, values: &Value) {
    let value = |found: &Captures| {
        found
            .get(1)
            .map_or("{{", |name| values[name.as_str()].as_str().unwrap_or_default())
            .to_owned()
    };
    match (argument, &*PLACEHOLDER) {
        (Value::String(text), Some(placeholder)) => {
            *text = placeholder.replace_all(text, value).into_owned()
        }
        (Value::Array(items), _) => items.iter_mut().for_each(|it| fill(it, values)),
        (Value::Object(fields), _) => fields.values_mut().for_each(|it| fill(it, values)),
        _ => {}
    }
}
