//! What one simple command does: the programs that it starts, the scripts that it hands on and the files that it names.

use super::expand::Variables;
use super::files::{self, Role};
use super::programs::{self, Runs};
use super::walk::{Certainty, Shell, Walk, follow};
use super::wrappers;
use crate::argument::{Argument, UNKNOWN};
use crate::part::{Access, CommandPart, Part};

impl Walk<'_, '_> {
    /// `words` begin with `assigned` assignments. `input` has the here-documents that the command reads.
    pub fn run(
        &mut self,
        mut words: Vec<Argument>,
        assigned: usize,
        input: &[String],
        certainty: Certainty,
    ) {
        if !self.parts.spend(words.iter().map(|word| word.text.len() + 1).sum()) {
            return;
        }
        if !words.iter().all(Argument::is_known) {
            self.parts.unknown("an expansion");
        }
        let start = wrappers::start(&words, assigned);
        let starts = wrappers::possible_starts(&words, assigned);
        programs::add_hidden_arguments(&mut words, &starts);
        let command = &words[start..];
        if command.first().is_some_and(|it| {
            it.has_wildcard || it.program().contains(UNKNOWN) || it.text.starts_with('{')
        }) {
            self.parts.unclear("a program that is known only when it runs");
        }
        let git = programs::plain_git(command);
        let is_only_a_shell = start == 0 && programs::is_plain_shell(command);
        self.parts.add(Part::Command(CommandPart {
            words: words.clone(),
            start,
            starts: starts.clone(),
            has_assignment: assigned > 0,
            plain: git.as_ref().map(|git| git.words.clone()),
            needs_no_rule: is_only_a_shell,
        }));
        // A wrapper's own arguments can be files too.
        self.files(&words[assigned..start], &self.shell.here.clone(), true);
        for at in starts {
            let (command, is_main) = (&words[at..], at == start);
            if !self.parts.spend(command.iter().map(|word| word.text.len() + 1).sum()) {
                return;
            }
            self.scripts(command, input, is_only_a_shell, is_main);
            if let Some(words) = programs::statements(command, input) {
                let (start, starts, plain) = (0, vec![0], None);
                self.parts.add(Part::Command(CommandPart {
                    words,
                    start,
                    starts,
                    plain,
                    has_assignment: false,
                    needs_no_rule: true,
                }));
            }
            match git.as_ref().filter(|_| is_main) {
                Some(git) => self.git(&git.words, &git.folders),
                None if is_only_a_shell => {}
                None => self.files(command, &self.shell.here.clone(), is_main),
            }
        }
        self.builtin(
            &words[start..],
            Certainty {
                runs: certainty.runs && start == 0,
                is_awaited: certainty.is_awaited && start == 0,
            },
        );
    }

    fn git(&mut self, words: &[Argument], folders: &[Argument]) {
        let mut here = self.shell.here.clone();
        for folder in folders {
            here = here.iter().filter_map(|from| self.parts.folder(from, folder)).collect();
        }
        if here.iter().any(|folder| self.parts.is_other_repository(folder)) {
            self.parts.unknown("git in another repository, whose settings can run programs");
        }
        self.files(words, &here, true);
    }

    fn scripts(&mut self, command: &[Argument], input: &[String], is_plain: bool, is_main: bool) {
        let scripts = match programs::runs(command) {
            Runs::Nothing => return,
            Runs::Texts(scripts) => scripts,
            Runs::Input if !input.is_empty() => input.to_vec(),
            Runs::Input if !is_main => return,
            Runs::Input => return self.parts.unclear("a script that comes from another command"),
        };
        if !is_plain {
            self.parts.unknown("a script that is run indirectly or with other arguments");
        }
        for script in scripts {
            let here = self.shell.here.clone();
            let is_same_shell = command.first().is_some_and(|it| it.text == "trap");
            let variables =
                if is_same_shell { self.shell.variables.clone() } else { Variables::new() };
            let shell = Shell { visited: here.clone(), here, variables };
            follow(self.parts, &script, shell, self.depth + 1);
        }
    }

    /// Unless `command` is sure to be one, only the files that it would change are judged.
    fn files(&mut self, command: &[Argument], here: &[String], is_certain: bool) {
        let Some(program) = command.first() else { return };
        if let Some(what) = programs::foreign_option(command).filter(|_| is_certain) {
            self.parts.unknown(what);
        }
        let named = files::named(command);
        for folder in here {
            // With no argument, most programs work on the folder that they are in.
            if is_certain && program.text != "cd" {
                self.parts.argument(Access::READ, folder, &Argument::new("."));
            }
            for pattern in files::searched(command).iter().flat_map(|it| super::braces(it)) {
                self.parts.search(folder, &pattern, true);
            }
            for (argument, role) in &named {
                let changes = match role {
                    Role::Read => None,
                    Role::Write => Some(Access::WRITE),
                    Role::Delete => Some(Access::Delete),
                };
                for text in files::possible_paths(&argument.text) {
                    let path = Argument { text: text.into(), ..*argument };
                    for access in is_certain.then_some(Access::READ).into_iter().chain(changes) {
                        self.parts.argument(access, folder, &path);
                    }
                }
            }
        }
    }

    /// Follows what a command changes in the shell itself.
    fn builtin(&mut self, command: &[Argument], certainty: Certainty) {
        let Some((program, arguments)) = command.split_first() else { return };
        match &*program.text {
            "cd" | "pushd" | "popd" => self.change_folder(program, arguments, certainty.is_awaited),
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                self.parts.unknown("a variable assignment");
                if arguments.iter().any(Argument::is_option) {
                    self.parts.follows_variables = false;
                }
                for (name, value) in arguments.iter().filter_map(|it| it.text.split_once('=')) {
                    match name.strip_suffix('+') {
                        Some(name) => self.assign(name, vec![UNKNOWN.into()], false),
                        None => self.assign(name, vec![value.into()], certainty.runs),
                    }
                }
            }
            "read" | "mapfile" | "readarray" | "getopts" | "unset" | "printf"
                if program.text != "printf" || arguments.iter().any(|it| it.has_flag("v")) =>
            {
                self.parts.unknown("a variable assignment");
                let known = self
                    .shell
                    .variables
                    .keys()
                    .filter(|name| arguments.iter().any(|it| it.text.ends_with(*name)));
                for name in Vec::from_iter(known.cloned()) {
                    self.assign(&name, vec![UNKNOWN.into()], false);
                }
            }
            "set" if arguments.iter().all(programs::is_strictness_option) => {}
            "." | "source" | "eval" | "alias" | "trap" | "let" | "set" | "setopt" | "shopt"
            | "hash" | "enable" => {
                self.parts.unknown("a command that changes how the shell runs others");
                self.forget_variables();
            }
            _ => {}
        }
    }

    /// If it `is_awaited`, the next command runs only once the `cd` has worked.
    fn change_folder(&mut self, program: &Argument, arguments: &[Argument], is_awaited: bool) {
        let target = match arguments {
            [target] if program.text != "popd" && !target.text.starts_with(['-', '+']) => {
                target.clone()
            }
            _ => {
                self.parts.unknown("a `cd` without one plain folder");
                let is_home = program.text == "cd" && arguments.is_empty();
                if !is_home && arguments.iter().all(|it| it.text == "-") {
                    return self.enter(&self.shell.visited.clone());
                }
                Argument::new(if is_home { '~' } else { UNKNOWN })
            }
        };
        let here = self.shell.here.clone();
        let reached =
            Vec::from_iter(here.iter().filter_map(|from| self.parts.folder(from, &target)));
        if is_awaited && !reached.is_empty() {
            self.shell.here.clear();
        }
        self.enter(&reached);
    }
}
