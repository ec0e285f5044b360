//! Reads the commands of a command line, in one pass with no backtracking.
//!
//! After a mistake it goes on as well as it can, so that a rule that denies still sees the commands that follow.

use super::redirects::OpenDocument;
use super::syntax::{Command, Form, Joint, Parsed, Piece, Script, Word, bare, name_length};
use super::words::ends_word;

const NESTING_MAX: usize = 24;
const CLOSERS: [&str; 8] = ["}", "do", "done", "elif", "else", "esac", "fi", "then"];

pub(super) fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let mut parser = Parser { rest: text, parsed: &mut parsed, open: Vec::new(), depth: 0 };
    parsed.script = parser.whole();
    parsed
}

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    pub parsed: &'a mut Parsed,
    /// The here-documents whose text begins after the next line break.
    pub open: Vec<OpenDocument>,
    pub depth: usize,
}

impl Parser<'_> {
    pub fn unclear(&mut self, what: &'static str) {
        self.parsed.unclear.get_or_insert(what);
    }

    pub fn differs(&mut self, what: &'static str) {
        self.parsed.differs.get_or_insert(what);
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// Runs `read` one level deeper. Past the limit it gives up on the rest of the text.
    pub fn deeper<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= NESTING_MAX {
            self.unclear("a command that is nested so deeply");
            self.rest = "";
            return T::default();
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        found
    }

    /// Reads another text, such as what stands between backquotes.
    pub fn within<T: Default>(&mut self, text: &str, read: impl FnOnce(&mut Parser) -> T) -> T {
        Parser { rest: text, parsed: self.parsed, open: Vec::new(), depth: self.depth }
            .deeper(|it| read(it))
    }

    pub fn whole(&mut self) -> Script {
        let script = self.list(&[]);
        if !self.open.is_empty() {
            self.unclear("a here-document with no text");
        }
        script
    }

    /// Reads commands up to a `)`, and takes that too.
    pub fn parenthesised(&mut self) -> Script {
        let script = self.list(&[")"]);
        self.expect(")");
        script
    }

    pub fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|it| it != '\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents();
            self.skip_blanks();
        }
    }

    /// Whether the operator or the whole word `token` comes next.
    fn is_at(&self, token: &str) -> bool {
        self.rest.strip_prefix(token).is_some_and(|rest| {
            token.starts_with(ends_word) || rest.is_empty() || rest.starts_with(ends_word)
        })
    }

    fn take(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.is_at(token) && self.eat(token)
    }

    fn expect(&mut self, token: &str) {
        if !self.take(token) {
            self.unclear("a command that is not finished");
        }
    }

    /// Reads commands up to one of `ends`, which it leaves.
    fn list(&mut self, ends: &[&str]) -> Script {
        self.deeper(|this| {
            let (mut script, mut joint, mut chain) = (Script::new(), Joint::Then, 0);
            loop {
                this.skip_lines();
                if this.rest.is_empty() || ends.iter().any(|end| this.is_at(end)) {
                    if joint != Joint::Then {
                        this.unclear("a misplaced operator");
                    }
                    return script;
                }
                if joint == Joint::Then {
                    chain = script.len();
                }
                script.extend(this.command(joint));
                this.skip_blanks();
                joint = Joint::Then;
                if this.eat("&&") {
                    joint = Joint::And;
                } else if this.eat("||") {
                    joint = Joint::Or;
                } else if this.eat("|&") || this.eat("|") {
                    joint = Joint::Pipe;
                } else if this.eat("&") {
                    script[chain..].iter_mut().for_each(|command| command.is_apart = true);
                } else if !(this.rest.is_empty()
                    || this.rest.starts_with('\n')
                    || ends.iter().any(|end| this.is_at(end))
                    || this.eat(";"))
                {
                    this.unclear("commands with nothing between them");
                }
            }
        })
    }

    /// It always takes some text, so the loop that calls it ends.
    fn command(&mut self, joint: Joint) -> Option<Command> {
        let mut is_apart = false;
        loop {
            let before = self.rest;
            if self.take("!") {
                is_apart = true;
            } else if self.take("coproc") {
                self.unclear("a coprocess");
            } else if self.take("time") {
                // Before a simple command it is a wrapper like any other.
                self.skip_blanks();
                if !["(", "{", "!", "for", "while", "until", "if", "case"]
                    .iter()
                    .any(|it| self.is_at(it))
                {
                    self.rest = before;
                    break;
                }
            } else {
                break;
            }
        }
        let is_stray = !self.rest.starts_with("&>")
            && CLOSERS.iter().chain(&[")", ";", "&", "|"]).any(|token| self.take(token));
        if is_stray {
            self.unclear("a misplaced operator or keyword");
            return None;
        }
        let mut redirects = Vec::new();
        let form = match self.compound() {
            Some(form) => {
                while self.redirect(&mut redirects) {}
                form
            }
            None => self.simple(&mut redirects),
        };
        Some(Command { joint, is_apart, form, redirects })
    }

    fn compound(&mut self) -> Option<Form> {
        let choice = |words, bodies| Form::Choice { words, bodies };
        Some(if let Some(sum) = self.arithmetic() {
            choice(vec![vec![sum]], Vec::new())
        } else if self.take("(") {
            Form::Subshell(self.parenthesised())
        } else if self.take("{") {
            choice(Vec::new(), vec![self.until("}")])
        } else if self.take("[[") {
            choice(self.test(), Vec::new())
        } else if self.take("if") {
            choice(Vec::new(), self.branches())
        } else if self.take("case") {
            self.case()
        } else if self.take("while") || self.take("until") {
            let bodies = vec![self.until("do"), self.until("done")];
            Form::Loop { variable: None, words: Vec::new(), bodies }
        } else if self.take("for") || self.take("select") {
            self.each()
        } else if self.take("function") {
            self.skip_blanks();
            self.word();
            if self.take("(") {
                self.expect(")");
            }
            self.function()
        } else {
            return None;
        })
    }

    fn until(&mut self, end: &str) -> Script {
        let script = self.list(&[end]);
        self.expect(end);
        script
    }

    fn function(&mut self) -> Form {
        self.skip_lines();
        Form::Function(self.deeper(|this| Vec::from_iter(this.command(Joint::Then))))
    }

    fn branches(&mut self) -> Vec<Script> {
        let mut bodies = Vec::new();
        loop {
            bodies.extend([self.until("then"), self.list(&["elif", "else", "fi"])]);
            if !self.take("elif") {
                break;
            }
        }
        if self.take("else") {
            bodies.push(self.list(&["fi"]));
        }
        self.expect("fi");
        bodies
    }

    /// The words that come next on this line.
    fn words(&mut self) -> Vec<Word> {
        std::iter::from_fn(|| self.next_word()).collect()
    }

    fn each(&mut self) -> Form {
        self.skip_blanks();
        let (mut variable, mut words) = (None, vec![vec![Piece::Computed(Word::new())]]);
        if let Some(sum) = self.arithmetic() {
            words = vec![vec![sum]];
        } else {
            variable = bare(&self.word()).map(str::to_owned);
            self.skip_lines();
            if self.take("in") {
                words = self.words();
            }
        }
        self.take(";");
        self.skip_lines();
        self.expect("do");
        Form::Loop { variable, words, bodies: vec![self.until("done")] }
    }

    fn case(&mut self) -> Form {
        let (mut words, mut bodies) = (Vec::from_iter(self.next_word()), Vec::new());
        self.skip_lines();
        self.expect("in");
        loop {
            self.skip_lines();
            if self.take("esac") {
                break;
            }
            self.take("(");
            words.extend(self.words());
            while self.take("|") {
                words.extend(self.words());
            }
            if !self.take(")") {
                self.unclear("a command that is not finished");
                break;
            }
            bodies.push(self.list(&[";;", ";&", "esac"]));
            let _ = self.take(";;&") || self.take(";;") || self.take(";&");
        }
        Form::Choice { words, bodies }
    }

    /// The words of `[[ … ]]`.
    fn test(&mut self) -> Vec<Word> {
        // A comparison of numbers evaluates its operands, and a POSIX shell has no such command.
        self.differs("a test in double brackets");
        let mut words = Vec::new();
        while !self.take("]]") {
            if let Some(word) = self.next_word() {
                words.push(word);
            } else if self.rest.starts_with('\n') {
                self.skip_lines();
            } else if !["&&", "|", "(", ")", "<", ">"].iter().any(|token| self.eat(token)) {
                self.unclear("a command that is not finished");
                break;
            }
        }
        words
    }

    fn simple(&mut self, redirects: &mut Vec<super::syntax::Redirect>) -> Form {
        let (mut assignments, mut words) = (Vec::new(), Vec::<Word>::new());
        let mut after_both = false;
        loop {
            self.skip_blanks();
            after_both |= self.rest.starts_with("&>");
            if self.redirect(redirects) {
                continue;
            }
            if after_both && !self.rest.is_empty() && !self.rest.starts_with(ends_word) {
                // To a POSIX shell the `&` ends the command, and these words are another.
                self.unclear("words after `&>`");
            }
            if let Some(assignment) = words.is_empty().then(|| self.assignment()).flatten() {
                assignments.push(assignment);
            } else if let Some(mut word) = self.next_word() {
                // As in `local a=(b c)`.
                if bare(&word).is_some_and(|text| text.ends_with('=')) {
                    word.extend(self.array());
                }
                words.push(word);
            } else if !self.take("(") {
                return Form::Simple { assignments, words };
            } else if words.len() == 1 && self.take(")") {
                return self.function();
            } else {
                // In zsh this can qualify a wildcard with a command to run.
                self.unclear("a misplaced parenthesis");
                words.push(vec![Piece::Process(self.parenthesised())]);
            }
        }
    }

    fn assignment(&mut self) -> Option<(String, Word)> {
        let (name, rest) = self.rest.split_at(name_length(self.rest));
        let index = rest
            .strip_prefix('[')
            .map(|it| it.trim_start_matches(|it: char| it.is_alphanumeric() || "$_".contains(it)));
        let after = index.map_or(Some(rest), |it| it.strip_prefix(']'))?;
        let value =
            after.strip_prefix('=').or(after.strip_prefix("+=")).filter(|_| !name.is_empty())?;
        self.rest = value;
        let mut word = self.array().map_or_else(|| self.word(), |array| vec![array]);
        if !rest.starts_with('=') {
            word = vec![Piece::Computed(word)];
        }
        Some((name.into(), word))
    }

    fn array(&mut self) -> Option<Piece> {
        self.eat("(").then_some(())?;
        let mut pieces = Word::new();
        loop {
            self.skip_lines();
            let Some(word) = self.next_word() else { break };
            pieces.extend(word);
        }
        self.expect(")");
        Some(Piece::Computed(pieces))
    }
}
