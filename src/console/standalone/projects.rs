//! What a session changed in its project, and undoing that. Both need the home's snapshots and the project itself.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use actix_web::web;
use checkrein_events::event::Manner;
use checkrein_events::{Error, Result, SessionId};
use checkrein_projections::view::{MissionState, MissionView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Daemon;
use crate::Home;
use crate::console::backend::{Backend, Lane};
use crate::console::pages::{Changes, FileChange, Undoing};
use crate::console::visit::{KEY_HEADER, Visit};
use crate::project::{ChangedFile, Plan, Span, patch};

const FILES_SHOWN: usize = 200;
/// Once the patches have this many bytes or have taken this long, the other files are only named.
const PATCH_BYTES_MAX: usize = 256 << 10;
const PATCH_TIME_MAX: Duration = Duration::from_secs(2);
/// A look walks the whole project, so one serves for at least this long, and for ten times as long as it took.
const LOOK_LASTS: Duration = Duration::from_secs(2);

/// The latest look at each session's project, and until when it serves. The lock also keeps looks to one at a time.
pub(super) type Looks = Mutex<BTreeMap<SessionId, (Instant, Arc<Changes>)>>;

/// Puts back what a session changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Undo {
    /// The session, which is over.
    session: SessionId,
    /// The one file or folder, from the project's folder. Without it, all is undone.
    path: Option<PathBuf>,
    /// Also undo a change to a file that has been changed again since.
    #[serde(default)]
    overwrite: bool,
}

/// What an undo did.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Undone {
    /// The mission that made the changes.
    mission: MissionView,
    /// The changes that it undid.
    changes: Vec<ChangedFile>,
    /// Those that it left as they are, each with its reason.
    left: Vec<ChangedFile>,
}

fn cut_short(_: impl std::error::Error) -> Error {
    Error::unknown("no_answer", "the request was cut short", "Look at the page.")
}

fn changes_in(span: &Span) -> Result<Changes> {
    let plan = (!span.is_running).then(|| Plan::of(span, &[], false)).transpose()?;
    let undoing = |path: &str| match &plan {
        None => Undoing::NotYet,
        Some(plan) if plan.to_undo.iter().any(|it| it.path == path) => Undoing::Possible,
        Some(plan) => plan.left.iter().find(|it| it.path == path).map_or(Undoing::Done, |left| {
            Undoing::Left {
                reason: left.reason.clone().unwrap_or_default(),
                needs_overwrite: left.needs_overwrite,
            }
        }),
    };
    let (difference, began, mut bytes) = (span.before.difference(&span.after), Instant::now(), 0);
    let mut files = Vec::new();
    for change in difference.changes.iter().take(FILES_SHOWN) {
        let has_room = bytes < PATCH_BYTES_MAX && began.elapsed() < PATCH_TIME_MAX;
        let patch = has_room
            .then(|| patch(&span.project.store, change))
            .filter(|it| it.len() <= PATCH_BYTES_MAX);
        bytes += patch.as_ref().map_or(0, String::len);
        let ChangedFile { path, change, .. } = change.into();
        files.push(FileChange { undoing: undoing(&path), path, change, patch });
    }
    Ok(Changes {
        files,
        total: difference.changes.len(),
        to_undo: plan.map_or(0, |it| it.to_undo.len()),
        is_as_of_now: span.is_running || span.cut_short_at.is_some(),
    })
}

impl Daemon {
    pub(in crate::console) async fn changes(
        self: &Arc<Self>,
        session: SessionId,
    ) -> Option<Result<Arc<Changes>>> {
        let (daemon, home) = (Arc::clone(self), self.home.clone()?);
        Some(web::block(move || daemon.look(&home, session)).await.map_err(cut_short).flatten())
    }

    fn look(&self, home: &Home, session: SessionId) -> Result<Arc<Changes>> {
        let mut looks = self.looks.lock().unwrap_or_else(PoisonError::into_inner);
        let began = Instant::now();
        looks.retain(|_, (until, _)| began < *until);
        if let Some((_, changes)) = looks.get(&session) {
            return Ok(Arc::clone(changes));
        }
        let span = Span::of(&mut self.connect(Lane::Read)?, home, &session.to_string(), None)?;
        let changes = Arc::new(changes_in(&span)?);
        looks.insert(
            session,
            (Instant::now() + LOOK_LASTS.max(began.elapsed() * 10), Arc::clone(&changes)),
        );
        Ok(changes)
    }

    fn undo(&self, home: &Home, Undo { session, path, overwrite }: Undo) -> Result<Undone> {
        let (key, mut client) = (self.key()?, self.connect(Lane::Change)?);
        let span = Span::of(&mut client, home, &session.to_string(), None)?;
        let plan = Plan::of(&span, path.as_slice(), overwrite)?;
        if plan.to_undo.is_empty() {
            let why = plan
                .left
                .first()
                .and_then(|it| it.reason.as_deref())
                .unwrap_or("it is undone already");
            return Err(Error::refused(
                "nothing_to_undo",
                format!("nothing was undone, because {why}"),
                "Look at the page.",
            ));
        }
        let ran = plan.run(&mut client, &span, (&key, Some(Manner::Shown)), |_| Ok(()));
        self.looks.lock().unwrap_or_else(PoisonError::into_inner).clear();
        let crate::project::Undone { mission, changes, left } = ran?;
        if mission.state != MissionState::Succeeded {
            let message = format!(
                "the undo was not finished, and its mission {} says why",
                mission.mission.short()
            );
            return Err(Error::failed("undo_failed", message, "See the Missions page."));
        }
        Ok(Undone { mission, changes, left })
    }
}

pub(crate) async fn undo(visit: Visit, request: Undo) -> Result<Undone> {
    if visit.header(KEY_HEADER).is_some() {
        let message = "an undo takes no Idempotency-Key, since it is several requests";
        return Err(Error::input("bad_request", message, "A repeat finds nothing left to undo."));
    }
    if let Backend::Daemon(daemon) = visit.console.backend
        && let Some(home) = daemon.home.clone()
    {
        return web::block(move || daemon.undo(&home, request)).await.map_err(cut_short)?;
    }
    let hint = "On the machine where the session ran, run: checkrein undo SESSION";
    Err(Error::refused("local_only", "this console is not beside the project", hint))
}
