//! The limit on how many parts a JSON input may have, where its limit in bytes is far above what can be made use of.
//!
//! Two bytes of JSON become a value of 72, and a list takes several hundred however little it holds. So the parts are
//! counted first, in one pass that keeps nothing, and a text with too many is never parsed.

use serde::Deserialize;

use crate::{Error, Result};

/// The most parts in a request or a proof. The largest value that a log takes is a tool call of 5 MiB.
pub const PARTS_MAX: usize = most_around(5 << 20);
/// What a list or an object counts as, beside what it holds.
const CONTAINER_PARTS: usize = 4;

/// The most parts that a value of `bytes` can have, with 256 KiB around it. Lists in lists have the most for their size.
pub const fn most_around(bytes: usize) -> usize {
    (bytes + (256 << 10)) / "[]".len() * CONTAINER_PARTS
}

/// The bytes after the first `end` in `text`.
fn after<'a>(text: &'a [u8], end: &[u8]) -> &'a [u8] {
    let found = text.windows(end.len()).position(|window| window == end);
    found.map_or(&[], |at| &text[at + end.len()..])
}

/// The bytes after the string whose opening quote came just before `text`.
fn after_string(mut text: &[u8]) -> &[u8] {
    while let Some(at) = text.iter().position(|byte| matches!(byte, b'"' | b'\\')) {
        if text[at] == b'"' {
            return &text[at + 1..];
        }
        text = text.get(at + 2..).unwrap_or_default();
    }
    &[]
}

/// The parts of a JSON text, which may have comments: one for each value and each name, and more for what holds them.
pub fn in_json(mut text: &[u8]) -> usize {
    let mut parts = 1;
    while let [byte, rest @ ..] = text {
        parts += match byte {
            b',' | b':' => 1,
            b'[' | b'{' => CONTAINER_PARTS,
            _ => 0,
        };
        text = match (byte, rest) {
            (b'"', _) => after_string(rest),
            (b'/', [b'*', comment @ ..]) => after(comment, b"*/"),
            (b'/', [b'/', comment @ ..]) => {
                let end = comment.iter().position(|byte| *byte == b'\n');
                end.map_or(&[], |end| &comment[end..])
            }
            _ => rest,
        };
    }
    parts
}

/// Refuses `what` if its `parts` are more than `most`.
pub fn check(what: &str, parts: usize, most: usize) -> Result<()> {
    if parts <= most {
        return Ok(());
    }
    let message = format!("{what} has more than {most} parts, such as values, names and tables");
    Err(Error::input("too_large", message, "Shorten it, or split the work up."))
}

/// Like `serde_json::from_slice`, for a text that came from outside.
pub fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<T> {
    check("it", in_json(text), PARTS_MAX).map_err(serde::de::Error::custom)?;
    serde_json::from_slice(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_strings_and_comments_is_not_counted_and_hides_nothing() {
        for (text, parts) in [
            ("7", 1),
            ("[1, 2, 3]", 7),
            (r#"{"a": [], "b": 1}"#, 12),
            (r#"["[,\"{", "\\", "//", 1]"#, 8),
            ("[1, // \"[\n 2, /* \" * [ */ 3]", 7),
            (r#"["never closed\"#, 5),
        ] {
            assert_eq!(in_json(text.as_bytes()), parts, "{text}");
        }
    }
}
