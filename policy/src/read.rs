//! Reads a policy's document, and refuses one that would not mean what it seems to.

use checkrein_events::event::Decision;
use checkrein_events::{Error, Fields, Result};
use serde_json::Value;

use super::path::PathPattern;
use super::rule::Rule;
use super::{Policy, ToolKind};

const MAX_RULES: usize = 256;
const MAX_ENTRIES: usize = 256;
const MAX_TEXT_BYTES: usize = 256;

const DECISIONS: [(&str, Decision); 3] =
    [("allow", Decision::Allow), ("ask", Decision::Ask), ("deny", Decision::Deny)];
const KINDS: [(&str, ToolKind); 7] = [
    ("shell", ToolKind::Shell),
    ("read", ToolKind::Read),
    ("write", ToolKind::Write),
    ("web", ToolKind::Web),
    ("mcp", ToolKind::Mcp),
    ("internal", ToolKind::Internal),
    ("other", ToolKind::Other),
];

pub(super) fn policy(document: &Value) -> Result<Policy> {
    let object = document.as_object();
    let object = object.ok_or_else(|| Fields::wrong_type("policy", "a table", document))?;
    let fields = Fields::new(object, &["default", "written_files", "rules"])?;
    let default = decision(fields, "default")?;
    let rules = fields.list("rules")?.unwrap_or_default();
    if rules.len() > MAX_RULES {
        let message = format!("a policy has at most {MAX_RULES} rules");
        return Err(invalid(message, "Merge rules that decide alike.").within("rules"));
    }
    let rules = rules.iter().enumerate().map(|(index, value)| {
        let place = || format!("rules[{index}]");
        let object = value.as_object();
        let object = object.ok_or_else(|| Fields::wrong_type(&place(), "a table", value))?;
        let known = ["name", "decision", "tool", "kind", "command", "except", "path"];
        Fields::new(object, &known).and_then(rule).map_err(|error| error.within(place()))
    });
    let written = fields.text("written_files")?.unwrap_or("text");
    let keeps_written_text = one_of("choice", written, &[("text", true), ("digest", false)])
        .map_err(|error| error.within("written_files"))?;
    Ok(Policy { default, keeps_written_text, rules: rules.collect::<Result<_>>()? })
}

fn rule(fields: Fields) -> Result<Rule> {
    let owned = |text: &str| Ok(text.to_owned());
    let name = fields.text("name")?.map(|name| bounded(name).and_then(owned));
    let rule = Rule {
        name: name.transpose().map_err(|error| error.within("name"))?,
        decision: decision(fields, "decision")?,
        tools: entries(fields, "tool", owned)?,
        kinds: entries(fields, "kind", |text| one_of("kind", text, &KINDS))?,
        commands: entries(fields, "command", owned)?,
        except: entries(fields, "except", owned)?,
        paths: entries(fields, "path", path)?,
    };
    let by_command = !rule.commands.is_empty();
    if !by_command && rule.tools.is_empty() && rule.kinds.is_empty() && rule.paths.is_empty() {
        let hint = "Add `tool`, `kind`, `command` or `path`, or use `default`.";
        return Err(invalid("the rule has no condition", hint));
    }
    if by_command && !rule.paths.is_empty() {
        let hint = "Write two rules: a command's arguments are held to the path rules anyway.";
        return Err(invalid("a rule cannot have both `command` and `path`", hint).within("path"));
    }
    if by_command && !rule.kinds.is_empty() && !rule.kinds.contains(&ToolKind::Shell) {
        let message = "a command is always of the kind `shell`";
        return Err(invalid(message, "Leave `kind` out.").within("kind"));
    }
    let allows_commands = by_command && rule.decision == Decision::Allow;
    if !rule.except.is_empty() && !allows_commands {
        let message = "`except` belongs to a rule that allows a `command`";
        return Err(invalid(message, "Leave it out, and narrow the rule.").within("except"));
    }
    Ok(rule)
}

fn decision(fields: Fields, name: &str) -> Result<Decision> {
    let text = fields.text(name)?.ok_or_else(|| Fields::missing(name, "\"ask\""))?;
    one_of("decision", text, &DECISIONS).map_err(|error| error.within(name))
}

fn one_of<T: Copy>(what: &str, text: &str, known: &[(&str, T)]) -> Result<T> {
    let names = known.iter().map(|(name, _)| *name);
    let found = known.iter().find(|(name, _)| *name == text).map(|(_, value)| *value);
    found.ok_or_else(|| Error::not_one_of("bad_policy", what, text, names))
}

/// A field that holds one text or a list of them.
fn entries<T>(fields: Fields, name: &str, read: impl Fn(&str) -> Result<T>) -> Result<Vec<T>> {
    let read = |text| bounded(text).and_then(&read);
    if let Some(Value::String(text)) = fields.value(name) {
        return Ok(vec![read(text).map_err(|error| error.within(name))?]);
    }
    let Some(texts) = fields.texts(name)? else { return Ok(Vec::new()) };
    if texts.is_empty() || texts.len() > MAX_ENTRIES {
        let message = format!("a list has 1 to {MAX_ENTRIES} entries");
        return Err(invalid(message, "Leave out an empty list, and split a long one.").within(name));
    }
    let placed = |(index, text)| read(text).map_err(|e| e.within(format!("{name}[{index}]")));
    texts.into_iter().enumerate().map(placed).collect()
}

fn bounded(text: &str) -> Result<&str> {
    if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
        let message = format!("a text has 1 to {MAX_TEXT_BYTES} bytes, and is not blank");
        return Err(invalid(message, "Remove it, or shorten it."));
    }
    Ok(text)
}

fn path(text: &str) -> Result<PathPattern> {
    let hint = "Start it with `/` or `~/`, or write it from the project's folder.";
    PathPattern::new(text).ok_or_else(|| invalid("a path cannot use `..` or `~user`", hint))
}

fn invalid(message: impl Into<String>, hint: &str) -> Error {
    Error::input("bad_policy", message, hint)
}
