//! Splits a command line into simple commands, in one pass.
//!
//! Only a plain subset of the shell is understood. Anything else is noted, and reading goes on as
//! well as it can, so that a rule that denies still sees the commands inside.

const MAX_NESTING: usize = 16;

/// A word with its quotes removed.
#[derive(Debug, Default)]
pub(super) struct Word {
    pub text: String,
    /// It has an unquoted `*` or `?`.
    pub has_wildcard: bool,
}

impl Word {
    /// The word without its folders.
    pub fn program(&self) -> &str {
        self.text.rsplit_once('/').map_or(&self.text, |(_, name)| name)
    }

    /// Whether a file with a name such as `-delete` could turn this into an option.
    pub fn may_become_option(&self) -> bool {
        self.has_wildcard && self.text.starts_with(['*', '?', '-'])
    }
}

/// How a command is joined to the one before.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(super) enum Separator {
    /// By `;`, `&` or a new line, or not at all.
    #[default]
    Then,
    And,
    Or,
    Pipe,
}

#[derive(Debug, Default)]
pub(super) struct Command {
    pub separator: Separator,
    pub words: Vec<Word>,
    pub reads: Vec<Word>,
    pub writes: Vec<Word>,
}

impl Command {
    fn is_empty(&self) -> bool {
        self.words.is_empty() && self.reads.is_empty() && self.writes.is_empty()
    }
}

#[derive(Debug, Default)]
pub(super) struct Script {
    pub commands: Vec<Command>,
    /// The first thing that was not understood.
    pub unclear: Option<&'static str>,
}

pub(super) fn parse(text: &str) -> Script {
    let mut parser = Parser { rest: text, script: Script::default(), closers: Vec::new() };
    if text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        parser.unclear("a control character");
    }
    parser.list();
    parser.script
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    script: Script,
    /// What ends each of the substitutions and subshells that are open.
    pub closers: Vec<char>,
}

impl Parser<'_> {
    pub fn unclear(&mut self, what: &'static str) {
        self.script.unclear.get_or_insert(what);
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Reads commands up to `closer`.
    pub fn nested(&mut self, what: &'static str, closer: char) {
        self.unclear(what);
        if self.closers.len() < MAX_NESTING {
            self.closers.push(closer);
            self.list();
            self.closers.pop();
        }
    }

    fn list(&mut self) {
        let mut command = Command::default();
        let mut documents = Vec::new();
        let mut words_may_follow = true;
        while let Some(next) = self.after_blanks() {
            if self.closers.last() == Some(&next) {
                self.rest = &self.rest[1..];
                break;
            } else if next == '#' {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            } else if self.eat("(") || self.eat("<(") || self.eat(">(") {
                self.nested("a subshell or process substitution", ')');
            } else if self.eat("&>>") || self.eat("&>") {
                command.writes.push(self.target());
                words_may_follow = false;
            } else if self.eat("\n") {
                documents.drain(..).for_each(|end: Word| self.skip_document(&end.text));
                if !command.is_empty() {
                    self.script.commands.push(std::mem::take(&mut command));
                }
                words_may_follow = true;
            } else if let Some(separator) = self.separator() {
                if command.is_empty() || next == ')' {
                    self.unclear("a misplaced operator");
                }
                let following = Command { separator, ..Command::default() };
                self.script.commands.push(std::mem::replace(&mut command, following));
                words_may_follow = true;
            } else if !self.redirect(&mut command, &mut documents) {
                if !words_may_follow {
                    // To a plain `sh`, the `&` ends the command and these words are another.
                    self.unclear("words after `&>`");
                }
                command.words.push(self.word());
            }
        }
        if !command.is_empty() {
            self.script.commands.push(command);
        } else if command.separator != Separator::Then {
            self.unclear("a misplaced operator");
        }
    }

    fn after_blanks(&mut self) -> Option<char> {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        self.rest.chars().next()
    }

    fn separator(&mut self) -> Option<Separator> {
        use Separator::{And, Or, Pipe, Then};
        [("&&", And), ("||", Or), ("|&", Pipe), ("|", Pipe), (";", Then), ("&", Then), (")", Then)]
            .into_iter()
            .find_map(|(operator, separator)| self.eat(operator).then_some(separator))
    }

    /// Reads a redirect, if one comes next.
    fn redirect(&mut self, command: &mut Command, documents: &mut Vec<Word>) -> bool {
        if let [b'0'..=b'9', b'<' | b'>', ..] = self.rest.as_bytes() {
            self.rest = &self.rest[1..];
        }
        if self.eat("<<<") {
            self.target();
        } else if self.eat("<<-") || self.eat("<<") {
            self.unclear("a here-document");
            documents.push(self.target());
        } else if self.eat(">&") || self.eat("<&") {
            let target = self.target();
            if !matches!(target.text.as_bytes(), [b'0'..=b'2' | b'-']) {
                self.unclear("a redirect to another descriptor");
                command.writes.push(target);
            }
        } else if self.eat("<>") {
            let target = self.target();
            command
                .reads
                .push(Word { text: target.text.clone(), has_wildcard: target.has_wildcard });
            command.writes.push(target);
        } else if self.eat(">>") || self.eat(">|") || self.eat(">") {
            command.writes.push(self.target());
        } else if self.eat("<") {
            command.reads.push(self.target());
        } else {
            return false;
        }
        true
    }

    fn target(&mut self) -> Word {
        // `#` would start a comment, and zsh reads `>!` as an operator.
        let special = matches!(self.after_blanks(), Some('#' | '!'));
        let target = self.word();
        if special || target.has_wildcard || target.text.is_empty() {
            self.unclear("a redirect without a plain target");
        }
        target
    }

    fn skip_document(&mut self, end: &str) {
        while !self.rest.is_empty() {
            let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            if line.trim_start_matches('\t') == end {
                break;
            }
        }
    }
}
