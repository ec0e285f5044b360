//! The missions that stand for writes through a gateway.

use checkrein_events::event::MissionRelayed;
use checkrein_events::{Envelope, MissionId, Principal};

use super::History;
use super::state::Phase;
use crate::findings::{Findings, require};

impl History {
    pub(super) fn relay(&mut self, at: &Envelope, event: &MissionRelayed, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let agent = at.by.as_ref().and_then(Principal::agent);
        let is_own = agent.is_some() && agent == mission.agent.as_ref();
        require!(out, is_own, Lifecycle, "it was relayed by someone other than its agent");
        let is_unsent =
            matches!(mission.phase, Phase::Proposed | Phase::Approved | Phase::Suspended);
        require!(
            out,
            is_unsent,
            Lifecycle,
            "it was relayed when it was {}",
            mission.phase.describe()
        );
        if let Some(session) = event.session {
            self.sessions.check_begun_by(session, agent, out);
        }
    }

    pub(super) fn deliver_answer(&mut self, id: MissionId, out: &mut Findings) {
        let mission = self.missions.maybe_settled(id, out);
        let is_over = mission.is_none_or(|it| it.phase == Phase::Rejected);
        require!(out, is_over, Lifecycle, "its answer was delivered before it had ended");
    }
}
