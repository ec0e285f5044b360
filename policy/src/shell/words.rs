//! Reads one word of a command line: its quotes, escapes and expansions.

use super::grammar::Parser;
use super::syntax::{Piece, Word, name_length};
use crate::argument::UNKNOWN;

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}

fn push(word: &mut Word, c: char, is_quoted: bool) {
    match (word.last_mut(), is_quoted) {
        // The text of `sh -c "…"` can hold a value that is not known.
        _ if c == UNKNOWN => word.push(Piece::Computed(Word::new())),
        (Some(Piece::Bare(text)), false) | (Some(Piece::Quoted(text)), true) => text.push(c),
        (_, false) => word.push(Piece::Bare(c.into())),
        (_, true) => word.push(Piece::Quoted(c.into())),
    }
}

impl Parser<'_> {
    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    /// The next word on this line, unless an operator comes first.
    pub fn next_word(&mut self) -> Option<Word> {
        self.skip_blanks();
        Some(self.word()).filter(|word| !word.is_empty())
    }

    pub fn word(&mut self) -> Word {
        let mut word = Word::new();
        loop {
            if self.eat("<(") || self.eat(">(") {
                word.push(Piece::Process(self.substitution()));
            } else if self.rest.starts_with(ends_word) {
                return word;
            } else if let Some(c) = self.next_char() {
                self.unquoted(c, &mut word);
            } else {
                return word;
            }
        }
    }

    fn unquoted(&mut self, c: char, word: &mut Word) {
        match c {
            '\'' => word.push(Piece::Quoted(self.single_quoted())),
            '"' => word.extend(self.quoted_until(Some('"'))),
            '\\' => match self.next_char() {
                Some('\n') => {}
                Some(escaped) => push(word, escaped, true),
                None => self.unclear("an unfinished escape"),
            },
            '`' => word.push(self.backquoted(false)),
            '$' => self.dollar(word, false),
            _ => push(word, c, false),
        }
    }

    fn single_quoted(&mut self) -> String {
        let (quoted, rest) = self.rest.split_once('\'').unwrap_or_else(|| {
            self.unclear("an unclosed quote");
            (self.rest, "")
        });
        self.rest = rest;
        quoted.into()
    }

    /// Reads text in which only `$`, backquotes and backslashes are special, up to `end` or to the end of the text.
    pub fn quoted_until(&mut self, end: Option<char>) -> Word {
        let mut word = vec![Piece::Quoted(String::new())];
        loop {
            match self.next_char() {
                next if next == end => return word,
                None => {
                    self.unclear("an unclosed quote");
                    return word;
                }
                Some('`') => word.push(self.backquoted(end.is_some())),
                Some('$') => self.dollar(&mut word, true),
                Some('\\') if self.eat("\n") => {}
                Some('\\')
                    if self.rest.starts_with(|it| "$`\\".contains(it) || Some(it) == end) =>
                {
                    self.next_char().into_iter().for_each(|c| push(&mut word, c, true));
                }
                Some(c) => push(&mut word, c, true),
            }
        }
    }

    fn backquoted(&mut self, is_quoted: bool) -> Piece {
        let mut text = String::new();
        loop {
            match self.next_char() {
                Some('`') => break,
                Some('\\')
                    if self
                        .rest
                        .starts_with(|it| "$`\\".contains(it) || is_quoted && it == '"') =>
                {
                    text.extend(self.next_char());
                }
                Some(c) => text.push(c),
                None => {
                    self.unclear("an unclosed quote");
                    break;
                }
            }
        }
        Piece::Output { script: self.within(&text, |parser| parser.whole()), is_quoted }
    }

    /// The commands up to a `)`. A line break among them does not begin a here-document that was opened outside.
    fn substitution(&mut self) -> super::syntax::Script {
        let outer = std::mem::take(&mut self.open);
        let script = self.parenthesised();
        if !std::mem::replace(&mut self.open, outer).is_empty() {
            self.unclear("a here-document with no text");
        }
        script
    }

    /// Reads `(( … ))`, if that comes next and is not one subshell in another.
    pub fn arithmetic(&mut self) -> Option<Piece> {
        let (inside, mut depth) = (self.rest.strip_prefix("((")?, 1);
        let end = inside.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        let (sum, rest) = (&inside[..end], inside[end..].strip_prefix("))")?);
        // Whether a parenthesis in a quote, a comment or a pattern counts depends on the shell.
        if sum.contains(['\'', '\\', '\n'])
            || sum.matches('"').count() % 2 == 1
            || sum.contains(" #")
            || sum.contains("case ")
        {
            self.unclear("arithmetic that could be a subshell");
        }
        self.rest = rest;
        self.differs("arithmetic, which can assign variables");
        Some(Piece::Computed(self.within(sum, |parser| parser.quoted_until(None))))
    }

    fn dollar(&mut self, word: &mut Word, is_quoted: bool) {
        while self.eat("\\\n") {}
        let (name, rest) = self.rest.split_at(name_length(self.rest));
        if !name.is_empty() {
            self.rest = rest;
            word.push(Piece::Variable { name: name.into(), is_quoted });
            let modifies = rest
                .strip_prefix(':')
                .is_some_and(|it| it.starts_with(|it: char| it.is_alphabetic() || it == '&'));
            if modifies || rest.starts_with(['[', '\\']) {
                self.differs("a variable with a modifier or an index");
            }
        } else if let Some(sum) = self.arithmetic() {
            word.push(sum);
        } else if self.eat("(") {
            word.push(Piece::Output { script: self.substitution(), is_quoted });
        } else if self.eat("{") {
            word.extend(self.deeper(|this| Some(this.braced(is_quoted))));
        } else if !is_quoted && self.rest.starts_with(['\'', '"']) {
            self.differs("a quote that starts with `$`");
            if self.eat("'") {
                word.push(Piece::Quoted(self.escaped()));
            }
        } else if self
            .rest
            .starts_with(|it: char| it.is_ascii_digit() || "@*#?$!-[~=^+".contains(it))
        {
            self.next_char();
            word.push(Piece::Computed(Word::new()));
        } else {
            push(word, '$', true);
        }
    }

    /// What follows `${`.
    fn braced(&mut self, is_quoted: bool) -> Piece {
        let (name, rest) = self.rest.split_at(name_length(self.rest));
        if let Some(rest) = rest.strip_prefix('}').filter(|_| !name.is_empty()) {
            self.rest = rest;
            return Piece::Variable { name: name.into(), is_quoted };
        }
        if self.rest.starts_with([' ', '\t', '\n', '|', '(', '~']) || rest.starts_with("@P") {
            self.unclear("an expansion that can run commands");
        }
        let mut inside = Word::new();
        loop {
            if self.eat("<(") || self.eat(">(") {
                inside.push(Piece::Process(self.substitution()));
            }
            match self.next_char() {
                Some('}') => break,
                Some('\'') if is_quoted => {
                    // Inside double quotes these may be plain characters, which protect nothing.
                    let text = self.single_quoted();
                    if text.contains(['}', '"']) {
                        self.unclear("a quote inside an expansion");
                    }
                    inside.extend(self.within(&text, |parser| parser.quoted_until(None)));
                }
                Some(c) => self.unquoted(c, &mut inside),
                None => {
                    self.unclear("an unclosed expansion");
                    break;
                }
            }
        }
        Piece::Computed(inside)
    }

    /// What follows `$'`. An escape that is seldom used gives a character that is not known.
    fn escaped(&mut self) -> String {
        let mut text = String::new();
        loop {
            text.push(match self.next_char() {
                Some('\'') => return text,
                Some('\\') => match self.next_char() {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some(c @ ('\\' | '\'' | '"')) => c,
                    _ => {
                        self.rest = self.rest.trim_start_matches(|it: char| it.is_ascii_hexdigit());
                        UNKNOWN
                    }
                },
                Some(c) => c,
                None => {
                    self.unclear("an unclosed quote");
                    return text;
                }
            });
        }
    }
}
