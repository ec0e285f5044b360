//! A standing approval as its author wrote it, checked and turned into the terms that they sign.

use std::time::Duration;

use checkrein_adapters::Fields;
use checkrein_events::event::{ArgumentLimit, ArgumentRule, StandingTerms, StepRule};
use checkrein_events::{
    Action, Error, GrantId, Name, Principal, Result, codec, parse_duration, visible,
};
use serde_json::{Map, Value};

use crate::account;
use crate::input::{at_most, check_nesting, sorted_json};
use crate::limits::{NESTING_MAX, STANDING_BYTES_MAX, STEPS_MAX, TITLE_BYTES_MAX};
use crate::mission::spec::read_deadline;
use crate::mission::steps::{Steps, read_step};
use crate::runbook::{VALUES, Values};
use crate::services::{Registered, Services};

const FIELDS: &[&str] = &[
    "title",
    "account",
    "agent",
    "expires",
    "period",
    "count",
    "actions",
    "steps",
    "parameters",
    "on_failure",
];
const LIMITS: &[&str] = &["any", "one_of", "min", "max", "total"];

fn bad(message: impl Into<String>, hint: &str) -> Error {
    Error::input("bad_standing", message, hint)
}

fn table_of<'a>(value: &'a Value, name: &str) -> Result<&'a Map<String, Value>> {
    value.as_object().ok_or_else(|| Fields::wrong_type(name, "a table of names and values", value))
}

/// The terms that `document` asks for, under a new id.
pub(crate) async fn draft(
    services: &Services,
    by: &Principal,
    document: &Value,
) -> Result<StandingTerms> {
    check_nesting(document)?;
    let (fields, now) = (Fields::new(table_of(document, "standing")?, FIELDS)?, services.now());
    let name = |field: &str| {
        fields
            .text(field)?
            .map(|it| it.trim().parse::<Name>())
            .transpose()
            .map_err(|error| error.within(field))
    };
    let account = name("account")?.ok_or_else(|| Fields::missing("account", "\"NAME\""))?;
    crate::grant::check_caller(services, by, Some(&account))?;
    let account =
        account::named(services, by, &account).map_err(|error| error.within("account"))?;
    let adapter = services.adapter(account.adapter.as_str())?;
    let expires = fields.text("expires")?.ok_or_else(|| Fields::missing("expires", "\"30d\""))?;
    let expires = read_deadline(expires, now).map_err(|error| error.within("expires"))?;
    let period = fields
        .text("period")?
        .map(parse_duration)
        .transpose()
        .map_err(|error| error.within("period"))?;
    let (field, listed) = match (fields.list("actions")?, fields.list("steps")?) {
        (Some(actions @ [_, ..]), None) if Steps::runbook_field(fields).is_none() => {
            ("actions", actions)
        }
        (None, Some(steps @ [_, ..])) => ("steps", steps),
        _ => {
            let hint = "Add an [[actions]] table for each action with its limits, or else the [[steps]] of one exact plan.";
            return Err(
                bad("a standing approval has either actions or steps", hint).within("actions")
            );
        }
    };
    at_most(field, listed.len(), STEPS_MAX).map_err(|error| error.within(field))?;
    let exact = field == "steps";
    let rules = if exact {
        // The adapter prepares them as it will a mission's, which fixes any pinned files.
        let steps = Steps::read(listed, fields)?
            .prepare(adapter, &account.settings, Values::MayBeOpen)
            .await?;
        steps.into_iter().map(|step| exact_rule(step, adapter)).collect()
    } else {
        let rule = |(index, entry)| {
            let place = format!("actions[{index}]");
            action_rule(adapter, table_of(entry, &place)?).map_err(|error| error.within(place))
        };
        listed.iter().enumerate().map(rule).collect::<Result<_>>()?
    };
    let terms = StandingTerms {
        log: services.log_id.get(),
        standing: GrantId::new(now, &*services.entropy),
        title: fields
            .text("title")?
            .filter(|it| !it.trim().is_empty())
            .unwrap_or("Untitled standing approval")
            .into(),
        account: account.account,
        agent: name("agent")?,
        rules,
        exact,
        count: fields.count("count")?,
        period_ms: period.unwrap_or(expires.since(now)).as_millis() as u64,
        expires,
    };
    check_terms(&terms).map(|()| terms)
}

/// The rule that only this very step fits. A runbook's parameter that is left open can have any value, since the step's
/// pattern for it is fixed, and no mission is proposed whose values do not match its patterns.
fn exact_rule((action, arguments): (Action, String), adapter: &Registered) -> StepRule {
    let exactly = |value: &Value| ArgumentLimit::OneOf(vec![sorted_json(value)]);
    let mut rules = Vec::new();
    for (name, value) in serde_json::from_str::<Map<String, Value>>(&arguments).unwrap_or_default()
    {
        match value
            .as_object()
            .filter(|_| name == VALUES && adapter.profile.runbook_fields.is_some())
        {
            Some(values) => rules.extend(values.iter().map(|(parameter, value)| ArgumentRule {
                path: vec![name.clone(), parameter.clone()],
                limit: if value.is_null() { ArgumentLimit::Any } else { exactly(value) },
            })),
            None => rules.push(ArgumentRule { path: vec![name], limit: exactly(&value) }),
        }
    }
    StepRule { action: action.capability, arguments: rules }
}

fn action_rule(adapter: &Registered, entry: &Map<String, Value>) -> Result<StepRule> {
    let (step, mut arguments) = (read_step(entry, adapter)?, Vec::new());
    read_limits(&step.arguments, &[], &mut arguments)?;
    Ok(StepRule { action: step.capability, arguments })
}

fn read_limits(
    table: &Map<String, Value>,
    outer: &[String],
    found: &mut Vec<ArgumentRule>,
) -> Result<()> {
    for (name, value) in table {
        let path = [outer, std::slice::from_ref(name)].concat();
        // An argument that is itself called `max` has a table for its value, and a limit does not.
        let is_limit = |it: &Map<String, Value>| {
            it.iter().any(|(key, value)| LIMITS.contains(&key.as_str()) && !value.is_object())
        };
        let limit = match value.as_object() {
            Some(inner) if is_limit(inner) => {
                read_limit(inner).map_err(|error| error.within(name))?
            }
            Some(inner) if !inner.is_empty() => {
                read_limits(inner, &path, found).map_err(|error| error.within(name))?;
                continue;
            }
            _ => ArgumentLimit::OneOf(vec![sorted_json(value)]),
        };
        found.push(ArgumentRule { path, limit });
    }
    Ok(())
}

fn read_limit(table: &Map<String, Value>) -> Result<ArgumentLimit> {
    let fields = Fields::new(table, LIMITS)?;
    let whole = |name| {
        fields
            .value(name)
            .map(|it| it.as_i64().ok_or_else(|| Fields::wrong_type(name, "a whole number", it)))
            .transpose()
    };
    let limit = match (
        fields.flag("any")?,
        fields.list("one_of")?,
        (whole("min")?, whole("max")?, fields.count("total")?),
    ) {
        (Some(true), None, (None, None, None)) => ArgumentLimit::Any,
        (None, Some(values), (None, None, None)) => {
            ArgumentLimit::OneOf(values.iter().map(sorted_json).collect())
        }
        (None, None, (min, max, total)) if max.is_some() || total.is_some() => {
            let max = max.or(total.map(|total| total.try_into().unwrap_or(i64::MAX))).unwrap_or(0);
            ArgumentLimit::Between { min: min.unwrap_or(0), max, total }
        }
        _ => {
            return Err(bad(
                "this is not one limit",
                "Write one of: { any = true }, { one_of = [\"a\", \"b\"] }, { min = 1, max = 1000, total = 5000 }.",
            ));
        }
    };
    check_limit(&limit).map(|()| limit)
}

fn check_limit(limit: &ArgumentLimit) -> Result<()> {
    match limit {
        ArgumentLimit::OneOf(values) if values.is_empty() => {
            Err(bad("no value is one of an empty list", "List at least one."))
        }
        ArgumentLimit::OneOf(values)
            if values.iter().any(|it| serde_json::from_str::<Value>(it).is_err()) =>
        {
            Err(bad("a value in the list is not JSON", "Draft it again."))
        }
        ArgumentLimit::Between { min, max, .. } if min > max => {
            Err(bad(format!("no number is from {min} to {max}"), "`min` is 0 unless you give it."))
        }
        ArgumentLimit::Between { min: ..0, total: Some(_), .. } => Err(bad(
            "a negative number could win a total back",
            "With a `total`, make `min` 0 or more.",
        )),
        _ => Ok(()),
    }
}

/// Checks terms that may have been made anywhere.
pub(super) fn check_terms(terms: &StandingTerms) -> Result<()> {
    at_most("bytes in the title", terms.title.len(), TITLE_BYTES_MAX)
        .map_err(|error| error.within("title"))?;
    at_most("bytes in the standing approval", codec::encode(terms).len(), STANDING_BYTES_MAX)?;
    if terms.count == Some(0) {
        return Err(bad("a count of 0 would cover nothing", "Give 1 or more, or leave it out.")
            .within("count"));
    }
    if terms.rules.is_empty() || Duration::from_millis(terms.period_ms) < Duration::from_secs(1) {
        return Err(bad(
            "a standing approval has at least one rule, and a period of at least 1s",
            "Correct it.",
        )
        .within("period"));
    }
    for rule in &terms.rules {
        let mut paths = Vec::from_iter(rule.arguments.iter().map(|it| &it.path));
        paths.sort();
        let overlap =
            paths.windows(2).find(|pair| pair[1].starts_with(pair[0])).map(|pair| pair[0]);
        if let Some(path) =
            overlap.or(paths.iter().copied().find(|it| !(1..=NESTING_MAX).contains(&it.len())))
        {
            return Err(bad(
                format!("`{:.100}` is not one argument with one limit", visible(&path.join("."))),
                "Draft it again.",
            ));
        }
        rule.arguments.iter().try_for_each(|it| check_limit(&it.limit))?;
    }
    Ok(())
}
