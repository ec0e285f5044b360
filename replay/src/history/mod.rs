//! Rules that depend on earlier events, one file for each topic.
//!
//! An event changes the state even when it breaks a rule. Later events are then judged against the state that the
//! writer had, so one fault does not cause a trail of further violations.

mod account;
mod calculation;
mod calls;
mod ending;
mod erasure;
mod gateway;
mod grant;
mod host;
mod identity;
mod keys;
mod lanes;
mod lease;
mod policy;
mod quarantine;
mod read;
mod recent;
mod refusal;
mod research;
mod restore;
mod review;
mod roles;
mod runbook;
mod salvage;
mod scope;
mod session;
mod standing;
mod state;
mod stop;
mod streams;
mod tool_call;
mod turn;

use checkrein_events::{Envelope, Event, MissionId, Position};
pub(crate) use state::History;

use self::refusal::Refusals;
use crate::Rule;
use crate::examine::{Notes, key_change, tool_approval};
use crate::findings::Findings;

impl History {
    /// Checks the signatures whose statements include something that only an earlier event holds.
    pub fn check_signatures(&self, at: &Envelope, event: &Event, notes: &mut Notes) {
        key_change(event, at, self.key_events(), notes);
        if let Event::ToolCallApproved(approved) = event
            && let Some(digest) = self.call_digest(approved.call)
        {
            tool_approval(approved, at, digest, notes);
        }
    }

    /// Takes the work that was pruned up to `position` as forgotten. It was over, but later events may have erased it.
    pub fn forget_through(&mut self, position: Position) {
        self.missions.any_pruned = true;
        self.research.forget_through(position);
        self.sessions.forget_through(position);
        self.calls.forget_through(position);
        self.refusals.forget_through(position);
        self.restoring.forget_pruned();
    }

    /// Checks `event`, which is about `mission`, and then remembers it.
    #[warn(clippy::wildcard_enum_match_arm)]
    pub fn apply(
        &mut self,
        at: &Envelope,
        event: Event,
        mission: Option<MissionId>,
        out: &mut Findings,
    ) {
        self.link_stream(at, &event, out);
        self.check_agent(at, mission, out);
        self.check_restoring(at, &event, out);
        self.check_roles(at, &event, out);
        self.check_lane_is_entered(&event, out);
        match event {
            // Logins, leases and turns each remember their epoch, so they need no clearing.
            Event::WriterStarted(event) => {
                self.node = event.node.map(Into::into);
                self.refusals = Refusals::default();
            }
            // The work that a shutdown stops records its own end.
            Event::ShutdownRequested(_) => {}
            Event::OperatorAdded(event) => self.keys.add_first(&event, out),
            Event::OperatorEndorsed(event) => self.keys.endorse(&event, out),
            Event::OperatorRevoked(event) => self.keys.revoke(&event, out),
            Event::RoleAssigned(event) => self.keys.note_other(Some(&event.signed), out),
            Event::TokenIssued(_) | Event::TokenRevoked(_) => self.keys.note_other(None, out),
            Event::LogRestored(event) => self.restore(at, &event, out),
            Event::ContentLost(event) => self.leave_out(at, &event.positions, out),
            Event::ErasureCarried(event) => self.leave_out(at, &event.positions, out),
            Event::EventsLost(event) => self.lose_events(at, &event, out),
            Event::RequestKeysCarried(_) => self.check_salvaging(at, out),
            Event::RevocationCarried(event) => {
                self.check_salvaging(at, out);
                self.keys.carry_revocation(event.key, out);
            }
            Event::AccountQuarantined(event) if event.mission == MissionId::NONE => {
                self.quarantine_for_gap(at, &event, out);
            }
            Event::AccountEnrolled(event) => self.enrol(at, event, out),
            Event::AccountConnected(event) => {
                let account = self.accounts.named(&event.account, out);
                account.connected_in = Some(at.epoch);
                // The operator has confirmed that the previous controller has stopped.
                account.quarantines.values_mut().for_each(|it| it.ceased |= !it.restored);
            }
            Event::AccountDisconnected(event) => {
                self.accounts.named(&event.account, out).connected_in = None;
            }
            Event::CapabilityCertified(event) => self.certify(event, out),
            Event::AccountQuarantined(event) => self.quarantine(at, &event, out),
            Event::RestObserved(event) => self.observe_rest(&event, out),
            Event::AccountReconciled(event) => self.reconcile(at, &event, out),
            Event::GrantIssued(event) => self.issue_grant(at, event, out),
            Event::GrantRevoked(event) => self.grants.end(event.grant, "was revoked"),
            Event::GrantExpired(event) => self.grants.end(event.grant, "has expired"),
            Event::MissionProposed(event) => self.propose(at, event, out),
            Event::MissionApproved(event) => self.approve(at, &event, out),
            Event::MissionSigned(event) => self.sign(&event, out),
            Event::StandingApproved(event) => self.approve_standing(at, event, out),
            Event::StandingSpent(event) => self.spend(at, &event, out),
            Event::StandingRevoked(event) => self.standing.end(event.standing, out),
            Event::MissionCovered(event) => self.cover(at, &event, out),
            Event::MissionRejected(event) => self.reject(event.mission, out),
            Event::FailureStepsNamed(event) => self.name_failure_steps(at, &event, out),
            Event::ServiceLeftUp(event) => self.leave_service_up(&event, out),
            Event::LaneChosen(event) => self.choose_lane(event, out),
            Event::MissionStarted(event) => self.start(at, &event, out),
            Event::LeaseTaken(event) => self.take_lease(at, event.mission, out),
            Event::TurnIntended(event) => self.intend_turn(at, event, out),
            Event::TurnEnded(event) => self.end_turn(at, &event, out),
            Event::MissionSuspended(event) => self.suspend(event.mission, out),
            Event::MissionEnded(event) => self.end_mission(&event, out),
            Event::StopRequested(event) => self.request_stop(&event, out),
            Event::StopSettled(event) => self.settle_stop(event.mission, out),
            Event::ErasureBegun(event) => self.begin_erasure(at, &event, out),
            Event::ErasureFinished(event) => self.finish_erasure(event.mission, out),
            Event::WorkStopRequested(event) => self.request_work_stop(at, event.subject, out),
            Event::WorkErasureBegun(event) => self.begin_work_erasure(at, &event, out),
            Event::WorkErasureFinished(event) => self.finish_work_erasure(at, event.subject, out),
            Event::StepScreened(_) => {}
            Event::HistoryPruned(event) => self.keys.check_signer(&event.signed, out),
            Event::MissionRelayed(event) => self.relay(at, &event, out),
            Event::AnswerDelivered(event) => self.deliver_answer(event.mission, out),
            Event::ActorEvent(it) => {
                self.note_actor(at, (&it.kind, &it.id), false, it.mission, out)
            }
            Event::ActorSnapshot(it) => self.note_actor(at, (&it.kind, &it.id), true, None, out),
            Event::RequestRefused(event) => self.refuse(at, &event, out),
            Event::RefusalRepeated(event) => self.repeat_refusal(at, &event, out),
            Event::OwnerBound(event) => {
                self.keys.check_signer(&event.signed, out);
                self.accounts.named(&event.agent, out);
            }
            // `Tasks::apply` has already checked these.
            Event::TaskEnrolled(_)
            | Event::MessageReceived(_)
            | Event::MessageDecided(_)
            | Event::TaskCancelled(_)
            | Event::TaskAccepted(_) => {}
            // The policy in force is its stream's version, which is already noted.
            Event::PolicyApproved(event) => self.keys.check_signer(&event.signed, out),
            Event::ToolCalled(event) => self.call_tool(at, event, out),
            Event::ToolCallOutward(event) => self.mark_call_outward(at, event.call, out),
            Event::ToolCallAltered(event) => self.alter_call(at, event.call, out),
            Event::ToolCallAttributed(event) => self.attribute_call(at, &event, out),
            Event::ToolCallApproved(event) => self.approve_call(at, &event, out),
            Event::ToolCallRejected(event) => self.reject_call(event.call, out),
            Event::ToolCallReleased(event) => self.release_call(at, event.call, out),
            Event::ToolCallReported(event) => self.report_call(at, event.call, out),
            Event::SessionBegan(event) => self.begin_session(at, &event, out),
            Event::SessionEnded(event) => self.end_session(at, &event, out),
            Event::SessionConfined(event) => self.confine_session(at, event.session, out),
            Event::SnapshotTaken(event) => self.note_snapshot(at, event.session, out),
            Event::SessionSettled(event) => self.settle_session(at, &event, out),
            Event::DispatchStopped(_) => self.dispatch.stop(at.position),
            Event::DispatchResumed(_) => self.dispatch.stopped = false,
            Event::ResearchOpened(event) => self.open_research(at, event, out),
            Event::ReadBegun(event) => self.begin_read(at, &event, out),
            Event::ReadEnded(event) => self.end_read(&event, out),
            Event::CalculationBegun(event) => self.begin_calculation(at, &event, out),
            Event::CalculationEnded(event) => self.end_calculation(at, &event, out),
            Event::ResearchReported(event) => self.report_research(at, event.research, out),
            Event::ResearchErasureBegun(event) => self.begin_research_erasure(at, &event, out),
            Event::ResearchErasureFinished(event) => {
                out.flag_error(Rule::Research, self.research.finish_erasure(event.research, at));
            }
            _ => unreachable!("every event has an arm"),
        }
    }
}
