//! What is kept about each thing: enough to filter and to check guards, and positions for the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use checkrein_events::event::{Ending, Outcome};
use checkrein_events::store::Pruned;
use checkrein_events::{
    GrantId, Hash, Head, LogId, MissionId, Name, Position, PublicKey, ResearchId, SessionId,
    Stream, Subject, Timestamp, codec,
};
use serde::{Deserialize, Serialize};

use crate::Roster;
use crate::task::OpenTask;
use crate::view::{GrantState, MissionState};
use crate::waiting::Waiting;

/// Raise this with any change to a row or to how rows are folded, and they are rebuilt.
pub(crate) const VERSION: u32 = 20;

/// A part of an account, as its adapter names it. `None` is the whole account, which overlaps every lane.
pub type Lane = Option<String>;

/// The cursor, and whatever is small enough to keep whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub version: u32,
    /// Whether there is a copy of each record, as there is for a remote store.
    pub has_records: bool,
    /// How far the log was pruned when they were built.
    pub pruned: Option<Pruned>,
    /// The time before which it was pruned.
    pub pruned_before: Option<Timestamp>,
    pub head: Head,
    pub log: Option<LogId>,
    pub writer_started: Position,
    pub writer_version: Position,
    pub operators_version: Position,
    pub dispatch_version: Position,
    pub screenings_version: Position,
    pub tasks_version: Position,
    pub dispatch_stopped: bool,
    pub last_stop_all: Option<Position>,
    /// The latest stop-all that found dispatch enabled, and the work that has since ended because of a stop-all.
    pub stop_all: Option<(Position, Vec<Subject>)>,
    pub last_mission: Option<MissionId>,
    /// The latest record of lost events, or 0.
    pub last_gap: Position,
    /// Whether dispatch has not been resumed since that.
    pub gap_is_fresh: bool,
    /// The highest number that any turn has.
    pub turns_max: u32,
    /// The enrolments of the accounts that have credentials in the vault.
    pub with_credentials: Vec<Position>,
    /// The work whose erasure has begun and is not finished.
    pub erasing: BTreeSet<Subject>,
    /// Each agent's owner, and the position of that binding.
    pub owners: BTreeMap<Name, (PublicKey, Position)>,
    pub roster: Arc<Roster>,
    /// The account, agent and expiry of each standing approval that has not been revoked. Some may have expired.
    pub standing: BTreeMap<GrantId, (Name, Option<Name>, Timestamp)>,
    /// The tasks that are not over.
    pub open_tasks: BTreeMap<Position, OpenTask>,
    /// The missions of tasks that have not ended, each with its task.
    pub task_missions: BTreeMap<MissionId, Position>,
    /// The streams with unfinished business, each with its account.
    pub open: BTreeMap<Stream, Name>,
    /// The position of each quarantine, by account and lane. An account with none has no entry.
    pub quarantined: BTreeMap<Name, BTreeMap<Lane, Position>>,
    /// The sessions that ended as unknown, and have not been settled since.
    pub unsettled: BTreeSet<SessionId>,
    /// The missions that are proposed or approved.
    pub unstarted: Waiting,
    /// The tool calls that are pending.
    pub questions: Waiting,
    /// The writes through a gateway that may yet be sent, or were and whose client has not had the answer.
    pub undelivered: BTreeMap<MissionId, Undelivered>,
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            version: VERSION,
            has_records: false,
            pruned: None,
            pruned_before: None,
            head: Head::EMPTY,
            log: None,
            writer_started: 0,
            writer_version: 0,
            operators_version: 0,
            dispatch_version: 0,
            screenings_version: 0,
            tasks_version: 0,
            dispatch_stopped: false,
            last_stop_all: None,
            stop_all: None,
            last_mission: None,
            last_gap: 0,
            gap_is_fresh: false,
            turns_max: 0,
            with_credentials: Vec::new(),
            erasing: BTreeSet::new(),
            owners: BTreeMap::new(),
            roster: Arc::default(),
            standing: BTreeMap::new(),
            open_tasks: BTreeMap::new(),
            task_missions: BTreeMap::new(),
            open: BTreeMap::new(),
            quarantined: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            unstarted: Waiting::default(),
            questions: Waiting::default(),
            undelivered: BTreeMap::new(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AccountRow {
    pub version: Position,
    pub enrolled: Position,
    /// It counts only if no writer has started since.
    pub connected: Option<Position>,
    pub certified: BTreeSet<Name>,
    pub leases: Vec<MissionId>,
    pub waiting: Vec<MissionId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct GrantRow {
    pub version: Position,
    pub issued: Position,
    pub issued_at: Timestamp,
    pub account: Name,
    pub agent: Option<Name>,
    pub expires: Timestamp,
    pub revoked: Option<Position>,
    pub seen_expired: bool,
    /// It served one mission, which has ended.
    pub used: bool,
}

impl GrantRow {
    pub fn state(&self, now: Timestamp) -> GrantState {
        if self.revoked.is_some() {
            GrantState::Revoked
        } else if self.used {
            GrantState::Used
        } else if self.seen_expired || now >= self.expires {
            GrantState::Expired
        } else {
            GrantState::Live
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    Proposed,
    Rejected(Position),
    Approved,
    Waiting,
    Leased,
    Ended(Position, Ending),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct MissionRow {
    pub mission_version: Position,
    pub run_version: Position,
    pub stop_version: Position,
    pub erasure_version: Position,
    pub proposed: Position,
    pub proposed_at: Timestamp,
    pub account: Name,
    pub agent: Option<Name>,
    /// The deadline, or the approval's expiry once there is one.
    pub expires: Timestamp,
    pub phase: Phase,
    pub lane: Lane,
    pub approved: Option<(Position, GrantId)>,
    /// The signatures that came before the last.
    pub signed: Vec<SignatureRow>,
    /// The standing approval that approved it.
    pub standing: Option<GrantId>,
    pub turns: Vec<TurnRow>,
    /// The tombstone, revocation, stop-all or shutdown behind its stop.
    pub stopped_by: Option<Position>,
    pub reconciled: Option<Position>,
    /// The research turns that have read its content.
    pub quoted_in: BTreeSet<ResearchId>,
    pub relayed: Option<crate::view::RelayView>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Undelivered {
    pub account: Name,
    pub agent: Option<Name>,
    /// From then on an identical write is a new one.
    pub until: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SignatureRow {
    pub position: Position,
    pub key: PublicKey,
    /// Whether its key could still approve when the mission was approved.
    pub stood: bool,
}

impl MissionRow {
    pub fn state(&self, now: Timestamp) -> MissionState {
        match self.phase {
            Phase::Proposed | Phase::Approved if now >= self.expires => MissionState::Expired,
            Phase::Proposed => MissionState::Proposed,
            Phase::Rejected(_) => MissionState::Rejected,
            Phase::Approved => MissionState::Approved,
            Phase::Waiting | Phase::Leased => MissionState::Running,
            Phase::Ended(_, Ending::Succeeded) => MissionState::Succeeded,
            Phase::Ended(_, Ending::Failed) => MissionState::Failed,
            Phase::Ended(_, Ending::Stopped) => MissionState::Stopped,
            Phase::Ended(_, Ending::Unknown) => MissionState::Unknown,
        }
    }

    pub fn turn(&self, number: u32) -> Option<&TurnRow> {
        self.turns.get(self.turns.binary_search_by_key(&number, |turn| turn.number).ok()?)
    }

    /// The number of its latest turn, or 0.
    pub fn last_turn(&self) -> u32 {
        self.turns.last().map_or(0, |turn| turn.number)
    }

    /// Each turn with its number.
    pub fn numbered_turns(&self) -> impl DoubleEndedIterator<Item = (u32, &TurnRow)> {
        self.turns.iter().map(|turn| (turn.number, turn))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct TurnRow {
    pub number: u32,
    /// Whether its intent holds its arguments.
    pub has_arguments: bool,
    /// Whether its work stayed up until the mission's stop.
    pub is_service: bool,
    pub intended: Position,
    pub intended_at: Timestamp,
    pub ended: Option<Position>,
    /// Unknown until the turn has ended.
    pub outcome: Outcome,
}

/// A research turn, a tool call or a session is short, so its view is read from its stream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ShortRow {
    pub version: Position,
    pub agent: Option<Name>,
    pub opened_at: Timestamp,
    /// The latest request to stop it.
    pub stop_requested: Option<Position>,
    /// For each event that records a stop's end, the request, stop-all or shutdown behind it.
    pub stopped_by: BTreeMap<Position, Position>,
    /// For a tool call, how its session's tally counts it.
    pub marks: crate::tally::Marks,
}

/// One of the host's actors. Only its host can make a state of its events.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ActorRow {
    /// Its first event, which has its kind and id.
    pub first: Position,
    /// Its stream's version.
    pub version: Position,
    /// How many events it has, without its snapshots.
    pub events: u64,
    /// Whether its erasure has begun.
    pub is_erased: bool,
}

/// Subjects of one kind sort by their ids, and so by age.
pub(crate) fn subject_key(subject: Subject) -> Vec<u8> {
    codec::encode(&subject)
}

/// What an id names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Found {
    /// A piece of work.
    Work(Subject),
    /// A mission's turn.
    Receipt(MissionId, u32),
    /// A grant.
    Grant(GrantId),
}

/// An id as a number whose hexadecimal digits are the ones that people see.
pub(crate) fn shown(id: [u8; 16]) -> u128 {
    u128::from_le_bytes(id)
}

/// How often a refusal has come, and when it last did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RefusalRow {
    pub count: u64,
    pub latest: Timestamp,
}

/// Another name for one of an agent's tool calls.
#[derive(Debug, Clone, Copy)]
pub enum Alias<'a> {
    /// Its client's id for the use that was let through.
    Use(&'a str),
    /// The fingerprint of a call that had to ask.
    Question(Hash),
    /// The fingerprint of an outward call that was let through.
    Outward(Hash),
}

impl Alias<'_> {
    pub(crate) fn key(self, agent: &Name) -> Vec<u8> {
        match self {
            Self::Use(id) => [agent.as_str().as_bytes(), &[0], id.as_bytes()].concat(),
            Self::Question(hash) => [agent.as_str().as_bytes(), &[1], &hash.0].concat(),
            Self::Outward(hash) => [agent.as_str().as_bytes(), &[2], &hash.0].concat(),
        }
    }
}

/// Why some of the content of one piece of work is absent, if no erasure in this log says so.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LossRow {
    /// The events whose content damage destroyed.
    pub content: Vec<Position>,
    /// The event that carried its erasure across a gap.
    pub erased: Option<Position>,
}
