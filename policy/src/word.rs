//! Reads one word of a command line: its quotes, escapes and expansions.

use super::syntax::{Parser, Word};

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Word {
        let mut word = Word::default();
        let from_home = self.rest.starts_with('~');
        // The shell expands `~user`, `~+` and `~-`, and zsh also expands `=program`.
        let second = self.rest.chars().nth(1).filter(|c| !ends_word(*c));
        if self.rest.starts_with(['~', '=']) && second.is_some_and(|c| c != '/' && c != '=') {
            self.unclear("an expansion");
        }
        let mut braced = false;
        while let Some(c) = self.next_in_word() {
            match c {
                '\'' => self.single_quoted(&mut word.text),
                '"' => self.double_quoted(&mut word.text),
                '\\' => match self.next_char() {
                    Some('\n') => {}
                    Some(escaped) => word.text.push(escaped),
                    None => self.unclear("an unfinished escape"),
                },
                '`' => self.nested("a command substitution", '`'),
                '$' => self.dollar(&mut word.text, false),
                '[' => {
                    self.unclear("a wildcard in brackets");
                    word.text.push(c);
                }
                _ => {
                    word.has_wildcard |= matches!(c, '*' | '?');
                    braced |= c == '{';
                    word.text.push(c);
                }
            }
        }
        if braced && (word.text.contains(',') || word.text.contains("..")) {
            self.unclear("a brace expansion");
        }
        if word.has_wildcard && word.text.split('/').any(may_change_depth) {
            self.unclear("a wildcard that can reach other folders");
        }
        if let Some(rest) = ["$HOME/", "${HOME}/"].iter().find_map(|v| word.text.strip_prefix(v)) {
            // The word is unclear whether or not it was quoted. It is rewritten so that a rule that denies can match it.
            self.unclear("an expansion");
            word.text = format!("~/{rest}");
        } else if !from_home && word.text.starts_with('~') {
            word.text.insert_str(0, "./");
        }
        word
    }

    fn next_char(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn next_in_word(&mut self) -> Option<char> {
        let ends = |c| ends_word(c) || self.closers.last() == Some(&c);
        if self.rest.starts_with(ends) { None } else { self.next_char() }
    }

    fn single_quoted(&mut self, text: &mut String) {
        let (quoted, rest) = self.rest.split_once('\'').unwrap_or_else(|| {
            self.unclear("an unclosed quote");
            (self.rest, "")
        });
        text.push_str(quoted);
        self.rest = rest;
    }

    fn double_quoted(&mut self, text: &mut String) {
        loop {
            match self.next_char() {
                None => return self.unclear("an unclosed quote"),
                Some('"') => return,
                Some('`') => self.nested("a command substitution", '`'),
                Some('$') => self.dollar(text, true),
                Some('\\') if self.eat("\n") => {}
                Some('\\') if self.rest.starts_with(['$', '`', '"', '\\']) => {
                    text.extend(self.next_char());
                }
                Some(c) => text.push(c),
            }
        }
    }

    fn dollar(&mut self, text: &mut String, quoted: bool) {
        if self.eat("(") {
            return self.nested("a command substitution", ')');
        }
        if !quoted && self.rest.starts_with(['\'', '"']) {
            return self.unclear("a quote that starts with `$`");
        }
        // A `$` with no name after it, as at the end of a regular expression, is not an expansion.
        if !self.rest.is_empty() && !self.rest.starts_with([' ', '"', '|', ')']) {
            self.unclear("an expansion");
        }
        text.push('$');
    }
}

/// In zsh `**` descends, and in older shells `.*` matches `..`.
fn may_change_depth(name: &str) -> bool {
    let only_dots = name.chars().all(|c| matches!(c, '.' | '*' | '?'));
    name.contains("**") || (name.starts_with('.') && name.contains(['*', '?']) && only_dots)
}
