//! Reading a document that a person wrote, such as a mission, a policy or a configuration.

use serde_json::{Map, Value};

use crate::{Error, Result};

/// Reads an object's fields by name, with errors that say which field is wrong and how.
#[derive(Debug, Clone, Copy)]
pub struct Fields<'a>(&'a Map<String, Value>);

impl<'a> Fields<'a> {
    /// Refuses any field of `object` that is not `known`, and suggests the nearest that is.
    pub fn new(object: &'a Map<String, Value>, known: &[&str]) -> Result<Self> {
        match object.keys().find(|name| !known.contains(&name.as_str())) {
            None => Ok(Self(object)),
            Some(name) => {
                let error =
                    Error::not_one_of("unknown_field", "field", name, known.iter().copied());
                Err(error.within(name))
            }
        }
    }

    /// The field's value, whatever its type. A null counts as absent.
    pub fn value(&self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// A field that holds text.
    pub fn text(&self, name: &str) -> Result<Option<&'a str>> {
        self.typed(name, "text in quotes", Value::as_str)
    }

    /// A field that holds `true` or `false`.
    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.typed(name, "true or false", Value::as_bool)
    }

    /// A field that holds a whole number, zero or more.
    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        self.typed(name, "a whole number", Value::as_u64)
    }

    /// A field that holds named values.
    pub fn table(&self, name: &str) -> Result<Option<&'a Map<String, Value>>> {
        self.typed(name, "a table of names and values", Value::as_object)
    }

    /// A field that holds a list.
    pub fn list(&self, name: &str) -> Result<Option<&'a [Value]>> {
        self.typed(name, "a list in brackets", |value| value.as_array().map(Vec::as_slice))
    }

    /// A field that holds a list of texts.
    pub fn texts(&self, name: &str) -> Result<Option<Vec<&'a str>>> {
        let text = |(index, item): (usize, &'a Value)| {
            let wrong = || Self::wrong_type(&format!("{name}[{index}]"), "text in quotes", item);
            item.as_str().ok_or_else(wrong)
        };
        self.list(name)?.map(|items| items.iter().enumerate().map(text).collect()).transpose()
    }

    /// The error for a required field that is absent. `example` is a value that would do.
    pub fn missing(name: &str, example: &str) -> Error {
        let hint = format!("Add it, like: {name} = {example}");
        Error::input("missing_field", format!("`{name}` is missing"), hint).within(name)
    }

    /// The error for a field that holds `found` in place of `expected`.
    pub fn wrong_type(name: &str, expected: &str, found: &Value) -> Error {
        let found = match found {
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::String(_) => "text",
            Value::Array(_) => "a list",
            Value::Object(_) => "a table",
        };
        let message = format!("expected {expected}, found {found}");
        Error::input("wrong_type", message, format!("Write it as {expected}.")).within(name)
    }

    fn typed<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let read = |value| read(value).ok_or_else(|| Self::wrong_type(name, expected, value));
        self.value(name).map(read).transpose()
    }
}
