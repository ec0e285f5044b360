//! Walks a command line, and judges every command and file in it.

use super::ToolKind::{Read, Shell, Write};
use super::judge::Judge;
use super::rule::Part;
use super::syntax::{self, Command, Separator, Word};
use super::{path, programs};

const MAX_COMMAND_BYTES: usize = 64 * 1024;
const MAX_SHELL_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 16;

pub(super) fn judge(judge: &mut Judge, command: &str, cwd: &str) {
    if command.len() > MAX_COMMAND_BYTES {
        judge.unclear("a command of over 64 KiB");
    }
    let start = &command[..command.floor_char_boundary(MAX_COMMAND_BYTES)];
    Walk::run(judge, start, &[cwd.to_owned()], 0);
}

struct Walk<'a, 'b> {
    judge: &'a mut Judge<'b>,
    depth: usize,
    /// The folders in which the current command may run.
    here: Vec<String>,
    /// Every folder that the shell may be in, given that any `cd` can fail.
    visited: Vec<String>,
}

impl<'a, 'b> Walk<'a, 'b> {
    fn run(judge: &'a mut Judge<'b>, text: &str, folders: &[String], depth: usize) {
        if depth > MAX_SHELL_DEPTH || !judge.spend_work(text.len()) {
            return judge.unclear("shells nested so deeply");
        }
        let script = syntax::parse(text);
        if let Some(what) = script.unclear {
            judge.unclear(what);
        }
        if script.commands.is_empty() {
            judge.unclear("an empty command");
        }
        let mut walk = Self { judge, depth, here: folders.to_vec(), visited: folders.to_vec() };
        for (index, command) in script.commands.iter().enumerate() {
            if matches!(command.separator, Separator::Then | Separator::Or) {
                walk.here.clone_from(&walk.visited);
            }
            if !walk.judge.spend_work(walk.here.iter().map(String::len).sum()) {
                break;
            }
            walk.command(command, script.commands.get(index + 1).map(|next| next.separator));
        }
    }

    fn command(&mut self, command: &Command, next: Option<Separator>) {
        let assignments = command.words.iter().take_while(|word| word.text.contains('=')).count();
        if assignments > 0 {
            self.judge.unclear("a variable assignment");
        }
        let words = &command.words[assignments..];
        if let Some(script) = programs::plain_script(words) {
            self.judge.restrict(Shell, Part::Command(words));
            Walk::run(self.judge, script, &self.here, self.depth + 1);
        } else if let Some((program, arguments)) = words.split_first() {
            if program.has_wildcard || programs::is_keyword(program) {
                self.judge.unclear("a shell keyword or a wildcard in place of a program");
            }
            self.judge.decide(Shell, Part::Command(words));
            self.scripts(program, arguments);
            self.files(program, arguments);
            if programs::wraps(program, arguments) {
                // Allowing a wrapper must not allow whatever it is told to run.
                self.judge.by_default(Shell, Part::Command(words));
                self.wrapped(arguments);
            }
        } else {
            self.judge.decide(Shell, Part::Tool);
        }
        for (kind, targets) in [(Read, &command.reads), (Write, &command.writes)] {
            for target in targets.iter().filter(|target| target.text != "/dev/null") {
                self.here.iter().for_each(|cwd| self.judge.file(kind, cwd, &target.text));
            }
        }
        if let Some((_, arguments)) = words.split_first().filter(|(first, _)| first.text == "cd") {
            let runs_here = matches!(command.separator, Separator::Then | Separator::And);
            self.change_folder(arguments, runs_here && next == Some(Separator::And));
        }
    }

    /// A wrapper's own options are not known, so the command could start at any word.
    fn wrapped(&mut self, mut words: &[Word]) {
        while let Some((program, arguments)) = words.split_first() {
            if !self.judge.spend_work(words.iter().map(|word| word.text.len() + 1).sum()) {
                return;
            }
            self.judge.restrict(Shell, Part::Command(words));
            self.scripts(program, arguments);
            if programs::changes_files(program, arguments) {
                self.files(program, arguments);
            }
            if program.text == "cd" {
                self.judge.unclear("an indirect `cd`");
            }
            words = arguments;
        }
    }

    fn scripts(&mut self, program: &Word, arguments: &[Word]) {
        if programs::takes_script(program, arguments) {
            self.judge.unclear("a script that is run indirectly or with other arguments");
            for script in arguments {
                Walk::run(self.judge, &script.text, &self.here, self.depth + 1);
            }
        }
    }

    fn files(&mut self, program: &Word, arguments: &[Word]) {
        let changes_files = programs::changes_files(program, arguments);
        let files = programs::file_arguments(program, arguments);
        for cwd in &self.here {
            // With no argument, most programs work on the folder that they are in.
            if program.text != "cd" {
                self.judge.argument(Read, cwd, ".", false);
            }
            for word in &files {
                for path in programs::possible_paths(&word.text) {
                    if !self.judge.spend_work(0) {
                        return;
                    }
                    self.judge.argument(Read, cwd, path, word.has_wildcard);
                    if changes_files {
                        self.judge.argument(Write, cwd, path, word.has_wildcard);
                    }
                }
            }
        }
    }

    /// If `certain`, the next command runs only once the `cd` has worked.
    fn change_folder(&mut self, arguments: &[Word], certain: bool) {
        let target = match arguments {
            [target] if !target.has_wildcard && !target.text.starts_with(['-', '+']) => {
                &target.text
            }
            _ => return self.judge.unclear("a `cd` without one plain folder"),
        };
        let reached = self.here.iter().filter_map(|cwd| self.judge.bases.resolve(cwd, target));
        let reached: Vec<String> = reached.map(|names| path::joined(&names)).collect();
        if certain && !reached.is_empty() {
            self.here.clear();
        }
        for folders in [&mut self.here, &mut self.visited] {
            folders.extend_from_slice(&reached);
            folders.sort_unstable();
            folders.dedup();
            if folders.len() > MAX_FOLDERS {
                folders.truncate(MAX_FOLDERS);
                self.judge.unclear("so many changes of folder");
            }
        }
    }
}
