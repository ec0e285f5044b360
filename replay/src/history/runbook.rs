//! A runbook's steps for a failure, its services, and the values that were put into its steps.

use checkrein_events::content::Plan;
use checkrein_events::event::{FailureStepsNamed, ServiceLeftUp};
use checkrein_events::{Content, Envelope};
use serde_json::Value;

use super::History;
use super::state::{Mission, Phase};
use super::turn::AllowedSteps;
use crate::findings::{Findings, require};
use crate::{Rule, filled};

/// What is kept of a mission's runbook.
#[derive(Default)]
pub(super) struct Runbook {
    /// The number of its first step for a failure.
    pub first_on_failure: Option<u32>,
    pub has_service: bool,
    /// Its plan, if that is there and may have placeholders.
    plan: Option<Content>,
}

impl Runbook {
    pub fn with(plan: Option<&Content>) -> Self {
        let has_patterns =
            |plan: &&Content| memchr::memmem::find(plan.bytes(), b"\"patterns\":").is_some();
        // A copy, so that it does not keep alive the whole page that it was read with.
        let plan =
            plan.filter(has_patterns).map(|it| Content::from_stored(it.bytes().to_vec().into()));
        Self { plan, ..Self::default() }
    }

    /// Checks the arguments that the intent of a fixed step says were `sent`, if they are there.
    pub fn check_sent(&self, turn: u32, sent: Option<Content>, out: &mut Findings) {
        let Some((plan, sent)) = self.plan.as_ref().and_then(|it| it.open::<Plan>().ok()).zip(sent)
        else {
            return;
        };
        let planned =
            plan.arguments.get((turn as usize).wrapping_sub(1)).map_or("", String::as_str);
        if let Err(why) = filled::check(planned, &sent.open::<String>().unwrap_or_default()) {
            out.flag(Rule::Action, format!("in turn {turn}, {why}"));
        }
    }
}

impl Mission {
    /// How many of its fixed `steps` are not for a failure.
    pub fn usual_steps(&self, steps: usize) -> usize {
        self.runbook
            .first_on_failure
            .map_or(steps, |first| steps.min(first.saturating_sub(1) as usize))
    }
}

impl History {
    pub(super) fn name_failure_steps(
        &mut self,
        at: &Envelope,
        event: &FailureStepsNamed,
        out: &mut Findings,
    ) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let in_time = mission.phase == Phase::Proposed
            && at.previous_in_stream.saturating_add(1) == at.position;
        let is_first = mission.runbook.first_on_failure.replace(event.first).is_none()
            && mission.signatures.is_empty();
        require!(
            out,
            in_time && is_first,
            Lifecycle,
            "its steps for a failure were not named as it was proposed"
        );
        let first = event.first as usize;
        let fits = matches!(&mission.allowed, AllowedSteps::Fixed(steps) if (2..=steps.len()).contains(&first));
        let is_marked = |step: &String| {
            serde_json::from_str::<Value>(step).is_ok_and(|it| it["on_failure"] == true)
        };
        let agrees = |plan: Plan| {
            (1..).zip(&plan.arguments).all(|(number, step)| is_marked(step) == (number >= first))
        };
        let plan = self.latest_plan.as_ref().and_then(|it| it.open().ok());
        require!(
            out,
            fits && plan.is_none_or(agrees),
            Action,
            "its plan's steps for a failure do not begin at step {first}"
        );
    }

    pub(super) fn leave_service_up(&mut self, event: &ServiceLeftUp, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let (turns, turn) = (&mission.turns, event.turn);
        let has_succeeded = turns.count == turn
            && turn > 0
            && turns.open.is_none()
            && turns.last_unsuccessful != Some(turn);
        require!(
            out,
            has_succeeded,
            TurnOrder,
            "turn {turn} left a service up, but had not just succeeded"
        );
        mission.runbook.has_service = true;
    }
}
