//! Text with `{names}` in it.

use serde_json::Value;

use super::request::Request;

/// `text` with what `value` gives for each name. It is `None` if one has no value, or a brace is not closed.
pub(crate) fn fill(text: &str, mut value: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let mut pieces = text.split('{');
    let mut filled = pieces.next()?.to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        filled = filled + &value(name)? + rest;
    }
    Some(filled)
}

/// Says what is wrong with a template for the parts of a request.
pub(super) fn check(text: &str) -> Result<(), String> {
    let is_known = |name: &str| match name.split_once('.') {
        Some(("path", number)) => number.parse::<usize>().is_ok_and(|it| it > 0),
        Some(("body" | "header", _)) => true,
        _ => name == "receipt",
    };
    let filled = fill(text, |name| is_known(name).then(String::new));
    filled
        .map(drop)
        .ok_or("can name only {receipt}, {path.NUMBER}, {header.NAME} and {body.FIELD}".into())
}

/// The JSON pointer for a field such as `data.0.id`.
pub(super) fn pointer(field: &str) -> String {
    format!("/{}", field.replace('~', "~0").replace('/', "~1").replace('.', "/"))
}

/// The part of `request` that `name` stands for, if it has that and it is not empty.
pub(super) fn part(request: &Request, name: &str) -> Option<String> {
    let found = match name.split_once('.')? {
        ("path", number) => {
            let part = request.bare_path().split('/').nth(number.parse().ok()?)?;
            percent_encoding::percent_decode_str(part).decode_utf8().ok()?.into_owned()
        }
        ("header", name) => request.header(name)?.to_owned(),
        (_, field) => {
            let text = request.text()?;
            match serde_json::from_str::<Value>(&text) {
                Ok(json) => match json.pointer(&pointer(field))? {
                    Value::String(text) => text.clone(),
                    Value::Number(number) => number.to_string(),
                    _ => return None,
                },
                Err(_) => url::form_urlencoded::parse(text.as_bytes())
                    .filter(|it| it.0 == field)
                    .last()?
                    .1
                    .into_owned(),
            }
        }
    };
    Some(found).filter(|it| !it.is_empty())
}
