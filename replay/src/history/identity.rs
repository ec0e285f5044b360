//! Whose work an agent may touch.

use checkrein_events::{Envelope, MissionId, Name, Principal};

use super::History;
use crate::findings::{Findings, require};

impl History {
    pub(super) fn check_agent(&self, at: &Envelope, id: Option<MissionId>, out: &mut Findings) {
        if matches!(at.by, Some(Principal::Agent(_)))
            && let Some(mission) = id.and_then(|id| self.missions.live.get(&id))
        {
            check_own_work(at, mission.agent.as_ref(), out);
        }
    }
}

/// If an agent asked for the event, checks that the work is its own. `owner` is `None` for an operator's work.
pub(super) fn check_own_work(at: &Envelope, owner: Option<&Name>, out: &mut Findings) {
    if let Some(Principal::Agent(agent)) = &at.by {
        let owns = owner == Some(agent);
        require!(out, owns, AgentIdentity, "agent `{agent}` acted on someone else's work");
    }
}

/// Checks that `agent` itself asked for the event. Not even an operator may speak for it.
pub(super) fn check_asked_by(at: &Envelope, agent: &Name, out: &mut Findings) {
    let own = at.by.as_ref().and_then(Principal::agent) == Some(agent);
    require!(out, own, AgentIdentity, "its agent, `{agent}`, did not ask for this");
}

/// An owner as a message shows it.
pub(super) fn describe_owner(agent: Option<&Name>) -> String {
    agent.map_or("the operator".into(), |agent| format!("agent `{agent}`"))
}
