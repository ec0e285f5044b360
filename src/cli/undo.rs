//! `checkrein undo`. It works out a snapshot to reach, and a turn on the `snapshots` adapter then makes the changes.

use std::collections::{BTreeMap, HashSet};
use std::io::IsTerminal;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_actors::api::{ApproveAndStart, Enroll, IssueGrant, Propose};
use checkrein_events::{Error, Hash, Name, Result, Timestamp, visible};
use checkrein_projections::view::MissionView;
use checkrein_snapshot::{Change, Difference, Item, Snapshot};
use serde_json::json;

use super::Exit;
use super::args::Undo;
use super::changes::{Span, listed, span};
use super::interrupt::stop_on_signal;
use super::invocation::{Invocation, current_directory};
use super::render::{self, ChangedFile};
use crate::hook::notice::joined;

const TIME_MAX: Duration = Duration::from_secs(3_600);
/// The kernel stamps files from a clock that can be this far behind.
const CLOCK_TICK: Duration = Duration::from_millis(10);
const MOVED_IN: &str =
    "it was moved here from a place that no snapshot covers, and --overwrite would remove it";
const EDITED_SINCE: &str = "it has been changed since, and --overwrite would undo that too";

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

fn chosen(span: &Span, paths: &[PathBuf]) -> Result<Difference> {
    let mut difference = span.before.difference(&span.after);
    let paths =
        paths.iter().map(|it| within(&span.project.root, it)).collect::<Result<Vec<_>>>()?;
    if let Some(idle) =
        paths.iter().find(|path| !difference.changes.iter().any(|it| it.path.starts_with(path)))
    {
        let message =
            format!("{} changed nothing at {}", span.of, visible(&idle.to_string_lossy()));
        return Err(Error::input(
            "bad_path",
            message,
            "Give a path as `checkrein changes` lists it.",
        ));
    }
    if !paths.is_empty() {
        difference.retain_within(&paths);
    }
    Ok(difference)
}

/// With no last snapshot, only a file's time can tell a later edit from the agent's.
fn was_touched_after(file: &Path, ended: Timestamp) -> bool {
    file.symlink_metadata()
        .is_ok_and(|it| it.ctime() * 1_000 + it.ctime_nsec() / 1_000_000 > ended.0)
}

/// Whether removing the file that `change` added would lose one that was moved there, from a place that no snapshot covers.
fn is_only_copy(span: &Span, change: &Change, kept: &HashSet<[u8; 32]>) -> bool {
    let (None, Some(Item::File { content, .. }), Some(began)) =
        (&change.before, &change.after, span.began_at)
    else {
        return false;
    };
    let made = span
        .project
        .root
        .join(&change.path)
        .symlink_metadata()
        .and_then(|it| it.created().or(it.modified()));
    let began = SystemTime::UNIX_EPOCH + Duration::from_millis(began.0.max(0) as u64);
    !kept.contains(content) && made.is_ok_and(|it| it + CLOCK_TICK < began)
}

/// Takes out of `difference` what is not to be undone, and gives those of them that are not undone already.
fn hold_back(
    difference: &mut Difference,
    now: &Snapshot,
    objection: impl Fn(&Change) -> Option<&'static str>,
) -> Vec<ChangedFile> {
    let mut left = Vec::new();
    difference.changes.retain(|change| {
        let current = now.item(&change.path);
        let reason = match () {
            () if current == change.before.as_ref() => return false,
            () if !change.is_kept() || matches!(current, Some(Item::LeftOut(_))) => {
                "it is too large or unreadable, so no copy of it was kept"
            }
            () => match objection(change) {
                Some(reason) => reason,
                None => return true,
            },
        };
        left.push(ChangedFile { reason: Some(reason.into()), ..listed(change) });
        false
    });
    left
}

fn left_as_they_are(left: &[ChangedFile]) -> String {
    match left.is_empty() {
        true => String::new(),
        false => format!("\nLeft as they are:\n{}", render::indented(&render::changed_files(left))),
    }
}

/// Signs and runs the turn.
fn restore(
    invocation: &mut Invocation,
    span: &Span,
    [from, to]: [Hash; 2],
    files: usize,
) -> Result<MissionView> {
    let root = span.project.root.to_string_lossy();
    let account: Name =
        format!("undo-{:.10}", Hash::of("checkrein project 1", &[root.as_bytes()]).to_string())
            .parse()?;
    invocation.call(&Enroll::new(account.clone(), "snapshots", &[("dir", &root)]))?;
    let grant = invocation.call(&IssueGrant::new(account.clone(), &["restore"], TIME_MAX))?.grant;
    let mut run = || {
        let title = format!("Undo {} of {}", render::count(files, "change"), span.of);
        let mission = json!({"title": title, "account": account, "deadline": "1h", "steps": [{"action": "restore", "from": from, "to": to}]});
        let reviewed = invocation.call(&Propose { ready_now: true, ..Propose::new(mission) })?;
        let key = invocation.operator_key("undo")?;
        let unready = || {
            reviewed.obstacle.clone().unwrap_or_else(|| {
                Error::refused(
                    "not_ready",
                    "the undo cannot be approved",
                    "See `checkrein missions`.",
                )
            })
        };
        let approve = reviewed.approve(&key).ok_or_else(unready)?;
        stop_on_signal(invocation, reviewed.mission.mission.to_string())?;
        invocation.call(&ApproveAndStart { approve, wait: true, environment: None })
    };
    let ran = run();
    // It would lapse by itself.
    let _ = invocation.call(&checkrein_actors::api::Revoke { grant: grant.to_string() });
    ran
}

pub(super) fn undo(invocation: &mut Invocation, flags: Undo) -> Result<Exit> {
    let (span, screen) = (span(invocation, &flags.session, flags.since)?, invocation.screen);
    if span.is_running {
        let message = format!("{} may still be running, and changing the same files", span.of);
        return Err(Error::refused(
            "session_not_over",
            message,
            format!("First run: checkrein stop {}", visible(&flags.session)),
        ));
    }
    let (mut difference, project) = (chosen(&span, &flags.paths)?, &span.project);
    let now = project.take(Some(&span.after), project.room)?;
    let mut kept = HashSet::new();
    span.before.visit(|_, item| {
        kept.extend(if let Item::File { content, .. } = item { Some(*content) } else { None })
    });
    let objection = |change: &Change| {
        let is_later = span
            .cut_short_at
            .is_some_and(|ended| was_touched_after(&project.root.join(&change.path), ended));
        match () {
            () if flags.overwrite => None,
            () if is_later || now.snapshot.item(&change.path) != change.after.as_ref() => {
                Some(EDITED_SINCE)
            }
            () => is_only_copy(&span, change, &kept).then_some(MOVED_IN),
        }
    };
    let mut left = hold_back(&mut difference, &now.snapshot, objection);
    let (target, blocked) = now.snapshot.undoing(&difference);
    let (blocked, undone): (Vec<_>, Vec<_>) =
        difference.changes.iter().partition(|it| blocked.contains(&it.path));
    left.extend(blocked.into_iter().map(|it| ChangedFile {
        reason: Some("something else is in its place".into()),
        ..listed(it)
    }));
    let undone = Vec::from_iter(undone.into_iter().map(listed));

    let mut plan = format!("To undo:\n{}", render::indented(&render::changed_files(&undone)));
    let kept = left_as_they_are(&left);
    let some_left = if left.is_empty() { Exit::Done } else { Exit::Refused };
    if undone.is_empty() {
        screen.show(&json!({"receipt": null, "changes": undone, "left": left}), || {
            format!("Nothing of {} is left to undo.{kept}", span.of)
        });
        return Ok(some_left);
    }
    plan += &kept;
    if !flags.yes {
        render::note(&plan);
        if !std::io::stdin().is_terminal() || !render::confirm("\nUndo these?") {
            return Err(Error::refused(
                "not_confirmed",
                "nothing was undone",
                "Answer yes, or add --yes.",
            ));
        }
    }
    let digests = [now.digest, project.store.save(&target)?];
    let mission = restore(invocation, &span, digests, undone.len())?;
    project.note_growth(now.new_bytes, &digests)?;
    let (turn, exit) = (mission.receipts.first(), super::run::exit_of(&mission));
    let failures =
        turn.and_then(|it| it.result.as_ref()?["failed"].as_array()).into_iter().flatten();
    let reasons = BTreeMap::from_iter(
        failures.filter_map(|it| it["path"].as_str().zip(it["reason"].as_str())),
    );
    let with_reason = |it: ChangedFile| ChangedFile {
        reason: reasons.get(&*it.path).map(|it| (*it).into()),
        ..it
    };
    let (failed, undone): (Vec<_>, Vec<_>) =
        undone.into_iter().map(with_reason).partition(|it| it.reason.is_some());
    left.extend(failed);
    let receipt = turn.map(|it| it.receipt);
    let shown = json!({"receipt": receipt, "mission": mission.mission, "state": mission.state, "changes": undone, "left": left});
    screen.show(&shown, || match receipt.filter(|_| exit == Exit::Done) {
        Some(receipt) => {
            let (undone, kept) = (render::count(undone.len(), "change"), left_as_they_are(&left));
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
