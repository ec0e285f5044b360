//! Reading the host's actors.

use checkrein_events::store::Detail;
use checkrein_events::{ActorId, Event, Position, Result, Subject};

use super::Query;
use crate::ActorRow;
use crate::disk::damaged;
use crate::view::{ActorEventView, HostActorView};

const EVENTS_SHOWN: usize = 20;

impl Query<'_> {
    /// Where an actor's history stands, if it has one.
    pub fn actor_row(&self, actor: ActorId) -> Result<Option<ActorRow>> {
        Ok(self.rows.actors.get(self.rows.disk.as_ref(), &actor.0)?.map(|row| *row))
    }

    /// The position before `position` in its stream, or 0.
    pub fn previous_in_stream(&self, position: Position) -> Result<Position> {
        let previous = self.record(position, Detail::Records)?.envelope.previous_in_stream;
        if previous < position { Ok(previous) } else { Err(damaged("a stream runs forwards")) }
    }

    /// One of the host's actors, with its latest events.
    pub fn host_actor(&self, actor: ActorId) -> Result<Option<HostActorView>> {
        let Some(row) = self.actor_row(actor)? else { return Ok(None) };
        let (_, first) = event_at!(self, row.first, Records, ActorEvent);
        let (mut latest, mut position) = (Vec::new(), row.version);
        while position > 0 && latest.len() < EVENTS_SHOWN {
            if let Event::ActorEvent(event) = &self.record(position, Detail::Records)?.event {
                let record = self.record(position, Detail::WithContent)?;
                latest.push(ActorEventView {
                    position,
                    time: record.envelope.time,
                    by: record.envelope.by.clone(),
                    version: event.version,
                    mission: event.mission,
                    value: record
                        .open_content::<String>()
                        .and_then(|json| serde_json::from_str(&json).ok()),
                });
            }
            position = self.previous_in_stream(position)?;
        }
        latest.reverse();
        let subject = Subject::Actor(actor);
        Ok(Some(HostActorView {
            actor: format!("{}/{}", first.kind, first.id),
            events: row.events,
            erased: self.is_erased(subject)?,
            erasure: self.erasure(subject)?,
            latest,
        }))
    }
}
