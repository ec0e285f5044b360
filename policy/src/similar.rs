//! The rule that a person signs to stop being asked about parts like one that asked.
//!
//! "This session" and "always" sign a rule that allows, for the call's project. It is shown first.
//!
//! | The call | The rule covers |
//! |---|---|
//! | `git push origin a` | Any push to that remote that is not forced |
//! | `gh pr create …`, `git rebase …` | That subcommand |
//! | Any other command that a rule asks about | The very same words |
//! | A command that only the default asks about | Its subcommand, as in `cargo test`, or else the very same words |
//! | An MCP tool | That tool |
//! | A connection | That host |
//! | A file that a rule asks about | That file. For another file, it is the project, or the file's folder if that is outside |
//!
//! A command that cannot be judged, or whose words have spaces or wildcards, can only be approved once.

use serde_json::{Value, json};

use crate::argument::Argument;
use crate::fields::TEXT_BYTES_MAX;
use crate::part::{Access, CommandPart, FilePart, Part, Shape};
use crate::rule::{Context, Rule};
use crate::{ToolKind, dead, path};

/// With these, the arguments or the input say what is done.
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &["awk", "bash", "bun", "deno", "find", "node", "perl", "php", "python", "ruby", "sed", "sh", "zsh"];
/// These have no subcommands, and do much the same whatever their arguments. The files that they name are judged on their own.
#[rustfmt::skip]
const UNIFORM: &[&str] = &[
    "black", "cp", "eslint", "gofmt", "jest", "jq", "mkdir", "mv", "mypy", "phpunit", "prettier", "pytest", "rm", "rspec", "sleep",
    "touch", "tree", "tsc", "vitest",
];
/// With one of these, a push goes elsewhere or runs a program.
const PUSH_OPTIONS: [&str; 3] = ["--exec", "--receive-pack", "--repo"];

/// `asking` are the rules that asked. If there are none, the default did.
pub(crate) fn rule(part: &Part, asking: &[&Rule], context: &Context) -> Option<Value> {
    let mut rule = match part {
        Part::Tool { is_whole: true } if context.kind != ToolKind::Shell => {
            json!({"tool": plain(context.tool)?})
        }
        Part::Command(command) => command_conditions(command, asking)?,
        Part::File(file) => file_conditions(file, !asking.is_empty(), context)?,
        _ => return None,
    };
    rule["decision"] = "allow".into();
    if asking.iter().any(|it| it.verdict != crate::Verdict::Ask) {
        return None;
    }
    let mut names = Vec::from_iter(asking.iter().map(|it| it.name.as_deref().unwrap_or("*")));
    names.dedup();
    if !names.is_empty() {
        rule["despite"] = json!(names);
    }
    dead::check_rule(&rule).is_ok().then_some(rule)
}

/// `text`, if as a pattern it would match only itself.
fn plain(text: &str) -> Option<&str> {
    Some(text)
        .filter(|it| !it.is_empty() && it.len() <= TEXT_BYTES_MAX && !it.contains(['*', '\0']))
}

fn is_subcommand(word: &Argument) -> bool {
    word.text.starts_with(|it: char| it.is_ascii_lowercase())
        && word.text.chars().all(|it| it.is_ascii_alphanumeric() || "-_:".contains(it))
}

fn is_interpreter(word: &Argument) -> bool {
    INTERPRETERS
        .contains(&word.program().trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
}

/// How many of `command`'s words make another command like it. `None` if only the very same one is.
///
/// `launched` is the place of the program that it runs in turn, or 0.
fn telling_words(command: &[Argument], launched: usize, asking: &[&Rule]) -> Option<usize> {
    let subcommands =
        |from: usize| command[from + 1..].iter().take_while(|it| is_subcommand(it)).count();
    let first = command.get(1).map_or("", |it| &it.text);
    let program = command.get(launched)?;
    match (command[0].program(), first, asking.len()) {
        (_, _, 2..) | ("gh" | "glab", "api", _) => None,
        ("gh" | "glab", ..) => (subcommands(0) >= 2).then_some(3),
        // It goes up to the remote's name.
        ("git", "push", _) => command[2..].iter().position(|it| !it.is_option()).map(|at| at + 3),
        ("git", ..) => (subcommands(0) >= 1).then_some(2),
        // What a rule asks about differs from one target to the next.
        (_, _, 1) => None,
        _ if is_interpreter(program) => None,
        _ if UNIFORM.contains(&program.program()) => Some(launched + 1),
        ("npm" | "pnpm" | "yarn", "run", _) => (subcommands(0) >= 2).then_some(3),
        ("pnpm" | "yarn", ..) if launched == 1 && is_subcommand(program) => Some(2),
        _ => (subcommands(launched) >= 1).then_some(launched + 2),
    }
}

fn command_conditions(
    CommandPart { words, start, plain: own, starts, .. }: &CommandPart,
    asking: &[&Rule],
) -> Option<Value> {
    let command = own.as_deref().unwrap_or(&words[*start..]);
    let launched =
        starts.last().filter(|_| own.is_none()).map_or(0, |last| last.saturating_sub(*start));
    // With no script among its words, it does whatever its input says.
    let (program, arguments) = command.get(launched..)?.split_first()?;
    if is_interpreter(program) && arguments.iter().all(|it| it.text.starts_with('-')) {
        return None;
    }
    let telling = telling_words(command, launched, asking);
    let kept = words[..*start].iter().chain(command.get(..telling.unwrap_or(command.len()))?);
    let kept = kept.map(|it| {
        plain(&it.text).filter(|text| {
            !it.has_wildcard && !text.contains(|it: char| it.is_whitespace() || it == '#')
        })
    });
    let mut rule = json!({"command": plain(&kept.collect::<Option<Vec<_>>>()?.join(" "))?});
    match telling {
        None => rule["exact"] = true.into(),
        Some(_) if command[0].text == "git" && command[1].text == "push" => {
            rule["except"] = json!(PUSH_OPTIONS)
        }
        Some(_) => {}
    }
    Some(rule)
}

/// The very file if a rule asks about it. Otherwise it is the whole project, or else the file's folder.
fn file_conditions(
    FilePart { access, path, shape, .. }: &FilePart,
    by_rule: bool,
    context: &Context,
) -> Option<Value> {
    let kind = match access {
        Access::Kind(ToolKind::Read) => "read",
        Access::Kind(ToolKind::Write) => "write",
        Access::Delete => "delete",
        Access::Kind(_) => return None,
    };
    let (names, places) = (path::names(path), &context.places);
    let folder = &names[..names.len().saturating_sub(1)];
    let is_wide = folder.len() < 2
        || places.projects.iter().chain(&places.home).any(|it| it.starts_with(folder));
    let pattern = match () {
        () if !by_rule && places.is_below_launch(&names) => "**".into(),
        () if *shape != Shape::Name => return None,
        () if by_rule || is_wide => plain(path)?.to_owned(),
        () => format!("{}/**", plain(&format!("/{}", folder.join("/")))?),
    };
    (pattern.len() <= TEXT_BYTES_MAX).then(|| json!({"kind": kind, "path": pattern}))
}
