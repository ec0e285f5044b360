//! One mission as its account's actor knows it: what the log says, and what has happened since.

use std::collections::BTreeMap;
use std::sync::Arc;

use checkrein_events::content::Report;
use checkrein_events::event::{Cause, Cessation, GrantIssued, Outcome, Screening, Versions};
use checkrein_events::{Action, MissionId, Stream, Terms, Timestamp};
use checkrein_projections::Lane;

use serde_json::{Map, Value};

use super::state::RunState;
use crate::append::{Asked, Conflict, Guard};
use crate::runbook::{self, Directions};

/// The authority under which a mission runs, as it stood when the mission was started.
#[derive(Debug)]
pub(crate) struct Clearance {
    pub terms: Arc<Terms>,
    /// Each fixed step's arguments, as JSON.
    pub arguments: Vec<String>,
    /// Their directions, if the adapter takes runbooks.
    pub directions: Vec<Directions>,
    pub lane: Lane,
    pub grant: Arc<GrantIssued>,
    /// The approval's expiry, which is no later than the deadline or the grant's.
    pub expires: Timestamp,
    pub versions: Versions,
    /// If the grant requires a cell, the policy that describes it, as JSON.
    pub cell: Option<Arc<str>>,
}

impl Clearance {
    pub(super) fn directions_of(&self, turn: u32) -> Option<&Directions> {
        self.directions.get((turn as usize).checked_sub(1)?)
    }

    /// The arguments of a fixed step as they are sent, if they have placeholders.
    pub(super) fn filled(
        &self,
        turn: u32,
        outputs: &BTreeMap<String, String>,
    ) -> Option<Map<String, Value>> {
        let values =
            self.directions_of(turn).filter(|it| it.patterns.is_some())?.values_with(outputs)?;
        Some(runbook::fill(self.arguments.get(turn as usize - 1)?, &values))
    }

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
    /// The values that its steps have given, by name.
    pub outputs: BTreeMap<String, String>,
    /// The turn that has landed is a service that stays up.
    pub landed_stays_up: bool,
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
            outputs: BTreeMap::new(),
            landed_stays_up: false,
            ran_on: None,
        }
    }

    /// The turns whose work has stayed up, whether or not that is recorded yet.
    pub fn services(&self) -> impl Iterator<Item = u32> {
        let landed = self.landed_stays_up && matches!(self.flight, Flight::Landed(..));
        self.logged.services.iter().copied().chain(landed.then_some(self.logged.turns))
    }
}
