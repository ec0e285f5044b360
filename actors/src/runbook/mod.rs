//! What makes a list of steps a runbook: names, values, steps for a failure, and services. It is all pure.
//!
//! A plan has nothing but each step's arguments, so these *directions* stand among them, where every surface shows them and
//! the digest covers them. The adapter is given the arguments without them.

mod pattern;
mod placeholders;
mod read;

use std::collections::BTreeMap;

use checkrein_adapters::Profile;
use checkrein_events::content::{Captured, Plan};
pub(crate) use placeholders::fill;
pub(crate) use read::{Reading, Values};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::mask::MASKED;

/// The directions that an author writes, and then those that only a plan has.
const WRITTEN: [&str; 5] = ["name", "output", "service", "ready", "attached"];
const DERIVED: [&str; 3] = ["on_failure", "patterns", VALUES];
pub(crate) const VALUES: &str = "values";

/// What a step's arguments say to the runtime.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Directions {
    pub name: Option<String>,
    /// The pattern of the last line of its output, which later steps can use under its name.
    pub output: Option<String>,
    pub service: bool,
    /// The text that shows the service to be up.
    pub ready: Option<String>,
    /// The process that starts its mission carries it out.
    pub attached: bool,
    pub on_failure: bool,
    /// The pattern of each name that it has a placeholder for. If there is none, its text is sent as it stands.
    pub patterns: Option<BTreeMap<String, String>>,
    /// The values of those names that are parameters. Only in a standing approval can one be left open.
    pub values: BTreeMap<String, Option<String>>,
}

impl Directions {
    /// Those of each step of `plan`. There are none if the adapter has other uses for their names.
    pub fn of(profile: &Profile, plan: &Plan) -> Vec<Self> {
        let steps = plan.arguments.iter().filter(|_| profile.runbook_fields.is_some());
        steps.map(|arguments| serde_json::from_str(arguments).unwrap_or_default()).collect()
    }

    /// How many of `steps` are not for a failure, if any are.
    pub fn before_failure_steps(steps: &[Self]) -> Option<u32> {
        steps.iter().position(|step| step.on_failure).map(|index| index as u32)
    }

    pub fn add_to(&self, arguments: &mut Map<String, Value>) {
        let Ok(Value::Object(all)) = serde_json::to_value(self) else { return };
        let is_given = |(name, value): &(String, Value)| match value {
            Value::Null | Value::Bool(false) => false,
            _ => name != VALUES || !self.values.is_empty(),
        };
        arguments.extend(all.into_iter().filter(is_given));
    }

    /// Takes all directions out of `arguments`.
    pub fn remove_from(arguments: &mut Map<String, Value>) {
        arguments.retain(|name, _| !WRITTEN.contains(&&**name) && !DERIVED.contains(&&**name));
    }

    /// Takes out only those that an author does not write.
    pub fn remove_derived_from(arguments: &mut Map<String, Value>) {
        arguments.retain(|name, _| !DERIVED.contains(&&**name));
    }

    /// The value of each of its placeholders, or `None` if one is the output of a step that has given none.
    pub fn values_with(
        &self,
        outputs: &BTreeMap<String, String>,
    ) -> Option<BTreeMap<String, String>> {
        let value = |name: &String| {
            self.values.get(name).and_then(Option::as_ref).or_else(|| outputs.get(name))
        };
        self.patterns
            .iter()
            .flatten()
            .map(|(name, _)| Some((name.clone(), value(name)?.clone())))
            .collect()
    }

    /// The value that the step has given in `stdout`, under its name, if it is to give one. The error says what is wrong with it.
    pub fn output_in(&self, stdout: &Captured) -> Result<Option<(String, String)>, String> {
        let (Some(name), Some(pattern)) = (&self.name, &self.output) else { return Ok(None) };
        let end = if stdout.omitted > 0 {
            stdout.tail.to_vec()
        } else {
            [&stdout.head[..], &stdout.tail].concat()
        };
        let value = last_line(&end).and_then(|line| pattern::check(pattern, line).map(|()| line));
        value
            .map(|it| Some((name.clone(), it.to_owned())))
            .map_err(|why| format!("the last line of its output {why}"))
    }
}

/// The last line of `output` that is not empty.
pub(crate) fn last_line(output: &[u8]) -> Result<&str, String> {
    let mut lines =
        output.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let line = str::from_utf8(lines.rfind(|line| !line.is_empty()).unwrap_or_default())
        .map_err(|_| "is not UTF-8")?;
    match line.contains(MASKED) {
        true => Err("has a secret in it, which a receipt cannot hold".into()),
        false => Ok(line),
    }
}
