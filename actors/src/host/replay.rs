//! Making an actor's state of its history: the latest snapshot that can be used, and then the events after it.

use checkrein_events::store::Detail;
use checkrein_events::{ActorId, Error, Event, Position, Record, Result, Subject};
use checkrein_projections::Query;

use crate::behaviour::{Behaviour, State};

/// One step of a replay reads this many records, so that a long one holds nothing else up.
const RECORDS_PER_STEP: usize = 128;

pub(super) struct Replayed {
    pub state: Box<dyn State>,
    /// The version of the actor's stream when the replay began.
    pub version: Position,
    pub since_snapshot: usize,
}

pub(super) struct Replay<'a> {
    behaviour: &'a Behaviour,
    until: Position,
    /// The next record on the way back through the stream, or 0 once that is over.
    walking: Position,
    /// The events that are still to be applied, the next one last.
    to_apply: Vec<Position>,
    replayed: Replayed,
}

pub(crate) fn erased(kind: impl std::fmt::Display, id: &str) -> Error {
    Error::refused(
        "actor_erased",
        format!("{kind}/{id} has been erased"),
        "Its id cannot be used again.",
    )
}

impl<'a> Replay<'a> {
    /// A replay of the events up to the position `until`.
    pub fn begin(
        query: &Query,
        behaviour: &'a Behaviour,
        id: &str,
        until: Position,
    ) -> Result<Self> {
        let actor = ActorId::of(&behaviour.kind, id);
        if query.erasure(Subject::Actor(actor))?.is_some() {
            return Err(erased(&behaviour.kind, id));
        }
        let version = query.actor_row(actor)?.map_or(0, |row| row.version);
        let replayed = Replayed { state: (behaviour.blank)(), version, since_snapshot: 0 };
        Ok(Self { behaviour, until, walking: version, to_apply: Vec::new(), replayed })
    }

    /// The positions of the records that the next step needs with their content. It is `None` once the replay is over.
    pub fn wanted(&mut self, query: &Query) -> Result<Option<Vec<Position>>> {
        if self.walking == 0 {
            let next =
                self.to_apply.split_off(self.to_apply.len().saturating_sub(RECORDS_PER_STEP));
            return Ok(Some(Vec::from_iter(next.into_iter().rev())).filter(|it| !it.is_empty()));
        }
        for _ in 0..RECORDS_PER_STEP {
            let position = self.walking;
            if position == 0 {
                break;
            }
            self.walking = query.previous_in_stream(position)?;
            match &query.record(position, Detail::Records)?.event {
                _ if position > self.until => {}
                Event::ActorEvent(_) => self.to_apply.push(position),
                Event::ActorSnapshot(it) if it.version == self.behaviour.state_version => {
                    return Ok(Some(vec![position]));
                }
                _ => {}
            }
        }
        Ok(Some(Vec::new()))
    }

    /// Takes in one of the records that were wanted.
    pub fn take(&mut self, record: &Record) -> Result<()> {
        let json = record.open_content::<String>();
        let Event::ActorEvent(event) = &record.event else {
            // A snapshot that cannot be read is passed over, as if it had never been taken.
            if let Some(state) = json.and_then(|json| (self.behaviour.restore)(&json)) {
                (self.replayed.state, self.walking) = (state, 0);
            }
            return Ok(());
        };
        let json = json.ok_or_else(|| {
            let message = format!(
                "event {} of {}/{} has no content",
                record.envelope.position, event.kind, event.id
            );
            Error::failed(
                "actor_unreadable",
                message,
                "It was erased, withheld from an archive or lost to damage.",
            )
        })?;
        self.replayed.since_snapshot += 1;
        self.replayed.state.apply(event.version, &json)
    }

    pub fn finish(self) -> Replayed {
        self.replayed
    }
}
