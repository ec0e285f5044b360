//! What to record next for a mission.

use checkrein_events::event::{
    AccountQuarantined, Cause, Cessation, Ending, LaneChosen, LeaseTaken, MissionEnded,
    MissionStarted, MissionSuspended, Outcome, StepScreened, Stop, TurnEnded, TurnIntended,
};
use checkrein_events::{Action, Content, Draft, Entropy, Name, Shape, Timestamp};

use super::run::{Clearance, Flight, Order, Run, StopProgress};
use crate::append::Append;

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
    } else if now >= clearance.expires && finished(run, clearance).is_none() {
        Some(clearance.expiry_cause())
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

fn outcome_draft(run: &Run, entropy: &dyn Entropy) -> Option<Draft> {
    let Flight::Landed(outcome, report) = &run.flight else { return None };
    let ended = TurnEnded { mission: run.mission, turn: run.logged.turns, outcome: *outcome };
    Some(Draft::new(ended).with(Content::seal(entropy.bytes(), report)))
}

/// How the mission ends by itself, if it has come to that. A turn that expiry held back does not end it by itself.
fn finished(run: &Run, clearance: &Clearance) -> Option<Ending> {
    let shape = &clearance.terms.shape;
    let spent = run.logged.turns >= shape.turns_max();
    match (last_outcome(run)?, shape) {
        (Outcome::Succeeded, _) if spent => Some(Ending::Succeeded),
        (Outcome::Failed, Shape::Fixed(_)) => Some(Ending::Failed),
        (Outcome::Failed, Shape::Open { .. }) if spent => Some(Ending::Failed),
        _ => None,
    }
}

fn go_on(run: &Run, clearance: &Clearance, first: bool, entropy: &dyn Entropy) -> Append {
    let (mission, shape) = (run.mission, &clearance.terms.shape);
    let mut append = Append::facts(outcome_draft(run, entropy));
    let refused = last_outcome(run) == Some(Outcome::NotSent)
        && (matches!(shape, Shape::Fixed(_)) || run.logged.turns >= shape.turns_max());
    if let Some(ending) = finished(run, clearance).or(refused.then_some(Ending::Failed)) {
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
    let intent = |action: &Action| TurnIntended {
        mission: run.mission,
        turn: run.logged.turns + 1,
        action: action.clone(),
        relied_on: clearance.versions,
    };
    match (&clearance.terms.shape, &run.order) {
        (Shape::Fixed(steps), _) => {
            steps.get(run.logged.turns as usize).map(intent).map(Draft::new)
        }
        (Shape::Open { .. }, Some(Order::Step { action, arguments, asked, .. })) => {
            Some(asked.answer(intent(action)).with(Content::seal(entropy.bytes(), arguments)))
        }
        (Shape::Open { .. }, _) => None,
    }
}

fn wind_up(run: &Run, stop: &StopProgress, account: &Name, entropy: &dyn Entropy) -> Vec<Draft> {
    let mission = run.mission;
    let outcome_unknown = matches!(run.flight, Flight::Landed(Outcome::Unknown, _));
    let Some((cessation, evidence)) = &stop.cessation else {
        // An unknown outcome waits, so that it is never in the log without its quarantine.
        return Vec::from_iter(outcome_draft(run, entropy).filter(|_| !outcome_unknown));
    };
    let mut drafts = Vec::from_iter(outcome_draft(run, entropy));
    let ending = if outcome_unknown || *cessation == Cessation::Unknown {
        let turn = outcome_unknown.then_some(run.logged.turns);
        drafts.push(Draft::new(AccountQuarantined { account: account.clone(), mission, turn }));
        Ending::Unknown
    } else {
        let own_ending = run.clearance.as_ref().and_then(|clearance| finished(run, clearance));
        own_ending.filter(|ending| *ending == Ending::Succeeded).unwrap_or(Ending::Stopped)
    };
    let stop = Some(Stop { cause: stop.cause, began: stop.began, cessation: *cessation });
    let evidence = Content::seal(entropy.bytes(), evidence);
    drafts.push(Draft::new(MissionEnded { mission, ending, stop }).with(evidence));
    drafts
}
