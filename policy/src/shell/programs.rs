//! What is known of the programs that take scripts, statements or hidden arguments.

use crate::argument::{Argument, UNKNOWN};

pub(super) const FIND_ACTIONS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
const SQL_CLIENTS: &[&str] = &[
    "bq",
    "clickhouse-client",
    "cockroach",
    "mariadb",
    "mysql",
    "psql",
    "snow",
    "snowsql",
    "sqlcmd",
];
const SHELLS: &[&str] = &["ash", "bash", "dash", "ksh", "sh", "zsh"];
/// Programs that hand any of their arguments to a shell.
const SCRIPT_RUNNERS: &[&str] = &[
    "concurrently",
    "flock",
    "hyperfine",
    "nix-shell",
    "parallel",
    "script",
    "su",
    "trap",
    "watch",
];

#[rustfmt::skip]
const FIND_OPTIONS: &str = "-H -L -P -a -amin -and -anewer -atime -cmin -cnewer -ctime -daystart -delete -depth -empty \
    -executable -false -files0-from -fls -follow -fprint -fprint0 -fprintf -fstype -gid -group -iname -inum -ipath -iregex \
    -iwholename -links -lname -ls -maxdepth -mindepth -mmin -mount -mtime -name -newer -newermt -nogroup -not -nouser -o -or \
    -path -perm -print -print0 -printf -prune -quit -readable -regex -regextype -samefile -size -true -type -uid -user \
    -wholename -writable -xdev -xtype";
#[rustfmt::skip]
const GREP_OPTIONS: &str = "-- --after-context --basic-regexp --before-context --binary-files --byte-offset --color --colour \
    --context --count --dereference-recursive --directories --exclude --exclude-dir --exclude-from --extended-regexp --file \
    --files-with-matches --files-without-match --fixed-strings --ignore-case --include --invert-match --label --line-buffered \
    --line-number --line-regexp --max-count --no-filename --no-group-separator --no-messages --null --null-data --only-matching \
    --perl-regexp --quiet --recursive --regexp --silent --text --version --with-filename --word-regexp";

/// Whether no program and no shell takes a setting from a variable of this name. zsh ties `path` to `PATH`.
pub(super) fn is_private_variable(name: &str) -> bool {
    !name.contains(|it: char| it.is_ascii_uppercase())
        && !["path", "_proxy", "commands", "functions", "aliases", "options"]
            .iter()
            .any(|end| name.ends_with(end))
        && !name.starts_with("npm_")
}

/// As in `set -euo pipefail`.
pub(super) fn is_strictness_option(word: &Argument) -> bool {
    word.text == "pipefail"
        || word
            .text
            .strip_prefix(['-', '+'])
            .is_some_and(|it| it.chars().all(|it| "eoux".contains(it)))
}

/// Puts in the arguments that `xargs` reads from its input, and those that `find` finds.
pub(super) fn add_hidden_arguments(words: &mut Vec<Argument>, starts: &[usize]) {
    let place = |name| starts.iter().copied().find(|at| words[*at].program() == name);
    let (xargs, find) = (place("xargs"), place("find"));
    if let Some(at) = xargs {
        let replaced = words[at..].iter().zip(&words[at + 1..]).find_map(|(word, next)| match word
            .text
            .strip_prefix("-I")?
        {
            "" => Some(next.text.clone()),
            attached => Some(attached.into()),
        });
        match replaced.filter(|it| !it.is_empty()) {
            Some(mark) => words[at..]
                .iter_mut()
                .for_each(|it| it.text = it.text.replace(&mark, &UNKNOWN.to_string())),
            None => words.push(Argument::new(UNKNOWN)),
        }
    } else if let Some(at) = find {
        let folder = words.get(at + 1).filter(|it| !it.is_option()).map_or(".", |it| &it.text);
        let found = format!("{}/{UNKNOWN}", &folder[..folder.floor_char_boundary(256)]);
        let executed = words[at..].iter_mut().skip_while(|it| !FIND_ACTIONS.contains(&&*it.text));
        executed.for_each(|it| it.text = it.text.replacen("{}", &found, 8));
    }
}

/// The shell commands that a program is given.
pub(super) enum Runs {
    Nothing,
    Texts(Vec<String>),
    /// Those on its standard input.
    Input,
}

pub(super) fn runs(command: &[Argument]) -> Runs {
    let Some((program, arguments)) = command.split_first() else { return Runs::Nothing };
    let name = program.program();
    let has = |text: &str| arguments.iter().any(|it| it.text == text);
    let texts = arguments.iter().map(|it| it.text.clone());
    if name == "eval" {
        return Runs::Texts(vec![Vec::from_iter(texts).join(" ")]);
    }
    if SHELLS.contains(&name) || name == "." || name == "source" {
        let mut operands =
            arguments.iter().filter(|it| !it.text.starts_with(['-', '+']) && it.text != "pipefail");
        return match operands.next() {
            Some(first) if arguments.iter().any(|it| it.has_flag("c")) => {
                // An option's value, as in `-o errexit`, may have been taken for the script.
                let others = operands.filter(|it| it.text.contains(' '));
                Runs::Texts([first].into_iter().chain(others).map(|it| it.text.clone()).collect())
            }
            Some(file) if !file.text.starts_with("/dev/") && !has("-s") => Runs::Nothing,
            _ if has("--version") || has("-n") => Runs::Nothing,
            _ => Runs::Input,
        };
    }
    let takes_script = SCRIPT_RUNNERS.contains(&name)
        || name == "alias"
        || name == "env"
            && arguments
                .iter()
                .any(|it| it.text.starts_with("-S") || it.text.starts_with("--split"))
        || name == "npx" && has("-c")
        || name == "git" && (has("foreach") || has("rebase") && (has("-x") || has("--exec")));
    let script = |text: String| match text.split_once('=').filter(|(name, _)| !name.contains(' ')) {
        Some((_, value)) if name == "alias" || text.starts_with('-') => value.into(),
        _ => text.trim_start_matches("-S").into(),
    };
    match Vec::from_iter(
        texts.filter(|it| takes_script && it.contains(char::is_whitespace)).map(script),
    ) {
        scripts if scripts.is_empty() => Runs::Nothing,
        scripts => Runs::Texts(scripts),
    }
}

/// Whether `command` is like `bash -lc SCRIPT`, which does nothing but run the script.
pub(super) fn is_plain_shell(command: &[Argument]) -> bool {
    let [shell, flags @ .., script] = command else { return false };
    let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| shell.text.strip_prefix(folder));
    SHELLS.contains(&name.unwrap_or(&shell.text))
        && flags
            .iter()
            .all(|flag| flag.is_option() && flag.text[1..].chars().all(|it| "celu".contains(it)))
        && flags.iter().any(|flag| flag.has_flag("c"))
        && !script.has_wildcard
        && !script.text.starts_with(['-', '+'])
}

/// A git command without the options that only choose its folder or turn its pager off.
pub(super) struct PlainGit {
    pub words: Vec<Argument>,
    /// The value of each `-C`.
    pub folders: Vec<Argument>,
}

pub(super) fn plain_git(command: &[Argument]) -> Option<PlainGit> {
    let (git, mut rest) = command.split_first().filter(|(first, _)| first.program() == "git")?;
    let mut folders = Vec::new();
    loop {
        rest = match rest {
            [option, folder, rest @ ..] if option.text == "-C" => {
                folders.push(folder.clone());
                rest
            }
            [option, rest @ ..]
                if matches!(&*option.text, "--no-pager" | "-P" | "--no-optional-locks") =>
            {
                rest
            }
            _ => {
                return Some(PlainGit {
                    words: [std::slice::from_ref(git), rest].concat(),
                    folders,
                });
            }
        }
    }
}

/// Claude Code's shell runs bfs for `find` and ugrep for `grep`, and their own options can delete, write and run programs.
pub(super) fn foreign_option(command: &[Argument]) -> Option<&'static str> {
    let (program, arguments) = command.split_first()?;
    let lists = |options: &str, word: &Argument| {
        options.split_whitespace().any(|it| word.text.split('=').next() == Some(it))
    };
    let is_number = |word: &Argument| word.text[1..].starts_with(|it: char| it.is_ascii_digit());
    let mut options = arguments
        .iter()
        .take_while(|it| !FIND_ACTIONS.contains(&&*it.text))
        .filter(|it| it.is_option());
    let is_foreign = match &*program.text {
        "find" => options.any(|it| !lists(FIND_OPTIONS, it) && !is_number(it)),
        "grep" => {
            options.take_while(|it| it.text != "--").any(|it| match it.text.starts_with("--") {
                true => !lists(GREP_OPTIONS, it),
                false => it.has_flag("Q"),
            })
        }
        _ => false,
    };
    is_foreign.then_some("an option that only some versions of `find` or `grep` have")
}

/// For a database's client: its words, and then the first word of each statement that it may be given.
pub(super) fn statements(command: &[Argument], input: &[String]) -> Option<Vec<Argument>> {
    let (program, arguments) = command.split_first()?;
    SQL_CLIENTS.contains(&program.program()).then_some(())?;
    let given = arguments.iter().map(|it| match it.text.split_once('=') {
        Some((option, value)) if option.starts_with("--") => value,
        _ => &it.text,
    });
    let texts =
        given.filter(|it| it.contains(char::is_whitespace)).chain(input.iter().map(|it| &**it));
    let starts = texts.flat_map(|text| text.split([';', '\n', '(', ')']));
    let verbs = starts
        .filter_map(|it| it.split_whitespace().next())
        .filter(|it| it.chars().all(char::is_alphabetic));
    let verbs = std::collections::BTreeSet::from_iter(verbs.map(str::to_lowercase));
    (!verbs.is_empty())
        .then(|| command.iter().cloned().chain(verbs.into_iter().map(Argument::new)).collect())
}
