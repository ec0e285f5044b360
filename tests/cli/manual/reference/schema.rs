//! Tables from JSON schemas and OpenAPI documents.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::table;

/// A text without its links to items, which mean something only to rustdoc.
pub fn text(value: &Value) -> String {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[(`[\w:]+`)\](\([\w:]+\))?").unwrap());
    LINK.replace_all(value.as_str().unwrap_or_default(), "$1").into()
}

/// The type of a schema in a few words, such as `list of string`.
fn kind(schema: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(" or ");
    if let Some(target) = schema["$ref"].as_str() {
        return target.rsplit('/').next().unwrap().trim_end_matches("View").into();
    }
    match (&schema["type"], schema["anyOf"].as_array(), schema["enum"].as_array()) {
        (_, _, Some(words)) => {
            joined(words.iter().map(|word| format!("`{}`", text(word))).collect())
        }
        (_, Some(choices), _) => joined(choices.iter().map(kind).collect()),
        (Value::Array(names), ..) => joined(names.iter().map(text).collect()),
        (Value::String(name), ..) if name == "array" => {
            format!("list of {}", kind(&schema["items"]))
        }
        (Value::String(name), ..) => name.clone(),
        _ => "any".into(),
    }
}

/// The described fields of an object.
pub fn fields(object: &Value) -> String {
    let required = object["required"].as_array().cloned().unwrap_or_default();
    let all = object["properties"].as_object().unwrap_or_else(|| panic!("not an object: {object}"));
    let rows = all.iter().filter(|(name, _)| !name.starts_with('$')).map(|(name, field)| {
        let mut kind = kind(field);
        if required.contains(&name.as_str().into()) {
            kind += ", required";
        }
        if let Some(default) = field["default"].as_str() {
            kind += &format!(", by default `{default}`");
        }
        [format!("`{name}`"), kind, text(&field["description"])]
    });
    table(["Field", "Type", "Meaning"], rows)
}

/// The values of an enum.
pub fn choices(schema: &Value) -> String {
    let all = schema["oneOf"].as_array().unwrap_or_else(|| panic!("not an enum: {schema}"));
    let rows = all.iter().map(|it| [format!("`{}`", text(&it["const"])), text(&it["description"])]);
    table(["Value", "Meaning"], rows)
}

pub fn routes(document: &Value) -> String {
    let mut rows = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, route) in methods.as_object().unwrap() {
            let about = text(route.get("summary").unwrap_or(&route["description"]));
            let mut about = about.split("\n\n").next().unwrap().to_owned();
            if let Some(callers) = route["x-callers"].as_array() {
                about += &format!(" For: {}.", Vec::from_iter(callers.iter().map(text)).join(", "));
            }
            rows.push([format!("`{} {path}`", method.to_uppercase()), about]);
        }
    }
    table(["Route", "What it does"], rows)
}
