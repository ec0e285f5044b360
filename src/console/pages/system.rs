//! The supervision tree, and the audit.

use askama::Template;
use checkrein_actors::api::{ActorView, Inspect, Inspected, ReadLog, Status, StatusView, Tree};
use checkrein_events::Result;
use checkrein_projections::view::EventView;
use serde::Deserialize;

use super::words::*;
use super::{Section, View};
use crate::console::json::{LastAudit, Nothing, last_audit};
use crate::console::visit::Visit;

const EVENTS_SHOWN: usize = 12;

#[derive(Deserialize)]
pub(crate) struct Chosen {
    actor: Option<String>,
}

#[derive(Template)]
#[template(path = "actors.html")]
struct Actors {
    actors: Vec<ActorView>,
}

#[derive(Template)]
#[template(path = "actor.html")]
struct Actor {
    inspected: Inspected,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    status: StatusView,
    last: Option<LastAudit>,
    events: Vec<EventView>,
}

pub(crate) async fn actors(visit: Visit, Chosen { actor }: Chosen) -> Result<View> {
    let Some(actor) = actor else {
        return View::new(
            Section::Actors,
            "Actors",
            &Actors { actors: visit.read(Tree {}).await? },
        );
    };
    let inspected = visit.read(Inspect { actor }).await?;
    View::new(Section::Actors, inspected.actor.actor.clone(), &Actor { inspected })
}

pub(crate) async fn audit(visit: Visit, nothing: Nothing) -> Result<View> {
    let status = visit.read(Status {}).await?;
    let after = status.head.position.saturating_sub(EVENTS_SHOWN as u64).max(status.whole_after());
    let events = visit.read(ReadLog { after, limit: EVENTS_SHOWN, wait: false }).await?;
    let last = last_audit(visit, nothing).await?;
    // The daemon may have come back with another log.
    let last = last.filter(|last| last.audit.log.is_none_or(|log| log == status.log));
    // An earlier pass must not stand for a log that has been found damaged since.
    let last = last.filter(|last| !last.audit.ok || status.damage.is_none());
    View::new(Section::Audit, "Audit", &Audit { status, last, events })
}
