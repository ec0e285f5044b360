//! What to record next for a mission.

use checkrein_events::event::{
    AccountQuarantined, Cause, Cessation, Ending, LaneChosen, LeaseTaken, MissionEnded,
    MissionStarted, MissionSuspended, Outcome, ServiceLeftUp, StepScreened, Stop, TurnEnded,
    TurnIntended,
};
use checkrein_events::{Action, Content, Draft, Entropy, Name, Shape, Timestamp};

use super::run::{Clearance, Flight, Order, Run, StopProgress};
use crate::append::Append;
use crate::input::sorted_json;
use crate::runbook::Directions;

/// Where a mission stands with its lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Waiting,
    /// It holds the lease, or may take it.
    First,
    /// It would be first, but for a quarantine.
    Barred,
}

/// Whether a quarantine sends the mission back to being approved, so that it can be started again once its lane is free.
pub(super) fn can_step_back(run: &Run) -> bool {
    run.lane.is_some() && run.logged.turns == 0
}

/// Why a mission that is not yet stopping must stop now, if it must.
pub(super) fn must_stop(run: &Run, place: Place, now: Timestamp) -> Option<Cause> {
    let clearance = run.clearance.as_ref().filter(|_| run.stop.is_none())?;
    if run.breached {
        Some(Cause::Protection)
    } else if matches!(run.flight, Flight::Landed(Outcome::Unknown, _)) {
        Some(Cause::UnknownOutcome)
    } else if now >= clearance.expires && !has_finished(run, clearance) {
        Some(clearance.expiry_cause())
    } else if run.services().next().is_some() && own_ending(run, clearance).is_some() {
        Some(Cause::StepsOver)
    } else if place == Place::Barred && !can_step_back(run) {
        Some(Cause::Quarantined)
    } else {
        None
    }
}

/// What to record for `run`, which has nothing else being recorded. It is empty while there is only waiting to do.
pub(super) fn next(run: &Run, account: &Name, first: bool, entropy: &dyn Entropy) -> Append {
    if matches!(run.flight, Flight::Out) {
        return Append::default();
    }
    match (&run.stop, &run.clearance) {
        (Some(stop), _) => Append::facts(wind_up(run, stop, account, entropy)),
        (None, Some(clearance)) => go_on(run, clearance, first, entropy),
        (None, None) => Append::facts([Draft::new(MissionSuspended { mission: run.mission })]),
    }
}

fn last_outcome(run: &Run) -> Option<Outcome> {
    match run.flight {
        Flight::Landed(outcome, _) => Some(outcome),
        Flight::Out => None,
        Flight::None => run.logged.last_outcome,
    }
}

fn outcome_drafts(run: &Run, entropy: &dyn Entropy) -> Vec<Draft> {
    let Flight::Landed(outcome, report) = &run.flight else { return Vec::new() };
    let (mission, turn) = (run.mission, run.logged.turns);
    let ended = Draft::new(TurnEnded { mission, turn, outcome: *outcome })
        .with(Content::seal(entropy.bytes(), report));
    [ended]
        .into_iter()
        .chain(run.landed_stays_up.then(|| Draft::new(ServiceLeftUp { mission, turn })))
        .collect()
}

/// How many of a mission's fixed steps are not for a failure.
fn usual_steps(clearance: &Clearance) -> u32 {
    Directions::before_failure_steps(&clearance.directions)
        .unwrap_or(clearance.terms.shape.turns_max())
}

/// The number of the fixed step to take next, if there is one.
///
/// A step for a failure is passed over if it uses the output of a step that has given none, since that did nothing to undo.
fn next_step(run: &Run, clearance: &Clearance) -> Option<u32> {
    let (latest, usual) = (run.logged.turns, usual_steps(clearance));
    let from = match last_outcome(run) {
        None | Some(Outcome::Succeeded) if latest <= usual => {
            return (latest < usual).then_some(latest + 1);
        }
        Some(Outcome::Succeeded) => latest + 1,
        Some(Outcome::Failed | Outcome::NotSent) if latest <= usual => usual + 1,
        _ => return None,
    };
    let has_values = |step: &u32| {
        clearance.directions_of(*step).is_some_and(|it| it.values_with(&run.outputs).is_some())
    };
    (from..=clearance.terms.shape.turns_max()).find(has_values)
}

/// How the mission ends by itself, if it has come to that.
fn own_ending(run: &Run, clearance: &Clearance) -> Option<Ending> {
    let (shape, outcome) = (&clearance.terms.shape, last_outcome(run)?);
    let is_over = match shape {
        Shape::Fixed(_) => next_step(run, clearance).is_none(),
        Shape::Open { turns, .. } => run.logged.turns >= *turns,
    };
    match outcome {
        _ if !is_over => None,
        Outcome::Succeeded if run.logged.turns <= usual_steps(clearance) => Some(Ending::Succeeded),
        Outcome::Succeeded | Outcome::Failed | Outcome::NotSent => Some(Ending::Failed),
        Outcome::Interrupted | Outcome::Unknown => None,
    }
}

/// Whether it is over whatever the time. A turn that was not sent may have been held back by the expiry itself.
fn has_finished(run: &Run, clearance: &Clearance) -> bool {
    last_outcome(run) != Some(Outcome::NotSent) && own_ending(run, clearance).is_some()
}

fn go_on(run: &Run, clearance: &Clearance, first: bool, entropy: &dyn Entropy) -> Append {
    let mission = run.mission;
    let mut append = Append::facts(outcome_drafts(run, entropy));
    if let Some(ending) = own_ending(run, clearance) {
        append.facts.push(Draft::new(MissionEnded { mission, ending, stop: None }));
        return append;
    }
    if let Some(Order::Finish(asked)) = &run.order {
        append.facts.push(asked.answer(MissionEnded {
            mission,
            ending: Ending::Succeeded,
            stop: None,
        }));
        return append;
    }
    if let Some(Order::Start(asked)) = &run.order {
        let account = clearance.terms.account.clone();
        append
            .decisions
            .extend(run.lane.clone().map(|lane| Draft::new(LaneChosen { mission, lane })));
        append.decisions.push(asked.answer(MissionStarted { mission, account }));
    }
    if first && !run.logged.leased {
        append.decisions.push(Draft::new(LeaseTaken { mission }));
    }
    if first {
        append.decisions.extend(screening_draft(run, clearance));
        append.decisions.extend(intent_draft(run, clearance, entropy));
    }
    if !append.decisions.is_empty() {
        (append.guards, append.before) = (clearance.guards(), Some(clearance.expires));
    }
    append
}

fn screening_draft(run: &Run, clearance: &Clearance) -> Option<Draft> {
    let Some(Order::Step { screening: Some(screening), asked, .. }) = &run.order else {
        return None;
    };
    Some(asked.aside(StepScreened {
        account: clearance.terms.account.clone(),
        mission: Some(run.mission),
        turn: Some(run.logged.turns + 1),
        screening: screening.clone(),
    }))
}

fn intent_draft(run: &Run, clearance: &Clearance, entropy: &dyn Entropy) -> Option<Draft> {
    let intent = |turn, action: &Action| TurnIntended {
        mission: run.mission,
        turn,
        action: action.clone(),
        relied_on: clearance.versions,
    };
    match (&clearance.terms.shape, &run.order) {
        (Shape::Fixed(steps), _) => {
            let turn = next_step(run, clearance)?;
            let sent = clearance.filled(turn, &run.outputs).map(|it| sorted_json(&it.into()));
            let draft = Draft::new(intent(turn, steps.get(turn as usize - 1)?));
            Some(draft.with(sent.map(|sent| Content::seal(entropy.bytes(), &sent))))
        }
        (Shape::Open { .. }, Some(Order::Step { action, arguments, asked, .. })) => Some(
            asked
                .answer(intent(run.logged.turns + 1, action))
                .with(Content::seal(entropy.bytes(), arguments)),
        ),
        (Shape::Open { .. }, _) => None,
    }
}

fn wind_up(run: &Run, stop: &StopProgress, account: &Name, entropy: &dyn Entropy) -> Vec<Draft> {
    let mission = run.mission;
    let outcome_unknown = matches!(run.flight, Flight::Landed(Outcome::Unknown, _));
    let Some((cessation, evidence)) = &stop.cessation else {
        // An unknown outcome waits, so that it is never in the log without its quarantine.
        return if outcome_unknown { Vec::new() } else { outcome_drafts(run, entropy) };
    };
    let mut drafts = outcome_drafts(run, entropy);
    let ending = if outcome_unknown || *cessation == Cessation::Unknown {
        let turn = outcome_unknown.then_some(run.logged.turns);
        drafts.push(Draft::new(AccountQuarantined { account: account.clone(), mission, turn }));
        Ending::Unknown
    } else {
        let own = run.clearance.as_ref().and_then(|clearance| own_ending(run, clearance));
        own.filter(|ending| *ending == Ending::Succeeded || stop.cause == Cause::StepsOver)
            .unwrap_or(Ending::Stopped)
    };
    let stop = Some(Stop { cause: stop.cause, began: stop.began, cessation: *cessation });
    let evidence = Content::seal(entropy.bytes(), evidence);
    drafts.push(Draft::new(MissionEnded { mission, ending, stop }).with(evidence));
    drafts
}
