//! A task's row: what the log says of it, without any content.

use checkrein_events::event::{
    CancelCause, MessageDecided, MessageKind, MessageReceived, Party, Stage, TaskEnrolled,
};
use checkrein_events::{Approval, Event, Hash, MissionId, Position, Record, Signed, Timestamp};
use serde::{Deserialize, Serialize};

use crate::view::{MessageState, TaskStatus, TaskWait};

/// One task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    /// What was fixed at its enrolment.
    pub terms: TaskEnrolled,
    /// The position of its enrolment.
    pub position: Position,
    /// The hash of its enrolment.
    pub hash: Hash,
    /// When it was enrolled.
    pub enrolled_at: Timestamp,
    /// Each status that it has had. There is always one.
    pub states: Vec<TaskStatus>,
    /// Why it is not moving.
    pub waiting: Option<TaskWait>,
    /// Why it was cancelled, and the position of that event.
    pub cancelled: Option<(CancelCause, Position)>,
    /// Its messages, oldest first.
    pub messages: Vec<Message>,
}

/// One message of a task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    /// The event that took it in.
    pub header: MessageReceived,
    /// That event's position.
    pub position: Position,
    /// That event's hash, which decisions on it sign.
    pub hash: Hash,
    /// When it was taken in.
    pub received_at: Timestamp,
    /// What became of it.
    pub state: MessageState,
    /// The stages that are approved.
    pub approved: Vec<Stage>,
    /// The stage at which it was rejected, and the position of that decision.
    pub rejected: Option<(Stage, Position)>,
    /// The worker's owner's approval of its mission.
    pub release: Option<(Approval, Signed)>,
    /// The position at which it reached its recipient.
    pub delivered: Option<Position>,
}

/// What the limits need to know of a task that is not over.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenTask {
    pub holds_slot: bool,
    pub messages: usize,
}

/// What the tasks that are not over use up together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    /// How many there are.
    pub tasks: usize,
    /// How many of them hold a slot.
    pub slots: usize,
    /// Their messages.
    pub messages: usize,
}

fn is_requesters(kind: MessageKind) -> bool {
    matches!(kind, MessageKind::Request | MessageKind::Answer | MessageKind::Cancel)
}

/// Whether a message of this kind asks the worker to take a turn.
pub fn begins_turn(kind: MessageKind) -> bool {
    matches!(kind, MessageKind::Request | MessageKind::Answer)
}

impl Message {
    /// The approvals that it still needs.
    pub fn awaited(&self) -> Vec<Stage> {
        let stages =
            [Some(Stage::Delivery), begins_turn(self.header.kind).then_some(Stage::Execution)];
        stages
            .into_iter()
            .flatten()
            .filter(|stage| self.state == MessageState::Held && !self.approved.contains(stage))
            .collect()
    }
}

impl Task {
    /// The task that `record` enrols, if it enrols one.
    pub fn enrolled_by(record: &Record) -> Option<Self> {
        let Event::TaskEnrolled(terms) = &record.event else { return None };
        Some(Self {
            terms: terms.clone(),
            position: record.envelope.position,
            hash: record.hash,
            enrolled_at: record.envelope.time,
            states: vec![TaskStatus::Open],
            waiting: None,
            cancelled: None,
            messages: Vec::new(),
        })
    }

    /// Takes in one of its later events.
    pub fn apply(&mut self, record: &Record) {
        let position = record.envelope.position;
        match &record.event {
            Event::MessageReceived(header) => self.receive(header, record),
            Event::MessageDecided(decided) => self.decide(decided, position),
            Event::TaskCancelled(cancelled) => self.cancel(cancelled.cause, position),
            Event::TaskAccepted(_) => self.move_to(TaskStatus::Accepted, None),
            _ => {}
        }
    }

    /// Where it stands.
    pub fn status(&self) -> TaskStatus {
        self.states.last().copied().unwrap_or(TaskStatus::Open)
    }

    /// Whether nothing more can happen to it.
    pub fn is_over(&self) -> bool {
        matches!(self.status(), TaskStatus::Accepted | TaskStatus::Cancelled | TaskStatus::Failed)
    }

    /// A result that waits for acceptance holds no slot, and has no deadline.
    pub fn holds_slot(&self) -> bool {
        !self.is_over() && self.status() != TaskStatus::ResultReady
    }

    /// It rises when the task is cancelled.
    pub fn generation(&self) -> u64 {
        self.cancelled.is_some().into()
    }

    /// The requester and the worker.
    pub fn parties(&self) -> [&Party; 2] {
        [&self.terms.requester, &self.terms.worker]
    }

    /// The sender and the recipient of a message of this kind.
    pub fn route(&self, kind: MessageKind) -> (&Party, &Party) {
        let [requester, worker] = self.parties();
        if is_requesters(kind) { (requester, worker) } else { (worker, requester) }
    }

    /// Whose owner decides `stage` of a message of this kind.
    pub fn decider(&self, kind: MessageKind, stage: Stage) -> &Party {
        if stage == Stage::Delivery { self.route(kind).0 } else { &self.terms.worker }
    }

    /// The message that waits for approval.
    pub fn held(&self) -> Option<&Message> {
        self.messages.iter().find(|message| message.state == MessageState::Held)
    }

    /// The latest message of a `wanted` kind that reached its recipient.
    pub fn last_applied(&self, wanted: impl Fn(MessageKind) -> bool) -> Option<&Message> {
        self.messages.iter().rfind(|it| it.state == MessageState::Applied && wanted(it.header.kind))
    }

    /// The request or answer that the worker was last given.
    pub fn active_turn(&self) -> Option<&Message> {
        self.last_applied(begins_turn)
    }

    /// The worker's question, if it has no answer yet.
    pub fn open_question(&self) -> Option<&Message> {
        let is_question = |kind| kind == MessageKind::Question;
        self.last_applied(|kind| is_question(kind) || begins_turn(kind))
            .filter(|last| is_question(last.header.kind))
    }

    /// The number that the next message of this kind must have.
    pub fn next_seq(&self, kind: MessageKind) -> u64 {
        self.count(|it| is_requesters(it.kind) == is_requesters(kind)) as u64 + 1
    }

    fn count(&self, wanted: impl Fn(&MessageReceived) -> bool) -> u32 {
        self.messages.iter().filter(|message| wanted(&message.header)).count() as u32
    }

    /// The turns, messages and reports of progress that it has been charged for.
    pub fn spent(&self) -> [u32; 3] {
        [
            self.count(|it| it.mission.is_some()),
            self.count(|it| !matches!(it.kind, MessageKind::Progress | MessageKind::Cancel)),
            self.count(|it| it.kind == MessageKind::Progress),
        ]
    }

    /// The mission of each turn, with the message that began it.
    pub fn missions(&self) -> impl Iterator<Item = (&Message, MissionId)> {
        self.messages.iter().filter_map(|message| Some((message, message.header.mission?)))
    }

    fn move_to(&mut self, status: TaskStatus, waiting: Option<TaskWait>) {
        self.states.extend((status != self.status()).then_some(status));
        self.waiting = waiting;
    }

    fn cancel(&mut self, cause: CancelCause, position: Position) {
        self.cancelled = Some((cause, position));
        self.move_to(TaskStatus::Cancelled, None);
        let held = self.messages.iter_mut().filter(|message| message.state == MessageState::Held);
        held.for_each(|message| message.state = MessageState::Stopped);
    }

    fn receive(&mut self, header: &MessageReceived, record: &Record) {
        let (position, cancels) = (record.envelope.position, header.kind == MessageKind::Cancel);
        if cancels {
            self.cancel(CancelCause::Requested, position);
        }
        self.messages.push(Message {
            header: header.clone(),
            position,
            hash: record.hash,
            received_at: record.envelope.time,
            state: if cancels { MessageState::Applied } else { MessageState::Held },
            approved: Vec::new(),
            rejected: None,
            release: None,
            delivered: cancels.then_some(position),
        });
    }

    fn decide(&mut self, decided: &MessageDecided, position: Position) {
        let Some(message) = self.messages.iter_mut().find(|it| it.position == decided.message)
        else {
            return;
        };
        if !decided.approved {
            (message.state, message.rejected) =
                (MessageState::Rejected, Some((decided.stage, position)));
            return self.move_to(TaskStatus::Blocked, Some(TaskWait::ApprovalRejected));
        }
        message.approved.push(decided.stage);
        message.release = message.release.or(decided.mission);
        if !message.awaited().is_empty() {
            return;
        }
        let kind = message.header.kind;
        if begins_turn(kind) && message.header.mission.is_none() {
            message.state = MessageState::DuplicateTurn;
            return;
        }
        (message.state, message.delivered) = (MessageState::Applied, Some(position));
        match kind {
            MessageKind::Question => self.move_to(TaskStatus::Blocked, Some(TaskWait::Input)),
            MessageKind::Result => self.move_to(TaskStatus::ResultReady, None),
            MessageKind::Failure => self.move_to(TaskStatus::Failed, Some(TaskWait::Failure)),
            _ => self.move_to(TaskStatus::Working, None),
        }
    }
}

/// Tables are read from the greatest key down, so the position is inverted to give the oldest delivery first.
pub(crate) fn delivery_key(binding: Position, delivered: Position) -> Vec<u8> {
    [binding.to_be_bytes(), (!delivered).to_be_bytes()].concat()
}
