//! An account's lanes. `None` stands for the whole account, which overlaps each of them.

use std::collections::BTreeMap;

use checkrein_events::Event;
use checkrein_events::event::LaneChosen;

use super::History;
use super::state::Phase;
use crate::findings::{Findings, require};

const LANE_BYTES_MAX: usize = 200;

pub(super) type Lane = Option<String>;

/// The entries of the lanes that overlap `lane`.
pub(super) fn overlapping<'a, T>(
    by_lane: &'a BTreeMap<Lane, T>,
    lane: &Lane,
) -> Vec<(&'a Lane, &'a T)> {
    match lane {
        Some(_) => [&None, lane].into_iter().filter_map(|it| by_lane.get_key_value(it)).collect(),
        None => by_lane.iter().collect(),
    }
}

impl History {
    pub(super) fn choose_lane(&mut self, event: LaneChosen, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let fits = (1..=LANE_BYTES_MAX).contains(&event.lane.len());
        require!(out, fits, Lease, "a lane's name is 1 to {LANE_BYTES_MAX} bytes");
        let in_time = matches!(mission.phase, Phase::Approved | Phase::Suspended);
        require!(out, in_time, Lease, "it chose a lane when it was {}", mission.phase.describe());
        if in_time {
            (mission.lane, self.missions.about_to_start) = (Some(event.lane), Some(event.mission));
        }
    }

    /// Checks that a mission which has chosen a lane is started at once.
    pub(super) fn check_lane_is_entered(&mut self, event: &Event, out: &mut Findings) {
        let Some(id) = self.missions.about_to_start.take() else { return };
        let starts = matches!(event, Event::MissionStarted(started) if started.mission == id);
        // An archive may end between the two.
        let may_be_cut = matches!(event, Event::WriterStarted(_));
        require!(
            out,
            starts || may_be_cut,
            Lease,
            "mission {id} chose a lane, and was not started"
        );
    }
}
