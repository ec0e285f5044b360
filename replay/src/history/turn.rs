//! Intents and their outcomes.

use checkrein_events::event::{Outcome, TurnEnded, TurnIntended};
use checkrein_events::{Action, Envelope, Name, Position, Shape, Timestamp};

use super::History;
use super::scope::{Scope, describe};
use super::state::Mission;
use crate::Rule;
use crate::findings::{Findings, require};

/// What a mission may do.
pub(super) enum AllowedSteps {
    Fixed(Vec<Action>),
    Open { turns_max: u32, bounds: Scope },
}

impl From<Shape> for AllowedSteps {
    fn from(shape: Shape) -> Self {
        match shape {
            Shape::Fixed(steps) => Self::Fixed(steps),
            Shape::Open { turns, capabilities, programs } => {
                Self::Open { turns_max: turns, bounds: Scope::new(capabilities, programs) }
            }
        }
    }
}

/// What a mission has done.
#[derive(Default)]
pub(super) struct Turns {
    /// The number of the latest turn.
    pub count: u32,
    pub open: Option<OpenTurn>,
    /// The latest turn that ended without succeeding.
    pub last_unsuccessful: Option<u32>,
    pub interrupted: bool,
    /// The turn whose outcome is unknown.
    pub unknown: Option<u32>,
}

pub(super) struct OpenTurn {
    pub number: u32,
    epoch: u64,
    intended: Timestamp,
    capability: Name,
}

impl History {
    pub(super) fn intend_turn(&mut self, at: &Envelope, event: TurnIntended, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let TurnIntended { turn, action, relied_on, .. } = event;
        check_sequence(mission, turn, out);
        mission.runbook.check_sent(turn, self.latest_arguments.take(), out);
        check_step(mission, turn, &action, out);
        self.dispatch.check_unstopped(mission, out);

        let deadline = mission.deadline;
        require!(out, at.time < deadline, Expiry, "the deadline had passed at {deadline}");
        if let Some(approval) = mission.approval {
            let expires = approval.expires;
            require!(out, at.time < expires, Expiry, "the approval had expired at {expires}");
            // A missing grant was reported with the approval.
            if let Some(grant) = self.grants.get_mut(approval.grant) {
                grant.check_live(at.time, out);
                grant.check_action(&action, out);
                check_version("grant", relied_on.grant, grant.version, out);
            }
        } else {
            out.flag(Rule::Approval, "a turn was intended without an approval".into());
        }
        check_version("mission", relied_on.mission, mission.review_version, out);
        check_version("stop", relied_on.stop, mission.stop_version, out);
        check_version("dispatch", relied_on.dispatch, self.dispatch.version, out);

        let account = self.accounts.named(&mission.account, out);
        let to_certify = (!mission.pilot).then_some(&action.capability);
        account.check_ready((&mission.account, &mission.lane), at.epoch, to_certify, out);
        let holds = account.holders.get(&mission.lane) == Some(&event.mission);
        require!(out, holds, Lease, "a turn was intended without the lease");
        if let Some(lease) = &mission.lease {
            require!(
                out,
                lease.epoch == at.epoch,
                Restart,
                "its lease dates from before a restart"
            );
        }
        mission.turns.count = turn;
        mission.turns.open = Some(OpenTurn {
            number: turn,
            epoch: at.epoch,
            intended: at.time,
            capability: action.capability,
        });
    }

    pub(super) fn end_turn(&mut self, at: &Envelope, event: &TurnEnded, out: &mut Findings) {
        let TurnEnded { mission: id, turn, outcome } = *event;
        let Some(mission) = self.missions.unsettled(id, out) else { return };
        let Some(OpenTurn { number, epoch, intended, capability }) = mission.turns.open.take()
        else {
            return out.flag(Rule::TurnOrder, format!("turn {turn} ended, but no turn was open"));
        };
        require!(out, turn == number, TurnOrder, "turn {turn} ended, but turn {number} was open");
        require!(
            out,
            epoch == at.epoch || outcome == Outcome::Unknown,
            Restart,
            "turn {number} was open across a restart, so its outcome can only be unknown"
        );
        if let Some(lease) = mission.lease.as_mut().filter(|_| outcome != Outcome::NotSent) {
            lease.last_sent = Some(intended);
        }
        if outcome != Outcome::Succeeded {
            mission.turns.last_unsuccessful = Some(number);
        }
        match outcome {
            Outcome::Succeeded if mission.pilot => {
                self.accounts
                    .named(&mission.account, out)
                    .pilot_successes
                    .insert((id, number), capability);
            }
            Outcome::Interrupted => mission.turns.interrupted = true,
            Outcome::Unknown => mission.turns.unknown = Some(number),
            Outcome::Succeeded | Outcome::Failed | Outcome::NotSent => {}
        }
    }
}

fn check_sequence(Mission { turns, runbook, .. }: &Mission, turn: u32, out: &mut Findings) {
    if let Some(OpenTurn { number, .. }) = turns.open {
        out.flag(Rule::TurnOrder, format!("turn {turn} was intended with turn {number} open"));
    }
    let next = u64::from(turns.count) + 1;
    let may_pass_over =
        runbook.first_on_failure.is_some_and(|first| turn >= first) && turn > turns.count;
    require!(
        out,
        u64::from(turn) == next || may_pass_over,
        TurnOrder,
        "turn {turn} came where turn {next} belongs"
    );
    require!(out, turns.unknown.is_none(), Quarantine, "turn {turn} follows an unknown outcome");
}

fn check_step(mission: &Mission, turn: u32, action: &Action, out: &mut Findings) {
    match &mission.allowed {
        AllowedSteps::Fixed(steps) => {
            let count = steps.len();
            require!(out, turn as usize <= count, Budget, "turn {turn} exceeds its {count} steps");
            if let Some(step) = turn.checked_sub(1).and_then(|index| steps.get(index as usize)) {
                require!(
                    out,
                    action == step,
                    Action,
                    "turn {turn} uses {}, but the approved step uses {}",
                    describe(action),
                    describe(step)
                );
            }
            let (usual, unsuccessful) =
                (mission.usual_steps(count), mission.turns.last_unsuccessful);
            if (usual + 1..=count).contains(&(turn as usize)) {
                let is_due = unsuccessful.is_some_and(|it| it as usize <= usual);
                require!(
                    out,
                    is_due,
                    Action,
                    "turn {turn} is for a failure, and does not follow a known failure of a usual step"
                );
            } else {
                require!(
                    out,
                    unsuccessful.is_none(),
                    Action,
                    "turn {turn} follows a step that did not succeed"
                );
            }
        }
        AllowedSteps::Open { turns_max, bounds } => {
            require!(
                out,
                turn <= *turns_max,
                Budget,
                "turn {turn} exceeds its budget of {turns_max}"
            );
            let within = bounds.admits(action);
            require!(out, within, Action, "{} is outside the approved bounds", describe(action));
        }
    }
}

fn check_version(stream: &str, named: Position, actual: Position, out: &mut Findings) {
    require!(
        out,
        named == actual,
        ReliedOn,
        "it relied on version {named} of the {stream} stream, which was at {actual}"
    );
}
