//! One mission as its account's actor knows it: what the log says, and what has happened since.

use std::sync::Arc;

use checkrein_events::content::Report;
use checkrein_events::event::{Cause, Cessation, GrantIssued, Outcome, Screening, Versions};
use checkrein_events::{Action, MissionId, Stream, Terms, Timestamp};
use checkrein_projections::Lane;

use super::state::RunState;
use crate::append::{Asked, Conflict, Guard};

/// The authority under which a mission runs, as it stood when the mission was started.
#[derive(Debug)]
pub(crate) struct Clearance {
    pub terms: Arc<Terms>,
    /// Each fixed step's arguments, as JSON.
    pub arguments: Vec<String>,
    pub lane: Lane,
    pub grant: Arc<GrantIssued>,
    /// The approval's expiry, which is no later than the deadline or the grant's.
    pub expires: Timestamp,
    pub versions: Versions,
    /// If the grant requires a cell, the policy that describes it, as JSON.
    pub cell: Option<Arc<str>>,
}

impl Clearance {
    pub(super) fn guards(&self) -> Vec<Guard> {
        let (mission, versions) = (self.terms.mission, self.versions);
        vec![
            Guard(Stream::Grant(self.grant.grant), versions.grant),
            Guard(Stream::Mission(mission), versions.mission),
            Guard(Stream::Stop(mission), versions.stop),
            Guard(Stream::Dispatch, versions.dispatch),
        ]
    }

    pub(super) fn expiry_cause(&self) -> Cause {
        if self.expires >= self.terms.deadline {
            Cause::Deadline
        } else if self.expires >= self.grant.expires {
            Cause::GrantExpired
        } else {
            Cause::ApprovalExpired
        }
    }

    /// Each guarded stream can only move by taking authority away, so any conflict is a stop.
    pub(super) fn cause_of(&self, conflict: &Conflict) -> Cause {
        match conflict {
            Conflict::TooLate => self.expiry_cause(),
            Conflict::Moved(Stream::Dispatch) => Cause::StopAll,
            Conflict::Moved(Stream::Grant(_)) => Cause::Revoked,
            Conflict::Moved(_) => Cause::Requested,
        }
    }
}

/// Where the open turn is.
#[derive(Debug, Default)]
#[allow(clippy::large_enum_variant, reason = "a mission has one, and lands on every turn")]
pub(super) enum Flight {
    #[default]
    None,
    /// With the adapter, which may or may not have begun to send it.
    Out,
    /// Back, and waiting to be recorded.
    Landed(Outcome, Report),
}

#[derive(Debug)]
pub(super) struct StopProgress {
    pub cause: Cause,
    pub began: Timestamp,
    /// What was found, and its evidence, once the looking is over.
    pub cessation: Option<(Cessation, String)>,
}

/// What the mission's owner has asked for and is not yet recorded.
#[derive(Debug)]
pub(super) enum Order {
    Start(Asked),
    Step { action: Action, arguments: String, screening: Option<Screening>, asked: Asked },
    Finish(Asked),
}

#[derive(Debug)]
pub(super) struct Run {
    pub mission: MissionId,
    pub lane: Lane,
    pub logged: RunState,
    /// `None` for a mission that is here only to be stopped or suspended.
    pub clearance: Option<Clearance>,
    pub flight: Flight,
    pub order: Option<Order>,
    pub stop: Option<StopProgress>,
    /// Its adapter has reported a breach of a protection.
    pub breached: bool,
    /// The other node that it ran on before a takeover.
    pub ran_on: Option<String>,
}

impl Run {
    pub fn new(mission: MissionId, logged: RunState, clearance: Option<Clearance>) -> Self {
        Self {
            mission,
            lane: clearance.as_ref().map_or(&logged.lane, |it| &it.lane).clone(),
            logged,
            clearance,
            flight: Flight::None,
            order: None,
            stop: None,
            breached: false,
            ran_on: None,
        }
    }
}
