//! A client's own permission rules, in terms that are the same for every client.

use std::path::{Path, PathBuf};

use checkrein_events::{Error, Result, visible};
use checkrein_policy::Verdict;
use serde_json::Value;

use crate::document::{Document, Source};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    User,
    Project,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
    Both,
}

/// What a rule speaks of.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Subject {
    /// A whole command, in which `*` is any text. A last word `*` is also no word at all.
    Command(String),
    /// The first words of a command, each with its alternatives. Nothing in them is a wildcard.
    Prefix(Vec<Vec<String>>),
    /// A file, or a folder and all in it, from where a policy's paths start.
    Files(Access, String),
    /// Every file that these tools read. A rule on every path would also catch each command, for the folder that it runs in.
    ReadsBy(&'static [&'static str]),
    OutsideProject,
    /// Every tool that neither runs a command nor names a file.
    OtherTools,
    /// Every call of the tools that have this name, as a policy sees it.
    Tool(String),
    /// Some calls of a tool, by an argument that a policy cannot test.
    PartOfTool(String),
    /// It holds for one of the client's own agents.
    ForOneAgent(Box<Subject>),
    /// Nothing is loosened by leaving it out, for this reason.
    Idle(&'static str),
    /// It was not understood.
    Unknown,
}

impl Subject {
    /// For a path that the client may match in any folder. Only a rule that asks or denies can safely assume that it does.
    pub(super) fn files_at_any_depth(access: Access, path: &str, verdict: Verdict) -> Self {
        if path.starts_with('!') {
            return Self::Idle("a policy's paths cannot be negated");
        }
        let is_anchored = verdict == Verdict::Allow || path.starts_with(['/', '~']);
        let name = path.trim_start_matches("./").trim_start_matches("**/");
        Self::Files(access, if is_anchored { path.into() } else { format!("**/{name}") })
    }
}

#[derive(Debug)]
pub(crate) struct Permission {
    /// Its file's place in [`Permissions::files`].
    pub file: usize,
    /// As the client's file has it.
    pub text: String,
    pub verdict: Verdict,
    pub subject: Subject,
}

/// All the rules of one client, in the order in which it reads them.
#[derive(Debug, Default)]
pub(crate) struct Permissions {
    pub project: PathBuf,
    pub files: Vec<(PathBuf, Scope)>,
    pub rules: Vec<Permission>,
    /// Otherwise the strictest wins, as in a policy.
    pub last_match_wins: bool,
}

/// The text of a regular file. Opening a named pipe would wait for a writer.
fn read(file: &Path) -> Result<Option<String>> {
    match file.metadata() {
        Err(error) if error.kind() != std::io::ErrorKind::PermissionDenied => Ok(None),
        Ok(found) if !found.is_file() => Err(unusable(file, "it is not a regular file")),
        _ => Source::read(file)?.text().map(Some),
    }
}

fn unusable(file: &Path, why: &str) -> Error {
    let message = format!("{} cannot be used: {why}", visible(&file.to_string_lossy()));
    Error::input("config_unusable", message, "Repair the file.")
}

fn parse(file: &Path, text: Option<String>) -> Result<Option<Value>> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let value = Document::parse(visible(&file.to_string_lossy()).into(), &text, true)?.value;
    if value.is_object() {
        Ok(Some(value))
    } else {
        Err(unusable(file, "it does not hold an object"))
    }
}

/// A file of settings. `None` if it is absent or blank.
pub(super) fn read_json(file: &Path) -> Result<Option<Value>> {
    parse(file, read(file)?)
}

/// Splits `Tool(text)`.
pub(super) fn call_form(rule: &str) -> (&str, Option<&str>) {
    let rule = rule.trim();
    let split = rule.strip_suffix(')').and_then(|it| it.split_once('('));
    split.map_or((rule, None), |(tool, inside)| (tool, Some(inside.trim())))
}

impl Permissions {
    /// Reads a file, to which the rules that are added next belong. In the user's home, a project's file is the user's.
    pub(super) fn open(&mut self, file: &Path, scope: Scope) -> Result<Option<String>> {
        let text = read(file)?.filter(|_| self.files.iter().all(|(known, _)| known != file));
        self.files.extend(text.as_ref().map(|_| (file.into(), scope)));
        Ok(text)
    }

    pub(super) fn open_json(&mut self, file: &Path, scope: Scope) -> Result<Option<Value>> {
        parse(file, self.open(file, scope)?)
    }

    pub(super) fn add(&mut self, text: &str, verdict: Verdict, subject: Subject) {
        let file = self.files.len().saturating_sub(1);
        self.rules.push(Permission { file, text: text.into(), verdict, subject });
    }

    /// Adds the rules in `permissions.LIST`.
    pub(super) fn add_list(
        &mut self,
        settings: &Value,
        list: &str,
        verdict: Verdict,
        subject: impl Fn(&str) -> Subject,
    ) -> Result<()> {
        let rules = match (&settings["permissions"], &settings["permissions"][list]) {
            (_, Value::Array(rules)) => rules,
            (Value::Object(_) | Value::Null, Value::Null) => return Ok(()),
            _ => {
                let file = self.files.last().map_or(Path::new(""), |(file, _)| file);
                return Err(unusable(file, &format!("`permissions.{list}` is not a list")));
            }
        };
        for rule in rules {
            match rule.as_str() {
                Some(text) => self.add(text, verdict, subject(text)),
                None => self.add(&rule.to_string(), verdict, Subject::Unknown),
            }
        }
        Ok(())
    }
}
