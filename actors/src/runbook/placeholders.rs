//! `{{name}}` in a step's text. `{{{{` stands for `{{`, and any other braces are text.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{DERIVED, VALUES, WRITTEN};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    /// Two braces that were written as four.
    Braces,
    Name(&'a str),
}

pub(super) fn is_name(text: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|it: char| it.is_ascii_alphabetic())
        && text.chars().all(is_in_name)
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || ['_', '-'].contains(&character)
}

/// The placeholder that `text` begins with, and what follows it.
fn placeholder(text: &str) -> Option<(Piece<'_>, &str)> {
    let inner = text.strip_prefix("{{")?;
    if let Some(rest) = inner.strip_prefix("{{") {
        return Some((Piece::Braces, rest));
    }
    let inner = inner.trim_start_matches(' ');
    let (name, rest) = inner.split_at(inner.find(|it| !is_in_name(it))?);
    let rest = rest.trim_start_matches(' ').strip_prefix("}}")?;
    is_name(name).then_some((Piece::Name(name), rest))
}

pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let piece;
        (piece, text) = placeholder(text).unwrap_or_else(|| {
            let (plain, rest) =
                text.split_at(text[first..].find('{').map_or(text.len(), |at| first + at));
            (Piece::Text(plain), rest)
        });
        Some(piece)
    })
}

/// Calls `visit` with every text in `value`. The names in a table are left alone.
pub(super) fn each_text(value: &mut Value, visit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|item| each_text(item, visit)),
        _ => {}
    }
}

/// A planned step's arguments as they are sent. What a value brings in is not looked at again.
pub(crate) fn fill(planned: &str, values: &BTreeMap<String, String>) -> Map<String, Value> {
    let mut arguments: Map<String, Value> = serde_json::from_str(planned).unwrap_or_default();
    for (_, value) in arguments
        .iter_mut()
        .filter(|(name, _)| !WRITTEN.contains(&name.as_str()) && !DERIVED.contains(&name.as_str()))
    {
        each_text(value, &mut |text| {
            let filled = pieces(text).map(|piece| match piece {
                Piece::Text(text) => text,
                Piece::Braces => "{{",
                Piece::Name(name) => values.get(name).map_or("", String::as_str),
            });
            *text = filled.collect();
        });
    }
    arguments.insert(VALUES.into(), values.clone().into_iter().collect());
    arguments
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_name_in_double_braces_is_filled_and_only_once() {
        let argv = ["v={{a}}é{{ b }}", "{{{a}}}", "{{{{a}}", "{{.Id}} {{a b}} {{", "{a}"];
        let values = BTreeMap::from([("a".into(), "{{b}}".into()), ("b".into(), "2".into())]);
        let filled = fill(&json!({"argv": argv, "output": "x{{a}}"}).to_string(), &values);
        assert_eq!(
            filled["argv"],
            json!(["v={{b}}é2", "{{{b}}}", "{{a}}", "{{.Id}} {{a b}} {{", "{a}"])
        );
        assert_eq!((&filled["output"], &filled["values"]["b"]), (&json!("x{{a}}"), &json!("2")));
    }
}
