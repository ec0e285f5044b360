//! Reads the statements of a Starlark file that are calls with literal arguments. It runs nothing.

use serde_json::Value;

const NESTING_MAX: usize = 8;

pub(super) struct Statement {
    /// As it was written, on one line and without comments.
    pub text: String,
    /// `None` if it is anything but such a call.
    pub call: Option<Call>,
}

pub(super) struct Call {
    pub name: String,
    arguments: Vec<(Option<String>, Value)>,
}

impl Call {
    /// The argument that has this name, or else this position.
    pub fn argument(&self, name: &str, position: usize) -> Option<&Value> {
        let named = self.arguments.iter().find(|(given, _)| given.as_deref() == Some(name));
        named.or(self.arguments.get(position).filter(|(given, _)| given.is_none())).map(|it| &it.1)
    }
}

/// Splits `source` into words, strings and single characters, without its comments. A line's end is a token too.
fn tokens(source: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (source, Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let length = match first {
            '#' => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => string_length(rest),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        tokens.extend((first != '#' && first != '\r').then_some(token));
    }
    tokens
}

fn quote_of(string: &str) -> &str {
    let triple = ["\"\"\"", "\'\'\'"].into_iter().find(|quote| string.starts_with(quote));
    triple.unwrap_or(&string[..1])
}

/// A string that is never closed takes all that is left.
fn string_length(rest: &str) -> usize {
    let quote = quote_of(rest);
    let mut characters = rest.char_indices().skip(quote.len());
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if rest[at..].starts_with(quote) {
            return at + quote.len();
        }
    }
    rest.len()
}

pub(super) fn statements(source: &str) -> Vec<Statement> {
    let (mut lines, mut line, mut depth) = (Vec::new(), Vec::new(), 0_usize);
    for token in tokens(source) {
        match token {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        match token {
            "\n" if depth == 0 => lines.push(std::mem::take(&mut line)),
            _ => line.push(token),
        }
    }
    let statement = |line: Vec<&str>| {
        let text = Vec::from_iter(line.concat().split_whitespace()).join(" ");
        // An indented call belongs to a function, a loop or a condition, and may never be made.
        let is_indented = line.first()?.trim().is_empty();
        let words = Vec::from_iter(line.into_iter().filter(|token| !token.trim().is_empty()));
        (!words.is_empty()).then(|| Statement { text, call: call(&words).filter(|_| !is_indented) })
    };
    lines.into_iter().chain([line]).filter_map(statement).collect()
}

fn call(words: &[&str]) -> Option<Call> {
    let [name, "(", inside @ .., ")"] = words else { return None };
    let (mut rest, mut arguments) = (inside, Vec::new());
    while !rest.is_empty() {
        let given = match rest {
            [name, "=", after @ ..] => {
                rest = after;
                Some(name.to_string())
            }
            _ => None,
        };
        arguments.push((given, literal(&mut rest, 0)?));
        rest = rest.strip_prefix(&[","]).or(rest.is_empty().then_some(rest))?;
    }
    Some(Call { name: name.to_string(), arguments })
}

/// Takes a string, or a list of literals, from the front of `rest`.
fn literal(rest: &mut &[&str], depth: usize) -> Option<Value> {
    let first = *rest.split_off_first()?;
    if first.starts_with(['"', '\'']) {
        return string(first).map(Into::into);
    }
    let mut items = (first == "[" && depth < NESTING_MAX).then(Vec::new)?;
    while *rest.first()? != "]" {
        items.push(literal(rest, depth + 1)?);
        *rest = rest.strip_prefix(&[","]).or((*rest.first()? == "]").then_some(*rest))?;
    }
    rest.split_off_first();
    Some(items.into())
}

fn string(token: &str) -> Option<String> {
    let quote = quote_of(token);
    let (mut characters, mut text) =
        (token.strip_prefix(quote)?.strip_suffix(quote)?.chars(), String::new());
    while let Some(character) = characters.next() {
        text.push(match (character == '\\').then(|| characters.next()) {
            None => character,
            Some(Some('n')) => '\n',
            Some(Some('t')) => '\t',
            Some(Some(escaped @ ('\\' | '"' | '\''))) => escaped,
            Some(_) => return None,
        });
    }
    Some(text)
}
