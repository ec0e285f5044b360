//! Whether what a mission drew on a standing approval is within its bounds. Audits and proofs both ask this.

use checkrein_events::Action;
use checkrein_events::content::Plan;
use checkrein_events::event::{ArgumentLimit, StandingTerms, StepFit, StepRule};
use checkrein_events::parts::from_json;
use serde_json::Value;

/// Checks the values that `fits` records against `terms`, and against the `plan` itself unless that has been erased.
pub(crate) fn check_steps(
    terms: &StandingTerms,
    actions: &[Action],
    fits: &[StepFit],
    plan: Option<&Plan>,
) -> Result<(), String> {
    if fits.len() != actions.len() || terms.exact && fits.len() != terms.rules.len() {
        return Err("it does not account for each of the steps".into());
    }
    for (index, (action, fit)) in actions.iter().zip(fits).enumerate() {
        let (number, rule) = (index + 1, terms.rules.get(fit.rule as usize));
        let rule = rule.filter(|it| {
            it.action == action.capability && (!terms.exact || fit.rule as usize == index)
        });
        let Some(rule) = rule.filter(|it| it.arguments.len() == fit.values.len()) else {
            return Err(format!("step {number} is not of the rule that it names"));
        };
        if !rule.arguments.iter().zip(&fit.values).all(|(it, value)| is_within(&it.limit, *value)) {
            return Err(format!("step {number} has a value beyond its limit"));
        }
        let arguments =
            plan.map(|plan| plan.arguments.get(index).and_then(|it| from_json(it.as_bytes()).ok()));
        if arguments.is_some_and(|it| it.is_none_or(|it| !is_as_recorded(rule, fit, it))) {
            return Err(format!(
                "the arguments of step {number} are not the values that were recorded"
            ));
        }
    }
    Ok(())
}

fn is_within(limit: &ArgumentLimit, value: i64) -> bool {
    match *limit {
        ArgumentLimit::Any => true,
        ArgumentLimit::OneOf(ref values) => {
            usize::try_from(value).is_ok_and(|index| index < values.len())
        }
        ArgumentLimit::Between { min, max, total } => {
            min <= value && value <= max && (total.is_none() || value >= 0)
        }
        _ => false,
    }
}

/// Takes each listed argument out of `arguments`. Each must have its recorded value, and nothing else may be left.
fn is_as_recorded(rule: &StepRule, fit: &StepFit, mut arguments: Value) -> bool {
    for (argument, recorded) in rule.arguments.iter().zip(&fit.values) {
        let taken = take(&mut arguments, &argument.path);
        let same = match &argument.limit {
            ArgumentLimit::Any => true,
            ArgumentLimit::OneOf(values) => {
                taken.is_some()
                    && taken
                        == values
                            .get(*recorded as usize)
                            .and_then(|it| from_json(it.as_bytes()).ok())
            }
            _ => taken.is_some_and(|it| {
                it.as_i64() == Some(*recorded) || it.as_str() == Some(&recorded.to_string())
            }),
        };
        if !same {
            return false;
        }
    }
    arguments.as_object().is_some_and(|left| left.is_empty())
}

/// Removes the value at `path`, and any table on the way that is then empty.
fn take(table: &mut Value, path: &[String]) -> Option<Value> {
    let ((name, rest), fields) = (path.split_first()?, table.as_object_mut()?);
    if rest.is_empty() {
        return fields.remove(name);
    }
    let inner = fields.get_mut(name)?;
    let taken = take(inner, rest);
    if inner.as_object().is_some_and(|it| it.is_empty()) {
        fields.remove(name);
    }
    taken
}
