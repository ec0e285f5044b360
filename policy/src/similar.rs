//! The rule that a person signs to stop being asked about parts like one that asked.

use serde_json::{Value, json};

use crate::argument::Argument;
use crate::parts::{Access, CommandPart, FilePart, Part, Shape};
use crate::read::TEXT_BYTES_MAX;
use crate::rule::{Context, Rule};
use crate::{ToolKind, dead, path};

/// With these, the arguments say what is done, so only the very same command is like it.
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "awk", "bash", "bun", "bunx", "deno", "find", "node", "npx", "perl", "php", "python", "python3", "ruby", "sed", "sh", "uvx", "zsh",
];

/// `asking` are the rules that asked. If there are none, the default did.
pub(crate) fn rule(part: &Part, asking: &[&Rule], context: &Context) -> Option<Value> {
    let mut rule = match part {
        Part::Tool { is_whole: true } if context.kind != ToolKind::Shell => {
            json!({"tool": plain(context.tool)?})
        }
        Part::Command(command) => json!({"command": command_start(command, !asking.is_empty())?}),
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

/// The program with its subcommands. For a command that a rule asks about and that has none, it is the whole command.
fn command_start(
    CommandPart { words, start, plain: own, starts, .. }: &CommandPart,
    by_rule: bool,
) -> Option<String> {
    let command = own.as_deref().unwrap_or(&words[*start..]);
    let (program, arguments) = command.split_first()?;
    let runs_task = arguments.first().is_some_and(|it| matches!(&*it.text, "run" | "exec"));
    let most = if by_rule || runs_task || program.text == "gh" { 2 } else { 1 };
    let subcommands = arguments.iter().take(most).take_while(|it| is_subcommand(it)).count();
    let is_launched = starts.last() > Some(start) && *start == 0;
    let is_whole = INTERPRETERS.contains(&program.program())
        || by_rule && (subcommands == 0 || is_launched || arguments[0].text == "api");
    let kept =
        words[..*start].iter().chain(if is_whole { command } else { &command[..=subcommands] });
    let kept = kept.map(|it| {
        plain(&it.text).filter(|text| {
            !it.has_wildcard && !text.contains(|it: char| it.is_whitespace() || it == '#')
        })
    });
    plain(&kept.collect::<Option<Vec<_>>>()?.join(" ")).map(Into::into)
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
        () if !by_rule && places.is_in_project(&names) => "**".into(),
        () if *shape != Shape::Name => return None,
        () if by_rule || is_wide => plain(path)?.to_owned(),
        () => format!("{}/**", plain(&format!("/{}", folder.join("/")))?),
    };
    (pattern.len() <= TEXT_BYTES_MAX).then(|| json!({"kind": kind, "path": pattern}))
}
