//! What a log leaves open. Settled missions are forgotten, so a long log takes little memory.

use std::collections::{BTreeMap, BTreeSet};

use checkrein_events::event::{
    GrantExpired, GrantRevoked, Outcome, ToolCallRejected, ToolCallReleased, ToolCalled,
    WorkStopRequested,
};
use checkrein_events::{
    Event, GrantId, MissionId, Name, Position, ReceiptId, Record, Stream, Subject, Timestamp,
};
use checkrein_projections::task::Task;
use checkrein_projections::{Lane, Roster};

#[derive(Default)]
pub(super) struct Survey {
    pub keys: Roster,
    pub missions: BTreeMap<MissionId, Unsettled>,
    /// The account and the lane of each quarantine, by its position.
    pub quarantined: BTreeMap<Position, (Name, Lane)>,
    /// The grants that have no recorded end, but for those that serve one mission.
    pub grants: BTreeSet<GrantId>,
    /// The tasks that can still take a turn.
    pub tasks: BTreeMap<Position, Task>,
    /// The tool calls that were approved and not collected.
    pub approved_calls: BTreeSet<ReceiptId>,
    /// The tool calls that have had no answer, each with the time at which its question expires.
    pub pending_calls: BTreeMap<ReceiptId, Timestamp>,
    /// The events whose content has been erased.
    pub erased: BTreeSet<Position>,
    /// The versions of the streams that a restore may add to.
    pub versions: BTreeMap<Stream, Position>,
}

pub(super) struct Unsettled {
    pub account: Name,
    pub lane: Lane,
    /// When its approval lapses, if it has one.
    pub approved_until: Option<Timestamp>,
    /// It is queued or holds the lease.
    pub under_way: bool,
    pub leased: bool,
    pub turns: u32,
    pub turn_open: bool,
    /// Its last turn is open, or ended unknown.
    pub turn_unknown: bool,
}

impl Survey {
    pub fn accounts(&self) -> impl Iterator<Item = &Name> {
        self.versions
            .keys()
            .filter_map(|it| if let Stream::Account(name) = it { Some(name) } else { None })
    }

    pub fn apply(&mut self, record: &Record) {
        let stream = record.event.stream();
        self.erased
            .extend(record.event.erasure_begun().into_iter().flat_map(|(_, positions)| positions));
        if stream == Stream::Operators {
            self.keys.note(&record.event, record.envelope.time);
        }
        if let Some(Subject::Task(id)) = record.subject() {
            self.tasks.extend(Task::enrolled_by(record).map(|task| (id, task)));
            self.tasks.entry(id).and_modify(|task| task.apply(record));
            self.tasks.retain(|_, task| task.holds_slot());
        }
        if let Stream::Writer
        | Stream::Screenings
        | Stream::Tasks
        | Stream::Operators
        | Stream::Dispatch
        | Stream::Account(_)
        | Stream::Run(_) = stream
        {
            self.versions.insert(stream, record.envelope.position);
        }
        match (&record.event, record.event.mission()) {
            (Event::AccountQuarantined(event), _) => {
                let lane = self.missions.get(&event.mission).and_then(|it| it.lane.clone());
                self.quarantined.insert(record.envelope.position, (event.account.clone(), lane));
            }
            (Event::AccountReconciled(event), _) => {
                self.quarantined.remove(&event.quarantine);
            }
            (Event::GrantIssued(event), None) => {
                self.grants.insert(event.grant);
                self.versions.insert(Stream::Grant(event.grant), record.envelope.position);
            }
            (
                Event::GrantRevoked(GrantRevoked { grant })
                | Event::GrantExpired(GrantExpired { grant }),
                _,
            ) => {
                self.grants.remove(grant);
                self.versions.remove(&Stream::Grant(*grant));
            }
            (Event::ToolCalled(ToolCalled { call, question: Some(question), .. }), _) => {
                self.pending_calls.insert(*call, question.expires);
                self.versions.insert(Stream::ToolCall(*call), record.envelope.position);
            }
            (Event::ToolCallAttributed(event), _) => {
                let version = self.versions.entry(Stream::ToolCall(event.call));
                version.and_modify(|version| *version = record.envelope.position);
            }
            (Event::ToolCallApproved(event), _) => {
                self.pending_calls.remove(&event.call);
                self.approved_calls.insert(event.call);
                self.versions.insert(Stream::ToolCall(event.call), record.envelope.position);
            }
            (
                Event::ToolCallReleased(ToolCallReleased { call, .. })
                | Event::ToolCallRejected(ToolCallRejected { call })
                | Event::WorkStopRequested(WorkStopRequested { subject: Subject::ToolCall(call) }),
                _,
            ) => {
                self.approved_calls.remove(call);
                self.pending_calls.remove(call);
                self.versions.remove(&Stream::ToolCall(*call));
            }
            (Event::MissionProposed(event), Some(mission)) => {
                self.missions.insert(mission, Unsettled::on(event.terms.account.clone()));
                self.versions.insert(Stream::Mission(mission), record.envelope.position);
            }
            (Event::MissionSigned(_), Some(mission)) => {
                self.versions.insert(Stream::Mission(mission), record.envelope.position);
            }
            (Event::MissionRejected(_) | Event::MissionEnded(_), Some(mission)) => {
                self.missions.remove(&mission);
                self.versions.remove(&Stream::Mission(mission));
                self.versions.remove(&Stream::Run(mission));
            }
            (event, Some(mission)) => {
                self.missions.entry(mission).and_modify(|unsettled| unsettled.apply(event));
            }
            (_, None) => {}
        }
    }
}

impl Unsettled {
    fn on(account: Name) -> Self {
        Self {
            account,
            lane: None,
            approved_until: None,
            under_way: false,
            leased: false,
            turns: 0,
            turn_open: false,
            turn_unknown: false,
        }
    }

    fn apply(&mut self, event: &Event) {
        self.approved_until = event.approval().map(|it| it.expires).or(self.approved_until);
        match event {
            Event::MissionStarted(_) => self.under_way = true,
            Event::LeaseTaken(_) => self.leased = true,
            Event::LaneChosen(event) => self.lane = Some(event.lane.clone()),
            Event::MissionSuspended(_) => {
                (self.under_way, self.leased, self.lane) = (false, false, None)
            }
            Event::TurnIntended(event) => {
                (self.turns, self.turn_open, self.turn_unknown) = (event.turn, true, true);
            }
            Event::TurnEnded(event) => {
                (self.turn_open, self.turn_unknown) = (false, event.outcome == Outcome::Unknown);
            }
            _ => {}
        }
    }
}
