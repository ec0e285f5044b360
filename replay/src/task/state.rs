//! What is remembered of owners and tasks. No name may be used twice, so no task is forgotten.

use std::collections::{HashMap, HashSet};

use checkrein_events::event::{MessageKind, Party, Stage, TaskEnrolled};
use checkrein_events::{
    Approval, Envelope, GrantId, Hash, MissionId, Name, Position, Principal, PublicKey, Signed,
    Timestamp,
};

use crate::erasure_state::ErasureState;
use crate::examine::Notes;
use crate::findings::require;

#[derive(Default)]
pub(crate) struct Tasks {
    pub(super) authority: Authority,
    pub(super) all: HashMap<Position, Task>,
    pub(super) names: HashSet<NameHash>,
    pub(super) event_ids: HashSet<NameHash>,
    /// The task of each mission that a task's agent proposed.
    pub(super) missions: HashMap<MissionId, Position>,
    /// The task's mission that the last event proposed.
    pub(super) proposed: Option<MissionId>,
    /// The mission whose message has just had its last approval.
    pub(super) released: Option<ApprovedTurn>,
}

/// A name, hashed so that a long one takes no more room.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NameHash(Hash);

impl NameHash {
    pub fn of(name: &str) -> Self {
        Self(Hash::of("checkrein audited name 1", &[name.as_bytes()]))
    }
}

#[derive(Default)]
pub(super) struct Authority {
    pub owners: HashMap<Name, PublicKey>,
    /// The position of each agent's binding.
    pub bindings: HashMap<Name, Position>,
    /// The grants of `delegate` whose end has not been recorded.
    pub grants: HashMap<GrantId, Delegation>,
}

pub(super) struct Delegation {
    pub account: Name,
    pub agent: Option<Name>,
    pub expires: Timestamp,
}

#[derive(Clone, Copy)]
pub(super) struct ApprovedTurn {
    pub mission: MissionId,
    /// What came with the approval of execution.
    pub signed: Option<(Approval, Signed)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TaskStatus {
    Unfinished,
    /// The position and hash of the applied result.
    ResultReady(Position, Hash),
    Accepted,
    Cancelled,
    Failed,
}

pub(super) struct Task {
    pub terms: TaskEnrolled,
    pub status: TaskStatus,
    /// It was unfinished at a restore, so it can only be cancelled.
    pub restored: bool,
    /// The latest numbers of the requester's and the worker's messages.
    pub sent: [u64; 2],
    pub turn_ids: HashSet<NameHash>,
    pub messages: u64,
    pub progress: u64,
    pub held: Option<Message>,
    /// The request or answer that was applied last.
    pub turn: Option<Message>,
    pub turn_ended: bool,
    /// The question that was applied last.
    pub question: Option<NameHash>,
    pub question_open: bool,
    pub erasure: ErasureState,
}

pub(super) struct Message {
    pub position: Position,
    pub hash: Hash,
    pub kind: MessageKind,
    pub event_id: NameHash,
    pub turn_id: NameHash,
    pub mission: Option<MissionId>,
    pub awaited: Vec<Stage>,
    pub release: Option<(Approval, Signed)>,
}

pub(super) fn is_requesters(kind: MessageKind) -> bool {
    matches!(kind, MessageKind::Request | MessageKind::Answer | MessageKind::Cancel)
}

/// Whether `party`'s agent or its owner asked for the event.
pub(super) fn asked_by(at: &Envelope, party: &Party) -> bool {
    match &at.by {
        Some(Principal::Agent(agent)) => *agent == party.agent,
        Some(Principal::Owner(key)) => *key == party.owner,
        Some(Principal::Operator(_)) | None => false,
    }
}

/// The task that an event names.
pub(super) fn named<'a>(
    all: &'a mut HashMap<Position, Task>,
    position: Position,
    out: &mut Notes,
) -> Option<&'a mut Task> {
    let task = all.get_mut(&position);
    require!(out, task.is_some(), Task, "no task was enrolled at event {position}");
    task
}

impl Tasks {
    /// How far the task enrolled at `position` has got, as a proof says it.
    pub fn status(&self, position: Position) -> &'static str {
        match self.all.get(&position).map(|task| task.status) {
            Some(TaskStatus::Unfinished) | None => "unfinished",
            Some(TaskStatus::ResultReady(..)) => "result-ready",
            Some(TaskStatus::Accepted) => "accepted",
            Some(TaskStatus::Cancelled) => "cancelled",
            Some(TaskStatus::Failed) => "failed",
        }
    }
}

impl Authority {
    pub fn binds(&self, party: &Party) -> bool {
        self.owners.get(&party.agent) == Some(&party.owner)
            && self.bindings.get(&party.agent) == Some(&party.binding)
    }

    /// Checks that both sides are bound and granted as `terms` say.
    pub fn check(&self, terms: &TaskEnrolled, now: Timestamp, out: &mut Notes) {
        let TaskEnrolled { requester, worker, .. } = terms;
        for (party, other) in [(requester, &worker.agent), (worker, &requester.agent)] {
            let (agent, id) = (&party.agent, party.grant);
            require!(out, self.binds(party), Owner, "`{agent}` is not bound as the task says");
            let grant = self.grants.get(&id);
            let live = grant.is_some_and(|it| now < it.expires);
            require!(out, live, GrantLive, "grant {id} is not a live grant of `delegate`");
            let fits =
                grant.is_none_or(|it| (it.agent.as_ref(), &it.account) == (Some(agent), other));
            require!(out, fits, GrantScope, "grant {id} is not for `{agent}` on `{other}`");
        }
    }
}

impl Task {
    pub fn new(terms: &TaskEnrolled) -> Self {
        Self {
            terms: TaskEnrolled { id: String::new(), ..terms.clone() },
            status: TaskStatus::Unfinished,
            restored: false,
            sent: [0; 2],
            turn_ids: HashSet::new(),
            messages: 0,
            progress: 0,
            held: None,
            turn: None,
            turn_ended: false,
            question: None,
            question_open: false,
            erasure: ErasureState::NotBegun,
        }
    }

    pub fn sender(&self, kind: MessageKind) -> &Party {
        if is_requesters(kind) { &self.terms.requester } else { &self.terms.worker }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.status, TaskStatus::Accepted | TaskStatus::Cancelled | TaskStatus::Failed)
    }

    /// Whether an operator or one of its owners asked for the event. An agent may never hand in a decision.
    pub fn asked_by_person(&self, at: &Envelope) -> bool {
        match &at.by {
            Some(Principal::Operator(_)) => true,
            Some(Principal::Owner(key)) => {
                [self.terms.requester.owner, self.terms.worker.owner].contains(key)
            }
            Some(Principal::Agent(_)) | None => false,
        }
    }

    /// Checks that anything but a cancellation may still happen to it.
    pub fn check_standing(&self, authority: &Authority, at: &Envelope, out: &mut Notes) {
        require!(out, !self.is_over(), Task, "the task is over");
        let missed = self.restored && !self.is_over();
        require!(out, !missed, Restore, "the task goes on, though it was unfinished at a restore");
        authority.check(&self.terms, at.time, out);
    }

    pub fn check_deadline(&self, at: &Envelope, out: &mut Notes) {
        let deadline = self.terms.deadline;
        require!(out, at.time < deadline, Expiry, "the task's time ran out at {deadline}");
    }
}
