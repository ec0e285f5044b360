//! The JSON in archives, checkpoints and proofs.

use checkrein_events::{parts, visible};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) enum ParseError {
    Later(u32),
    /// Safe to show on a terminal.
    Malformed(String),
}

/// Reads an object whose `format` field is `known`. An editor may have put a byte order mark before it.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8], known: u32) -> Result<T, ParseError> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `format`")]
    struct Versioned {
        format: u32,
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let malformed = |error: serde_json::Error| {
        let why: String = error.to_string().chars().take(240).collect();
        ParseError::Malformed(visible(&why).into_owned())
    };
    // The format comes first, so that a later release's fields are not taken for damage.
    match parts::from_json::<Versioned>(bytes).map_err(malformed)?.format {
        format if format == known => serde_json::from_slice(bytes).map_err(malformed),
        format if format > known => Err(ParseError::Later(format)),
        format => Err(ParseError::Malformed(format!("there is no format {format}"))),
    }
}

/// `value` as the text of a file.
pub(crate) fn write(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("these types have no maps, and cannot fail") + "\n"
}
