//! What is known of the programs that run others.

use super::syntax::name_length;
use crate::argument::{Argument, UNKNOWN};

/// Programs that run the command after their options. Each has the letters of its options that take a value, and how many
/// words come between the options and the command.
#[rustfmt::skip]
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("-", "", 0), ("builtin", "", 0), ("busybox", "", 0), ("caffeinate", "tw", 0), ("chroot", "", 1),
    ("chrt", "", 1), ("command", "", 0), ("doas", "Cu", 0), ("env", "CSu", 0), ("exec", "a", 0),
    ("flock", "Ew", 1), ("ionice", "cn", 0), ("nice", "n", 0), ("nocorrect", "", 0), ("noglob", "", 0),
    ("nohup", "", 0), ("repeat", "", 1), ("setsid", "", 0), ("stdbuf", "eio", 0), ("strace", "eops", 0),
    ("sudo", "CDghpRTUu", 0), ("taskset", "", 1), ("time", "fo", 0), ("timeout", "ks", 1),
    ("unbuffer", "", 0), ("watch", "n", 0), ("xargs", "adEILnPs", 0),
];
/// Tools that can run any program, at a place among their arguments that is not known. Each has the words that make it do so,
/// or none if it always does.
#[rustfmt::skip]
const LAUNCHERS: &[(&str, &[&str])] = &[
    ("asdf", &["exec"]), ("aws-vault", &["exec"]), ("bun", &["x", "run"]), ("bundle", &["exec"]), ("bunx", &[]),
    ("conda", &["run"]), ("corepack", &[]), ("cross-env", &[]), ("devbox", &["run"]), ("direnv", &["exec"]),
    ("docker", &["exec", "run"]), ("doppler", &["run"]), ("dotenv", &[]), ("dotenvx", &["run"]), ("entr", &[]),
    ("fd", &["-x", "-X", "--exec", "--exec-batch"]), ("find", &FIND_ACTIONS), ("git", &["foreach", "bisect"]),
    ("gtimeout", &[]), ("hatch", &["run"]), ("infisical", &["run"]), ("micromamba", &["run"]), ("mise", &["exec", "x"]),
    ("nix", &["-c", "--command"]), ("npm", &["exec", "x"]), ("npx", &[]), ("op", &["run"]), ("parallel", &[]),
    ("pdm", &["run"]), ("pipenv", &["run"]), ("pipx", &["run"]), ("pixi", &["run"]), ("pnpm", &[]), ("pnpx", &[]),
    ("podman", &["exec", "run"]), ("poetry", &["run"]), ("python", &["-m"]), ("python3", &["-m"]), ("retry", &[]),
    ("uv", &["run"]), ("uvx", &[]), ("xvfb-run", &[]), ("yarn", &[]),
];
pub(super) const FIND_ACTIONS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
/// How many of a launcher's words are taken for the start of a command.
const STARTS_MAX: usize = 32;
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

fn is_assignment(word: &Argument) -> bool {
    let length = name_length(&word.text);
    length > 0 && word.text[length..].starts_with('=')
}

fn is_wrapper(word: &Argument) -> bool {
    WRAPPERS.iter().any(|(name, ..)| *name == word.program())
}

/// Where the program is that the wrappers at `from` lead to. It is the last wrapper if they lead to none.
pub(super) fn start(words: &[Argument], from: usize) -> usize {
    let mut start = from;
    while let Some((name, valued, between)) =
        WRAPPERS.iter().find(|(name, ..)| *name == words[start].program())
    {
        let mut next = start + 1;
        while let Some(word) =
            words.get(next).filter(|it| it.text.starts_with('-') || is_assignment(it))
        {
            // `command -v NAME` only looks the name up.
            if *name == "command" && word.has_flag("vV") {
                return start;
            }
            next += 1 + usize::from(
                word.has_flag(valued) && word.text.ends_with(|it| valued.contains(it)),
            );
        }
        if next + between >= words.len() {
            break;
        }
        start = next + between;
    }
    start
}

/// Every place where a program may be. What [`start`] knows of a wrapper's options is not relied on.
pub(super) fn possible_starts(words: &[Argument], from: usize) -> Vec<usize> {
    let main = start(words, from);
    let launcher = LAUNCHERS.iter().find(|(name, _)| *name == words[main].program());
    let launched = launcher.and_then(|(_, verbs)| match verbs {
        [] => Some(main),
        _ => (main..words.len()).find(|at| verbs.contains(&&*words[*at].text)),
    });
    let looks_up = words[main].text == "command";
    let any_from = if is_wrapper(&words[from]) && !looks_up { Some(from) } else { launched };
    let later = any_from.into_iter().flat_map(|first| first + 1..words.len());
    let later =
        later.filter(|at| !words[*at].is_option() && words[*at].is_known()).take(STARTS_MAX);
    let mut starts = Vec::from_iter(later.chain([from, main]));
    starts.sort_unstable();
    starts.dedup();
    starts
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
