//! What the log says of a session, and how its end is judged.

use checkrein_events::event::{Cause, Cessation, Moment, Outcome, SnapshotTaken, Stop};
use checkrein_events::{Entropy, Event, Hash, Record, SessionId, Timestamp};

use crate::limits::SNAPSHOTS_MAX;
use crate::log::Fold;

#[derive(Debug, Default)]
pub(super) struct SessionState {
    pub running: bool,
    pub stop_requested: bool,
    pub is_confined: bool,
    snapshots: usize,
    /// It has its last snapshot, or its erasure has begun.
    is_closed: bool,
}

impl SessionState {
    pub fn takes_snapshot(&self, moment: Moment) -> bool {
        !self.is_closed && (moment == Moment::End || self.running && self.snapshots < SNAPSHOTS_MAX)
    }
}

impl Fold for SessionState {
    fn apply(&mut self, record: &Record) {
        match record.event {
            Event::SessionBegan(_) => self.running = true,
            Event::WorkStopRequested(_) => self.stop_requested = true,
            Event::SessionConfined(_) => self.is_confined = true,
            Event::SnapshotTaken(SnapshotTaken { moment: Moment::End, .. })
            | Event::WorkErasureBegun(_) => self.is_closed = true,
            Event::SnapshotTaken(_) => self.snapshots += 1,
            Event::SessionEnded(_) => self.running = false,
            _ => {}
        }
    }
}

/// The outcome, the stop and the evidence, given what the launcher `reported` and the `stop` that reached it.
pub(super) fn conclude(
    reported: Option<(Outcome, String)>,
    stop: Option<(Cause, Timestamp)>,
    now: Timestamp,
) -> (Outcome, Option<Stop>, String) {
    let stopped = |cessation: fn(Timestamp) -> Cessation| {
        stop.map(|(cause, began)| Stop { cause, began, cessation: cessation(now.max(began)) })
    };
    match reported {
        Some((_, evidence)) if stop.is_some() => {
            (Outcome::Interrupted, stopped(Cessation::Observed), evidence)
        }
        Some((outcome, evidence)) => (outcome, None, evidence),
        None => (
            Outcome::Unknown,
            stopped(|_| Cessation::Unknown),
            "its launcher went away or did not answer, so its processes may still be running"
                .into(),
        ),
    }
}

/// The bytes of an id that come before its random part.
const TIME_BYTES: usize = 6;

struct FromToken(Hash);

impl Entropy for FromToken {
    fn bytes(&self) -> [u8; 16] {
        let hash = Hash::of("checkrein session id 1", &[&self.0.0]);
        std::array::from_fn(|index| hash.0[index])
    }
}

/// A session's id is made from its launcher's token, so that any later writer can recognise that launcher.
pub(super) fn id_for(token: Hash, now: Timestamp) -> SessionId {
    SessionId::new(now, &FromToken(token))
}

/// The one of `sessions` whose id was made from `token`.
pub(super) fn session_of(
    token: Hash,
    mut sessions: impl Iterator<Item = SessionId>,
) -> Option<SessionId> {
    let made = id_for(token, Timestamp(0));
    sessions.find(|session| session.0[TIME_BYTES..] == made.0[TIME_BYTES..])
}
