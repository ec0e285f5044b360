//! Reading the parameters and the directions that a runbook's author wrote.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_adapters::{Adapter, Fields, Step};
use checkrein_events::{Error, Result, nearest, visible};
use serde_json::{Map, Value};

use super::placeholders::{Piece, each_text, is_name, pieces};
use super::{Directions, WRITTEN, pattern};
use crate::input::{at_most, check_text};
use crate::limits::{PARAMETERS_MAX, PATTERN_BYTES_MAX, PLACEHOLDERS_MAX};

/// Whether every parameter must have its value by now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Values {
    Required,
    /// A standing approval leaves open each one that has no `value`.
    MayBeOpen,
}

/// A name that placeholders can use.
enum Known {
    Parameter { pattern: String, value: Option<String> },
    Output { pattern: String },
}

/// A runbook whose steps are being read, in order.
pub(crate) struct Reading {
    known: BTreeMap<String, Known>,
    step_names: BTreeSet<String>,
    unused: BTreeSet<String>,
    /// A mission with no parameter and no output has no placeholders, so its braces are all text.
    has_values: bool,
}

fn bad(message: impl Into<String>, hint: &str) -> Error {
    Error::input("bad_runbook", message, hint)
}

fn read_name(name: &str) -> Result<String> {
    let message = || format!("`{:.64}` cannot be a name", visible(name));
    let hint = "Begin with a letter, and go on with letters, digits, `_` and `-`, up to 64 in all.";
    is_name(name).then(|| name.to_owned()).ok_or_else(|| bad(message(), hint))
}

fn read_parameter(name: &str, table: &Value, values: Values) -> Result<Known> {
    let table = table.as_object().ok_or_else(|| {
        Error::input(
            "wrong_type",
            format!("`{name}` must be a table with a `pattern`"),
            format!(r"Write: {name} = {{ pattern = '\w+', default = 'text' }}"),
        )
    })?;
    let fields = Fields::new(table, &["pattern", "default", "value"])?;
    let pattern =
        fields.text("pattern")?.ok_or_else(|| Fields::missing("pattern", r"'\d+\.\d+\.\d+'"))?;
    let pattern = pattern::read(pattern).map_err(|error| error.within("pattern"))?;
    let checked = |field: &str| {
        let value = match fields.value(field) {
            Some(Value::Number(number)) if !number.is_f64() => Some(number.to_string()),
            Some(Value::Bool(flag)) => Some(flag.to_string()),
            _ => fields.text(field)?.map(str::to_owned),
        };
        let refuse = |why| {
            Error::input("bad_value", format!("`{name}` {why}"), "Give a value that fits.")
                .within(field)
        };
        value
            .iter()
            .try_for_each(|value| pattern::check(&pattern, value))
            .map(|()| value)
            .map_err(refuse)
    };
    let value = match (checked("value")?, checked("default")?, values) {
        (value, _, Values::MayBeOpen) => value,
        (Some(value), ..) | (None, Some(value), _) => Some(value),
        (None, None, Values::Required) => {
            let hint = format!("Give it a `value` or a `default`, or add: --set {name}=VALUE");
            return Err(Error::input(
                "missing_value",
                format!("the parameter `{name}` has no value"),
                hint,
            ));
        }
    };
    Ok(Known::Parameter { pattern, value })
}

impl Reading {
    pub fn new<'a>(
        parameters: Option<&Map<String, Value>>,
        mut steps: impl Iterator<Item = &'a Value>,
        values: Values,
    ) -> Result<Self> {
        let read = |parameters: &Map<String, Value>| {
            at_most("parameters", parameters.len(), PARAMETERS_MAX)?;
            let read = |(name, table): (&String, &Value)| {
                let parameter = read_name(name)
                    .and_then(|name| Ok((name.clone(), read_parameter(&name, table, values)?)));
                parameter.map_err(|error| error.within(format!("{:.64}", visible(name))))
            };
            parameters.iter().map(read).collect::<Result<BTreeMap<_, _>>>()
        };
        let known = parameters
            .map(read)
            .transpose()
            .map_err(|error| error.within("parameters"))?
            .unwrap_or_default();
        let has_values = parameters.is_some() || steps.any(|step| step.get("output").is_some());
        Ok(Self {
            unused: known.keys().cloned().collect(),
            known,
            step_names: BTreeSet::new(),
            has_values,
        })
    }

    /// Takes the directions out of the next step, and leaves the fields that are its adapter's `own`.
    pub fn take(
        &mut self,
        (adapter, own): (&dyn Adapter, &[&str]),
        step: &mut Step,
        on_failure: bool,
    ) -> Result<Directions> {
        Fields::new(&step.arguments, &[own, &WRITTEN].concat())?;
        let written =
            Map::from_iter(WRITTEN.iter().filter_map(|name| step.arguments.remove_entry(*name)));
        let fields = Fields::new(&written, &WRITTEN)?;
        let text = |field: &str, read: &dyn Fn(&str) -> Result<String>| {
            fields.text(field)?.map(read).transpose().map_err(|error| error.within(field))
        };
        let mut directions = Directions {
            name: text("name", &read_name)?,
            output: text("output", &pattern::read)?,
            service: fields.flag("service")?.unwrap_or(false),
            ready: text("ready", &|text| {
                check_text("text", text, PATTERN_BYTES_MAX).map(|()| text.into())
            })?,
            attached: fields.flag("attached")?.unwrap_or(false),
            on_failure,
            ..Directions::default()
        };
        if self.has_values {
            self.find_placeholders(adapter, step, &mut directions)?;
        }
        self.declare(&directions).map(|()| directions)
    }

    fn find_placeholders(
        &mut self,
        adapter: &dyn Adapter,
        step: &mut Step,
        directions: &mut Directions,
    ) -> Result<()> {
        let fillable =
            adapter.fillable(step, &|text| pieces(text).any(|it| matches!(it, Piece::Name(_))))?;
        let mut count = 0;
        for (field, value) in &mut step.arguments {
            let mut names = Vec::new();
            each_text(value, &mut |text| {
                names.extend(pieces(text).filter_map(|piece| match piece {
                    Piece::Text(_) => None,
                    Piece::Braces => Some(None),
                    Piece::Name(name) => Some(Some(name.to_owned())),
                }));
            });
            count += names.len();
            at_most("placeholders in the step", count, PLACEHOLDERS_MAX)
                .map_err(|error| error.within(field))?;
            if !names.is_empty() && !fillable.contains(&field.as_str()) {
                let hint = format!("Values can go only in: {}.", fillable.join(", "));
                return Err(
                    bad(format!("`{field}` cannot have a placeholder"), &hint).within(field)
                );
            }
            for name in names {
                directions.patterns.get_or_insert_default();
                name.map_or(Ok(()), |name| self.refer(name, directions))
                    .map_err(|error| error.within(field))?;
            }
        }
        Ok(())
    }

    fn refer(&mut self, name: String, directions: &mut Directions) -> Result<()> {
        let Some(known @ (Known::Parameter { pattern, .. } | Known::Output { pattern })) =
            self.known.get(&name)
        else {
            let hint = match nearest(&name, self.known.keys().map(String::as_str)) {
                Some(meant) => format!("Did you mean {{{{{meant}}}}}?"),
                None => "Declare it under [parameters], or give an earlier step that `name` and an `output`. For braces that are text, write {{{{.".into(),
            };
            let message =
                format!("{{{{{name}}}}} is neither a parameter nor the output of an earlier step");
            return Err(Error::input("unknown_value", message, hint));
        };
        if let Known::Parameter { value, .. } = known {
            directions.values.insert(name.clone(), value.clone());
        }
        self.unused.remove(&name);
        directions.patterns.get_or_insert_default().insert(name, pattern.clone());
        Ok(())
    }

    fn declare(&mut self, directions: &Directions) -> Result<()> {
        match directions {
            Directions { name: Some(name), .. }
                if self.known.contains_key(name) || !self.step_names.insert(name.clone()) =>
            {
                Err(bad(
                    format!("a parameter or another step is already named `{name}`"),
                    "Choose another name.",
                )
                .within("name"))
            }
            Directions { name: None, output: Some(_), .. } => Err(bad(
                "a step with an `output` needs a `name`",
                "Add one. Later steps use the value as {{NAME}}.",
            )
            .within("output")),
            Directions { service: false, ready: Some(_), .. } => {
                Err(bad("only a service has `ready`", "Add: service = true").within("ready"))
            }
            Directions { service: true, output: Some(_), .. } => Err(bad(
                "a service has no last line, so it cannot have an `output`",
                "Have it write a file for a later step.",
            )
            .within("output")),
            Directions { name: Some(name), output: Some(pattern), .. } => {
                self.known.insert(name.clone(), Known::Output { pattern: pattern.clone() });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Checks what can be seen only of all the `steps` together.
    pub fn finish(self, steps: &[Directions]) -> Result<()> {
        let before_failure =
            Directions::before_failure_steps(steps).map_or(steps.len(), |it| it as usize);
        for (field, list) in
            [("steps", &steps[..before_failure]), ("on_failure", &steps[before_failure..])]
        {
            let place = |name| format!("{field}[{}].{name}", list.len() - 1);
            if list.last().is_some_and(|last| last.service) {
                let hint = "A service is stopped when its mission ends. Add the steps that use it.";
                return Err(bad("no step comes after this service", hint).within(place("service")));
            }
        }
        if steps.len() > 1 && steps.iter().any(|step| step.attached) {
            return Err(bad(
                "an attached step must be its mission's only one",
                "Leave `attached` to `checkrein exec`.",
            )
            .within("steps"));
        }
        // Its value would be in no step, and so under no signature.
        self.unused.first().map_or(Ok(()), |name| {
            let hint = format!("Use it as {{{{{name}}}}}, or take it out.");
            Err(bad(format!("no step uses the parameter `{name}`"), &hint)
                .within(format!("parameters.{name}")))
        })
    }
}
