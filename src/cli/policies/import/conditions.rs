//! The conditions of one imported rule. One that allows never matches more than the client's, and any other never less.

use serde_json::{Value, json};

use crate::clients::permissions::{Access, Subject};

type Conditions = Vec<(&'static str, Value)>;
/// Why there can be no rule.
type Reason = &'static str;

const ALTERNATIVES_MAX: usize = 256;
const SEVERAL_COMMANDS: Reason = "a policy judges each command of a line on its own";
const ODD_WORD: Reason = "a policy cannot spell one of its words exactly";

pub(super) fn conditions(subject: &Subject, allows: bool) -> Result<Conditions, Reason> {
    match subject {
        Subject::Command(pattern) if pattern.trim_matches(['*', ' ']).is_empty() => {
            // Only a rule on commands can have a command for its exception.
            Ok(vec![if allows { ("kind", "shell".into()) } else { ("command", "*".into()) }])
        }
        Subject::Command(pattern)
            if pattern.contains(['|', '&', ';', '<', '>', '`', '\n']) || pattern.contains("$(") =>
        {
            Err(SEVERAL_COMMANDS)
        }
        Subject::Command(pattern) if allows => allowed_command(pattern),
        Subject::Command(pattern) => restricted_command(pattern),
        Subject::Prefix(words) => prefix(words, allows),
        Subject::Files(access, path) => files(*access, path, allows),
        Subject::ReadsBy(tools) => Ok(vec![("tool", json!(tools)), ("path", "/**".into())]),
        Subject::OtherTools => Ok(vec![("kind", json!(["web", "mcp", "internal", "other"]))]),
        Subject::OutsideProject => Ok(vec![("path", "/**".into()), ("except", "**".into())]),
        Subject::Tool(name)
            if allows && name.split("__").take(2).any(|part| part.contains('*')) =>
        {
            Err("it would allow tools that it does not name")
        }
        Subject::Tool(name) if name.contains(['(', ')', '?']) => {
            conditions(&Subject::Unknown, allows)
        }
        Subject::Tool(name) => Ok(vec![("tool", name.as_str().into())]),
        Subject::PartOfTool(_) => Err("a policy cannot test that argument of this tool"),
        Subject::ForOneAgent(_) => Err("a policy cannot tell the client's own agents apart"),
        Subject::Idle(reason) => Err(reason),
        Subject::Unknown => Err("its form is not understood"),
    }
}

fn one_or_list(mut texts: Vec<String>) -> Value {
    texts.dedup();
    if let [only] = &texts[..] { only.as_str().into() } else { texts.into() }
}

/// In a policy, `#` is any number, and a space ends a word.
fn is_plain(word: &str) -> bool {
    !word.is_empty() && !word.contains(|c: char| c == '#' || c.is_whitespace())
}

fn allowed_command(pattern: &str) -> Result<Conditions, Reason> {
    let fixed = pattern.strip_suffix(" *").unwrap_or(pattern);
    let words = shlex::split(fixed).filter(|_| !fixed.contains(['#', '$'])).ok_or(ODD_WORD)?;
    if !words.iter().all(|word| is_plain(word)) {
        return Err(ODD_WORD);
    }
    // A star that is quoted or escaped is a star, and in the program's name it could be any program.
    let is_literal_star = fixed.contains('*') && fixed.contains(['\'', '"', '\\']);
    if is_literal_star
        || words.first().is_none_or(|program| {
            program.starts_with('*') || program.trim_end_matches('*').contains('*')
        })
    {
        return Err(ODD_WORD);
    }
    let mut conditions = vec![("command", words.join(" ").into())];
    conditions.extend((!pattern.ends_with('*')).then(|| ("exact", true.into())));
    Ok(conditions)
}

/// A rule that asks or denies matches a program and then its words in order, with any others between them.
fn restricted_command(pattern: &str) -> Result<Conditions, Reason> {
    let given = shlex::split(pattern).filter(|_| !pattern.contains(['#', '$'])).ok_or(ODD_WORD)?;
    let mut words = Vec::new();
    for (index, word) in
        given.iter().enumerate().filter(|(index, word)| *index == 0 || *word != "*")
    {
        // A star inside a word may stand for several words, so only what comes before it is sure to be in one.
        let from = word.len() - word.trim_start_matches('*').len();
        let end = word[from..].find('*').map_or(word.len(), |star| from + star + 1);
        let word = word[..end].replace(char::is_whitespace, "*");
        words.extend((!word.is_empty() || index == 0).then_some(word));
    }
    let command = words.join(" ");
    // After a leading star, the first word may be the program or an argument of any program.
    let others = match command.strip_prefix("* ") {
        Some(rest) if !rest.starts_with('-') => Some(rest.into()),
        None if command.starts_with('*') => Some(format!("* {command}")),
        _ => None,
    };
    Ok(vec![("command", one_or_list([command].into_iter().chain(others).collect()))])
}

fn prefix(words: &[Vec<String>], allows: bool) -> Result<Conditions, Reason> {
    let mut commands = vec![String::new()];
    for choices in words {
        if commands.len() * choices.len() > ALTERNATIVES_MAX {
            return Err("it has more than 256 alternatives");
        }
        if choices.iter().any(|it| it.is_empty() || allows && (!is_plain(it) || it.contains('*'))) {
            return Err(ODD_WORD);
        }
        let spelt = |word: &String| word.replace(|c: char| c == '#' || c.is_whitespace(), "*");
        let longer = |start: &String| {
            Vec::from_iter(choices.iter().map(|it| format!("{start} {}", spelt(it))))
        };
        commands = commands.iter().flat_map(longer).collect();
    }
    Ok(vec![("command", one_or_list(commands.iter().map(|it| it.trim().into()).collect()))])
}

fn files(access: Access, path: &str, allows: bool) -> Result<Conditions, Reason> {
    let kind = match access {
        Access::Read => json!("read"),
        Access::Write => json!("write"),
        Access::Both => json!(["read", "write"]),
    };
    let is_odd = |name: &str| name.contains(['?', '[', '{', '\\']);
    let has_folders_in_choice =
        path.split('/').any(|name| name.matches('{').count() != name.matches('}').count());
    if path.is_empty() || has_folders_in_choice || allows && is_odd(path) {
        return Err("a policy's paths have no wildcards but `*` and `**`");
    }
    let widened =
        |name: &str| match (name.find(['?', '[', '{', '\\']), name.rfind(['?', ']', '}', '\\'])) {
            (Some(first), Some(last)) if first <= last => {
                format!("{}*{}", &name[..first], &name[last + 1..])
            }
            _ => name.to_owned(),
        };
    let is_folder = path.ends_with('/');
    let path = path.strip_prefix("./").unwrap_or(path).trim_end_matches('/');
    let path = Vec::from_iter(path.split('/').map(widened)).join("/");
    // A name may be a folder's, and a final `**` also matches the name before it.
    let covers_contents = (is_folder || !allows) && !path.ends_with("**");
    Ok(vec![("kind", kind), ("path", if covers_contents { path + "/**" } else { path }.into())])
}

/// Whether one call could match both an `allowed` subject and `other`. In doubt, it could.
pub(super) fn may_overlap(allowed: &Subject, other: &Subject) -> bool {
    use Subject::{
        Command, Files, ForOneAgent, Idle, OtherTools, PartOfTool, Prefix, ReadsBy, Tool, Unknown,
    };
    let programs = |subject: &Subject| match subject {
        Command(pattern) => Vec::from_iter(pattern.split_whitespace().next().map(str::to_owned)),
        Prefix(words) => words.first().cloned().unwrap_or_default(),
        _ => Vec::new(),
    };
    let may_be_same = |a: &str, b: &str| {
        let [a, b] =
            [a, b].map(|name| name.split_once('*').map_or((name, false), |it| (it.0, true)));
        a.0 == b.0 || a.1 && b.0.starts_with(a.0) || b.1 && a.0.starts_with(b.0)
    };
    match (allowed, other) {
        (_, ForOneAgent(other)) => may_overlap(allowed, other),
        (_, Idle(_)) => false,
        (_, Unknown) => true,
        (_, Tool(name)) if name == "*" => true,
        (Command(_) | Prefix(_), Command(_) | Prefix(_)) => {
            programs(allowed).iter().any(|a| programs(other).iter().any(|b| may_be_same(a, b)))
        }
        (Files(own, _), ReadsBy(_)) => *own != Access::Write,
        (Tool(own), ReadsBy(tools)) => tools.contains(&own.as_str()),
        (Tool(_), OtherTools) => true,
        (Files(own, _), Files(access, _)) => {
            own == access || [own, access].contains(&&Access::Both)
        }
        (Tool(own), Tool(name) | PartOfTool(name)) => may_be_same(own, name),
        _ => false,
    }
}
