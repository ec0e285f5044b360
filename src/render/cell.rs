//! A session's cell, its changes to the project, and their undoing.

use std::path::Path;

use checkrein_events::{visible, visible_lines};
use checkrein_projections::view::SessionView;
use checkrein_snapshot::{Item, Omission, Reclaimed, Snapshot};
use serde_json::Value;

use super::layout::Facts;
use super::words::{Tone, bold, count, dim, toned};
use crate::project::ChangedFile;

const NAMED_MAX: usize = 12;

fn some_of(names: &[String]) -> String {
    let more = names
        .len()
        .checked_sub(NAMED_MAX + 1)
        .map(|it| format!(", and {} more", it + 1))
        .unwrap_or_default();
    visible(&names[..names.len().min(NAMED_MAX)].join(", ")).into_owned() + &more
}

pub(super) fn add_snapshots(facts: &mut Facts, view: &SessionView) {
    if !view.snapshots.is_empty() {
        facts.add(
            "Snapshots",
            format_args!(
                "{}. See: checkrein changes {}",
                view.snapshots.len(),
                view.session.short()
            ),
        );
    }
}

/// What was in force in a session's cell, each with the line of the policy that changes it.
pub(crate) fn cell(view: &SessionView) -> String {
    let Some(cell) = &view.cell else { return String::new() };
    let mut facts = Facts::default();
    for (label, field, line) in [
        ("Writes", "write", "write = [\"~/notes\"]"),
        ("Reads", "read", "read = [\"~/notes\"]"),
        ("Own caches", "private", ""),
        ("Hidden", "hidden", "show = [\".env\"]"),
        ("Protected", "protected", "show = [\".vscode\"]"),
        ("Withheld", "withheld", "variables = [\"NAME\"]"),
        ("Provider", "provider", ""),
        ("Not asked at first", "chores", ""),
        ("Local ports", "local_ports", ""),
        ("Published", "published", ""),
        ("Through", "upstream", ""),
        ("Memory, MiB", "memory_mib", ""),
        ("Processes", "processes", ""),
    ] {
        let items =
            cell[field].as_array().map_or(std::slice::from_ref(&cell[field]), Vec::as_slice);
        let text = |item: &Value| item.as_str().map_or(item.to_string(), Into::into);
        let names = Vec::from_iter(items.iter().filter(|it| !it.is_null()).map(text));
        if !names.is_empty() {
            let allowing = if line.is_empty() {
                String::new()
            } else {
                dim(format_args!("\nto allow more, in the policy's [cell]: {line}"))
            };
            facts.add(label, visible(&names.join(", ")).into_owned() + &allowing);
        }
    }
    format!("\n\n{}", facts.under(bold("Its cell")))
}

fn patch_line(line: &str) -> String {
    let text = visible_lines(line);
    match line.bytes().next() {
        _ if line.starts_with("--- ") || line.starts_with("+++ ") => bold(text),
        Some(b'+') => toned(Tone::Good, text),
        Some(b'-') => toned(Tone::Bad, text),
        Some(b'@') => dim(text),
        _ => text.into_owned(),
    }
}

pub(crate) fn changed_files(files: &[ChangedFile]) -> String {
    let line = |ChangedFile { path, change, patch, reason, .. }: &ChangedFile| {
        let tone = match *change {
            "added" => Tone::Good,
            "deleted" => Tone::Bad,
            _ => Tone::Busy,
        };
        let reason = reason.as_ref().map(|it| format!(": {}", visible(it))).unwrap_or_default();
        let patch = patch.as_ref().map(|it| {
            String::from_iter(
                it.split_terminator('\n').map(|line| format!("\n{}", patch_line(line))),
            ) + "\n"
        });
        format!(
            "{}  {}{reason}{}",
            toned(tone, format_args!("{change:8}")),
            visible(path),
            patch.unwrap_or_default()
        )
    };
    Vec::from_iter(files.iter().map(line)).join("\n")
}

/// What `snapshot` has no copy of. Of those, `new` came with the work that it follows.
pub(crate) fn left_out(snapshot: &Snapshot, new: &[std::path::PathBuf]) -> String {
    let mut lists = [
        ("ignored", Vec::new()),
        ("git's own", Vec::new()),
        ("too large", Vec::new()),
        ("unreadable", Vec::new()),
        ("ignored, though new", Vec::new()),
    ];
    snapshot.visit(|path: &Path, item| {
        let list = match item {
            Item::LeftOut(_) if new.binary_search_by(|it| it.as_path().cmp(path)).is_ok() => 4,
            Item::LeftOut(Omission::Ignored) => 0,
            Item::LeftOut(Omission::Repository) => 1,
            Item::LeftOut(Omission::TooLarge { .. }) => 2,
            Item::LeftOut(Omission::Unreadable) => 3,
            _ => return,
        };
        lists[list].1.push(path.to_string_lossy().into_owned());
    });
    let lines = lists
        .iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(why, names)| format!("Left out, as {why}: {}", some_of(names)));
    Vec::from_iter(lines).join("\n")
}

pub(crate) fn reclaimed(done: &Reclaimed) -> String {
    let size = bytesize::ByteSize;
    format!(
        "Dropped {}, which freed {}. {} and {} are left.",
        count(done.dropped, "snapshot"),
        size(done.freed_bytes),
        count(done.kept, "snapshot"),
        size(done.bytes)
    )
}
