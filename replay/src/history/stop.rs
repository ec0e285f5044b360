//! Requests to stop one piece of work, and stop-all.

use checkrein_events::event::StopRequested;
use checkrein_events::{Envelope, Kind, MissionId, Position, Subject};

use super::History;
use super::state::{Mission, Phase};
use crate::Rule;
use crate::findings::{Findings, require, require_lasting};

#[derive(Default)]
pub(super) struct Dispatch {
    pub version: Position,
    pub stopped: bool,
    /// The position of the latest stop-all, or 0.
    last_stop: Position,
}

impl Dispatch {
    pub fn stop(&mut self, position: Position) {
        (self.stopped, self.last_stop) = (true, position);
    }

    pub fn check_running(&self, out: &mut Findings) {
        let stop_all = self.last_stop;
        require_lasting!(out, !self.stopped, StopAll, "dispatch was stopped at event {stop_all}");
    }

    /// Checks that no stop of any kind has reached a mission that intends a turn.
    pub fn check_unstopped(&self, mission: &Mission, out: &mut Findings) {
        let (tombstone, stop_all) = (mission.stop_version, self.last_stop);
        require!(out, tombstone == 0, Stop, "the mission was stopped at event {tombstone}");
        require!(out, !mission.turns.interrupted, Stop, "a stop had interrupted an earlier turn");
        self.check_running(out);
        require!(
            out,
            self.stopped || stop_all <= mission.started,
            StopAll,
            "the stop-all at event {stop_all} reached this mission, and resuming revives none"
        );
    }
}

impl History {
    /// There is nothing to remember here: `link_stream` has already set the mission's `stop_version`.
    pub(super) fn request_stop(&mut self, event: &StopRequested, out: &mut Findings) {
        self.accounts.named(&event.account, out);
        if let Some(mission) = self.missions.maybe_settled(event.mission, out) {
            mission.check_account(&event.account, out);
        }
    }

    pub(super) fn request_work_stop(
        &mut self,
        at: &Envelope,
        subject: Subject,
        out: &mut Findings,
    ) {
        match subject.kind() {
            Kind::ToolCall(call) => self.stop_call(at, call, out),
            Kind::Session(session) => self.stop_session(at, session, out),
            Kind::Research(research) => self.stop_research(at, research, out),
            Kind::Actor(_) => out.flag(Rule::Stop, "an actor has nothing running to stop".into()),
            Kind::Mission(_) | Kind::Task(_) => {
                out.flag(
                    Rule::Stop,
                    "missions and tasks are stopped by events of their own".into(),
                );
            }
        }
    }

    pub(super) fn settle_stop(&mut self, id: MissionId, out: &mut Findings) {
        if let Some(Mission { phase, .. }) = self.missions.maybe_settled(id, out) {
            let over = *phase == Phase::Rejected;
            require!(out, over, Stop, "its stop was settled while it was {}", phase.describe());
        }
    }
}
