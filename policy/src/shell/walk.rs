//! Follows the tree of a command line, and keeps track of the folder and the variables that each command may have.

use super::expand::{Expander, VALUES_MAX, Variables};
use super::syntax::{Command, Form, Joint, Piece, Redirect, Script, Word};
use super::{grammar, programs};
use crate::argument::{Argument, UNKNOWN};
use crate::part::{Access, Part};
use crate::parts::Parts;

const COMMAND_BYTES_MAX: usize = 256 << 10;
const SHELL_DEPTH_MAX: usize = 4;
const FOLDERS_MAX: usize = 16;

/// Adds the parts of `command`, which starts in the folder `cwd`.
pub(crate) fn split(parts: &mut Parts, command: &str, cwd: &str) {
    if command.len() > COMMAND_BYTES_MAX {
        parts.unclear("a command of over 256 KiB");
    }
    let start = &command[..command.floor_char_boundary(COMMAND_BYTES_MAX)];
    let is_odd = |c: char| c.is_ascii_control() && c != '\n' && c != '\t';
    if start.contains(is_odd) {
        parts.unclear("a control character");
    }
    let here = vec![cwd.to_owned()];
    let shell = Shell { visited: here.clone(), here, variables: Variables::new() };
    follow(parts, &start.replace(is_odd, "\u{fffd}"), shell, 0);
}

/// Follows `text` in `shell`, which is `depth` shells below the client's.
pub(super) fn follow(parts: &mut Parts, text: &str, shell: Shell, depth: usize) {
    if depth > SHELL_DEPTH_MAX {
        return parts.unclear("shells nested so deeply");
    }
    if !parts.spend(text.len()) {
        return;
    }
    let parsed = grammar::parse(text);
    parsed.unclear.into_iter().for_each(|what| parts.unclear(what));
    parsed.differs.into_iter().for_each(|what| parts.unknown(what));
    if parsed.script.is_empty() {
        parts.unknown("an empty command");
    }
    Walk { parts, documents: &parsed.documents, shell, depth }.script(&parsed.script, true);
}

/// What a command can change for those that follow it.
#[derive(Clone)]
pub(super) struct Shell {
    /// The folders in which the current command may run.
    pub here: Vec<String>,
    /// Every folder that the shell may be in, given that any `cd` can fail.
    pub visited: Vec<String>,
    pub variables: Variables,
}

pub(super) struct Walk<'a, 'b> {
    pub parts: &'a mut Parts<'b>,
    documents: &'a [Word],
    pub shell: Shell,
    pub depth: usize,
}

/// What can be relied on about one command.
#[derive(Clone, Copy)]
pub(super) struct Certainty {
    /// It is sure to run, and in the shell that runs the commands after it.
    pub runs: bool,
    /// The next command runs only if it has worked.
    pub is_awaited: bool,
}

impl Walk<'_, '_> {
    fn expand<T>(&mut self, with: impl FnOnce(&mut Expander) -> T) -> T {
        let (Shell { here, variables, .. }, home) = (&self.shell, self.parts.home);
        let mut expander =
            Expander { variables, here, home, documents: self.documents, differs: None };
        let found = with(&mut expander);
        expander.differs.into_iter().for_each(|what| self.parts.unknown(what));
        found
    }

    /// `runs` if the script is sure to be reached.
    fn script(&mut self, script: &Script, runs: bool) {
        for (index, command) in script.iter().enumerate() {
            if index > 0 && matches!(command.joint, Joint::Then | Joint::Or) {
                self.shell.here.clone_from(&self.shell.visited);
            }
            if !self.parts.spend(self.shell.here.iter().map(String::len).sum()) {
                return;
            }
            let next = script.get(index + 1).map(|next| next.joint);
            let is_own = !command.is_apart && next != Some(Joint::Pipe);
            let certainty = Certainty {
                runs: runs && is_own && command.joint == Joint::Then,
                is_awaited: is_own
                    && matches!(command.joint, Joint::Then | Joint::And)
                    && next == Some(Joint::And),
            };
            self.command(command, certainty);
        }
    }

    fn command(&mut self, command: &Command, certainty: Certainty) {
        let input = self.redirects(&command.redirects);
        match &command.form {
            Form::Simple { assignments, words } => {
                self.simple(assignments, words, &input, certainty)
            }
            Form::Subshell(script) => self.apart(script),
            Form::Choice { words, bodies } => {
                words.iter().for_each(|word| self.inside(word));
                bodies.iter().for_each(|body| self.body(body));
            }
            Form::Loop { variable, words, bodies } => {
                self.repeat(variable.as_deref(), words, bodies)
            }
            Form::Function(body) => {
                self.parts.unknown("a function, which can take a program's name");
                // It can be called at any later point, with any values.
                self.shell.variables.clear();
                self.body(body);
                self.shell.variables.clear();
                self.parts.follows_variables = false;
            }
        }
    }

    /// Follows a script that may or may not run, in this shell.
    fn body(&mut self, body: &Script) {
        let (before, visited) = (self.shell.here.clone(), self.shell.visited.clone());
        self.shell.visited.clone_from(&before);
        self.script(body, false);
        let reached = std::mem::replace(&mut self.shell.visited, visited);
        self.shell.here.clear();
        self.enter(&reached);
    }

    /// Follows a script whose changes end with it.
    fn apart(&mut self, script: &Script) {
        let outer = self.shell.clone();
        self.parts.spend(outer.variables.values().flatten().map(String::len).sum());
        self.shell.visited.clone_from(&outer.here);
        self.script(script, true);
        self.shell = outer;
    }

    fn repeat(&mut self, variable: Option<&str>, words: &[Word], bodies: &[Script]) {
        words.iter().for_each(|word| self.inside(word));
        let arguments = self.expand(|it| it.commands(words)).concat();
        let values = self.values_of(arguments);
        let earlier = variable.map(|name| (name, self.shell.variables.get(name).cloned()));
        variable.into_iter().for_each(|name| self.assign(name, values.clone(), true));
        let before = self.shell.clone();
        bodies.iter().for_each(|body| self.body(body));
        // What one round has changed could be anything by a later one.
        let Shell { here, variables, .. } = &mut self.shell;
        let (has_moved, has_assigned) = (*here != before.here, *variables != before.variables);
        let changed = |(name, values): &(&String, &mut Vec<String>)| {
            before.variables.get(*name).is_some_and(|it| it != *values)
        };
        variables.iter_mut().filter(changed).for_each(|(_, values)| values.push(UNKNOWN.into()));
        if has_moved {
            self.parts.unknown("a `cd` in a loop");
        }
        if has_moved || has_assigned {
            bodies.iter().for_each(|body| self.body(body));
        }
        // The loop may have had no round at all.
        if let Some((name, earlier)) = earlier {
            self.assign(name, earlier.unwrap_or(vec![UNKNOWN.into()]), false);
        }
    }

    /// The words of a loop, with what its wildcards match in their place.
    fn values_of(&mut self, arguments: Vec<Argument>) -> Vec<String> {
        let mut values = Vec::new();
        for Argument { text, has_wildcard } in arguments {
            for folder in self.shell.here.iter().filter(|_| has_wildcard) {
                match self.parts.matches(folder, &text) {
                    Some(found) => values.extend(found),
                    None => self.parts.unknown("a wildcard with so many matches"),
                }
            }
            values.push(text);
        }
        values
    }

    /// Follows the commands inside `word`.
    fn inside(&mut self, word: &Word) {
        for piece in word {
            match piece {
                Piece::Output { script, .. } | Piece::Process(script) => self.apart(script),
                Piece::Computed(inner) => {
                    self.parts.unknown("an expansion");
                    let assigns = |piece: &Piece| matches!(piece, Piece::Bare(text) | Piece::Quoted(text) if text.contains('='));
                    if inner.iter().any(assigns) {
                        self.forget_variables();
                    }
                    self.inside(inner);
                }
                Piece::Bare(_) | Piece::Quoted(_) | Piece::Variable { .. } => {}
            }
        }
    }

    /// Judges the files that are redirected, and gives the texts that are the command's input.
    fn redirects(&mut self, redirects: &[Redirect]) -> Vec<String> {
        let (mut input, documents) = (Vec::new(), self.documents);
        for redirect in redirects {
            let (word, accesses): (_, &[Access]) = match redirect {
                Redirect::Read(word) => (word, &[Access::READ]),
                Redirect::Write(word) => (word, &[Access::WRITE]),
                Redirect::ReadAndWrite(word) => (word, &[Access::READ, Access::WRITE]),
                Redirect::Text(word) => (word, &[]),
                Redirect::Document(index) => (&documents[*index], &[]),
            };
            self.inside(word);
            if accesses.is_empty() {
                input.extend(self.expand(|it| it.texts(word)));
                continue;
            }
            for target in self.expand(|it| it.commands(std::slice::from_ref(word))).concat() {
                for (folder, access) in self
                    .shell
                    .here
                    .iter()
                    .flat_map(|it| accesses.iter().map(move |access| (it, access)))
                {
                    self.parts.redirected(*access, folder, &target);
                }
            }
        }
        if input.iter().any(|text| text.contains(UNKNOWN)) {
            self.parts.unknown("an expansion");
        }
        input
    }

    fn simple(
        &mut self,
        assignments: &[(String, Word)],
        words: &[Word],
        input: &[String],
        certainty: Certainty,
    ) {
        words.iter().for_each(|word| self.inside(word));
        let commands = self.expand(|it| it.commands(words));
        let mut prefix = Vec::new();
        for (name, value) in assignments {
            self.inside(value);
            let values = self.expand(|it| it.texts(value));
            let value = if let [only] = &values[..] { only.clone() } else { UNKNOWN.into() };
            prefix.push(Argument::new(format!("{name}={value}")));
            // Before some built-in commands, and before an empty one, an assignment lasts.
            if words.is_empty()
                || commands.iter().any(Vec::is_empty)
                || self.shell.variables.contains_key(name)
            {
                self.assign(name, values, words.is_empty() && certainty.runs);
            }
        }
        if words.is_empty() && assignments.is_empty() {
            self.parts.add(Part::Tool { is_whole: true });
        }
        for arguments in commands.into_iter().filter(|it| !it.is_empty()) {
            self.run([&prefix[..], &arguments].concat(), prefix.len(), input, certainty);
        }
    }

    /// Gives `name` one of `values`. Unless it `is_certain`, the variable may also keep what it had.
    pub fn assign(&mut self, name: &str, mut values: Vec<String>, is_certain: bool) {
        if !programs::is_private_variable(name) {
            self.parts.unknown("a variable assignment");
        }
        if name == "IFS" {
            self.forget_variables();
        }
        // What the environment gave it is not followed. That is nearly always nothing, but no rule can allow on that basis.
        if !is_certain {
            values.extend(self.shell.variables.get(name).cloned().unwrap_or_else(|| {
                self.parts.unknown("a variable that may not have been set");
                Vec::new()
            }));
        }
        values.sort_unstable();
        values.dedup();
        let is_affordable = self.parts.spend(values.iter().map(String::len).sum());
        if values.is_empty()
            || values.len() > VALUES_MAX
            || !is_affordable
            || !self.parts.follows_variables
        {
            values = vec![UNKNOWN.into()];
        }
        self.shell.variables.insert(name.into(), values);
    }

    /// After this, each variable may also have any other value.
    pub fn forget_variables(&mut self) {
        for values in self
            .shell
            .variables
            .values_mut()
            .filter(|it| it.iter().all(|it| it.len() != 1 || !it.contains(UNKNOWN)))
        {
            values.push(UNKNOWN.into());
        }
    }

    /// The shell may be in any of `folders` from now on.
    pub fn enter(&mut self, folders: &[String]) {
        for known in [&mut self.shell.here, &mut self.shell.visited] {
            known.extend_from_slice(folders);
            known.sort_unstable();
            known.dedup();
            if known.len() > FOLDERS_MAX {
                known.truncate(FOLDERS_MAX);
                self.parts.unclear("so many changes of folder");
            }
        }
    }
}
