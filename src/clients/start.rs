//! A command line that starts a client, and what `launch` adds to it.
//!
//! `launch` passes the hook and the bridge under a preset, with a `--wait`, or where the hooks are installed. Otherwise
//! it only warns.
//!
//! | Client | Passed by | Beside an installed hook |
//! |---|---|---|
//! | Claude Code | `--settings` and `--mcp-config`. Your own `--settings` is merged in | It runs the two as one |
//! | Codex | `--no-daemon`, `--enable hooks` and `-c`. It is first asked for the hooks' hashes, and only ours are trusted, for this run | The installed one is off for the run |
//! | OpenCode | A plugin in a temporary folder, added to `OPENCODE_CONFIG_CONTENT`. OpenCode 2 also gets `--standalone` | The installed one gives way |
//!
//! In a cell, each also gets a hook for prompts. Claude Code's own questions about commands and files are answered for
//! it. Codex's own approvals and sandbox are turned off there, and OpenCode gets `--auto`, which keeps your denials.
//!
//! These outrank a project's settings. So a project cannot switch the hook off, or change its agent, socket, root, wait
//! or `HOME`. Claude Code's `--restricted` and `--setting-sources`, Codex's `features.hooks = false` and
//! `--ignore-user-config`, and a broken file of settings all leave it on. A project's `disableAllHooks` is overridden
//! only if that turns nothing else on.
//!
//! A passed hook is given the wait and 15 s more. With only an installed hook, the wait is cut to its timeout less 15
//! s, which is 0 until you raise `timeout` in Cursor's `hooks.json`.
//!
//! Any other program is started, with a note that it is passed no hook. A client that it or the agent starts has only
//! its installed hooks, which is why `guarded` asks before the agent starts one. Such a client blocks a call that still
//! waits when their 15 s run out. A path to a program named `agent` counts as Cursor only if it leads to
//! `cursor-agent`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use checkrein_events::{Error, Result, visible};

use super::registration::TIMEOUT_SECONDS;
use super::{Provider, file_name, probe};

/// These hand all that follows the package's name to its program.
const PACKAGE_RUNNERS: [&str; 3] = ["npx", "bunx", "pnpx"];
/// These run another program, and may change its variables or its options on the way.
const WRAPPERS: [&str; 14] = [
    "env", "nice", "nohup", "time", "timeout", "setsid", "stdbuf", "npm", "pnpm", "yarn", "bun",
    "npx", "bunx", "pnpx",
];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// How a command line comes to start a client.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// The client's own arguments begin at this word.
    Direct(usize),
    /// Through a program such as `env`.
    Wrapper,
    /// In a shell's script.
    Script,
}

/// The client that `words` start, as far as they show it.
pub(crate) fn recognise(words: &[OsString]) -> Option<(Provider, Route)> {
    let words = Vec::from_iter(words.iter().map(|word| word.to_str().unwrap_or_default()));
    let (program, rest) = words.split_first()?;
    let by_link = || Provider::of_program(found_on_path(program)?.to_str()?);
    if let Some(provider) = Provider::of_program(program).or_else(by_link) {
        return Some((provider, Route::Direct(1)));
    }
    let name = file_name(program);
    let unversioned = |word: &str| match word.rsplit_once('@') {
        Some((package, _)) if !package.is_empty() && !package.ends_with('/') => {
            Provider::of_program(package).or(Provider::of_program(word))
        }
        _ => Provider::of_program(word),
    };
    let package = rest.iter().position(|word| !["-y", "--yes"].contains(word))?;
    if let Some(provider) = unversioned(rest[package]).filter(|_| PACKAGE_RUNNERS.contains(&name)) {
        return Some((provider, Route::Direct(package + 2)));
    }
    let is_operand = |word: &&str| {
        !word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && !word.contains('=')
            && !["exec", "dlx", "x"].contains(word)
            && !WRAPPERS.contains(word)
    };
    let route = match () {
        () if WRAPPERS.contains(&name) => Route::Wrapper,
        () if SHELLS.contains(&name) => Route::Script,
        () => return None,
    };
    // Each command of a script may be the one that starts it.
    let line = rest.join(" ");
    let mut commands = line.split(|it| route == Route::Script && ";&|(\n".contains(it));
    commands
        .find_map(|command| unversioned(command.split_whitespace().find(is_operand)?))
        .map(|it| (it, route))
}

/// The file that `program` runs, with every link followed.
pub(crate) fn found_on_path(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH");
    checkrein_cell::found_on_path(program.as_ref(), ".".as_ref(), path.as_deref())?
        .canonicalize()
        .ok()
}

/// A client's command line, as the user gave it.
pub(crate) struct Start<'a> {
    /// The words that start the client. There are none if it is started through another program.
    pub program: &'a [OsString],
    pub arguments: &'a [OsString],
    /// Whether `launch` is to pass its hooks, and so may add what else the client needs.
    pub passes: bool,
}

impl Start<'_> {
    /// The arguments that can be options.
    pub(super) fn options(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(|it| it.to_str().unwrap_or_default()).take_while(|it| *it != "--")
    }

    pub(super) fn has(&self, option: &str) -> bool {
        self.options().any(|it| it.split('=').next() == Some(option))
    }

    /// The first of `options` that is given.
    pub(super) fn any_of<'o>(&self, options: &[&'o str]) -> Option<&'o str> {
        options.iter().copied().find(|option| self.has(option))
    }

    /// Each value that `option` is given, as `OPTION VALUE` or `OPTION=VALUE`, or for a short one `-oVALUE`.
    pub(super) fn values(&self, option: &str) -> Vec<&str> {
        let (mut words, mut values) = (self.options(), Vec::new());
        while let Some(word) = words.next() {
            match word.strip_prefix(option) {
                Some("") => values.extend(words.next()),
                Some(rest) => {
                    values.extend(rest.strip_prefix('=').or((option.len() == 2).then_some(rest)))
                }
                None => {}
            }
        }
        values
    }

    /// The arguments, but for the long `option` and its values.
    pub(super) fn without(&self, option: &str) -> Vec<OsString> {
        let (mut words, mut kept) = (self.arguments.iter(), Vec::new());
        while let Some(word) = words.next() {
            match word.to_str().and_then(|word| word.strip_prefix(option)) {
                _ if word == "--" => kept.extend([word].into_iter().chain(&mut words).cloned()),
                Some("") => drop(words.next()),
                Some(rest) if rest.starts_with('=') => {}
                _ => kept.push(word.clone()),
            }
        }
        kept
    }

    /// The client with none of the user's arguments, to ask it something.
    pub(super) fn bare(&self) -> Option<Command> {
        let (program, words) = self.program.split_first()?;
        let mut command = Command::new(program);
        command.args(words).env_remove(crate::endpoint::STORE_VARIABLE);
        Some(command)
    }

    /// Whether the client's help lists `option`, if it gives any.
    pub(super) fn knows(&self, option: &str) -> Option<bool> {
        let (succeeded, help) = probe::output(self.bare()?.arg("--help"))?;
        succeeded.then(|| help.contains(option))
    }
}

/// What is to be passed to a client.
pub(crate) struct Hooks<'a> {
    /// The binary that the hooks and the bridge run.
    pub executable: &'a str,
    /// How long a call waits for a person.
    pub wait: Duration,
    /// The variables that tell a hook whose call it judges.
    pub context: &'a [(&'static str, String)],
    /// An empty private folder, which lasts as long as the run.
    pub folder: &'a Path,
    /// The client runs in a cell, whose launcher wants to hear of each prompt.
    pub is_confined: bool,
    /// The account behind each MCP server that it is to reach through our proxy, in place of any server of that name.
    pub proxies: &'a std::collections::BTreeMap<String, checkrein_events::Name>,
}

impl Hooks<'_> {
    /// A client that gives up on its hook may run the tool, so the hook that waits is given longer than its wait.
    pub(super) fn timeout_seconds(&self, gates: bool) -> u64 {
        TIMEOUT_SECONDS + if gates { self.wait.as_millis().div_ceil(1_000) as u64 } else { 0 }
    }
}

/// A client's arguments and new variables, with the hooks and the bridge among them.
#[derive(Default)]
pub(crate) struct Passed {
    pub arguments: Vec<OsString>,
    pub variables: Vec<(&'static str, String)>,
}

/// Says why a client's tools would run unchecked.
pub(crate) fn gap<T>(why: impl Into<String>, hint: impl Into<String>) -> Result<T> {
    Err(Error::refused("client_ungated", why.into(), hint.into()))
}

/// The first of these variables that is set to anything but a way of saying no.
pub(super) fn switched_on<'a>(names: &[&'a str]) -> Option<&'a str> {
    let is_off = |value: OsString| {
        ["", "0", "false", "no", "off"].iter().any(|off| value.eq_ignore_ascii_case(off))
    };
    names.iter().copied().find(|name| std::env::var_os(name).is_some_and(|value| !is_off(value)))
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).or_else(|error| {
        let why = format!("{} cannot be written: {error}", visible(&path.to_string_lossy()));
        gap(why, "Set TMPDIR to a folder that has room.")
    })
}

#[cfg(test)]
mod tests {
    use Provider::{Claude, Codex, Cursor, OpenCode};
    use Route::{Direct, Script, Wrapper};

    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        shlex::split(line).unwrap().into_iter().map(Into::into).collect()
    }

    #[test]
    fn a_client_is_known_by_its_command_or_its_package() {
        for (line, found) in [
            ("/opt/bin/claude -p codex", Some((Claude, Direct(1)))),
            ("npx -y @anthropic-ai/claude-code@2.1.358 go", Some((Claude, Direct(3)))),
            ("bunx opencode-ai", Some((OpenCode, Direct(2)))),
            ("npx @openai/codex@latest", Some((Codex, Direct(2)))),
            ("agent", Some((Cursor, Direct(1)))),
            ("cursor-agent", Some((Cursor, Direct(1)))),
            ("env A=b nice -n 5 ./codex", Some((Codex, Wrapper))),
            ("pnpm dlx @opencode/cli", Some((OpenCode, Wrapper))),
            ("sh -c 'exec claude -p go'", Some((Claude, Script))),
            ("sh -c 'cd app && claude'", Some((Claude, Script))),
            ("./agent", None),
            ("sh -c 'echo claude'", None),
            ("python3 claude", None),
            ("npx", None),
        ] {
            assert_eq!(recognise(&words(line)), found, "{line}");
        }
    }

    #[test]
    fn an_option_is_found_in_each_spelling_and_not_after_two_dashes() {
        let arguments = words("-c a -cb --settings=c --settings d --settings-x -- --settings e");
        let start = Start { program: &[], arguments: &arguments, passes: true };
        assert_eq!(
            (start.values("-c"), start.values("--settings")),
            (vec!["a", "b"], vec!["c", "d"])
        );
        assert_eq!(start.without("--settings"), words("-c a -cb --settings-x -- --settings e"));
    }
}
