//! Keeps a runbook's values out of the places in a command line where they would be code and not data.

use checkrein_events::{Error, Result};

const SHELLS: [&str; 12] =
    ["sh", "ash", "bash", "rbash", "dash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh", "pwsh"];
/// Each runs the command that follows its own options.
const WRAPPERS: [&str; 12] = [
    "env", "sudo", "doas", "timeout", "nice", "ionice", "nohup", "setsid", "stdbuf", "time",
    "xargs", "chronic",
];
/// The options of those that take no value, where the next word could be mistaken for one.
const PLAIN_OPTIONS: [&str; 7] = ["-i", "-E", "-H", "-0", "-r", "-v", "-w"];
/// Each makes a shell's line of its arguments. The letters and the long options make it do so, and with none it always does.
const LINE_MAKERS: [(&str, &str, &[&str]); 10] = [
    ("ssh", "", &[]),
    ("watch", "", &[]),
    ("parallel", "", &[]),
    ("sg", "", &[]),
    ("su", "c", &["--command", "--session-command"]),
    ("runuser", "c", &["--command", "--session-command"]),
    ("flock", "c", &["--command"]),
    ("script", "c", &["--command"]),
    ("env", "S", &["--split-string"]),
    ("sudo", "si", &["--shell", "--login"]),
];

/// Refuses a placeholder that is the program, or that a shell would read.
pub(super) fn check_placeholders(
    argv: &[String],
    has_placeholder: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let refuse = |index: usize, message: String, hint: &str| {
        Err(Error::input("value_as_code", message, hint).within(format!("argv[{index}]")))
    };
    let (mut program_at, mut script_name) = (0, None);
    for (at, word) in argv.iter().enumerate() {
        let (name, rest, is_program) =
            (word.rsplit('/').next().unwrap_or(word), &argv[at + 1..], at == program_at);
        if is_program && has_placeholder(word) {
            return refuse(
                at,
                "a value cannot choose the program".into(),
                "Name the program in the plan.",
            );
        }
        let own = if is_program && WRAPPERS.contains(&name) {
            &rest[..wrappers_words(rest)]
        } else {
            rest
        };
        program_at += if is_program && WRAPPERS.contains(&name) { own.len() + 1 } else { 0 };
        let code = match LINE_MAKERS.iter().find(|it| is_program && it.0 == name) {
            Some((_, letters, long)) if letters.is_empty() || has_option(own, letters, long) => {
                rest
            }
            // A shell counts wherever it stands, as after `docker run IMAGE`.
            _ if SHELLS.contains(&name) && script_name != Some(at) => &rest[..shells_words(rest)],
            _ => continue,
        };
        // The word after the script of `sh -c` is only its `$0`, and is often `sh` again.
        script_name = has_option(code, "c", &[]).then_some(at + 1 + code.len());
        if let Some(found) = code.iter().position(|it| has_placeholder(it)) {
            return refuse(
                at + 1 + found,
                format!("`{name}` would have this value read as code"),
                r#"Pass it beside a script, like: argv = ["sh", "-c", 'deploy "$1"', "sh", "{{version}}"], or in `env`."#,
            );
        }
    }
    Ok(())
}

fn has_option(words: &[String], letters: &str, long: &[&str]) -> bool {
    words.iter().any(|word| match word.starts_with("--") {
        true => long.iter().any(|it| word.starts_with(it)),
        false => word.starts_with('-') && word.contains(|it| letters.contains(it)),
    })
}

/// How many of a wrapper's `arguments` are its own: options and their values, variables, and a duration.
fn wrappers_words(arguments: &[String]) -> usize {
    let takes_value = |word: &String| {
        word.len() == 2
            && word.starts_with('-')
            && word != "--"
            && !PLAIN_OPTIONS.contains(&&**word)
    };
    let is_own = |(index, word): &(usize, &String)| {
        let is_variable = word.split_once('=').is_some_and(|(name, _)| !name.contains('{'));
        word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
            || is_variable
            || arguments[..*index].last().is_some_and(takes_value)
    };
    arguments.iter().enumerate().take_while(is_own).count()
}

/// How many of a shell's `arguments` are its options and its script.
fn shells_words(arguments: &[String]) -> usize {
    let mut count = 0;
    while let Some(option) = arguments.get(count).filter(|it| it.starts_with(['-', '+'])) {
        // Each of these takes one more word as its value.
        count += 1 + match option.starts_with("--") {
            true => usize::from(["--rcfile", "--init-file"].contains(&&**option)),
            false => option.matches(['o', 'O']).count(),
        };
    }
    arguments.len().min(count + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_stand_only_where_no_shell_reads_it() {
        let is_refused = |line: &str| {
            check_placeholders(&Vec::from_iter(line.split(' ').map(String::from)), &|word| {
                word.contains('@')
            })
            .is_err()
        };
        let data = "make V=@; sh -c script sh @; bash -eo pipefail -c script @; sh deploy.sh @; flock lock make @; scp a @; \
            systemctl restart ssh @; rsync -e ssh @ x; sudo -u @ env A=@ ls -s @; timeout 5 sed -i @";
        let code = "@ x; ./@.sh; sh -c @; /bin/bash -ec x@; bash -oe pipefail -c @; bash -oc pipefail @; sudo -u web env A=b sh -c -- @; \
            sh @; ssh host deploy @; sudo -u web ssh host @; su web --session-command @; flock lock --command=@; docker run image sh -c @; \
            env -S sh@; sudo -s echo @; sudo -i echo @; env -i @; timeout 5 @";
        for (lines, wanted) in [(data, false), (code, true)] {
            lines.split("; ").for_each(|line| assert_eq!(is_refused(line), wanted, "{line}"));
        }
    }
}
