//! `checkrein changes`: what a session, or an undo, changed in its project.

use checkrein_events::Result;
use checkrein_snapshot::Store;

use super::Exit;
use super::args::Changes;
use super::invocation::Invocation;
use crate::project::{ChangedFile, Span, patch};
use crate::render;

pub(super) fn span(invocation: &mut Invocation, id: &str, prompt: Option<u32>) -> Result<Span> {
    let home = invocation.operator_home("changes")?.clone();
    Span::of(invocation.client()?, &home, id, prompt)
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
        ..ChangedFile::from(change)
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
