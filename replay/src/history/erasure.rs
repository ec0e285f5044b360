//! The beginning and end of an erasure.

use checkrein_events::event::{ErasureBegun, WorkErasureBegun};
use checkrein_events::{Envelope, Kind, MissionId, Position, Subject};

use super::History;
use super::state::Phase;
use crate::Rule;
use crate::findings::{Findings, require};

const WRONG_EVENT: &str = "missions and research turns are erased by events of their own";

impl History {
    pub(super) fn begin_erasure(
        &mut self,
        at: &Envelope,
        event: &ErasureBegun,
        out: &mut Findings,
    ) {
        let ErasureBegun { mission: id, account, positions } = event;
        // An expired mission is not over until its end is recorded, because the clock could be set back.
        if let Some(mission) = self.missions.maybe_settled(*id, out) {
            mission.check_account(account, out);
            let (over, phase) = (mission.phase == Phase::Rejected, mission.phase.describe());
            require!(out, over, Erasure, "it was erased while it was {phase}");
        }
        let needed = self.accounts.named(account, out).quarantine_by(*id).is_some();
        require!(out, !needed, Erasure, "it was erased while `{account}` was quarantined for it");
        check_positions(at, positions, out);
        let first = self.erasures.insert(*id, at.position).is_none() && at.previous_in_stream == 0;
        require!(out, first, Erasure, "the mission's erasure had already begun");
    }

    pub(super) fn finish_erasure(&mut self, id: MissionId, out: &mut Findings) {
        let open = self.erasures.remove(&id).is_some();
        require!(out, open, Erasure, "no erasure of the mission was under way");
    }

    pub(super) fn begin_work_erasure(
        &mut self,
        at: &Envelope,
        event: &WorkErasureBegun,
        out: &mut Findings,
    ) {
        let begun = match event.subject.kind() {
            Kind::ToolCall(call) => self.begin_call_erasure(at, call),
            Kind::Session(session) => self.begin_session_erasure(at, session),
            Kind::Task(task) => self.tasks.begin_erasure(task),
            Kind::Actor(actor) => self.actors.begin_erasure(actor, at),
            Kind::Mission(_) | Kind::Research(_) => Err(WRONG_EVENT),
        };
        out.flag_error(Rule::Erasure, begun);
        check_positions(at, &event.positions, out);
    }

    pub(super) fn finish_work_erasure(
        &mut self,
        at: &Envelope,
        subject: Subject,
        out: &mut Findings,
    ) {
        let finished = match subject.kind() {
            Kind::ToolCall(call) => self.finish_call_erasure(call),
            Kind::Session(session) => self.sessions.finish_erasure(session, at),
            Kind::Task(task) => self.tasks.finish_erasure(task),
            Kind::Actor(actor) => self.actors.finish_erasure(actor, at),
            Kind::Mission(_) | Kind::Research(_) => Err(WRONG_EVENT),
        };
        out.flag_error(Rule::Erasure, finished);
    }
}

pub(super) fn check_positions(at: &Envelope, positions: &[Position], out: &mut Findings) {
    let ordered =
        [&0].into_iter().chain(positions).chain([&at.position]).is_sorted_by(|a, b| a < b);
    require!(out, ordered, Erasure, "its positions are not ascending and earlier than itself");
}
