//! A TOML or JSON file that a person wrote, with the line of every field, so that errors can point at it.
//!
//! Every input has a limit in bytes. Where that is far above what can be made use of, the input's structure is also
//! counted before anything is parsed, and an input with too much is refused in under 64 MiB of memory.
//!
//! | Input | Limit | Which is what fits in |
//! |---|---|---|
//! | A TOML file, a client's settings included | 419,430 tables that hold something. A dot in a key makes one | The largest mission |
//! | A JSON mission, policy or other file | 4,718,592 parts | The largest mission |
//! | A request on the socket, or a proof | 11,010,048 parts | The largest tool call |
//!
//! A JSON value or name is one part, and a list or an object is four. Ordinary input takes a few times its size to
//! read. Input that is nothing but empty lists or one-letter keys can take several hundred times its size, since each
//! becomes a value of its own.

mod json;
mod place;
mod source;
mod tables;
mod toml;

use std::path::Path;

use checkrein_actors::api::limits::{MISSION_BYTES_MAX, NESTING_MAX};
use checkrein_events::{Code, Error, Result, parts, visible};
pub(crate) use json::DIALECT as JSON_DIALECT;
use place::Place;
use serde_json::Value;
pub(crate) use source::Source;
pub(crate) use tables::check_tables;

/// So little text cannot have too many parts or tables.
const START_BYTES: usize = 16 << 10;

pub(crate) struct Document {
    pub value: Value,
    name: String,
    place: Place,
    text: String,
}

/// Why a text is not a document, and the byte at which that shows.
enum Fault {
    Syntax(usize, String),
    TooDeep(usize),
}

impl Fault {
    fn out_of_range(offset: usize) -> Self {
        Self::Syntax(offset, "this number is out of range".into())
    }

    /// The depth inside a list or table that is itself at `depth`.
    fn deeper(depth: usize, offset: usize) -> Result<usize, Self> {
        if depth < NESTING_MAX { Ok(depth + 1) } else { Err(Self::TooDeep(offset)) }
    }
}

/// No TOML begins with a brace or with one of JSON's comments.
fn begins_as_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '/'])
}

/// Names the faults that pasting brings, since they are hard to see.
fn how_to_correct(line: &str, format: &str) -> String {
    let odd_space = line.chars().find(|c| c.is_whitespace() && !c.is_ascii());
    // The rest of a URL may hold a password.
    let secret =
        ["://", "password"].into_iter().filter_map(|mark| Some((line.find(mark)?, mark))).min();
    let shown = match secret {
        Some((at, mark)) => format!("{:.120}{mark}…", visible(line[..at].trim_start())),
        None => format!("{:.120}", visible(line.trim())),
    };
    match odd_space {
        Some(space) => {
            format!("Put a plain space in place of U+{:04X} in: {shown}", u32::from(space))
        }
        None if shown.is_empty() => format!("Write it as {format}."),
        None if shown.starts_with("```") => "Remove the Markdown fence lines (```).".into(),
        None if shown.contains(['“', '”', '‘', '’']) => {
            format!("Use straight quotes in: {shown}")
        }
        None => format!("Correct the {format} in: {shown}"),
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// Refuses a JSON or TOML text that holds more than the largest mission can, before it takes the memory to parse.
fn check_size(name: &str, text: &str, is_json: bool) -> Result<()> {
    if !is_json {
        return check_tables(name, text);
    }
    parts::check(name, parts::in_json(text.as_bytes()), parts::most_around(MISSION_BYTES_MAX))
}

impl Document {
    /// Reads the file at `path`, or standard input if that is `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let source = Source::read(path)?;
        let named_json =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        Self::decode(source, named_json)
    }

    pub fn decode(source: Source, named_json: bool) -> Result<Self> {
        let text = source.text()?;
        Self::parse(source.name.clone(), &text, named_json || begins_as_json(&text))
    }

    pub fn parse(name: String, text: &str, is_json: bool) -> Result<Self> {
        if let Err(too_large) = check_size(&name, text, is_json) {
            // Endless nesting is the more telling fault, and the first few lines show it.
            let start = Self::parse(name, &text[..text.floor_char_boundary(START_BYTES)], is_json);
            return Err(start.err().filter(|error| error.is(Code::TooDeep)).unwrap_or(too_large));
        }
        let (format, parsed) = match is_json {
            true => ("JSON", json::parse(text)),
            false => ("TOML", toml::parse(text)),
        };
        match parsed {
            Ok((value, place)) => Ok(Self { value, name, place, text: text.into() }),
            Err(Fault::TooDeep(offset)) => {
                let line = line_at(text, offset);
                let message = format!(
                    "{name}:{line}: lists and tables are nested more than {NESTING_MAX} deep"
                );
                Err(Code::TooDeep.error(message, "Flatten them."))
            }
            Err(Fault::Syntax(offset, why)) => {
                let line = line_at(text, offset.min(text.len().saturating_sub(1)));
                let hint = how_to_correct(text.lines().nth(line - 1).unwrap_or_default(), format);
                Err(Error::input("bad_syntax", format!("{name}:{line}: {}", visible(&why)), hint))
            }
        }
    }

    /// Puts the file, the line and the field in front of an error that is about one of this document's fields.
    ///
    /// Pass only errors that this document caused. Starting a daemon can fail with one about a field of config.toml.
    pub fn locate(&self, error: Error) -> Error {
        let Some(field) = error.field.as_deref() else { return error };
        let line = line_at(&self.text, self.place.find(field));
        let message = format!("{}:{line}: {:.120}: {}", self.name, visible(field), error.message);
        error.with_message(message)
    }
}
