//! An undo works out a snapshot to reach, and a turn on the `snapshots` adapter then makes the changes.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_actors::api::{ApproveAndStart, Enroll, IssueGrant, Propose, Revoke};
use checkrein_events::event::Manner;
use checkrein_events::os::machine::CLOCK_TICK;
use checkrein_events::{Error, Hash, MissionId, Name, OperatorKey, Result, Timestamp, visible};
use checkrein_projections::view::MissionView;
use checkrein_snapshot::{Change, Difference, Item, Snapshot, Taken};
use serde_json::json;

use super::{ChangedFile, Span};
use crate::Client;
use crate::quoting::count;

const TIME_MAX: Duration = Duration::from_secs(3_600);
const MOVED_IN: &str =
    "it was moved here from a place that no snapshot covers, and overwriting would remove it";
const EDITED_SINCE: &str = "it has been changed since, and overwriting would undo that too";

/// What an undo would do to the project as it is now.
pub(crate) struct Plan {
    pub to_undo: Vec<ChangedFile>,
    /// The changes that it leaves as they are, each with its reason. Those that are undone already are in neither list.
    pub left: Vec<ChangedFile>,
    /// It stands for all that it would do, so that a plan which was shown can be told from any other.
    pub digest: Hash,
    now: Taken,
    target: Snapshot,
}

/// What an undo did.
pub(crate) struct Undone {
    pub mission: MissionView,
    pub changes: Vec<ChangedFile>,
    pub left: Vec<ChangedFile>,
}

/// The changes of `span` within `paths`, which start at the project's folder. With no paths, that is all of them.
pub(crate) fn chosen(span: &Span, paths: &[PathBuf]) -> Result<Difference> {
    let mut difference = span.before.difference(&span.after);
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
        difference.retain_within(paths);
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
        let needs_overwrite = [EDITED_SINCE, MOVED_IN].contains(&reason);
        left.push(ChangedFile { reason: Some(reason.into()), needs_overwrite, ..change.into() });
        false
    });
    left
}

fn reversal(now: &Snapshot, change: &Change) -> Change {
    Change {
        path: change.path.clone(),
        before: now.item(&change.path).cloned(),
        after: change.before.clone(),
    }
}

/// It is only ever compared with another that the same process made, so it needs no stable encoding.
pub(crate) fn digest_of(reversals: impl IntoIterator<Item = Change>) -> Hash {
    Hash::of("checkrein undo plan 1", &[format!("{:?}", Vec::from_iter(reversals)).as_bytes()])
}

impl Plan {
    /// The undo of `difference`, which is some or all of what `span` changed.
    ///
    /// Only if it may `overwrite` does it undo a change that would cost later work.
    pub fn of(span: &Span, mut difference: Difference, overwrite: bool) -> Result<Self> {
        if span.is_running {
            let message = format!("{} may still be running, and changing the same files", span.of);
            return Err(Error::refused(
                "session_not_over",
                message,
                format!("First run: checkrein stop {}", span.id),
            ));
        }
        let project = &span.project;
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
                () if overwrite => None,
                () if is_later || now.snapshot.item(&change.path) != change.after.as_ref() => {
                    Some(EDITED_SINCE)
                }
                () => is_only_copy(span, change, &kept).then_some(MOVED_IN),
            }
        };
        let mut left = hold_back(&mut difference, &now.snapshot, objection);
        let (target, blocked) = now.snapshot.undoing(&difference);
        let (blocked, undone): (Vec<_>, Vec<_>) =
            difference.changes.iter().partition(|it| blocked.contains(&it.path));
        left.extend(blocked.into_iter().map(|it| ChangedFile {
            reason: Some("something else is in its place".into()),
            ..it.into()
        }));
        let digest = digest_of(undone.iter().map(|it| reversal(&now.snapshot, it)));
        Ok(Self {
            to_undo: undone.into_iter().map(Into::into).collect(),
            left,
            digest,
            now,
            target,
        })
    }

    /// What undoing `change` would do to its file as that is now.
    pub fn reversal(&self, change: &Change) -> Change {
        reversal(&self.now.snapshot, change)
    }

    /// Signs for it with the `signer`'s key, notes how they came to sign, and runs it. `proposed` is told of its mission before that starts.
    pub fn run(
        self,
        client: &mut Client,
        span: &Span,
        signer: (&OperatorKey, Option<Manner>),
        proposed: impl FnOnce(MissionId) -> Result<()>,
    ) -> Result<Undone> {
        let (Self { to_undo, mut left, now, target, .. }, project) = (self, &span.project);
        let (root, [from, to]) =
            (project.root.to_string_lossy(), [now.digest, project.store.save(&target)?]);
        let account: Name =
            format!("undo-{:.10}", Hash::of("checkrein project 1", &[root.as_bytes()]).to_string())
                .parse()?;
        client.call(&Enroll::new(account.clone(), "snapshots", &[("dir", &root)]))?;
        let grant = client.call(&IssueGrant::new(account.clone(), &["restore"], TIME_MAX))?.grant;
        let title = format!("Undo {} of {}", count(to_undo.len(), "change"), span.of);
        let step = json!({"action": "restore", "from": from, "to": to});
        let mission =
            json!({"title": title, "account": account, "deadline": "1h", "steps": [step]});
        let ran = sign_and_run(client, mission, signer, proposed);
        // It would lapse by itself.
        let _ = client.call(&Revoke { grant: grant.to_string() });
        let mission = ran?;
        project.note_growth(now.new_bytes, &[from, to])?;

        let failures =
            mission.receipts.first().and_then(|it| it.result.as_ref()?["failed"].as_array());
        let reasons = BTreeMap::from_iter(
            failures
                .into_iter()
                .flatten()
                .filter_map(|it| it["path"].as_str().zip(it["reason"].as_str())),
        );
        let with_reason = |it: ChangedFile| ChangedFile {
            reason: reasons.get(&*it.path).map(|it| (*it).into()),
            ..it
        };
        let (failed, changes): (Vec<_>, Vec<_>) =
            to_undo.into_iter().map(with_reason).partition(|it| it.reason.is_some());
        left.extend(failed);
        Ok(Undone { mission, changes, left })
    }
}

fn sign_and_run(
    client: &mut Client,
    mission: serde_json::Value,
    (key, manner): (&OperatorKey, Option<Manner>),
    proposed: impl FnOnce(MissionId) -> Result<()>,
) -> Result<MissionView> {
    let reviewed = client.call(&Propose { ready_now: true, ..Propose::new(mission) })?;
    let unready = || {
        reviewed.obstacle.clone().unwrap_or_else(|| {
            Error::refused("not_ready", "the undo cannot be approved", "See `checkrein missions`.")
        })
    };
    let approve = reviewed.approve(key).ok_or_else(unready)?;
    proposed(reviewed.mission.mission)?;
    manner.inspect(|it| _ = client.signed(*it));
    client.call(&ApproveAndStart { approve, wait: true, environment: None })
}
