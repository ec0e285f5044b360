//! `checkrein changes`: what a session, or an undo, changed in its project.

use std::path::Path;
use std::time::Duration;

use checkrein_actors::api::{Show, Shown};
use checkrein_events::event::Moment;
use checkrein_events::{Error, Hash, Result, Timestamp};
use checkrein_projections::view::{ReceiptView, SessionView};
use checkrein_snapshot::{Change, Item, Snapshot, Store};
use similar::TextDiff;

use super::Exit;
use super::args::Changes;
use super::invocation::Invocation;
use super::project::Project;
use super::render::{self, ChangedFile};

/// After this a difference is still true, though it may not be the shortest.
const COMPARING_TIME_MAX: Duration = Duration::from_secs(2);
const TEXT_BYTES_MAX: u64 = 4 << 20;

/// A project before and after some work.
pub(super) struct Span {
    pub project: Project,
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

fn of_session(invocation: &Invocation, view: &SessionView, prompt: Option<u32>) -> Result<Span> {
    let of = format!("session {}", view.session.short());
    let at = |moment| view.snapshots.iter().filter(move |it| it.moment == moment);
    let first = match prompt {
        Some(number) => at(Moment::Prompt).nth(number as usize - 1).ok_or_else(|| {
            let message = format!(
                "{of} has {} at its prompts",
                render::count(at(Moment::Prompt).count(), "snapshot")
            );
            Error::input(
                "no_snapshot",
                message,
                "A prompt has one only if files had changed since the last.",
            )
        })?,
        None => at(Moment::Start).next().ok_or_else(|| no_snapshots(&of))?,
    };
    let project = Project::at(
        invocation.operator_home("changes")?,
        first.folder.as_ref().ok_or_else(|| no_snapshots(&of))?.as_ref(),
    )?;
    let (before, last) = (project.store.load(first.digest)?, at(Moment::End).next());
    let after = last.map_or_else(
        || project.take(Some(&before), project.room).map(|it| it.snapshot),
        |it| project.store.load(it.digest),
    )?;
    Ok(Span {
        project,
        of,
        before,
        after,
        began_at: Some(view.began_at),
        is_running: view.running || view.is_unsettled(),
        cut_short_at: view.ended_at.filter(|_| last.is_none()),
    })
}

fn of_undo(invocation: &mut Invocation, view: &ReceiptView) -> Result<Span> {
    let of = format!("undo {}", view.receipt.short());
    let digest = |name| view.request.arguments.as_ref()?.get(name)?.as_str()?.parse::<Hash>().ok();
    let (Shown::Account(account), Some((from, to))) = (
        invocation.call(&Show { id: view.account.to_string() })?,
        digest("from").zip(digest("to")),
    ) else {
        return Err(no_snapshots(&format!("turn {}", view.receipt.short())));
    };
    let project = Project::at(
        invocation.operator_home("changes")?,
        account.settings.get("dir").ok_or_else(|| no_snapshots(&of))?.as_ref(),
    )?;
    let (before, after) = (project.store.load(from)?, project.store.load(to)?);
    Ok(Span {
        project,
        of,
        before,
        after,
        is_running: view.in_flight,
        began_at: None,
        cut_short_at: None,
    })
}

/// `id` is a session's, or the receipt of an undo. With `prompt`, it begins at that one of the session's snapshots.
pub(super) fn span(invocation: &mut Invocation, id: &str, prompt: Option<u32>) -> Result<Span> {
    invocation.check_operator("changes")?;
    match invocation.call(&Show { id: id.into() })? {
        Shown::Session(view) => of_session(invocation, &view, prompt),
        Shown::Receipt(view) => of_undo(invocation, &view),
        Shown::Mission(view) if view.receipts.len() == 1 => of_undo(invocation, &view.receipts[0]),
        _ => Err(Error::input(
            "no_such_session",
            "that is neither a session nor the receipt of an undo",
            "See `checkrein sessions`.",
        )),
    }
}

/// What is at one side of a change as text, or else why it cannot be shown.
fn text_of(store: &Store, item: Option<&Item>) -> std::result::Result<String, String> {
    match item {
        None => Ok(String::new()),
        Some(Item::Link(target)) => Ok(format!("a link to {}\n", String::from_utf8_lossy(target))),
        Some(Item::File { content, bytes: ..=TEXT_BYTES_MAX, .. }) => {
            let bytes = store
                .content(content)
                .map_err(|error| format!("Its copy cannot be read: {error}"))?;
            String::from_utf8(bytes)
                .ok()
                .filter(|it| !it.contains('\0'))
                .ok_or("It is not text.".into())
        }
        Some(Item::File { .. }) => Err("It is too large to compare.".into()),
        Some(Item::LeftOut(_)) => Err("No copy of it was kept.".into()),
    }
}

fn patch(store: &Store, Change { path, before, after }: &Change) -> String {
    let modes = match (before, after) {
        (Some(Item::File { mode: old, .. }), Some(Item::File { mode: new, .. })) if old != new => {
            format!("old mode 100{old:o}\nnew mode 100{new:o}\n")
        }
        _ => String::new(),
    };
    let name = |side: &str, item: &Option<Item>| {
        if item.is_some() {
            Path::new(side).join(path).to_string_lossy().escape_debug().to_string()
        } else {
            "/dev/null".into()
        }
    };
    match text_of(store, before.as_ref()).and_then(|old| Ok((old, text_of(store, after.as_ref())?)))
    {
        Ok((old, new)) => {
            let diff = TextDiff::configure().timeout(COMPARING_TIME_MAX).diff_lines(&old, &new);
            format!("{modes}{}", diff.unified_diff().header(&name("a", before), &name("b", after)))
        }
        Err(why) => format!("{modes}{why}\n"),
    }
}

pub(super) fn listed(change: &Change) -> ChangedFile {
    ChangedFile {
        path: change.path.to_string_lossy().into_owned(),
        change: change.word(),
        patch: None,
        reason: None,
    }
}

pub(super) fn changes(invocation: &mut Invocation, flags: Changes) -> Result<Exit> {
    let Some(id) = flags.session else {
        let store = Store::at(invocation.operator_home("changes")?.snapshots());
        let done = store.reclaim(flags.reclaim.map_or(0, |it| it.0), &[])?;
        invocation.screen.show(&done, || render::reclaimed(&done));
        return Ok(Exit::Done);
    };
    let Span { project, of, before, after, is_running, cut_short_at, .. } =
        span(invocation, &id, flags.since)?;
    let with_patch = |change| ChangedFile {
        patch: flags.patch.then(|| patch(&project.store, change)),
        ..listed(change)
    };
    let difference = before.difference(&after);
    let files = Vec::from_iter(difference.changes.iter().map(with_patch));
    invocation.screen.show(&files, || {
        if files.is_empty() {
            format!("In {of}, no file changed.")
        } else {
            render::changed_files(&files)
        }
    });
    if is_running || cut_short_at.is_some() {
        render::note(&format!(
            "note: {of} has no last snapshot, so this is the project as it is now."
        ));
    }
    Some(render::left_out(&after, &difference.added_ignored))
        .filter(|it| !it.is_empty())
        .iter()
        .for_each(|it| render::note(&render::dim(it)));
    Ok(Exit::Done)
}
