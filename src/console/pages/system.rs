//! The pages about the runtime as a whole: the supervision tree, the audit and the latest stop-all.

use askama::Template;
use checkrein_actors::api::{
    ActorView, Inspect, Inspected, ReadLog, ShowStopAll, Status, StatusView, StopAllView, Tree,
};
use checkrein_events::Result;
use checkrein_projections::view::{Dispatch, EventView};
use serde::Deserialize;

use super::words::*;
use super::{Section, View};
use crate::console::json::{AuditAttempt, Nothing, last_attempt};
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
    last: Option<AuditAttempt>,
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

pub(crate) async fn audit(visit: Visit, _: Nothing) -> Result<View> {
    let status = visit.read(Status {}).await?;
    let after = status.head.position.saturating_sub(EVENTS_SHOWN as u64).max(status.whole_after());
    // Damage to the latest events must not hide what the audit found.
    let events =
        visit.read(ReadLog { after, limit: EVENTS_SHOWN, wait: false }).await.unwrap_or_default();
    // The daemon may have come back with another log, and an earlier pass must not stand for one that is damaged now.
    let is_outdated = |audit: &checkrein_replay::Audit| {
        audit.log.is_some_and(|log| log != status.log) || audit.ok && status.damage.is_some()
    };
    let last = last_attempt(&visit).filter(|(_, audit)| !audit.as_ref().is_ok_and(is_outdated));
    View::new(Section::Audit, "Audit", &Audit { status, last, events })
}

#[derive(Template)]
#[template(path = "stopped.html")]
struct Stopped {
    stop_all: Option<StopAllView>,
    status: StatusView,
}

/// Other pages are of use without it, as they must be with a daemon from a release that cannot tell.
pub(super) async fn last_stop_all(visit: &Visit) -> Option<StopAllView> {
    visit.read(ShowStopAll::default()).await.ok().flatten()
}

pub(crate) async fn stopped(visit: Visit, _: Nothing) -> Result<View> {
    let status = visit.read(Status {}).await?;
    let page = Stopped { stop_all: visit.read(ShowStopAll::default()).await?, status };
    View::new(Section::Activity, "Stop all", &page)
}
