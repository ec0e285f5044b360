//! Fixed steps as their author wrote them, checked and prepared. A mission and an exact standing approval both have them.

use checkrein_adapters::{Fields, Settings, Step};
use checkrein_events::{Action, Error, Name, Result, nearest};
use serde_json::{Map, Value};

use crate::contain::{contained, contained_now};
use crate::input::{at_most, sorted_json};
use crate::limits::{MISSION_BYTES_MAX, NAME_BYTES_MAX, STEPS_MAX};
use crate::runbook::{Directions, Reading, Values};
use crate::services::Registered;

#[derive(Clone, Copy)]
pub(super) struct Steps<'a> {
    pub usual: &'a [Value],
    on_failure: &'a [Value],
    parameters: Option<&'a Map<String, Value>>,
    runbook_field: Option<&'static str>,
}

impl<'a> Steps<'a> {
    /// The steps of the document that has these `fields`, of which `usual` is its `steps`.
    pub fn read(usual: &'a [Value], fields: Fields<'a>) -> Result<Self> {
        let (on_failure, parameters) =
            (fields.list("on_failure")?.unwrap_or_default(), fields.table("parameters")?);
        Ok(Self { usual, on_failure, parameters, runbook_field: Self::runbook_field(fields) })
    }

    /// The first of `fields` that only a runbook has.
    pub fn runbook_field(fields: Fields) -> Option<&'static str> {
        ["parameters", "on_failure"].into_iter().find(|name| fields.value(name).is_some())
    }

    /// Each step's action and its arguments as JSON, once the adapter has checked it and fixed whatever it leaves open.
    pub async fn prepare(
        self,
        adapter: &Registered,
        settings: &Settings,
        values: Values,
    ) -> Result<Vec<(Action, String)>> {
        at_most("steps", self.usual.len() + self.on_failure.len(), STEPS_MAX)
            .map_err(|error| error.within("steps"))?;
        let mut runbook = match (adapter.profile.runbook_fields, self.runbook_field) {
            (Some(own), _) => Some((
                Reading::new(self.parameters, self.usual.iter().chain(self.on_failure), values)?,
                own,
            )),
            (None, None) => None,
            (None, Some(field)) => {
                let message = format!(
                    "a mission on the {} adapter cannot have `{field}`",
                    adapter.profile.name
                );
                return Err(Error::input(
                    "bad_runbook",
                    message,
                    "Runbooks are for accounts that run commands.",
                )
                .within(field));
            }
        };
        let (mut prepared, mut all_directions, mut bytes) = (Vec::new(), Vec::new(), 0);
        for (field, steps, on_failure) in
            [("steps", self.usual, false), ("on_failure", self.on_failure, true)]
        {
            for (index, step) in steps.iter().enumerate() {
                let place = || format!("{field}[{index}]");
                let step = step.as_object().ok_or_else(|| {
                    Fields::wrong_type(&place(), "a table with an `action`", step)
                })?;
                let prepare = async {
                    let mut step = read_step(step, adapter)?;
                    let take = |(reading, own): &mut (Reading, _)| {
                        contained_now(|| {
                            reading.take((&*adapter.adapter, *own), &mut step, on_failure)
                        })?
                    };
                    let directions = runbook.as_mut().map(take).transpose()?;
                    let (action, arguments) =
                        prepare_directed(adapter, settings, step, directions.as_ref()).await?;
                    all_directions.extend(directions);
                    bytes += arguments.len();
                    at_most("bytes in the mission", bytes, MISSION_BYTES_MAX)
                        .map(|()| (action, arguments))
                };
                prepared.push(prepare.await.map_err(|error: Error| error.within(place()))?);
            }
        }
        runbook.map_or(Ok(()), |(reading, _)| reading.finish(&all_directions)).map(|()| prepared)
    }
}

pub(super) fn read_step(step: &Map<String, Value>, adapter: &Registered) -> Result<Step> {
    let mut arguments = step.clone();
    let capability = match arguments.remove("action") {
        Some(Value::String(action)) => {
            adapter.capability(&action).map_err(|error| error.within("action"))?
        }
        Some(other) => return Err(Fields::wrong_type("action", "text in quotes", &other)),
        None => {
            let first = adapter.profile.capabilities.first().map_or("", Name::as_str);
            return Err(match step.keys().find(|name| nearest(name, ["action"]).is_some()) {
                Some(slip) => {
                    Error::not_one_of("unknown_field", "field", slip, ["action"]).within(slip)
                }
                None => Fields::missing("action", &format!("\"{first}\"")),
            });
        }
    };
    Ok(Step::new(capability, arguments, true))
}

/// The step's action, and its prepared arguments as JSON.
pub(crate) async fn prepare_step(
    adapter: &Registered,
    settings: &Settings,
    step: Step,
) -> Result<(Action, String)> {
    prepare_directed(adapter, settings, step, None).await
}

async fn prepare_directed(
    adapter: &Registered,
    settings: &Settings,
    step: Step,
    directions: Option<&Directions>,
) -> Result<(Action, String)> {
    let capability = step.capability.clone();
    let mut prepared = contained(adapter.adapter.prepare(settings, step)).await??;
    directions.inspect(|it| it.add_to(&mut prepared.arguments));
    let arguments = sorted_json(&Value::Object(prepared.arguments));
    at_most("bytes in the step", arguments.len(), MISSION_BYTES_MAX)?;
    at_most(
        "bytes in the program's name",
        prepared.program.as_ref().map_or(0, String::len),
        NAME_BYTES_MAX,
    )?;
    Ok((Action { capability, program: prepared.program }, arguments))
}
