//! A mission as its author wrote it, checked and turned into terms and a plan.

use std::time::Duration;

use checkrein_adapters::{Fields, Settings, Step};
use checkrein_events::content::Plan;
use checkrein_events::{Error, GrantId, Name, Result, Shape, Timestamp, parse_duration};
use checkrein_projections::view::{BoundsView, StepView};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::steps::{Steps, read_step};
use crate::input::{at_most, check_nesting, check_programs};
use crate::limits::{STEPS_MAX, TITLE_BYTES_MAX, TURNS_MAX};
use crate::runbook::Values;
use crate::services::Registered;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(24 * 3_600);

/// A mission whose outline is sound. Its steps are for its account's adapter to judge.
pub(super) struct Spec<'a> {
    pub title: &'a str,
    pub account: Option<Name>,
    pub deadline: Timestamp,
    pub pilot: bool,
    body: Body<'a>,
}

enum Body<'a> {
    Steps(Steps<'a>),
    Bounds(&'a Map<String, Value>),
}

impl<'a> Spec<'a> {
    pub fn read(mission: &'a Value, now: Timestamp) -> Result<Self> {
        check_nesting(mission)?;
        let object = mission
            .as_object()
            .ok_or_else(|| Fields::wrong_type("mission", "a table of names and values", mission))?;
        let fields = Fields::new(
            object,
            &[
                "title",
                "account",
                "deadline",
                "pilot",
                "steps",
                "bounds",
                "parameters",
                "on_failure",
                "$schema",
            ],
        )?;
        let title = fields.text("title")?.filter(|title| !title.trim().is_empty());
        let title = title.unwrap_or("Untitled mission");
        at_most("bytes in the title", title.len(), TITLE_BYTES_MAX)
            .map_err(|error| error.within("title"))?;
        let account = fields.text("account")?.map(|name| name.trim().parse::<Name>());
        let deadline = match fields.value("deadline") {
            None => Ok(now.plus(DEFAULT_DEADLINE)),
            Some(Value::String(text)) => {
                read_deadline(text, now).map_err(|error| error.within("deadline"))
            }
            Some(other) => {
                Err(Fields::wrong_type("deadline", "a duration in quotes, like \"10m\"", other))
            }
        };
        let body = match (fields.list("steps")?, fields.table("bounds")?) {
            (Some(steps @ [_, ..]), None) => Body::Steps(Steps::read(steps, fields)?),
            (None, Some(_)) if let Some(field) = Steps::runbook_field(fields) => {
                let message = format!("an open mission cannot have `{field}`");
                return Err(Error::input(
                    "bad_runbook",
                    message,
                    "Give it fixed steps in place of its bounds.",
                )
                .within(field));
            }
            (None, Some(bounds)) => Body::Bounds(bounds),
            (Some(_), Some(_)) => {
                let message = "a mission has fixed steps or bounds, not both";
                return Err(Error::input("steps_and_bounds", message, "Take one of them out.")
                    .within("bounds"));
            }
            _ => {
                let hint = "Add a [[steps]] table for each step, or [bounds] for steps that an agent picks.";
                return Err(
                    Error::input("no_steps", "the mission has no steps", hint).within("steps")
                );
            }
        };
        Ok(Self {
            title,
            account: account.transpose().map_err(|error| error.within("account"))?,
            deadline: deadline?,
            pilot: fields.flag("pilot")?.unwrap_or(false),
            body,
        })
    }

    /// The fixed steps that can be read, each with its index. Preparing them names the fault in any other.
    pub fn steps(&self, adapter: &Registered) -> impl Iterator<Item = (usize, Step)> {
        let steps = match self.body {
            Body::Steps(steps) => steps.usual,
            Body::Bounds(_) => &[],
        };
        let read = |(index, step): (usize, &Value)| {
            Some((index, read_step(step.as_object()?, adapter).ok()?))
        };
        steps.iter().take(STEPS_MAX).enumerate().filter_map(read)
    }

    /// Has the adapter check each step and fix whatever it leaves open.
    pub async fn prepare(
        &self,
        adapter: &Registered,
        settings: &Settings,
    ) -> Result<(Shape, Plan)> {
        let (shape, arguments) = match self.body {
            Body::Steps(steps) => {
                let (actions, arguments) =
                    steps.prepare(adapter, settings, Values::Required).await?.into_iter().unzip();
                (Shape::Fixed(actions), arguments)
            }
            Body::Bounds(bounds) => {
                (read_bounds(bounds, adapter).map_err(|e| e.within("bounds"))?, Vec::new())
            }
        };
        Ok((shape, Plan { title: self.title.to_owned(), arguments }))
    }
}

/// A duration from now, or a time.
pub(super) fn read_deadline(text: &str, now: Timestamp) -> Result<Timestamp> {
    if text.trim().as_bytes().get(4) != Some(&b'-') {
        return Ok(now.plus(parse_duration(text)?));
    }
    let deadline: Timestamp = text.parse()?;
    if deadline <= now {
        let message = format!("the deadline {deadline} has passed");
        return Err(Error::input(
            "deadline_passed",
            message,
            "Give a later time, or a duration like 10m.",
        ));
    }
    Ok(deadline)
}

fn read_bounds(bounds: &Map<String, Value>, adapter: &Registered) -> Result<Shape> {
    let fields = Fields::new(bounds, &["turns", "actions", "programs"])?;
    let turns = fields.count("turns")?.ok_or_else(|| Fields::missing("turns", "40"))?;
    let turns = u32::try_from(turns)
        .ok()
        .filter(|turns| (1..=TURNS_MAX).contains(turns))
        .ok_or_else(|| {
            let message =
                format!("the turn budget is {turns}, and it must be from 1 to {TURNS_MAX}");
            Error::input("bad_budget", message, "Longer work can go in several missions.")
                .within("turns")
        })?;
    let example =
        || format!("[\"{}\"]", adapter.profile.capabilities.first().map_or("", Name::as_str));
    let actions = fields.texts("actions")?.filter(|actions| !actions.is_empty());
    let mut capabilities = Vec::new();
    for (index, action) in
        actions.ok_or_else(|| Fields::missing("actions", &example()))?.into_iter().enumerate()
    {
        capabilities
            .push(adapter.capability(action).map_err(|e| e.within(format!("actions[{index}]")))?);
    }
    capabilities.sort_unstable();
    capabilities.dedup();
    let programs: Option<Vec<String>> =
        fields.texts("programs")?.map(|names| names.into_iter().map(Into::into).collect());
    programs.as_deref().map_or(Ok(()), check_programs).map_err(|error| error.within("programs"))?;
    Ok(Shape::Open { turns, capabilities, programs })
}

/// A mission that policy would allow now, and of which nothing was recorded or sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Checked {
    /// Always true, so that this is not taken for a mission.
    pub dry_run: bool,
    /// What it is for.
    pub title: String,
    /// The account that it would act on.
    pub account: Name,
    /// That account's settings.
    pub settings: Settings,
    /// When it would have to be over.
    pub deadline: Timestamp,
    /// The grant that it would run under, or `None` if its approval would bring one.
    pub grant: Option<GrantId>,
    /// Its fixed steps.
    pub steps: Vec<StepView>,
    /// An open mission's bounds.
    pub bounds: Option<BoundsView>,
}
