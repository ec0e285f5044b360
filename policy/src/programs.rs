//! What is known of common programs: which run others, and which of their arguments name files.

use super::syntax::Word;

#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "chroot", "command", "doas", "env", "exec", "flock", "ionice", "nice",
    "noglob", "nohup", "setsid", "stdbuf", "strace", "sudo", "time", "timeout", "watch", "xargs",
];
/// The shell's own words, which change how the words and commands after them are run.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "!", ".", "{", "alias", "case", "coproc", "do", "elif", "else", "eval", "for", "function", "if",
    "popd", "pushd", "select", "source", "then", "trap", "until", "while",
];
const SHELLS: &[&str] = &["bash", "dash", "ksh", "sh", "zsh"];
#[rustfmt::skip]
const WRITERS: &[&str] = &[
    "chmod", "chown", "cp", "dd", "install", "ln", "mkdir", "mv", "rm", "rmdir", "tee", "touch",
    "truncate", "unlink",
];

pub(super) fn is_keyword(word: &Word) -> bool {
    KEYWORDS.contains(&word.text.as_str())
}

/// Whether any of `arguments` may be the start of another command.
pub(super) fn wraps(program: &Word, arguments: &[Word]) -> bool {
    let runs = |word: &Word| matches!(&*word.text, "-exec" | "-execdir" | "-ok" | "-okdir");
    is_keyword(program)
        || WRAPPERS.contains(&program.program())
        || (program.program() == "find" && arguments.iter().any(runs))
}

/// Whether any of `arguments` may be a script.
pub(super) fn takes_script(program: &Word, arguments: &[Word]) -> bool {
    matches!(&*program.text, "eval" | "trap")
        || (SHELLS.contains(&program.program()) && arguments.iter().any(|w| has_flag(w, &['c'])))
}

/// The script of a command such as `bash -lc SCRIPT`, which does nothing but run it.
pub(super) fn plain_script(words: &[Word]) -> Option<&str> {
    let [shell, flags @ .., script] = words else { return None };
    let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| shell.text.strip_prefix(folder));
    let plain = SHELLS.contains(&name.unwrap_or(&shell.text))
        && flags.iter().all(|flag| only_flags(flag, "celu"))
        && flags.iter().any(|flag| has_flag(flag, &['c']))
        && !script.has_wildcard
        && !script.text.starts_with(['-', '+']);
    plain.then_some(&script.text)
}

pub(super) fn changes_files(program: &Word, arguments: &[Word]) -> bool {
    let in_place = |word: &Word| has_flag(word, &['i']) || word.text.starts_with("--in-place");
    WRITERS.contains(&program.program())
        || (program.program() == "sed" && arguments.iter().any(in_place))
}

/// The arguments that are not known to be mere text.
pub(super) fn file_arguments<'a>(program: &Word, arguments: &'a [Word]) -> Vec<&'a Word> {
    let pattern = search_pattern(program, arguments);
    let is_text = |index| matches!(&*program.text, "echo" | "tr") || pattern == Some(index);
    let arguments = arguments.iter().enumerate();
    arguments
        .filter(|(index, word)| word.has_wildcard || !is_text(*index))
        .map(|(_, word)| word)
        .collect()
}

/// Which argument is what `grep` or `rg` searches for, if no option leaves room for doubt.
fn search_pattern(program: &Word, arguments: &[Word]) -> Option<usize> {
    let moves_it = |word: &Word| {
        has_flag(word, &['e', 'f'])
            || word.may_become_option()
            || ["--f", "--reg"].iter().any(|start| word.text.starts_with(start))
    };
    if !matches!(&*program.text, "grep" | "rg") || arguments.iter().any(moves_it) {
        return None;
    }
    let first = arguments.iter().position(|word| !only_flags(word, "FHRSchilnoqrsvwx"))?;
    (!arguments[first].text.starts_with('-')).then_some(first)
}

/// The paths that `argument` could hold, as in `FILE`, `--from=FILE`, `HEAD:FILE` and `-fFILE`.
pub(super) fn possible_paths(argument: &str) -> impl Iterator<Item = &str> {
    let flags = argument.strip_prefix('-').unwrap_or_default();
    let letters = flags.bytes().take_while(u8::is_ascii_alphanumeric).count();
    let attached = (1..=letters).map(|start| &flags[start..]);
    let separated = argument.match_indices(['=', ':']);
    let separated = separated.filter(|(at, _)| !argument[*at..].starts_with("://"));
    let separated = separated.map(|(at, _)| &argument[at + 1..]);
    std::iter::once(argument).chain(attached).chain(separated).filter(|path| !path.is_empty())
}

fn has_flag(word: &Word, letters: &[char]) -> bool {
    word.text.starts_with('-') && !word.text.starts_with("--") && word.text.contains(letters)
}

fn only_flags(word: &Word, letters: &str) -> bool {
    let flags = word.text.strip_prefix('-').unwrap_or_default();
    !flags.is_empty() && flags.chars().all(|flag| letters.contains(flag))
}
