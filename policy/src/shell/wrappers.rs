//! Finds the program that a wrapper such as `timeout`, or a launcher such as `npx`, goes on to run.

use super::programs::FIND_ACTIONS;
use super::syntax::name_length;
use crate::argument::Argument;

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
/// Tools that can run any program, and whose options are not known. Each has the words that make it do so, or none if it always
/// does, and how many operands come between those and the command.
#[rustfmt::skip]
const LAUNCHERS: &[(&str, &[&str], usize)] = &[
    ("asdf", &["exec"], 0), ("aws-vault", &["exec"], 1), ("bun", &["x", "run"], 0), ("bundle", &["exec"], 0), ("bunx", &[], 0),
    ("composer", &["exec"], 0), ("conda", &["run"], 0), ("corepack", &[], 0), ("cross-env", &[], 0), ("devbox", &["run"], 0),
    ("direnv", &["exec"], 1), ("docker", &["exec", "run"], 1), ("docker-compose", &["exec", "run"], 1), ("doppler", &["run"], 0),
    ("dotenv", &[], 0), ("dotenvx", &["run"], 0), ("entr", &[], 0), ("fd", &["-x", "-X", "--exec", "--exec-batch"], 0),
    ("find", &FIND_ACTIONS, 0), ("git", &["foreach"], 0), ("git", &["bisect"], 1), ("gtimeout", &[], 1), ("hatch", &["run"], 0),
    ("infisical", &["run"], 0), ("k3s", &[], 0), ("microk8s", &[], 0), ("micromamba", &["run"], 0), ("mise", &["exec", "x"], 0),
    ("nix", &["-c", "--command"], 0), ("npm", &["exec", "x"], 0), ("npx", &[], 0), ("op", &["run"], 0), ("parallel", &[], 0),
    ("pdm", &["run"], 0), ("php", &[], 0), ("pipenv", &["run"], 0), ("pipx", &["run"], 0), ("pixi", &["run"], 0), ("pnpm", &[], 0),
    ("pnpm", &["dlx", "exec"], 0), ("pnpx", &[], 0), ("podman", &["exec", "run"], 1), ("poetry", &["run"], 0), ("python", &["-m"], 0),
    ("retry", &[], 0), ("sshpass", &[], 0), ("uv", &["run"], 0), ("uvx", &[], 0), ("xvfb-run", &[], 0), ("yarn", &[], 0),
    ("yarn", &["dlx", "exec", "run"], 0), ("yarn", &["workspace"], 1),
];
/// These take a value in every launcher that has them.
const VALUED_OPTIONS: &[&str] = &[
    "--cwd",
    "--dir",
    "--extra",
    "--filter",
    "--from",
    "--group",
    "--name",
    "--package",
    "--prefix",
    "--project",
    "--with",
];
/// How many of a command's words are taken for the start of another.
const STARTS_MAX: usize = 32;

fn is_assignment(word: &Argument) -> bool {
    let length = name_length(&word.text);
    length > 0 && word.text[length..].starts_with('=')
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
    let mut starts = vec![from];
    let mut next = 0;
    while let Some(&at) = starts.get(next) {
        next += 1;
        for found in launched_by(words, at).into_iter().chain([start(words, at)]) {
            if !starts.contains(&found) && starts.len() < STARTS_MAX {
                starts.push(found);
            }
        }
    }
    starts.push(start(words, from));
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The places of the programs that the one at `at` may run.
fn launched_by(words: &[Argument], at: usize) -> Vec<usize> {
    let Some(program) = words.get(at).map(Argument::program) else { return Vec::new() };
    if program == "command" && start(words, at) == at {
        return Vec::new();
    }
    let program = if program.starts_with("python") { "python" } else { program };
    let wrapping =
        WRAPPERS.iter().filter(|it| it.0 == program).map(|&(.., between)| (&[][..], between));
    let launching =
        LAUNCHERS.iter().filter(|it| it.0 == program).map(|&(_, verbs, between)| (verbs, between));
    let mut found = Vec::new();
    for (verbs, between) in wrapping.chain(launching) {
        let is_verb = |place: &usize| {
            verbs.contains(&&*words[*place].text) || verbs.is_empty() && *place == at
        };
        for verb in (at..words.len()).filter(is_verb).take(STARTS_MAX) {
            found.extend(operand_after(words, verb, between));
            // Whatever else it takes, a launcher may run what follows `--`.
            let dashes = words[verb..].iter().position(|it| it.text == "--");
            found.extend(dashes.map(|offset| verb + offset + 1).filter(|it| *it < words.len()));
        }
    }
    found
}

/// The places of the words that may be the operand which follows `between` others, counted from `verb`.
///
/// A word that comes after an option may be its value or an operand, so both readings are followed.
fn operand_after(words: &[Argument], verb: usize, between: usize) -> Vec<usize> {
    let (mut found, mut fewest, mut most) = (Vec::new(), 0, 0);
    for (at, word) in words.iter().enumerate().skip(verb + 1) {
        let option = Some(&words[at - 1]).filter(|it| at - 1 > verb && it.may_take_value());
        if word.is_option()
            || is_assignment(word)
            || option.is_some_and(|it| VALUED_OPTIONS.contains(&&*it.text))
        {
            continue;
        }
        if fewest > between || found.len() >= STARTS_MAX {
            break;
        }
        if most >= between && word.is_known() {
            found.push(at);
        }
        fewest += usize::from(option.is_none() && word.is_known());
        most += 1;
    }
    found
}
