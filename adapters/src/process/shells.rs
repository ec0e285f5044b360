//! Keeps a runbook's values out of the places in a command line where they would be code and not data.

use checkrein_events::{Error, Result};

const SHELLS: [&str; 12] =
    ["sh", "ash", "bash", "rbash", "dash", "ksh", "mksh", "zsh", "fish", "csh", "tcsh", "pwsh"];
/// Each gives the argument of its `-c` to a shell.
const WITH_COMMAND_OPTION: [&str; 5] = ["su", "runuser", "sg", "flock", "script"];
/// Each joins its arguments into one line for a shell.
const JOINING: [&str; 4] = ["ssh", "watch", "parallel", "eval"];

/// Refuses a placeholder that is the program, or that a shell would read. A program counts wherever it stands, as after `sudo`.
pub(super) fn check_placeholders(
    argv: &[String],
    has_placeholder: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let refuse = |index: usize, message: String, hint: &str| {
        Err(Error::input("value_as_code", message, hint).within(format!("argv[{index}]")))
    };
    if argv.first().is_some_and(|program| has_placeholder(program)) {
        return refuse(
            0,
            "a value cannot choose the program".into(),
            "Name the program in the plan.",
        );
    }
    let mut script_name = None;
    for (at, word) in argv.iter().enumerate() {
        if script_name == Some(at) {
            continue;
        }
        let (program, rest) = (word.rsplit('/').next().unwrap_or(word), &argv[at + 1..]);
        let code = &rest[..read_as_code(program, rest)];
        // The word after the script of `sh -c` is only its `$0`, and is often `sh` again.
        script_name = has_command_option(code).then_some(at + 1 + code.len()).or(script_name);
        if let Some(found) = code.iter().position(|it| has_placeholder(it)) {
            return refuse(
                at + 1 + found,
                format!("`{program}` would have a shell read this value as code"),
                r#"Pass it beside the script, like: argv = ["sh", "-c", 'deploy "$1"', "sh", "{{version}}"], or in `env`."#,
            );
        }
    }
    Ok(())
}

fn has_command_option(arguments: &[String]) -> bool {
    arguments.iter().any(|it| {
        it.starts_with("--command")
            || it.starts_with('-') && !it.starts_with("--") && it.contains('c')
    })
}

/// How many of the first `arguments` of `program` are options for a shell, or its script.
fn read_as_code(program: &str, arguments: &[String]) -> usize {
    if JOINING.contains(&program)
        || WITH_COMMAND_OPTION.contains(&program) && has_command_option(arguments)
    {
        return arguments.len();
    }
    if !SHELLS.contains(&program) {
        return 0;
    }
    let mut words = arguments.iter().enumerate();
    while let Some((index, word)) = words.next() {
        if !word.starts_with(['-', '+']) {
            return index + 1;
        }
        // These take the next word as their value.
        if word.ends_with(['o', 'O']) && !word.starts_with("--")
            || ["--rcfile", "--init-file"].contains(&&**word)
        {
            words.next();
        }
    }
    arguments.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_stand_only_where_no_shell_reads_it() {
        let field = |line: &str| {
            let argv = Vec::from_iter(line.split(' ').map(String::from));
            check_placeholders(&argv, &|word| word.contains('@'))
                .err()
                .map(|error| error.to_string())
        };
        for data in [
            "make V=@",
            "sh -c script sh @",
            "bash -eo pipefail -c script @",
            "sh deploy.sh @",
            "flock lock make @",
            "scp a @",
        ] {
            assert_eq!(field(data), None, "{data}");
        }
        for code in [
            "@ x",
            "./@.sh",
            "sh -c @",
            "/bin/bash -ec x@",
            "bash -o pipefail -c @",
            "sudo -u web env A=b sh -c -- @",
            "sh @",
            "ssh host deploy @",
            "su web -c @",
            "flock lock --command=@",
            "docker run image sh -c @",
        ] {
            assert!(field(code).is_some(), "{code}");
        }
    }
}
