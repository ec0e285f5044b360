//! Reads a policy's document, and refuses one that would not mean what it seems to.

use checkrein_events::{Error, Fields, Result};
use serde_json::Value;

use crate::fields::{bounded, entries, invalid};
use crate::host::HostPattern;
use crate::part::Access;
use crate::path_pattern::PathPattern;
use crate::rule::Rule;
use crate::runs::RunsPattern;
use crate::{CellRules, Policy, Preset, ToolKind, Verdict};

const RULES_MAX: usize = 1_024;

const VERDICTS: [(&str, Verdict); 4] = [
    ("allow", Verdict::Allow),
    ("pass", Verdict::Pass),
    ("ask", Verdict::Ask),
    ("deny", Verdict::Deny),
];
const KINDS: [(&str, Access); 8] = [
    ("shell", Access::Kind(ToolKind::Shell)),
    ("read", Access::READ),
    ("write", Access::WRITE),
    ("delete", Access::Delete),
    ("web", Access::Kind(ToolKind::Web)),
    ("mcp", Access::Kind(ToolKind::Mcp)),
    ("internal", Access::Kind(ToolKind::Internal)),
    ("other", Access::Kind(ToolKind::Other)),
];
const RULE_FIELDS: [&str; 15] = [
    "name", "decision", "tool", "kind", "command", "runs", "unless", "except", "path", "despite",
    "project", "session", "outward", "exact", "host",
];

pub(crate) fn policy(document: &Value) -> Result<Policy> {
    let object = document.as_object();
    let object = object.ok_or_else(|| Fields::wrong_type("policy", "a table", document))?;
    let fields =
        Fields::new(object, &["preset", "default", "unclear", "written_files", "cell", "rules"])?;
    let default = verdict(fields, "default")?;
    // Nothing that cannot be judged may switch a client's own checks off.
    let unclear = fields.text("unclear")?.map(|text| one_of("decision", text, &VERDICTS[1..]));
    let unclear = unclear.transpose().map_err(|error| error.within("unclear"))?;
    let preset = fields.text("preset")?.map(str::parse::<Preset>);
    preset.transpose().map_err(|error| error.within("preset"))?;
    let rules = fields.list("rules")?.unwrap_or_default();
    if rules.len() > RULES_MAX {
        let message = format!("a policy has at most {RULES_MAX} rules");
        return Err(invalid(message, "Merge rules that decide alike.").within("rules"));
    }
    let rules = rules.iter().enumerate().map(|(index, value)| {
        let place = || format!("rules[{index}]");
        let object = value.as_object();
        let object = object.ok_or_else(|| Fields::wrong_type(&place(), "a table", value))?;
        Fields::new(object, &RULE_FIELDS).and_then(rule).map_err(|error| error.within(place()))
    });
    let written = fields.text("written_files")?.unwrap_or("text");
    let keeps_written_text = one_of("choice", written, &[("text", true), ("digest", false)])
        .map_err(|error| error.within("written_files"))?;
    let unclear = unclear.unwrap_or(default.max(Verdict::Ask));
    let cell = fields
        .table("cell")?
        .map(CellRules::read)
        .transpose()
        .map_err(|error| error.within("cell"))?;
    Ok(Policy { cell, default, unclear, keeps_written_text, rules: rules.collect::<Result<_>>()? })
}

fn rule(fields: Fields) -> Result<Rule> {
    let owned = |text: &str| Ok(text.to_owned());
    let runs = |text: &str| Ok(RunsPattern::new(text));
    let paths = entries(fields, "path", path)?;
    let (except, except_paths) = match paths.is_empty() {
        true => (entries(fields, "except", owned)?, Vec::new()),
        false => (Vec::new(), entries(fields, "except", path)?),
    };
    let flag = |name| fields.flag(name).map(Option::unwrap_or_default);
    let rule = Rule {
        name: one(fields, "name", |name| bounded(name).and_then(owned))?,
        verdict: verdict(fields, "decision")?,
        tools: entries(fields, "tool", owned)?,
        kinds: entries(fields, "kind", |text| one_of("kind", text, &KINDS))?,
        commands: entries(fields, "command", owned)?,
        runs: entries(fields, "runs", runs)?,
        unless: entries(fields, "unless", runs)?,
        hosts: entries(fields, "host", HostPattern::new)?,
        despite: entries(fields, "despite", owned)?,
        project: one(fields, "project", project)?,
        session: one(fields, "session", str::parse)?,
        paths,
        except,
        except_paths,
        is_outward: flag("outward")?,
        is_exact: flag("exact")?,
    };
    check_combination(&rule).map(|()| rule)
}

fn check_combination(rule: &Rule) -> Result<()> {
    let refuse = |field: &str, message: &str, hint: &str| Err(invalid(message, hint).within(field));
    let by_command = !rule.commands.is_empty() || !rule.runs.is_empty();
    let is_about_tools =
        by_command || !rule.tools.is_empty() || !rule.kinds.is_empty() || !rule.paths.is_empty();
    if !rule.hosts.is_empty()
        && (is_about_tools || !rule.except.is_empty() || !rule.despite.is_empty())
    {
        return refuse(
            "host",
            "a rule with `host` is about connections, and not about tools",
            "Give it no condition but `project` or `session`.",
        );
    }
    if !is_about_tools && rule.hosts.is_empty() {
        let hint = "Add `tool`, `kind`, `command` or `path`, or use `default`.";
        return Err(invalid("the rule has no condition", hint));
    }
    if by_command && !rule.paths.is_empty() {
        let hint = "Write two rules: a command's arguments are held to the path rules anyway.";
        return refuse("path", "a rule cannot have both `command` and `path`", hint);
    }
    if by_command && !rule.kinds.is_empty() && !rule.kinds.contains(&Access::Kind(ToolKind::Shell))
    {
        return refuse("kind", "a command is always of the kind `shell`", "Leave `kind` out.");
    }
    if by_command && !rule.except.is_empty() && !rule.loosens() {
        let message = "beside a command, `except` belongs to a rule that allows";
        return refuse("except", message, "Use `runs` with `unless`.");
    }
    if !rule.runs.is_empty() && rule.loosens() {
        return refuse(
            "runs",
            "`runs` belongs to a rule that asks or denies",
            "Use `command`, which must match exactly.",
        );
    }
    if !rule.unless.is_empty() && rule.runs.is_empty() {
        return refuse(
            "unless",
            "`unless` belongs to a rule that has `runs`",
            "Leave it out, or add `runs`.",
        );
    }
    if rule.is_exact && (rule.commands.is_empty() || !rule.loosens()) {
        return refuse(
            "exact",
            "`exact` belongs to a rule that allows a `command`",
            "Leave it out.",
        );
    }
    if !rule.despite.is_empty() && !rule.loosens() {
        return refuse(
            "despite",
            "`despite` belongs to a rule that allows or passes",
            "Leave it out.",
        );
    }
    Ok(())
}

fn verdict(fields: Fields, name: &str) -> Result<Verdict> {
    let text = fields.text(name)?.ok_or_else(|| Fields::missing(name, "\"ask\""))?;
    one_of("decision", text, &VERDICTS).map_err(|error| error.within(name))
}

fn one<T>(fields: Fields, name: &str, read: impl Fn(&str) -> Result<T>) -> Result<Option<T>> {
    fields.text(name)?.map(read).transpose().map_err(|error| error.within(name))
}

fn project(text: &str) -> Result<String> {
    match crate::path::usable_folder(text) {
        true => Ok(text.into()),
        false => {
            Err(invalid("a project is a folder's whole path, of up to 4 KiB", "Start it with `/`."))
        }
    }
}

fn one_of<T: Copy>(what: &str, text: &str, known: &[(&str, T)]) -> Result<T> {
    let names = known.iter().map(|(name, _)| *name);
    let found = known.iter().find(|(name, _)| *name == text).map(|(_, value)| *value);
    found.ok_or_else(|| Error::not_one_of("bad_policy", what, text, names))
}

fn path(text: &str) -> Result<PathPattern> {
    let hint = "Start it with `/` or `~/`, or write it from the project's folder.";
    PathPattern::new(text).ok_or_else(|| invalid("a path cannot use `..` or `~user`", hint))
}
