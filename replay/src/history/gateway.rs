//! The missions that stand for writes through a gateway.

use checkrein_events::event::MissionRelayed;
use checkrein_events::{Envelope, MissionId, Principal};

use super::History;
use crate::findings::{Findings, require};

impl History {
    pub(super) fn relay(&mut self, at: &Envelope, event: &MissionRelayed, out: &mut Findings) {
        let Some(mission) = self.missions.unsettled(event.mission, out) else { return };
        let agent = at.by.as_ref().and_then(Principal::agent);
        let is_own = agent.is_some() && agent == mission.agent.as_ref();
        require!(out, is_own, Lifecycle, "it was relayed by someone other than its agent");
        require!(out, mission.started == 0, Lifecycle, "it was relayed after it had started");
        if let Some(session) = event.session {
            self.sessions.check_begun_by(session, agent, out);
        }
    }

    pub(super) fn deliver_answer(&mut self, id: MissionId, out: &mut Findings) {
        let is_over = self.missions.maybe_settled(id, out).is_none();
        require!(out, is_over, Lifecycle, "its answer was delivered before it had ended");
    }
}
