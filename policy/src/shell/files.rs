//! Which of a command's arguments may name files, and what it does to them.

use super::programs::FIND_ACTIONS;
use crate::argument::{Argument, PIPE, UNKNOWN};

/// A longer argument is prose or code, and is not searched for paths inside it.
const SEARCHED_BYTES_MAX: usize = 512;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Role {
    Read,
    Write,
    Delete,
}

/// Where a program takes text that is no file's name.
struct Texts {
    /// Each is a program, or a program and its subcommand.
    commands: &'static [&'static str],
    /// The options whose value is text.
    text: &'static str,
    /// The other options that take a value.
    valued: &'static str,
    /// If its first operand is a pattern or a script, the options that give that instead.
    in_place_of_first: Option<&'static str>,
}

#[rustfmt::skip]
const TEXTS: &[Texts] = &[
    Texts { commands: &["grep", "egrep", "fgrep", "git grep"], text: "-e --regexp -A -B -C -m --exclude --exclude-dir",
        valued: "-f -d -D --file --include --exclude-from --label --max-count --context --after-context --before-context",
        in_place_of_first: Some("-e -f --regexp --file") },
    Texts { commands: &["rg"], text: "-e --regexp -A -B -C -m -r --replace -t -T --type --type-not",
        valued: "-f -g -d -E -j -M --file --glob --iglob --ignore-file --pre --max-count --max-depth --context --sort --color",
        in_place_of_first: Some("-e -f --regexp --file --files") },
    Texts { commands: &["sed"], text: "-e --expression", valued: "-f -l --file", in_place_of_first: Some("-e -f --expression --file") },
    Texts { commands: &["awk", "gawk", "mawk"], text: "-F -v", valued: "-f -E -i -l --file", in_place_of_first: Some("-e -f -E --file --source --exec") },
    Texts { commands: &["jq", "yq"], text: "", valued: "-f -L --from-file", in_place_of_first: Some("-f --from-file") },
    Texts { commands: &["cut", "paste"], text: "-d --delimiter --output-delimiter", valued: "-b -c -f", in_place_of_first: None },
    Texts { commands: &["sort"], text: "-t --field-separator", valued: "-k -o -S -T", in_place_of_first: None },
    Texts { commands: &["git commit", "git tag", "git stash", "git merge", "git notes"], text: "-m --message", valued: "-F -t -C -c", in_place_of_first: None },
    Texts { commands: &["git log"], text: "-S -G --grep --author", valued: "-L -O -n", in_place_of_first: None },
    Texts { commands: &["gh"], text: "--body --title --jq --search --notes", valued: "", in_place_of_first: None },
];
const FIND_FILTERS: &[&str] =
    &["-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex", "-printf"];
const WRITERS: &[&str] = &["chmod", "chown", "dd", "ln", "mkdir", "tee", "touch", "truncate"];
const DELETERS: &[&str] = &["rimraf", "rm", "rmdir", "shred", "trash", "unlink"];

fn lists(options: &str, option: &str) -> bool {
    options.split(' ').any(|it| it == option)
}

impl Texts {
    /// The arguments that are not known to be text.
    fn others<'a>(&self, arguments: &'a [Argument]) -> Vec<&'a Argument> {
        let moves_it = |word: &Argument, options: &str| {
            word.may_become_option() && !word.has_fixed_name()
                || options.split(' ').any(|it| word.spells(it))
        };
        let mut first_is_text = self
            .in_place_of_first
            .is_some_and(|options| !arguments.iter().any(|word| moves_it(word, options)));
        let (mut others, mut rest, mut has_options) = (Vec::new(), arguments.iter(), true);
        while let Some(word) = rest.next() {
            if !has_options || !word.is_option() {
                others.extend(
                    Some(word).filter(|it| !std::mem::take(&mut first_is_text) || it.has_wildcard),
                );
                continue;
            }
            has_options = word.text != "--";
            let (is_text, value) = match self.valued_option(&word.text) {
                Some((option, is_attached)) => {
                    (lists(self.text, &option), (!is_attached).then(|| rest.next()).flatten())
                }
                None => (false, None),
            };
            others.extend([word].into_iter().chain(value).filter(|it| !is_text || it.has_wildcard));
        }
        others
    }

    /// The option in `word` that takes a value, and whether the value is in the same word.
    fn valued_option(&self, word: &str) -> Option<(String, bool)> {
        let takes_value = |option: &str| lists(self.text, option) || lists(self.valued, option);
        if word.starts_with("--") {
            let name = word.split('=').next()?;
            return takes_value(name).then(|| (name.into(), name != word));
        }
        let mut letters = word
            .char_indices()
            .skip(1)
            .map(|(at, letter)| (format!("-{letter}"), at + 1 < word.len()));
        letters.find(|(option, _)| takes_value(option))
    }
}

/// The arguments that may be files.
pub(super) fn named(command: &[Argument]) -> Vec<(Argument, Role)> {
    let Some((program, arguments)) = command.split_first() else { return Vec::new() };
    let name = program.program();
    let whole = format!(
        "{name} {}",
        arguments.first().map_or("", |it| &it.text[..it.text.floor_char_boundary(16)])
    );
    let texts = TEXTS.iter().find_map(|texts| match texts.commands.contains(&&*whole) {
        true => Some(texts.others(&arguments[1..])),
        false => texts.commands.contains(&name).then(|| texts.others(arguments)),
    });
    let all = |role| Vec::from_iter(arguments.iter().map(|it| (it.clone(), role)));
    match (name, texts) {
        ("sed", Some(files))
            if arguments.iter().any(|it| it.spells("-i") || it.spells("--in-place")) =>
        {
            files.into_iter().map(|it| (it.clone(), Role::Write)).collect()
        }
        (_, Some(files)) => files.into_iter().map(|it| (it.clone(), Role::Read)).collect(),
        ("echo" | "printf" | "tr", _) if name == program.text => {
            all(Role::Read).into_iter().filter(|(it, _)| it.has_wildcard).collect()
        }
        ("find", _) => found(arguments),
        // These only say whether a file is there.
        ("test" | "[" | "[[", _) if name == program.text => Vec::new(),
        _ if whole == "git check-ignore" => Vec::new(),
        ("mv", _) => moved(arguments),
        ("cp" | "install", _)
            if !arguments.iter().any(|it| it.spells("-t") || it.spells("--target-directory")) =>
        {
            copied(arguments)
        }
        _ if DELETERS.contains(&name) => {
            let role = |word: &Argument| if word.is_option() { Role::Read } else { Role::Delete };
            arguments.iter().map(|it| (it.clone(), role(it))).collect()
        }
        _ if WRITERS.contains(&name) || name == "cp" || name == "install" => all(Role::Write),
        _ => all(Role::Read),
    }
}

/// All but the last operand are gone from where they were.
fn moved(arguments: &[Argument]) -> Vec<(Argument, Role)> {
    let sources = arguments.iter().filter(|it| !it.is_option()).rev().skip(1);
    let written = arguments.iter().map(|it| (it.clone(), Role::Write));
    written.chain(sources.map(|it| (it.clone(), Role::Delete))).chain(copied(arguments)).collect()
}

/// The patterns by which `grep` or `rg` is told to choose files.
pub(super) fn searched(command: &[Argument]) -> Vec<&str> {
    let options: &[&str] = match command.first().map(Argument::program) {
        Some("grep" | "egrep" | "fgrep") => &["--include"],
        Some("rg") => &["-g", "--glob", "--iglob"],
        _ => &[],
    };
    let value = |(at, word): (usize, &'_ Argument)| {
        let option = options.iter().find(|it| word.spells(it))?;
        let text = &command[at].text;
        let attached = text.split_once(if option.len() == 2 { 'g' } else { '=' });
        let attached = attached.map(|(_, value)| value).filter(|it| !it.is_empty());
        attached.or(command.get(at + 1).map(|it| &*it.text))
    };
    command.iter().enumerate().filter_map(value).filter(|it| !it.starts_with('!')).collect()
}

/// The last operand is written, or else a file in it that has a source's name.
fn copied(arguments: &[Argument]) -> Vec<(Argument, Role)> {
    let mut files = Vec::from_iter(arguments.iter().map(|it| (it.clone(), Role::Read)));
    let mut operands = arguments.iter().filter(|it| !it.is_option());
    if let Some(target) = operands.next_back() {
        let inside = |source: &Argument| Argument {
            text: format!("{}/{}", target.text, source.program()),
            ..*target
        };
        files.extend(
            operands.take(64).map(inside).chain([target.clone()]).map(|it| (it, Role::Write)),
        );
    }
    files
}

fn found(arguments: &[Argument]) -> Vec<(Argument, Role)> {
    // A filter only chooses among names, unless a command is then run on them.
    let runs = arguments.iter().any(|it| FIND_ACTIONS.contains(&&*it.text));
    let is_filter = |at: usize| !runs && at > 0 && FIND_FILTERS.contains(&&*arguments[at - 1].text);
    let others = arguments.iter().enumerate().filter(|(at, it)| it.has_wildcard || !is_filter(*at));
    let mut files = Vec::from_iter(others.map(|(_, it)| (it.clone(), Role::Read)));
    if arguments.iter().any(|it| it.text == "-delete" || it.text == "-rm") {
        let after_modes = arguments.iter().skip_while(|it| matches!(&*it.text, "-H" | "-L" | "-P"));
        let folders = after_modes.take_while(|it| !it.is_option());
        files.extend(
            folders.map(|it| {
                (Argument { text: format!("{}/{UNKNOWN}", it.text), ..*it }, Role::Delete)
            }),
        );
    }
    files
}

/// The paths that `argument` could hold, as in `FILE`, `--from=FILE`, `HEAD:FILE`, `@FILE` and `-fFILE`.
pub(super) fn possible_paths(argument: &str) -> impl Iterator<Item = &str> {
    let searched = if argument.len() > SEARCHED_BYTES_MAX { "" } else { argument };
    let flags = searched.strip_prefix('-').unwrap_or_default();
    let letters = flags.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let attached = (1..=letters).map(|start| &flags[start..]);
    let separated = searched.match_indices(['=', ':', '@']);
    let separated = separated.filter(|(at, mark)| {
        !searched[*at..].starts_with("://")
            && (*mark != "@" || *at == 0 || searched[..*at].ends_with('='))
    });
    let separated = separated.map(|(at, _)| &searched[at + 1..]);
    std::iter::once(argument)
        .chain(attached)
        .chain(separated)
        .filter(|path| !path.is_empty() && *path != PIPE)
}
