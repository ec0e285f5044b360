//! Whether a mission fits a standing approval.

use checkrein_events::content::Plan;
use checkrein_events::event::{ArgumentLimit, ArgumentRule, StandingTerms, StepFit, StepRule};
use checkrein_events::{Shape, Terms, visible};
use checkrein_projections::Spending;
use serde_json::Value;

/// Why something does not fit, for a person to read.
type Misfit = String;

/// How each step of a mission fits `standing`, of which the present period has used `spent`.
pub(super) fn fit(
    standing: &StandingTerms,
    spent: &Spending,
    terms: &Terms,
    plan: &Plan,
) -> Result<Vec<StepFit>, Misfit> {
    let Shape::Fixed(actions) = &terms.shape else {
        return Err("its steps are picked later".into());
    };
    if terms.pilot {
        return Err("it is a pilot".into());
    }
    if standing.exact && actions.len() != standing.rules.len() {
        return Err(format!(
            "the signed plan has {} steps, and this has {}",
            standing.rules.len(),
            actions.len()
        ));
    }
    let mut steps = Vec::new();
    for (index, (action, arguments)) in actions.iter().zip(&plan.arguments).enumerate() {
        let arguments = serde_json::from_str(arguments).unwrap_or_default();
        let rules = standing.rules.iter().enumerate();
        let rules = rules.filter(|(number, rule)| {
            rule.action == action.capability && (!standing.exact || *number == index)
        });
        let tried = rules.map(|(rule, it)| {
            fit_step(it, &arguments).map(|values| StepFit { rule: rule as u32, values })
        });
        // The first rule that fits is the one that pays. If none fits, the first says why.
        let found = tried.reduce(|first, next| first.or_else(|why| next.map_err(|_| why)));
        let found = found
            .unwrap_or_else(|| Err(format!("`{}` is not among its actions", action.capability)));
        steps.push(found.map_err(|why| format!("in step {}, {why}", index + 1))?);
    }
    check_room(standing, spent, &steps).map(|()| steps)
}

fn check_room(standing: &StandingTerms, spent: &Spending, steps: &[StepFit]) -> Result<(), Misfit> {
    let mut after = spent.clone();
    after.add(standing, steps);
    if let Some(count) = standing.count.filter(|count| after.count > *count) {
        return Err(format!(
            "it would bring this period's count to {}, and the limit is {count}",
            after.count
        ));
    }
    for (&(rule, index), used) in &after.totals {
        if let Some(ArgumentRule { path, limit: ArgumentLimit::Between { total: Some(total), .. } }) =
            standing.rules.get(rule).and_then(|it| it.arguments.get(index))
            && used > total
        {
            return Err(format!(
                "it would bring this period's total of {} to {used}, and the limit is {total}",
                named(path)
            ));
        }
    }
    Ok(())
}

fn named(path: &[impl AsRef<str>]) -> String {
    format!("`{:.100}`", visible(&Vec::from_iter(path.iter().map(AsRef::as_ref)).join(".")))
}

fn fit_step(rule: &StepRule, arguments: &Value) -> Result<Vec<i64>, Misfit> {
    check_listed(rule, arguments, &mut Vec::new())?;
    rule.arguments.iter().map(|argument| fit_argument(argument, arguments)).collect()
}

/// Checks that all of `value`, which is at `path`, is under some limit.
fn check_listed<'a>(
    rule: &StepRule,
    value: &'a Value,
    path: &mut Vec<&'a str>,
) -> Result<(), Misfit> {
    let begins_here =
        |it: &&ArgumentRule| it.path.get(..path.len()).is_some_and(|start| start == &path[..]);
    let listed = rule.arguments.iter().find(begins_here);
    match value.as_object() {
        _ if listed.is_some_and(|it| it.path.len() == path.len()) => Ok(()),
        Some(fields) if listed.is_some() || path.is_empty() => {
            fields.iter().try_for_each(|(name, inner)| {
                path.push(name);
                check_listed(rule, inner, path).map(|()| _ = path.pop())
            })
        }
        _ => Err(format!("{} is not among its arguments", named(path))),
    }
}

fn fit_argument(
    ArgumentRule { path, limit }: &ArgumentRule,
    arguments: &Value,
) -> Result<i64, Misfit> {
    let (value, name) =
        (path.iter().try_fold(arguments, |table, name| table.get(name)), named(path));
    match (limit, value) {
        (ArgumentLimit::Any, _) => Ok(0),
        (_, None) => Err(format!("{name} is missing")),
        (ArgumentLimit::OneOf(allowed), Some(value)) => {
            let index = allowed
                .iter()
                .position(|it| serde_json::from_str::<Value>(it).is_ok_and(|it| it == *value));
            index
                .map(|index| index as i64)
                .ok_or_else(|| format!("{name} is not one of the values that were signed"))
        }
        (&ArgumentLimit::Between { min, max, .. }, Some(value)) => match whole_number(value) {
            Some(number) if (min..=max).contains(&number) => Ok(number),
            Some(number) => Err(format!("{name} is {number}, which is not from {min} to {max}")),
            None => Err(format!("{name} is not a whole number from {min} to {max}")),
        },
        _ => Err(format!("{name} has a kind of limit that this release does not know")),
    }
}

/// A command's arguments are all text, so plain digits count too. Any other spelling could be read as another number.
fn whole_number(value: &Value) -> Option<i64> {
    let from_text =
        |text: &str| text.parse().ok().filter(|number: &i64| number.to_string() == text);
    value.as_i64().or_else(|| from_text(value.as_str()?))
}
