//! What the log says of an account and of a mission's run.

use std::collections::BTreeSet;
use std::sync::Arc;

use checkrein_events::event::{AccountEnrolled, Outcome};
use checkrein_events::{Event, Name, Position, Record, Timestamp};
use checkrein_projections::Lane;

use crate::log::Fold;

#[derive(Debug, Default)]
pub(super) struct AccountState {
    pub enrolled: Option<Arc<AccountEnrolled>>,
    /// The position of its last connect, unless it was disconnected since.
    pub connected: Option<Position>,
    pub certified: BTreeSet<Name>,
}

impl Fold for AccountState {
    fn apply(&mut self, record: &Record) {
        let position = record.envelope.position;
        match &record.event {
            Event::AccountEnrolled(event) => self.enrolled = Some(Arc::new(event.clone())),
            Event::AccountConnected(_) => self.connected = Some(position),
            Event::AccountDisconnected(_) => self.connected = None,
            Event::CapabilityCertified(event) => {
                self.certified.insert(event.capability.clone());
            }
            _ => {}
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct RunState {
    /// The position of its start, while it is queued or holds the lease.
    pub started: Option<Position>,
    pub lane: Lane,
    pub leased: bool,
    /// The number of its latest intent, which for an open mission is its spend.
    pub turns: u32,
    /// The time of the intent that has no outcome yet.
    pub open_turn: Option<Timestamp>,
    pub last_outcome: Option<Outcome>,
    /// The time of the last intent under this lease that reached the account.
    pub last_sent: Option<Timestamp>,
    /// The turns whose work has stayed up.
    pub services: Vec<u32>,
    pub ended: bool,
}

impl RunState {
    /// `position` matters only for a start, and may be that of any later event in the same commit.
    pub fn apply_event(&mut self, event: &Event, position: Position, time: Timestamp) {
        match event {
            Event::MissionStarted(_) => self.started = Some(position),
            Event::LaneChosen(chosen) => self.lane = Some(chosen.lane.clone()),
            Event::ServiceLeftUp(service) => self.services.push(service.turn),
            Event::LeaseTaken(_) => self.leased = true,
            Event::TurnIntended(intent) => (self.turns, self.open_turn) = (intent.turn, Some(time)),
            Event::TurnEnded(ended) => {
                let intended = self.open_turn.take();
                self.last_outcome = Some(ended.outcome);
                if ended.outcome != Outcome::NotSent {
                    self.last_sent = intended;
                }
            }
            Event::MissionSuspended(_) | Event::MissionEnded(_) => {
                (self.started, self.lane, self.leased, self.last_sent) = (None, None, false, None);
                self.ended = matches!(event, Event::MissionEnded(_));
            }
            _ => {}
        }
    }
}

impl Fold for RunState {
    fn apply(&mut self, record: &Record) {
        self.apply_event(&record.event, record.envelope.position, record.envelope.time);
    }
}
