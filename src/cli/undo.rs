//! `checkrein undo`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use checkrein_events::{Error, Result, visible};
use serde_json::json;

use super::Exit;
use super::args::Undo;
use super::changes::span;
use super::interrupt::Interrupter;
use super::invocation::{Invocation, current_directory};
use crate::hook::notice::joined;
use crate::project::{ChangedFile, Plan, Undone, chosen};
use crate::render;

/// `given` as a path from `root`. One that is relative starts at the current folder if that is in the project.
fn within(root: &Path, given: &Path) -> Result<PathBuf> {
    let here = Some(PathBuf::from(current_directory()?)).filter(|it| it.starts_with(root));
    let whole = joined(here.as_deref().unwrap_or(root), given);
    whole.strip_prefix(root).map(Into::into).map_err(|_| {
        let message = format!(
            "{} is not in {}",
            visible(&given.to_string_lossy()),
            visible(&root.to_string_lossy())
        );
        Error::input("bad_path", message, "Give a path as `checkrein changes` lists it.")
    })
}

fn left_as_they_are(left: &[ChangedFile]) -> String {
    if left.is_empty() {
        return String::new();
    }
    let helps = left.iter().any(|it| it.needs_overwrite);
    let advice = if helps { "\nTo overwrite them, add --overwrite." } else { "" };
    format!("\nLeft as they are:\n{}{advice}", render::indented(&render::changed_files(left)))
}

pub(super) fn undo(invocation: &mut Invocation, flags: Undo) -> Result<Exit> {
    let (span, screen) = (span(invocation, &flags.session, flags.since)?, invocation.screen);
    let paths = flags.paths.iter().map(|it| within(&span.project.root, it));
    let plan =
        Plan::of(&span, chosen(&span, &paths.collect::<Result<Vec<_>>>()?)?, flags.overwrite)?;
    let kept = left_as_they_are(&plan.left);
    let some_left = if plan.left.is_empty() { Exit::Done } else { Exit::Refused };
    if plan.to_undo.is_empty() {
        screen.show(&json!({"receipt": null, "changes": [], "left": plan.left}), || {
            format!("Nothing of {} is left to undo.{kept}", span.of)
        });
        return Ok(some_left);
    }
    if !flags.yes {
        render::note(&format!(
            "To undo:\n{}{kept}",
            render::indented(&render::changed_files(&plan.to_undo))
        ));
        if !std::io::stdin().is_terminal() || !render::confirm("\nUndo these?") {
            return Err(Error::refused(
                "not_confirmed",
                "nothing was undone",
                "Answer yes, or add --yes.",
            ));
        }
    }
    let (key, interrupter) = (invocation.operator_key("undo")?, Interrupter::new(invocation)?);
    let Undone { mission, changes, left } =
        plan.run(invocation.client()?, &span, (&key, None), |it| {
            interrupter.stop_on_signal(it.to_string())
        })?;
    let (receipt, exit) =
        (mission.receipts.first().map(|it| it.receipt), super::run::exit_of(&mission));
    let shown = json!({"receipt": receipt, "mission": mission.mission, "state": mission.state, "changes": changes, "left": left});
    screen.show(&shown, || match receipt.filter(|_| exit == Exit::Done) {
        Some(receipt) => {
            let (undone, kept) = (render::count(changes.len(), "change"), left_as_they_are(&left));
            format!(
                "Undid {undone} of {}.{kept}\nTo take that back: checkrein undo {}",
                span.of,
                receipt.short()
            )
        }
        None => render::ending(&mission, false) + &left_as_they_are(&left),
    });
    Ok(if exit == Exit::Done { some_left } else { exit })
}
