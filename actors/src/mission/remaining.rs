//! The steps that a mission did not get to, as a new mission.

use std::collections::BTreeMap;

use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Code, Error, MissionId, Principal, Result, format_duration};
use checkrein_projections::view::{MissionState, MissionView, StepView};
use serde_json::{Map, Value, json};

use crate::account;
use crate::errors::present;
use crate::limits::TITLE_BYTES_MAX;
use crate::runbook::{Directions, last_line};
use crate::services::Services;

/// The request key under which `by` proposes what is left of `mission`. It is a new one only if no earlier one has sent anything.
pub(crate) fn key_for_remaining(
    services: &Services,
    by: &Principal,
    mission: MissionId,
) -> Result<String> {
    let mut attempt = 0;
    loop {
        attempt += 1;
        let key = format!("remaining-{mission}-{attempt}");
        let Some(position) = services.log.read(|rows| rows.answer_to(by, &key))? else {
            return Ok(key);
        };
        let next =
            super::outline(services, present(services.log.record(position)?.event.mission())?)?;
        if !next.state.is_over() || next.state == MissionState::Succeeded {
            return Ok(key);
        }
        if next.receipts.iter().any(|it| it.outcome != Outcome::NotSent) {
            let (mission, next) = (mission.short(), next.mission.short());
            let hint = format!("For what is left now: checkrein run --remaining {next}");
            return Err(Error::refused(
                "already_continued",
                format!("mission {next} has gone on from mission {mission}"),
                hint,
            ));
        }
    }
}

/// The mission file of what is left of `mission`, and the directory that it is for if it names no account.
pub(crate) async fn remaining(
    services: &Services,
    mission: MissionId,
) -> Result<(Value, Option<String>)> {
    let mut view = super::view(services, mission).await?;
    if let Some(quarantine) = services.query(|query| query.quarantine_by(mission))? {
        let message = format!(
            "what is left of mission {} is not known until {} is reconciled",
            mission.short(),
            quarantine.what()
        );
        return Err(Code::Quarantined.error(message, quarantine.hint));
    }
    let account = account::view(services, &view.account)?;
    let profile = &services.adapter(account.adapter.as_str())?.profile;
    let read = |step: &StepView| {
        serde_json::from_value(step.arguments.clone()?.into())
            .ok()
            .filter(|_| profile.runbook_fields.is_some())
    };
    let directions: Vec<Option<Directions>> = view.steps.iter().map(read).collect();
    for receipt in &mut view.receipts {
        // A mission's view leaves output out once there is a lot of it.
        if directions
            .get(receipt.turn as usize - 1)
            .is_some_and(|it| it.as_ref().is_some_and(|it| it.output.is_some()))
        {
            let turn = receipt.turn;
            *receipt =
                present(services.query_content(|query| query.receipt(mission, turn)).await?)?;
        }
    }
    let directory = profile
        .directory_setting
        .filter(|_| view.own_grant)
        .and_then(|it| account.settings.get(it));
    Ok((draft(&view, &directions)?, directory.cloned()))
}

/// The index of the first step that is not known to have been done.
fn first_left(view: &MissionView, usual_steps: usize) -> Result<usize> {
    let refuse = |why: &str, hint: &str| {
        Err(Error::refused(
            "nothing_remains",
            format!("mission {} {why}", view.mission.short()),
            hint,
        ))
    };
    let was_applied = view.reconciliation.as_ref().is_some_and(|it| it.outcome == Finding::Applied);
    let first = view.receipts.last().map_or(0, |last| {
        // After an unknown stop, an operator's finding also settles a step that the stop interrupted.
        let is_done = last.outcome == Outcome::Succeeded
            || was_applied && matches!(last.outcome, Outcome::Unknown | Outcome::Interrupted);
        last.turn as usize - usize::from(!is_done)
    });
    match view.state {
        _ if view.bounds.is_some() => {
            refuse("is open, so it has no list of steps", "Propose a new one.")
        }
        state if !state.is_over() => refuse("is not over", "Let it end, or stop it."),
        _ if view.steps.iter().any(|step| step.arguments.is_none()) => {
            refuse("no longer has its plan", "Propose its file again.")
        }
        _ if view.receipts.last().is_some_and(|last| last.turn as usize > usual_steps) => refuse(
            "went on to its steps for a failure, which may have undone the others",
            "Propose its file again.",
        ),
        state if state == MissionState::Succeeded || first >= usual_steps => {
            refuse("has no step left", "There is nothing more to do.")
        }
        _ => Ok(first),
    }
}

fn draft(view: &MissionView, directions: &[Option<Directions>]) -> Result<Value> {
    let is_on_failure = |index: &usize| directions[*index].as_ref().is_some_and(|it| it.on_failure);
    let usual_steps = (0..directions.len()).find(is_on_failure).unwrap_or(directions.len());
    if view.relayed.is_some() || directions.iter().flatten().any(|step| step.attached) {
        let message = format!(
            "mission {} stands for one call or command, which only its caller can repeat",
            view.mission.short()
        );
        return Err(Error::refused(
            "nothing_remains",
            message,
            "Have it made again, under a new key if it had one.",
        ));
    }
    let first = first_left(view, usual_steps)?;
    // A service was stopped with its mission, and the steps that are left still need it.
    let is_left =
        |index: &usize| *index >= first || directions[*index].as_ref().is_some_and(|it| it.service);
    let mut outputs = BTreeMap::new();
    for (index, step) in directions.iter().enumerate().take(first) {
        let receipt = view
            .receipts
            .iter()
            .find(|it| it.turn as usize == index + 1 && it.outcome == Outcome::Succeeded);
        let text = receipt
            .map(|it| it.stdout.as_ref().and_then(|it| it.text.as_deref()).unwrap_or_default());
        let value = text.and_then(|text| last_line(text.as_bytes()).ok());
        outputs.extend(step.as_ref().and_then(|it| it.name.as_ref()).map(|name| (name, value)));
    }
    let (mut lists, mut parameters) = ([Vec::new(), Vec::new()], None::<Map<String, Value>>);
    for index in (0..directions.len()).filter(is_left) {
        let mut step = view.steps[index].arguments.clone().unwrap_or_default();
        if let Some(Directions { patterns, values, .. }) = &directions[index] {
            Directions::remove_derived_from(&mut step);
            // Even an empty table of parameters says that the mission's braces are placeholders.
            patterns.iter().for_each(|_| _ = parameters.get_or_insert_default());
            for (name, pattern) in patterns.iter().flatten() {
                // The output of a step that is done becomes a parameter. It has no value if nobody saw that step end.
                let value = values.get(name).map(Option::as_deref).or(outputs.get(name).copied());
                parameters.get_or_insert_default().extend(
                    value.map(|value| (name.clone(), json!({"pattern": pattern, "value": value}))),
                );
            }
        }
        step.insert("action".into(), view.steps[index].action.as_str().into());
        lists[usize::from(is_on_failure(&index))].push(step);
    }
    let title = format!(
        "The rest of {}: {}",
        view.mission.short(),
        view.title.as_deref().unwrap_or_default()
    );
    let [steps, on_failure] = lists;
    Ok(json!({
        "title": title[..title.floor_char_boundary(TITLE_BYTES_MAX)],
        "account": (!view.own_grant).then_some(&view.account),
        "deadline": format_duration(view.deadline.since(view.proposed_at).max(std::time::Duration::from_secs(1))),
        "pilot": view.pilot,
        "parameters": parameters,
        "steps": steps,
        "on_failure": (!on_failure.is_empty()).then_some(on_failure),
    }))
}
