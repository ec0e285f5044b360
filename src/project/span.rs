//! The two snapshots between which some work changed a project.

use std::convert::identity;

use checkrein_actors::api::{Show, Shown};
use checkrein_events::event::Moment;
use checkrein_events::{Error, Hash, Result, Timestamp};
use checkrein_projections::view::{ReceiptView, SessionView};
use checkrein_snapshot::{Snapshot, Store};

use super::Project;
use crate::quoting::count;
use crate::{Client, Home};

/// A project before and after some work.
pub(crate) struct Span {
    pub project: Project,
    /// The short id of the work.
    pub id: String,
    /// The work, in words.
    pub of: String,
    pub before: Snapshot,
    pub after: Snapshot,
    pub is_running: bool,
    /// When the session began. An undo has no such time.
    pub began_at: Option<Timestamp>,
    /// If no last snapshot was taken, `after` is the project as it is now, and this is when the work ended.
    pub cut_short_at: Option<Timestamp>,
}

fn no_snapshots(what: &str) -> Error {
    Error::refused(
        "no_snapshot",
        format!("{what} has no snapshots"),
        "Only a launch with a preset or a cell takes them, and erasing a session forgets them.",
    )
}

/// `store` is what it makes of the home's snapshots.
fn of_session(
    (home, store): (&Home, fn(Store) -> Store),
    view: &SessionView,
    prompt: Option<u32>,
) -> Result<Span> {
    let of = format!("session {}", view.session.short());
    let at = |moment| view.snapshots.iter().filter(move |it| it.moment == moment);
    let first = match prompt {
        Some(number) => at(Moment::Prompt).nth(number as usize - 1).ok_or_else(|| {
            let message = format!(
                "{of} has {} at its prompts",
                count(at(Moment::Prompt).count(), "snapshot")
            );
            Error::input(
                "no_snapshot",
                message,
                "A prompt has one only if files had changed since the last.",
            )
        })?,
        None => at(Moment::Start).next().ok_or_else(|| no_snapshots(&of))?,
    };
    let project =
        Project::at(home, first.folder.as_ref().ok_or_else(|| no_snapshots(&of))?.as_ref())?;
    let project = Project { store: store(project.store), ..project };
    let (before, last) = (project.store.load(first.digest)?, at(Moment::End).next());
    let after = last.map_or_else(
        || project.take(Some(&before), project.room).map(|it| it.snapshot),
        |it| project.store.load(it.digest),
    )?;
    Ok(Span {
        project,
        id: view.session.short(),
        of,
        before,
        after,
        began_at: Some(view.began_at),
        is_running: view.running || view.is_unsettled(),
        cut_short_at: view.ended_at.filter(|_| last.is_none()),
    })
}

fn of_undo(client: &mut Client, home: &Home, view: &ReceiptView) -> Result<Span> {
    let of = format!("undo {}", view.receipt.short());
    let digest = |name| view.request.arguments.as_ref()?.get(name)?.as_str()?.parse::<Hash>().ok();
    let (Shown::Account(account), Some((from, to))) =
        (client.call(&Show { id: view.account.to_string() })?, digest("from").zip(digest("to")))
    else {
        return Err(no_snapshots(&format!("turn {}", view.receipt.short())));
    };
    let project =
        Project::at(home, account.settings.get("dir").ok_or_else(|| no_snapshots(&of))?.as_ref())?;
    let (before, after) = (project.store.load(from)?, project.store.load(to)?);
    Ok(Span {
        project,
        id: view.mission.short(),
        of,
        before,
        after,
        is_running: view.in_flight,
        began_at: None,
        cut_short_at: None,
    })
}

impl Span {
    /// That of `session`, to be shown and never undone. It adds nothing to the home's snapshots.
    pub fn to_show(home: &Home, session: &SessionView) -> Result<Self> {
        of_session((home, Store::only_for_looking), session, None)
    }

    /// `id` is a session's, or the receipt of an undo. With `prompt`, it begins at that one of the session's snapshots.
    pub fn of(client: &mut Client, home: &Home, id: &str, prompt: Option<u32>) -> Result<Span> {
        match client.call(&Show { id: id.into() })? {
            Shown::Session(view) => of_session((home, identity), &view, prompt),
            Shown::Receipt(view) => of_undo(client, home, &view),
            Shown::Mission(view) if view.receipts.len() == 1 => {
                of_undo(client, home, &view.receipts[0])
            }
            _ => Err(Error::input(
                "no_such_session",
                "that is neither a session nor the receipt of an undo",
                "See `checkrein sessions`.",
            )),
        }
    }
}
