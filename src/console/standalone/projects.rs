//! What a session changed in its project, and undoing that. Both need the home's snapshots and the project itself.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use actix_web::web;
use checkrein_actors::api::{Show, Shown};
use checkrein_events::event::Manner;
use checkrein_events::{Error, Hash, Result, SessionId};
use checkrein_projections::view::{MissionState, MissionView};
use checkrein_snapshot::Change;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Daemon;
use crate::Home;
use crate::console::backend::{Backend, Lane};
use crate::console::changes::{Changes, FileChange, Undoing};
use crate::console::reply::cut_short;
use crate::console::visit::{KEY_HEADER, Visit};
use crate::project::{ChangedFile, Plan, Span, digest_of, patch};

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
    /// The `digest` that `/api/changes` gave, of all of its changes or of one file's. If the files have changed since,
    /// nothing is done.
    digest: Hash,
}

/// One session.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Session {
    /// Its id.
    session: SessionId,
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

fn plan_for_all(span: &Span) -> Result<Plan> {
    Plan::of(span, span.before.difference(&span.after), false)
}

/// `patch_of` gives a change as a patch, if there is room for that.
fn undoing(
    plan: &Plan,
    change: &Change,
    patch_of: impl FnOnce(&Change) -> Option<String>,
) -> Undoing {
    let (reversal, path) = (plan.reversal(change), change.path.to_string_lossy());
    let digest = digest_of([reversal.clone()]);
    match plan.left.iter().find(|it| it.path == path) {
        _ if reversal.before == reversal.after => Undoing::Done,
        None => Undoing::Possible { digest },
        Some(left) => {
            let reason = left.reason.clone().unwrap_or_default();
            // Nobody is offered the loss of what they cannot see.
            match left.needs_overwrite.then(|| patch_of(&reversal)).flatten() {
                Some(patch) => Undoing::Overwrites { reason, digest, patch },
                None => Undoing::Left { reason },
            }
        }
    }
}

fn changes_in(span: &Span) -> Result<Changes> {
    let plan = (!span.is_running).then(|| plan_for_all(span)).transpose()?;
    let (difference, began, mut bytes) = (span.before.difference(&span.after), Instant::now(), 0);
    let mut patch_of = |change: &Change| {
        let has_room = bytes < PATCH_BYTES_MAX && began.elapsed() < PATCH_TIME_MAX;
        let patch = has_room.then(|| patch(&span.project.store, change));
        patch.filter(|it| it.len() <= PATCH_BYTES_MAX).inspect(|it| bytes += it.len())
    };
    let file = |change: &Change| FileChange {
        path: change.path.to_string_lossy().into(),
        change: change.word(),
        patch: patch_of(change),
        undoing: plan.as_ref().map_or(Undoing::NotYet, |plan| undoing(plan, change, &mut patch_of)),
    };
    Ok(Changes {
        files: difference.changes.iter().take(FILES_SHOWN).map(file).collect(),
        total: difference.changes.len(),
        to_undo: plan.as_ref().map_or(0, |it| it.to_undo.len()),
        digest: plan.map(|it| it.digest),
        is_as_of_now: span.is_running || span.cut_short_at.is_some(),
    })
}

/// The undo of all of `span`, or of one of its changes, that has this `digest` now.
fn plan_with(span: &Span, digest: Hash) -> Result<Plan> {
    let mut plan = plan_for_all(span)?;
    let mut difference = span.before.difference(&span.after);
    let one = difference.changes.iter().find(|it| digest_of([plan.reversal(it)]) == digest);
    if let Some(path) = one.map(|it| it.path.clone()).filter(|_| plan.digest != digest) {
        difference.retain_within(std::slice::from_ref(&path));
        difference.changes.retain(|it| it.path == path);
        // The digest covers the file as it is, so whoever sent it has seen what is overwritten.
        plan = Plan::of(span, difference, true)?;
        if let Some(why) = plan.left.first().and_then(|it| it.reason.as_deref()) {
            return Err(Error::refused(
                "nothing_to_undo",
                format!("nothing was undone, because {why}"),
                "Undo all, or move that away.",
            ));
        }
    }
    if plan.digest != digest || plan.to_undo.is_empty() {
        let message = "the files have changed since they were shown, so nothing was undone";
        return Err(Error::refused("digest_mismatch", message, "Read the page again."));
    }
    Ok(plan)
}

impl Daemon {
    pub(in crate::console) async fn changes(
        self: &Arc<Self>,
        session: SessionId,
    ) -> Option<Result<Arc<Changes>>> {
        let (daemon, home) = (Arc::clone(self), self.home.clone()?);
        Some(
            web::block(move || daemon.look(&home, session))
                .await
                .map_err(|_| cut_short())
                .flatten(),
        )
    }

    fn look(&self, home: &Home, session: SessionId) -> Result<Arc<Changes>> {
        let mut looks = self.looks.lock().unwrap_or_else(PoisonError::into_inner);
        let began = Instant::now();
        looks.retain(|_, (until, _)| began < *until);
        if let Some((_, changes)) = looks.get(&session) {
            return Ok(Arc::clone(changes));
        }
        let Shown::Session(view) =
            self.connect(Lane::Read)?.call(&Show { id: session.to_string() })?
        else {
            return Err(Error::input(
                "no_such_session",
                "that is not a session",
                "See the Sessions page.",
            ));
        };
        let changes = Arc::new(changes_in(&Span::to_show(home, &view)?)?);
        looks.insert(
            session,
            (Instant::now() + LOOK_LASTS.max(began.elapsed() * 10), Arc::clone(&changes)),
        );
        Ok(changes)
    }

    fn undo(&self, home: &Home, Undo { session, digest }: Undo) -> Result<Undone> {
        let (key, mut client) = (self.key()?, self.connect(Lane::Change)?);
        let span = Span::of(&mut client, home, &session.to_string(), None)?;
        let ran = plan_with(&span, digest)
            .and_then(|plan| plan.run(&mut client, &span, (&key, Some(Manner::Shown)), |_| Ok(())));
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
        return web::block(move || daemon.undo(&home, request)).await.map_err(|_| cut_short())?;
    }
    Err(elsewhere())
}

pub(crate) async fn changes(visit: Visit, Session { session }: Session) -> Result<Arc<Changes>> {
    visit.console.changes(session).await.ok_or_else(elsewhere)?
}

fn elsewhere() -> Error {
    let hint =
        "On the machine where the session ran, use `checkrein changes` and `checkrein undo`.";
    Error::refused("local_only", "this console is not beside the project", hint)
}
