//! Requests as people read them, on a terminal or on a page.

use checkrein_events::{Name, visible};
use serde_json::{Map, Value};

/// One word as a shell would need it written, so that no two different words look the same.
pub(crate) fn quoted(word: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-+=.,/:@%".contains(c);
    if visible(word) != word {
        format!("$'{}'", visible(&word.replace('\\', "\\\\").replace('\'', "\\'")))
    } else if !word.is_empty() && word.chars().all(plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', "'\\''"))
    }
}

#[cfg(feature = "cli")]
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub(crate) fn command_line(argv: &[impl AsRef<str>]) -> String {
    argv.iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A request as a first line and then a line for each other argument. Nothing in it is left out.
pub(crate) fn request_lines(action: &Name, arguments: &Map<String, Value>) -> Vec<String> {
    let argv: Option<Vec<&str>> =
        arguments.get("argv").and_then(|argv| argv.as_array()?.iter().map(Value::as_str).collect());
    let argv = argv.filter(|_| action == "exec");
    let mut lines = vec![argv.as_deref().map_or_else(|| action.to_string(), command_line)];
    for (name, value) in arguments.iter().filter(|(name, _)| argv.is_none() || *name != "argv") {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                lines.extend(fields.iter().map(|(key, value)| {
                    format!("{} {} = {}", quoted(name), quoted(key), visible(&value.to_string()))
                }));
            }
            _ => lines.push(format!("{} = {}", quoted(name), visible(&value.to_string()))),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_commands_never_look_the_same() {
        let shown = command_line(&["rm", "a b", "", "it's", "a\nb", "a\\nb", "\u{202e}gpj"]);
        assert_eq!(shown, r"rm 'a b' '' 'it'\''s' $'a\nb' 'a\nb' $'\u{202e}gpj'");
    }
}
