//! The regular expressions that values must match as a whole.

use checkrein_events::{Error, Result, visible};
use regex_lite::{Regex, RegexBuilder};

use crate::input::at_most;
use crate::limits::{PATTERN_BYTES_MAX, VALUE_BYTES_MAX};

/// A match takes time in proportion to this, on the runtime's thread.
const COMPILED_BYTES_MAX: usize = 64 << 10;

fn compile(pattern: &str) -> Result<Regex, regex_lite::Error> {
    let build = |text: &str| RegexBuilder::new(text).size_limit(COMPILED_BYTES_MAX).build();
    // It must be sound by itself, or a stray bracket would let it out of the group.
    build(pattern).and_then(|_| build(&format!(r"\A(?:{pattern})\z")))
}

pub(super) fn read(pattern: &str) -> Result<String> {
    at_most("bytes in the pattern", pattern.len(), PATTERN_BYTES_MAX)?;
    compile(pattern).map(|_| pattern.to_owned()).map_err(|why| {
        let hint = r"Write a regular expression in single quotes, like '\d+\.\d+\.\d+' or 'staging|production'.";
        Error::input("bad_pattern", format!("the pattern cannot be used: {why}"), hint)
    })
}

/// The error ends a sentence about the value.
pub(super) fn check(pattern: &str, value: &str) -> Result<(), String> {
    if value.len() > VALUE_BYTES_MAX {
        return Err(format!("has {} bytes, and the limit is {VALUE_BYTES_MAX}", value.len()));
    }
    match !value.contains('\0') && compile(pattern).is_ok_and(|it| it.is_match(value)) {
        true => Ok(()),
        false => Err(format!(
            "is `{:.200}`, which does not match `{}`",
            visible(value),
            visible(pattern)
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_of_a_value_matches() {
        assert_eq!(check("a|b", "b"), Ok(()));
        for (pattern, value) in
            [("a|b", "ab"), ("a", "a\n"), ("(?m)a$", "a\nb"), (".*", "a\0"), (r"\d", "٣")]
        {
            assert!(check(pattern, value).is_err(), "{pattern} {value}");
        }
        for pattern in ["a)|(b", "(?x)a#", "(a{200}){200}"] {
            assert_eq!(read(pattern).unwrap_err().code, "bad_pattern");
        }
    }
}
