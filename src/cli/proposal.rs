//! The mission that a command line asks for: a file, one command, or what is left of another.

use std::path::Path;

use checkrein_actors::api::{Call, DraftRemaining, Propose};
use checkrein_events::{Error, Name, Result};
use serde_json::{Value, json};

use super::args::{RequestKeyFlag, RunbookFlags};
use super::invocation::Invocation;
use crate::document::Document;
use crate::render;

/// A title is for lists. The step itself shows the whole command.
const TITLE_CHARS_MAX: usize = 80;

pub(super) struct Proposal {
    pub request: Propose,
    pub key: RequestKeyFlag,
    document: Option<Document>,
}

/// The mission whose one step runs `argv`.
pub(super) fn one_command(
    argv: &[String],
    pin: &[String],
    account: Option<&Name>,
    deadline: Option<&str>,
) -> Value {
    let title: String = render::command_line(argv).chars().take(TITLE_CHARS_MAX).collect();
    let mut step = json!({"action": "exec", "argv": argv});
    if !pin.is_empty() {
        step["pin"] = json!(pin);
    }
    json!({"title": title, "account": account, "deadline": deadline, "steps": [step]})
}

impl Proposal {
    /// A mission that names no account is for the current directory.
    pub fn of(invocation: &Invocation, mission: Value, key: Option<String>) -> Result<Self> {
        let directory = mission
            .get("account")
            .is_none_or(Value::is_null)
            .then(|| invocation.directory())
            .transpose()?;
        Ok(Self {
            request: Propose { directory, ..Propose::new(mission) },
            key: RequestKeyFlag { key },
            document: None,
        })
    }

    /// The mission in `file`, or with none the one that `flags` name.
    pub fn read(
        invocation: &mut Invocation,
        file: Option<&Path>,
        flags: &RunbookFlags,
        key: Option<String>,
    ) -> Result<Self> {
        let mut proposal = match file {
            Some(file) => {
                let document = Document::read(file)?;
                let proposal = Self::of(invocation, document.value.clone(), key)?;
                Self { document: Some(document), ..proposal }
            }
            None => {
                let rest = invocation
                    .call(&DraftRemaining::new(flags.remaining.clone().unwrap_or_default()))?;
                Self {
                    request: rest.propose,
                    key: RequestKeyFlag { key: Some(rest.key) },
                    document: None,
                }
            }
        };
        flags
            .set
            .iter()
            .try_for_each(|(name, value)| set(&mut proposal.request.mission, name, value))?;
        Ok(proposal)
    }

    /// The same on `account`, if there is one.
    pub fn on(mut self, account: Option<&Name>) -> Result<Self> {
        let Some((account, mission)) = account.zip(self.request.mission.as_object_mut()) else {
            return Ok(self);
        };
        match mission
            .insert("account".into(), account.as_str().into())
            .filter(|it| !it.is_null() && *it != account.as_str())
        {
            None => Ok(Self { request: Propose { directory: None, ..self.request }, ..self }),
            Some(_) => Err(Error::input(
                "bad_usage",
                format!("the mission names an account other than {account}"),
                "Leave --account out.",
            )),
        }
    }

    /// Makes a request about it. An error about one of its fields names the file and the line.
    pub fn call<C: Call>(
        &self,
        invocation: &mut Invocation,
        request: &C,
        key: &RequestKeyFlag,
    ) -> Result<C::Reply> {
        let is_rest = key.key.as_ref().is_some_and(|it| it.starts_with("remaining-"));
        invocation.call_about(self.document.as_ref(), request, key).map_err(|error| match is_rest && error.code == "key_conflict" {
            true => error.with_hint("These steps were proposed before, with other values. If that mission has not run, reject it first."),
            false => error,
        })
    }
}

fn set(mission: &mut Value, name: &str, value: &str) -> Result<()> {
    let parameters = mission.get_mut("parameters").and_then(Value::as_object_mut);
    let Some(parameters) = parameters.filter(|it| !it.is_empty()) else {
        return Err(Error::input(
            "unknown_parameter",
            "the mission has no parameters",
            "Leave --set out, or declare them under [parameters].",
        ));
    };
    if !parameters.contains_key(name) {
        return Err(Error::not_one_of(
            "unknown_parameter",
            "parameter",
            name,
            parameters.keys().map(String::as_str),
        ));
    }
    // A parameter that is not a table is the daemon's to refuse.
    parameters[name]
        .as_object_mut()
        .into_iter()
        .for_each(|it| _ = it.insert("value".into(), value.into()));
    Ok(())
}
