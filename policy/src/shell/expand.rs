//! The values that a word can have.
//!
//! While a word is expanded, each unquoted character that is special is replaced by a mark. The marks are control
//! characters, and a command that has one of its own is never judged.

use std::collections::BTreeMap;

use super::syntax::{Command, Form, Piece, Redirect, Script, Word, literal};
use crate::argument::{Argument, PIPE, UNKNOWN};

/// The most values that one word, or one command, is followed through. Beyond that it counts as not known.
pub(super) const VALUES_MAX: usize = 64;
const VALUE_BYTES_MAX: usize = 256 << 10;
/// With one of these verbs, each prints the lines that set a shell up for it, as in `eval "$(pyenv init -)"`.
const SETTERS: &[&str] = &[
    "brew",
    "conda",
    "fnm",
    "goenv",
    "micromamba",
    "mise",
    "nodenv",
    "opam",
    "pyenv",
    "rbenv",
    "ssh-agent",
];
const SETTING_VERBS: &[&str] = &["-s", "activate", "env", "hook", "init", "shellenv"];

const OPEN: char = '\u{1}';
const COMMA: char = '\u{2}';
const CLOSE: char = '\u{3}';
const WILDCARD: char = '\u{4}';
const SPLIT: char = '\u{5}';
/// Keeps an empty word that was quoted from vanishing.
const QUOTED: char = '\u{6}';

/// Every value that each variable may have. One that is not listed may have any.
pub(super) type Variables = BTreeMap<String, Vec<String>>;

pub(super) struct Expander<'a> {
    pub variables: &'a Variables,
    /// The folders in which the command may run.
    pub here: &'a [String],
    pub home: Option<&'a str>,
    pub documents: &'a [Word],
    /// Why some shell may give a word another value.
    pub differs: Option<&'static str>,
}

fn unknown() -> Vec<String> {
    vec![UNKNOWN.into()]
}

fn mark(c: char) -> Vec<char> {
    match c {
        '{' => vec![OPEN],
        ',' => vec![COMMA],
        '}' => vec![CLOSE],
        '*' | '?' | '[' => vec![WILDCARD, c],
        _ => vec![c],
    }
}

fn unmarked(text: &str) -> String {
    let plain = |c| match c {
        OPEN => Some('{'),
        COMMA => Some(','),
        CLOSE => Some('}'),
        SPLIT => Some(' '),
        WILDCARD | QUOTED => None,
        _ => Some(c),
    };
    text.chars().filter_map(plain).collect()
}

impl Expander<'_> {
    /// Each list of arguments that `words` may become.
    pub fn commands(&mut self, words: &[Word]) -> Vec<Vec<Argument>> {
        let mut commands = vec![Vec::new()];
        for word in words {
            let mut values = self.marked(word);
            if values.len() * commands.len() > VALUES_MAX {
                values = unknown();
            }
            if let [value] = &values[..] {
                let added = arguments(value);
                commands.iter_mut().for_each(|command| command.extend_from_slice(&added));
            } else {
                let longer = |value: &String| {
                    let added = arguments(value);
                    commands.iter().map(move |command| [&command[..], &added].concat())
                };
                commands = values.iter().flat_map(longer).collect();
            }
        }
        commands
    }

    /// Each text that `word` may become where it is not split, as in an assignment.
    pub fn texts(&mut self, word: &Word) -> Vec<String> {
        self.marked(word).iter().map(|text| unmarked(text)).collect()
    }

    fn marked(&mut self, word: &Word) -> Vec<String> {
        let mut texts = vec![String::new()];
        for piece in word {
            let is_first = texts.iter().all(|text| text.chars().all(|it| it == QUOTED));
            let mut values = self.piece(piece, is_first, is_first && texts[0].is_empty());
            let bytes = |texts: &[String]| texts.iter().map(String::len).max().unwrap_or(0);
            if values.len() * texts.len() > VALUES_MAX
                || bytes(&texts) + bytes(&values) > VALUE_BYTES_MAX
            {
                values = unknown();
            }
            if let [value] = &values[..] {
                texts.iter_mut().for_each(|text| text.push_str(value));
            } else {
                texts = values
                    .iter()
                    .flat_map(|value| texts.iter().map(move |text| text.clone() + value))
                    .collect();
            }
        }
        texts
    }

    /// `is_first` if no text comes before `piece`, and `begins_word` if not even an empty quote does.
    fn piece(&mut self, piece: &Piece, is_first: bool, begins_word: bool) -> Vec<String> {
        match piece {
            Piece::Bare(text) => {
                if is_first && text.starts_with('~') && !begins_word {
                    self.differs = Some("a `~` after an empty quote, which zsh expands");
                }
                if is_first && text.starts_with('=') && !text.trim_matches('=').is_empty() {
                    self.differs = Some("a word that starts with `=`, which zsh expands");
                }
                vec![text.chars().flat_map(mark).collect()]
            }
            Piece::Quoted(text) if is_first && text.starts_with("~/") => vec![format!("./{text}")],
            Piece::Quoted(text) if is_first && text == "~" => {
                self.differs = Some("a quoted `~`");
                vec![text.clone()]
            }
            Piece::Quoted(text) => vec![format!("{QUOTED}{text}")],
            Piece::Variable { name, is_quoted } => {
                let values = match (self.variables.get(name), &**name, self.home) {
                    (Some(values), ..) => values.clone(),
                    (None, "HOME", Some(home)) => vec![home.into()],
                    (None, "PWD", _) => self.here.to_vec(),
                    (None, "TMPDIR", _) => self.guessed(vec!["/tmp".into()]),
                    _ => unknown(),
                };
                self.substituted(values, *is_quoted)
            }
            Piece::Output { script, is_quoted } => {
                let values = self.output(script).unwrap_or_else(unknown);
                self.substituted(values, *is_quoted)
            }
            Piece::Process(_) => vec![PIPE.into()],
            Piece::Computed(_) => unknown(),
        }
    }

    fn substituted(&mut self, values: Vec<String>, is_quoted: bool) -> Vec<String> {
        if values.iter().any(|value| value.starts_with('~')) {
            self.differs = Some("a value that starts with `~`");
        }
        if is_quoted {
            return values;
        }
        if values.iter().any(|value| value.contains(char::is_whitespace)) {
            self.differs = Some("an unquoted value with spaces, which zsh does not split");
        }
        let split = |c: char| match c {
            ' ' | '\t' | '\n' => vec![SPLIT],
            '{' | ',' | '}' => vec![c],
            _ => mark(c),
        };
        values.iter().map(|value| value.chars().flat_map(split).collect()).collect()
    }

    /// Values that are likely. Rules that ask are held to them, and no rule can allow on that basis.
    fn guessed(&mut self, values: Vec<String>) -> Vec<String> {
        self.differs = Some("an expansion");
        values
    }

    /// What `script` prints, for the few commands whose output is plain to see.
    fn output(&mut self, script: &Script) -> Option<Vec<String>> {
        let [Command { form: Form::Simple { assignments, words }, redirects, .. }] = &script[..]
        else {
            return None;
        };
        let words = words.iter().map(literal).collect::<Option<Vec<_>>>()?;
        let words = Vec::from_iter(words.iter().map(String::as_str));
        match (&assignments[..], &words[..], &redirects[..]) {
            ([], ["pwd"], []) => Some(self.here.to_vec()),
            ([], ["mktemp"] | ["mktemp", "-d"], []) => Some(vec![format!("/tmp/tmp.{UNKNOWN}")]),
            ([], ["git", "rev-parse", "--show-toplevel"], []) => {
                Some(self.guessed(self.here.to_vec()))
            }
            ([], ["which", name] | ["command", "-v", name], []) => {
                Some(self.guessed(vec![name.to_string()]))
            }
            ([], [program, ..], [])
                if SETTERS.contains(&program.rsplit('/').next()?)
                    && words.iter().any(|it| SETTING_VERBS.contains(it)) =>
            {
                Some(self.guessed(vec![":".into()]))
            }
            ([], ["cat"], [Redirect::Document(index)]) => {
                let documents = self.documents;
                // A document can hold its own substitutions, so only plain text is followed.
                let text = literal(documents.get(*index)?)?;
                Some(vec![text.trim_end_matches('\n').into()])
            }
            _ => None,
        }
    }
}

fn arguments(marked: &str) -> Vec<Argument> {
    let argument = |field: &str| {
        let is_wildcard = |after: &str| !after.starts_with('[') || field.contains(']');
        Argument {
            text: unmarked(field),
            has_wildcard: field.split(WILDCARD).skip(1).any(is_wildcard),
        }
    };
    let alternatives = alternatives(marked);
    alternatives
        .iter()
        .flat_map(|text| text.split(SPLIT))
        .filter(|field| !field.is_empty())
        .map(argument)
        .collect()
}

/// Each text that the braces in a search's pattern stand for.
pub(crate) fn braces(pattern: &str) -> Vec<String> {
    let marked: String = pattern.chars().flat_map(mark).collect();
    alternatives(&marked).iter().map(|text| unmarked(text)).collect()
}

/// Expands `{a,b}`, innermost first. A range such as `{1..9}` counts as not known.
fn alternatives(marked: &str) -> Vec<String> {
    let (mut done, mut waiting) = (Vec::new(), vec![marked.to_owned()]);
    for _ in 0..VALUES_MAX * 4 {
        let Some(text) = waiting.pop() else { return done };
        let pair = |(close, _): (usize, &str)| Some((text[..close].rfind(OPEN)?, close));
        let first_open = text.find(OPEN).unwrap_or(text.len());
        let Some((open, close)) =
            text.match_indices(CLOSE).filter(|(at, _)| *at > first_open).find_map(pair)
        else {
            done.push(text);
            continue;
        };
        let (before, inside, after) = (&text[..open], &text[open + 1..close], &text[close + 1..]);
        if inside.matches(COMMA).count() > VALUES_MAX {
            break;
        } else if inside.contains(COMMA) {
            waiting.extend(inside.rsplit(COMMA).map(|one| format!("{before}{one}{after}")));
        } else if inside.contains("..") {
            waiting.push(format!("{before}{UNKNOWN}{after}"));
        } else {
            waiting.push(format!("{before}{{{inside}}}{after}"));
        }
    }
    unknown()
}
