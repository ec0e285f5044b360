//! Counting the tables of a TOML text without parsing it.
//!
//! A table that holds anything takes about two kilobytes while it is parsed, and a dot in a key is enough to make one.

use std::collections::HashMap;

use checkrein_actors::api::limits::MISSION_BYTES_MAX;
use checkrein_events::{Error, Result};
use toml_parser::lexer::TokenKind;

/// As many as fit in the largest mission, whose limit is on its JSON.
const TABLES_MAX: usize = MISSION_BYTES_MAX / r#"{"":}"#.len();

/// Counts the tables that dotted keys make.
#[derive(Default)]
struct Paths<'a> {
    /// The number of each table, by its parent's number and its name. The keys begin at number 0.
    known: HashMap<(usize, &'a str), usize>,
}

impl<'a> Paths<'a> {
    /// How many tables on the way to `key` no earlier key has made.
    fn add(&mut self, key: &[&'a str]) -> usize {
        let (before, mut parent) = (self.known.len(), 0);
        for name in key.split_last().map_or(key, |(_, tables)| tables) {
            let next = self.known.len() + 1;
            parent = *self.known.entry((parent, name)).or_insert(next);
        }
        self.known.len() - before
    }
}

/// It stops at the limit. Nesting is not followed, so that no mistake in the text can hide the tables after it.
fn count(text: &str) -> usize {
    use TokenKind::*;
    let (mut keys, mut words) = (Paths::default(), Vec::new());
    // A table is counted at its first key, since an empty one takes little.
    let (mut tables, mut is_counted) = (0, false);
    let (mut begins_line, mut in_header) = (true, false);
    for token in toml_parser::Source::new(text).lex() {
        let (kind, span) = (token.kind(), token.span());
        match kind {
            Whitespace | Dot => continue,
            Atom | BasicString | LiteralString | MlBasicString | MlLiteralString => {
                words.push(text.get(span.start()..span.end()).unwrap_or_default());
                if words.len() > TABLES_MAX {
                    return words.len();
                }
                begins_line = false;
                continue;
            }
            Equals => {
                tables += keys.add(&words) + usize::from(!std::mem::replace(&mut is_counted, true))
            }
            LeftSquareBracket => in_header |= begins_line,
            RightSquareBracket if in_header => {
                // Under a list of tables, the same header makes new ones each time.
                tables += words.len().saturating_sub(1);
                (keys, is_counted, in_header) = (Paths::default(), false, false);
            }
            LeftCurlyBracket => (keys, is_counted) = (Paths::default(), false),
            RightCurlyBracket => (keys, is_counted) = (Paths::default(), true),
            // A number has one dot at most, so this is a key that lacks its value.
            _ if words.len() > 2 => tables += keys.add(&words),
            _ => {}
        }
        if tables > TABLES_MAX {
            break;
        }
        words.clear();
        begins_line = kind == Newline;
        in_header &= !matches!(kind, Newline | Comma);
    }
    tables
}

/// Refuses a TOML text whose tables would take too much memory to parse.
pub(crate) fn check_tables(name: &str, text: &str) -> Result<()> {
    if count(text) <= TABLES_MAX {
        return Ok(());
    }
    let message = format!("{name} has more than {TABLES_MAX} tables");
    Err(Error::input("too_large", message, "Shorten it, or split the work up."))
}

#[cfg(test)]
mod tests {
    use super::count;

    #[test]
    fn only_tables_that_hold_something_are_counted_and_each_once() {
        for (text, tables) in [
            ("a = [1.5, 2.5, 'x.y', {}, [[0.1]]] # a.b = 1", 1),
            ("env.A = 1\npin.b = 2\nenv.C = 3", 3),
            ("1.2 . 'c' = 1", 3),
            ("[[steps]]\nenv.A = 1\n[[steps]]\nenv.A = 1", 4),
            ("[a.b.c]\nd = {e = {f = 1}}", 5),
            ("[[a]]\n[a.b.c]\n[[a]]\n[a.b.c]", 4),
            ("a = [\nb.c.d = 1", 3),
        ] {
            assert_eq!(count(text), tables, "{text}");
        }
    }
}
