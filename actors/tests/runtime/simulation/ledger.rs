//! What callers were told, to be held against the log and the accounts.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::event::{Decision, Ending};
use checkrein_events::store::Source;
use checkrein_events::{
    Event, GrantId, MissionId, Name, Position, ReceiptId, Record, ResearchId, SessionId, Subject,
};
use tokio::time::Instant;

use super::sim::Sim;
use super::tool_calls::Rules;
use crate::harness::*;

/// Something that an answer says has happened, and that one event shows.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    Enrolled(Name),
    Granted(GrantId),
    Revoked(GrantId),
    Proposed(MissionId),
    Approved(MissionId),
    Started(MissionId),
    Intended(ReceiptId),
    TurnEnded(ReceiptId, Outcome),
    Ended(MissionId, Ending),
    Reconciled(MissionId, Finding),
    Delegated(String),
    Received(String),
    /// The policy that was approved at this position.
    Policy(Position),
    ToolCall(ReceiptId, ToolCallState),
    ToolReported(ReceiptId, Outcome),
    SessionBegan(SessionId),
    SessionEnded(SessionId, Outcome),
    ResearchOpened(ResearchId),
    ResearchReported(ResearchId),
    ReadEnded(ResearchId, u32),
    CalculationBegan(ResearchId),
    CalculationEnded(ResearchId, u32, Outcome),
    Erased(Subject),
    /// The command under this key, to one of the host's actors.
    Decided(String),
    /// Stop-all, under this key, which is empty if it had none.
    StoppedAll(String),
}

impl Fact {
    pub fn of(record: &Record) -> Option<Self> {
        Some(match &record.event {
            Event::AccountEnrolled(it) => Self::Enrolled(it.account.clone()),
            Event::GrantIssued(it) => Self::Granted(it.grant),
            Event::GrantRevoked(it) => Self::Revoked(it.grant),
            Event::MissionProposed(it) => Self::Proposed(it.terms.mission),
            Event::MissionApproved(it) => Self::Approved(it.mission),
            Event::MissionCovered(it) => Self::Approved(it.mission),
            Event::MissionStarted(it) => Self::Started(it.mission),
            Event::TurnIntended(it) => Self::Intended(it.mission.receipt(it.turn)),
            Event::TurnEnded(it) => Self::TurnEnded(it.mission.receipt(it.turn), it.outcome),
            Event::MissionEnded(it) => Self::Ended(it.mission, it.ending),
            Event::AccountReconciled(it) => Self::Reconciled(it.mission, it.finding),
            Event::TaskEnrolled(it) => Self::Delegated(it.id.clone()),
            Event::MessageReceived(it) => Self::Received(it.event_id.clone()),
            Event::PolicyApproved(_) => Self::Policy(record.envelope.position),
            Event::ToolCalled(it) => match it.decision {
                Decision::Allow => Self::ToolCall(it.call, ToolCallState::Allowed),
                Decision::Ask => Self::ToolCall(it.call, ToolCallState::Pending),
                Decision::Deny => Self::ToolCall(it.call, ToolCallState::Denied),
            },
            Event::ToolCallApproved(it) => Self::ToolCall(it.call, ToolCallState::Approved),
            Event::ToolCallRejected(it) => Self::ToolCall(it.call, ToolCallState::Rejected),
            Event::ToolCallReleased(it) => Self::ToolCall(it.call, ToolCallState::Allowed),
            Event::ToolCallReported(it) => Self::ToolReported(it.call, it.outcome),
            Event::WorkStopRequested(it) => match it.subject {
                Subject::ToolCall(call) => Self::ToolCall(call, ToolCallState::Rejected),
                _ => return None,
            },
            Event::SessionBegan(it) => Self::SessionBegan(it.session),
            Event::SessionEnded(it) => Self::SessionEnded(it.session, it.outcome),
            Event::ResearchOpened(it) => Self::ResearchOpened(it.research),
            Event::ResearchReported(it) => Self::ResearchReported(it.research),
            Event::ReadEnded(it) => Self::ReadEnded(it.research, it.read),
            Event::CalculationBegun(it) => Self::CalculationBegan(it.research),
            Event::CalculationEnded(it) => {
                Self::CalculationEnded(it.research, it.calculation, it.outcome)
            }
            Event::ResearchErasureFinished(it) => Self::Erased(Subject::Research(it.research)),
            Event::WorkErasureFinished(it) => Self::Erased(it.subject),
            Event::ActorEvent(_) => Self::Decided(record.envelope.request.clone()?.key),
            Event::DispatchStopped(_) => Self::StoppedAll(
                record.envelope.request.clone().map(|it| it.key).unwrap_or_default(),
            ),
            _ => return None,
        })
    }
}

/// What a stop is for.
#[derive(Debug, Clone, Copy)]
pub enum Cover {
    Mission(MissionId),
    Grant(GrantId),
    /// The task that was enrolled at this position.
    Task(Position),
    Session(SessionId),
    Research(ResearchId),
    All,
}

/// Work that is no mission, and goes on until it ends or is stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Live {
    Session(SessionId),
    Calculation(ResearchId, u32),
}

/// What a stop that was recorded said of sessions and calculations.
#[derive(Debug)]
pub struct StopReply {
    pub cover: Cover,
    pub key: String,
    /// An earlier attempt under its key may have done the stopping.
    pub is_repeat: bool,

    /// How much of the log was durable when it came.
    pub durable: Position,
    pub named: Vec<Live>,
    /// Those that it did not show as ended.
    pub running: Vec<Live>,
}

/// A stop that was acknowledged.
#[derive(Debug)]
pub struct Fence {
    pub cover: Cover,
    pub key: String,
    /// How many turns the accounts had received by then.
    pub after: usize,
    /// And how many reads.
    pub reads: usize,
    /// A stop that was not recorded binds only this life of the process.
    pub only_life: Option<u32>,
}

#[derive(Default)]
pub struct Ledger {
    /// Each with how much of the log was durable when it was told.
    pub facts: RefCell<Vec<(Fact, Position)>>,
    pub fences: RefCell<Vec<Fence>>,
    /// How much of the log was durable when each key was made.
    pub asked_at: RefCell<BTreeMap<String, Position>>,
    /// The keys that have been asked under more than once.
    pub repeated: RefCell<BTreeSet<String>>,
    pub stop_replies: RefCell<Vec<StopReply>>,
    /// The policy that was put up for approval under each key.
    pub policies: RefCell<BTreeMap<String, Rules>>,
    /// The call under which an agent ran a tool, each time that it did.
    pub tool_runs: RefCell<Vec<ReceiptId>>,
    /// Whether each agent succeeded, once its launcher has seen it exit.
    pub exits: RefCell<BTreeMap<SessionId, bool>>,
    /// Whether a quarantine of the tasks' worker has been decided on.
    pub signed_blind: Cell<bool>,
    /// What a wallet was said to hold, and at which position.
    pub balances: RefCell<Vec<(Position, i64)>>,
    /// What each key was first said to have made.
    made: RefCell<BTreeMap<String, Fact>>,
}

impl Sim {
    pub fn told(&self, fact: Fact) {
        self.ledger.facts.borrow_mut().push((fact, self.disk.head().unwrap()));
    }

    pub fn fenced(&self, cover: Cover, key: &str, recorded: bool) {
        tracing::info!(?cover, key, recorded, "acknowledged");
        let (after, only_life) =
            (self.remote.jobs.borrow().len(), (!recorded).then(|| self.process.life()));
        let reads = self.remote.reads.borrow().len();
        let fence = Fence { cover, key: key.into(), after, reads, only_life };
        self.ledger.fences.borrow_mut().push(fence);
        match cover {
            Cover::Grant(grant) if recorded => self.told(Fact::Revoked(grant)),
            Cover::All if recorded => self.told(Fact::StoppedAll(key.into())),
            _ => {}
        }
    }

    fn made(&self, key: &str, fact: Fact) {
        let first = self.ledger.made.borrow_mut().entry(key.into()).or_insert(fact.clone()).clone();
        if first != fact {
            self.flaw("one key, one thing", format!("{key} gave {first:?} and then {fact:?}"));
        }
        self.told(fact);
    }

    fn told_of_turn(&self, turn: &ReceiptView) {
        self.told(match turn.in_flight {
            true => Fact::Intended(turn.receipt),
            false => Fact::TurnEnded(turn.receipt, turn.outcome),
        });
    }

    fn told_of_calculation(&self, view: &CalculationView) {
        if !view.in_flight {
            self.told(Fact::CalculationEnded(view.research, view.calculation, view.outcome));
        }
    }

    fn told_of_stop(&self, stop: &StopView) {
        let going = self.remote.at_work(stop.mission, Instant::now()).is_some();
        if going && stop.cessation == Verdict::Verified {
            self.flaw("verified means at rest", format!("a caller was told {stop:?}"));
        }
    }
}

/// A reply, which writes what it says in the ledger.
pub trait Heard {
    fn note(&self, _: &Sim, _key: &str, _: Option<Cover>) {}
}

impl Heard for StatusView {}
impl Heard for Operators {}
impl Heard for TokenView {}
impl Heard for StandingView {}
impl Heard for checkrein_events::event::StandingTerms {}

impl Heard for checkrein_projections::Page<QuarantineView> {}

impl Heard for Vec<OwnerView> {}

impl Heard for checkrein_projections::Page<TaskView> {}

impl Heard for TaskView {
    fn note(&self, sim: &Sim, key: &str, cover: Option<Cover>) {
        sim.told(Fact::Delegated(self.task.clone()));
        self.messages.iter().for_each(|it| sim.told(Fact::Received(it.event_id.clone())));
        cover.into_iter().for_each(|cover| sim.fenced(cover, key, true));
        let going = |it: &MessageView| sim.remote.at_work(it.mission?, Instant::now());
        let is_going = self.messages.iter().any(|it| going(it).is_some());
        // Whoever settles a turn here signs without looking.
        if is_going && self.cancel == Some(CancelState::Observed) && !sim.ledger.signed_blind.get()
        {
            sim.flaw("verified means at rest", format!("a caller was told {self:?}"));
        }
    }
}

impl Heard for Received {
    fn note(&self, sim: &Sim, key: &str, cover: Option<Cover>) {
        self.task.note(sim, key, cover);
    }
}

impl Heard for AccountView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::Enrolled(self.account.clone()));
    }
}

impl Heard for GrantView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::Granted(self.grant));
    }
}

impl Heard for Reviewed {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::Proposed(self.mission.mission));
    }
}

impl Heard for ReconciliationView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::Reconciled(self.mission, self.outcome));
    }
}

impl Heard for ReceiptView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::Intended(self.receipt));
        sim.told_of_turn(self);
    }
}

impl Heard for MissionView {
    fn note(&self, sim: &Sim, _: &str, _: Option<Cover>) {
        let mission = self.mission;
        self.receipts.iter().for_each(|turn| sim.told_of_turn(turn));
        self.stop.iter().for_each(|stop| sim.told_of_stop(stop));
        sim.told(match self.state {
            MissionState::Approved => Fact::Approved(mission),
            MissionState::Running => Fact::Started(mission),
            MissionState::Succeeded => Fact::Ended(mission, Ending::Succeeded),
            MissionState::Failed => Fact::Ended(mission, Ending::Failed),
            MissionState::Stopped => Fact::Ended(mission, Ending::Stopped),
            MissionState::Unknown => Fact::Ended(mission, Ending::Unknown),
            _ => Fact::Proposed(mission),
        });
    }
}

impl Heard for Option<PolicyView> {}

impl Heard for bool {}

impl Heard for PolicyView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::Policy(self.position));
    }
}

impl Heard for ToolCallView {
    fn note(&self, sim: &Sim, _: &str, _: Option<Cover>) {
        sim.told(Fact::ToolCall(self.receipt, self.state));
        if self.reported_at.is_some() {
            sim.told(Fact::ToolReported(self.receipt, self.outcome));
        }
    }
}

impl Heard for SessionView {
    fn note(&self, sim: &Sim, _: &str, _: Option<Cover>) {
        sim.told(match self.running {
            true => Fact::SessionBegan(self.session),
            false => Fact::SessionEnded(self.session, self.outcome),
        });
    }
}

impl Heard for ResearchView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::ResearchOpened(self.research));
        if self.state == ResearchState::Reported {
            sim.told(Fact::ResearchReported(self.research));
        }
    }
}

impl Heard for ReadView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::ReadEnded(self.research, self.read));
    }
}

impl Heard for CalculationView {
    fn note(&self, sim: &Sim, key: &str, _: Option<Cover>) {
        sim.made(key, Fact::CalculationBegan(self.research));
        sim.told_of_calculation(self);
    }
}

impl Heard for Erased {
    fn note(&self, sim: &Sim, _: &str, _: Option<Cover>) {
        self.subjects.iter().for_each(|subject| sim.told(Fact::Erased(*subject)));
    }
}

impl Heard for Stopped {
    fn note(&self, sim: &Sim, key: &str, cover: Option<Cover>) {
        self.tool_calls.iter().for_each(|call| call.note(sim, key, None));
        // A tool call has nothing running for its stop to cover.
        let Some(cover) = cover else { return assert_eq!(self.tool_calls.len(), 1) };
        sim.fenced(cover, key, self.recorded);
        self.stops.iter().for_each(|stop| sim.told_of_stop(stop));
        self.sessions.iter().for_each(|session| session.note(sim, key, None));
        self.calculations.iter().for_each(|calculation| sim.told_of_calculation(calculation));
        if !self.recorded {
            return;
        }
        let sessions = self.sessions.iter().map(|it| (Live::Session(it.session), it.running));
        let calculation =
            |it: &CalculationView| (Live::Calculation(it.research, it.calculation), it.in_flight);
        let named = sessions.chain(self.calculations.iter().map(calculation));
        sim.ledger.stop_replies.borrow_mut().push(StopReply {
            cover,
            key: key.into(),
            is_repeat: sim.ledger.repeated.borrow().contains(key),

            durable: sim.disk.head().unwrap(),
            running: named.clone().filter_map(|(work, running)| running.then_some(work)).collect(),
            named: named.map(|(work, _)| work).collect(),
        });
    }
}
