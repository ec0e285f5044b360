//! A mission's page, once it is past being a proposal.

use askama::Template;
use checkrein_actors::api::OutputSoFar;
use checkrein_events::Result;
use checkrein_projections::view::{
    MissionState, MissionView, ReceiptView, ReconciliationView, StepView,
};

use super::colours::Coloured;
use super::words::*;
use super::{Section, View};
use crate::console::json::output_so_far;
use crate::console::visit::Visit;

/// A timeline shows this many of the latest turns, and this many of the steps to come.
const TURNS_SHOWN: usize = 50;
const LIVE_LINES: usize = 200;

#[derive(Template)]
#[template(path = "mission.html")]
struct Mission {
    mission: Box<MissionView>,
    so_far: Option<OutputSoFar>,
}

impl Mission {
    fn earlier_turns(&self) -> usize {
        self.mission.receipts.len().saturating_sub(TURNS_SHOWN)
    }

    fn latest_turns(&self) -> &[ReceiptView] {
        &self.mission.receipts[self.earlier_turns()..]
    }

    fn steps_passed(&self) -> usize {
        self.mission.receipts.last().map_or(0, |last| last.turn as usize)
    }

    fn unsent(&self) -> &[StepView] {
        self.mission.steps.get(self.steps_passed()..).unwrap_or_default()
    }

    fn next_steps(&self) -> &[StepView] {
        self.unsent().get(..TURNS_SHOWN).unwrap_or(self.unsent())
    }

    /// Whether to offer the steps that it did not get to. The runtime may still refuse them, and says why.
    fn has_steps_left(&self) -> bool {
        let MissionView { state, steps, relayed, reconciliation, erased, .. } = &*self.mission;
        let is_settled = matches!(state, MissionState::Failed | MissionState::Stopped)
            || reconciliation.is_some();
        is_settled && steps.len() > 1 && relayed.is_none() && !erased
    }

    /// The end of each stream that `turn` has written to, if it is the one in flight.
    fn written_so_far(&self, turn: &ReceiptView) -> Vec<String> {
        let so_far = self.so_far.iter().filter(|it| it.turn == turn.turn);
        let streams = so_far.flat_map(|it| [&it.stdout, &it.stderr]).filter(|it| !it.is_empty());
        streams.map(|text| text.last_lines(LIVE_LINES)).collect()
    }

    fn reconciliation(&self) -> Option<&ReconciliationView> {
        self.mission.receipts.last()?.reconciliation.as_ref()
    }
}

pub(super) async fn page_of(visit: &Visit, mission: Box<MissionView>) -> Result<View> {
    let is_sending = mission.receipts.last().is_some_and(|turn| turn.in_flight);
    let so_far = if is_sending { output_so_far(visit, mission.mission).await } else { None };
    View::new(Section::Missions, mission.title.brief(), &Mission { mission, so_far })
}
