//! The commands that make evidence and check it.

use std::path::{Path, PathBuf};

use checkrein_actors::api::{self, Progress, Prove};
use checkrein_events::store::{Detail, Source, head_at};
use checkrein_events::{Clock, Error, ErrorKind, Position, Result, Subject, SystemClock};
use checkrein_projections::Filter;
use checkrein_replay::{
    Checkpoint, Expected, Past, Point, Provable, audit_expecting, write_archive_after,
};
use serde_json::json;

use super::args::{Audit, Export, Replay, Target};
use super::invocation::Invocation;
use super::logs::{open_log, progress};
use super::{Exit, lists};
use crate::archives;
use crate::files::{check_replaceable, read_small, write_text, write_whole};
use crate::render::{self, ProgressBar, quoted};

/// More than ten years of one an hour.
const CHECKPOINTS_MAX: usize = 100_000;

fn name_of(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

/// The position that `--after` names, itself or as the end of an earlier archive of `log`.
fn position_after(given: &Path, log: &dyn Source) -> Result<Position> {
    if let Some(position) =
        given.to_str().and_then(|it| it.parse().ok()).filter(|_| !given.exists())
    {
        return Ok(position);
    }
    let earlier = archives::open(given)?;
    let end = head_at(&earlier, earlier.head()?)?;
    if end.position <= log.head()? && head_at(log, end.position)? == end {
        return Ok(end.position);
    }
    let message = format!("{} is not an archive of this log's history", name_of(given));
    Err(Error::input("archives_differ", message, "Begin a new chain: export without --after."))
}

pub(super) fn export(invocation: &mut Invocation, flags: &Export) -> Result<Exit> {
    let (Target { file, force }, no_content) = (&flags.to, flags.no_content);
    check_replaceable(file, *force)?;
    // An export is the way out of a database that was set back.
    let log = super::logs::open_log_as_it_is(invocation)?;
    let after = flags.after.as_deref().map_or(Ok(0), |given| position_after(given, &*log))?;
    let (detail, progress) = (
        if no_content { Detail::Records } else { Detail::WithContent },
        progress("Exporting", &*log)?,
    );
    let exported =
        write_whole(file, |out| write_archive_after(&*log, after, detail, out, progress))?;
    invocation.screen.show(&exported, || {
        let (last, size) = (exported.head.position, bytesize::ByteSize(exported.bytes));
        let (events, others) = match after {
            0 if log.pruned().is_ok_and(|it| it.is_some()) => (format!("the pruned log up to event {last}"), ""),
            0 => (render::count(last as usize, "event"), ""),
            _ => (format!("events {} to {last}", after + 1), "EARLIER… "),
        };
        let (content, file) = (if no_content { "without" } else { "with" }, name_of(file));
        format!("Wrote {events}, {content} content, to {file} ({size}).\nAnyone can check it with: checkrein audit {others}{file}")
    });
    Ok(Exit::Done)
}

pub(super) fn checkpoint(
    invocation: &mut Invocation,
    Target { file, force }: &Target,
) -> Result<Exit> {
    check_replaceable(file, *force)?;
    let (key, log) = (invocation.operator_key("checkpoint")?, open_log(invocation)?);
    let checkpoint = Checkpoint::make(&*log, &key, SystemClock.now(), progress("Hashing", &*log)?)?;
    write_text(file, checkpoint.to_json())?;
    if let Some(home) = invocation.home().filter(|_| invocation.archives.is_empty()) {
        crate::daemon::note_checkpoint(home, &checkpoint);
    }
    invocation.screen.show(&checkpoint, || {
        let (head, signer, file) = (checkpoint.position, key.public().fingerprint(), name_of(file));
        format!("Wrote a checkpoint at position {head}, signed by {signer}, to {file}.\nKeep it where this machine cannot change it. Later: checkrein audit [ARCHIVE] --checkpoint {file}")
    });
    Ok(Exit::Done)
}

/// Shows how far the daemon has come in reading the log.
fn watch_reading(doing: &'static str) -> impl FnMut(Progress) {
    let mut bar = ProgressBar::new(doing);
    move |progress| {
        if let Progress::Read { position, head } = progress {
            bar.set(position, head);
        }
    }
}

#[warn(clippy::wildcard_enum_match_arm)]
pub(super) fn prove(
    invocation: &mut Invocation,
    id: String,
    Target { file, force }: &Target,
) -> Result<Exit> {
    check_replaceable(file, *force)?;
    let key = invocation.operator_key("prove")?;
    let draft = invocation.client()?.call_with(
        &Prove::new(id, key.public()),
        None,
        Some(&mut watch_reading("Hashing")),
    )?;
    let (mut written, what) = match draft.of() {
        Provable::Turn(mission, turn) => {
            let receipt = mission.receipt(*turn);
            (
                json!({"receipt": receipt, "mission": mission}),
                format!("receipt {}, which is turn {turn} alone,", receipt.short()),
            )
        }
        Provable::Task(task) => (json!({"task": task}), format!("task {task}")),
        Provable::ToolCall(call) => {
            (json!({"receipt": call, "mission": null}), Subject::ToolCall(*call).short())
        }
        Provable::Session(session) => {
            (json!({"session": session}), Subject::Session(*session).short())
        }
        Provable::Research(research) => {
            (json!({"research": research}), Subject::Research(*research).short())
        }
        _ => unreachable!("every kind has an arm"),
    };
    write_text(file, draft.sign(&key)?)?;
    written["file"] = file.to_string_lossy().into();
    invocation.screen.show(&written, || {
        let file = name_of(file);
        format!("Wrote the proof of {what} to {file}.\nAnyone can check it with: checkrein verify {file}")
    });
    Ok(Exit::Done)
}

pub(super) fn verify(invocation: &Invocation, file: &Path, signer: Option<&str>) -> Result<Exit> {
    let verified = checkrein_replay::verify(&read_small(file)?, signer);
    invocation.screen.show(&verified, || render::verified(&verified));
    Ok(if verified.ok { Exit::Done } else { Exit::Failed })
}

pub(super) fn audit(invocation: &mut Invocation, flags: &Audit) -> Result<Exit> {
    let audit = match audit_as_asked(invocation, flags) {
        // A file that does not hold together is a finding of the audit, and not a fault of the command.
        Err(error) if error.kind == ErrorKind::Failed && invocation.screen.json => {
            let violations = [
                json!({"position": null, "rule": error.code, "mission": null, "message": error.message}),
            ];
            let found = json!({"ok": false, "complete": false, "events": null, "violations": violations, "error": error});
            invocation.screen.show(&found, String::new);
            return Ok(Exit::Failed);
        }
        audit => audit?,
    };
    invocation.screen.show(&audit, || {
        let page =
            flags.html.as_deref().map(|page| format!("\n\nThe report is in {}.", name_of(page)));
        render::audit(&audit) + &page.unwrap_or_default()
    });
    Ok(if audit.ok { Exit::Done } else { Exit::Failed })
}

/// The checkpoints in `paths`, where a folder stands for all that is in it.
fn read_checkpoints(paths: &[PathBuf]) -> Result<Vec<Checkpoint>> {
    let read = |file: &PathBuf| {
        Checkpoint::parse(&read_small(file)?).map_err(|error| {
            let message = format!("{}: {error}", name_of(file));
            error.with_message(message)
        })
    };
    crate::files::each_file(paths, ("checkpoint", CHECKPOINTS_MAX))?.iter().map(read).collect()
}

fn audit_as_asked(invocation: &mut Invocation, flags: &Audit) -> Result<checkrein_replay::Audit> {
    let mut expected = Expected::default();
    (expected.checkpoints, expected.signers) =
        (read_checkpoints(&flags.checkpoint)?, flags.signer.clone());
    expected.rejudge = true;
    let paths = [std::mem::take(&mut invocation.archives), flags.archive.clone()].concat();
    let plain = flags.checkpoint.is_empty()
        && flags.signer.is_empty()
        && flags.html.is_none()
        && !flags.recompute;
    if plain && paths.is_empty() && invocation.partition().is_none() {
        // The daemon has the files at hand, which is several times faster than the socket.
        let mut watch = watch_reading("Auditing");
        return invocation.client()?.call_with(&api::Audit {}, None, Some(&mut watch));
    }
    if let Some(page) = flags.html.as_deref().filter(|page| !crate::report::is_report(page)) {
        let hint =
            "Only an earlier report is replaced. To audit an archive, name it before --html.";
        check_replaceable(page, false).map_err(|error| error.with_hint(hint))?;
    }
    let has_no_log = |home: &crate::Home| home.partition().is_none() && !home.has_own_log();
    if flags.with_log && !invocation.is_elsewhere() && invocation.home().is_none_or(has_no_log) {
        return Err(Error::input(
            "no_log",
            "this home has no log to join",
            "Name the home with --home, or leave out --with-log.",
        ));
    }
    let live = (paths.is_empty() || flags.with_log).then(|| open_log(invocation)).transpose()?;
    let (claims_content, log): (_, Box<dyn Source>) = match live {
        Some(live) if paths.is_empty() => (false, live),
        live => archives::join(&paths, live).map(|it| (it.with_content(), Box::new(it) as _))?,
    };
    let mut audit = audit_expecting(&*log, &expected, progress("Auditing", &*log)?)?;
    check_content_as_claimed(claims_content, &audit)?;
    if flags.recompute {
        let setup = invocation.config()?.compute;
        checkrein_actors::recompute(&*log, &setup, &mut audit, progress("Recomputing", &*log)?)?;
    }
    if let Some(page) = &flags.html {
        write_text(page, report(&*log, &audit)?)?;
    }
    Ok(audit)
}

/// An archive's header is not signed, so what it says of its content is compared with what the audit found.
pub(super) fn check_content_as_claimed(
    claimed: bool,
    audit: &checkrein_replay::Audit,
) -> Result<()> {
    if claimed && audit.content_withheld {
        let message = "the archive says that it has its content, and all of that is missing";
        return Err(Error::failed("archive_damaged", message, "Ask for another export."));
    }
    Ok(())
}

fn report(log: &dyn Source, audit: &checkrein_replay::Audit) -> Result<String> {
    // A log that cannot be folded still gets its page, which then says why it has no timeline.
    let past = Past::at(log, Point::Position(log.head()?), progress("Replaying", log)?);
    crate::report::page(audit, log, past).map_err(|error| {
        Error::failed("bad_report", format!("the report cannot be made: {error}"), "This is a bug.")
    })
}

pub(super) fn replay(invocation: &mut Invocation, flags: Replay) -> Result<Exit> {
    invocation.archives.extend(flags.archive);
    let log = open_log(invocation)?;
    let point = flags.at.map_or_else(|| log.head().map(Point::Position), Ok)?;
    let mut filter = Filter::default();
    filter.account = flags.account;
    if let Some(from) = flags.from {
        let at = |point| {
            Past::at(&*log, point, progress("Replaying", &*log)?)?.standing(&filter, usize::MAX)
        };
        let (earlier, later) = (at(from)?, at(point)?);
        if earlier.head.position > later.head.position {
            let message = format!(
                "--from is at position {}, which is after {}",
                earlier.head.position, later.head.position
            );
            return Err(Error::input(
                "bad_usage",
                message,
                "Give the earlier point with --from, and the later with --at.",
            ));
        }
        let changes = later.changes_since(&earlier);
        invocation.screen.show(&changes, || render::changes_between(&changes));
        return Ok(Exit::Done);
    }
    let limit = usize::try_from(lists::limit(invocation, flags.limit)).unwrap_or(usize::MAX);
    let standing =
        Past::at(&*log, point, progress("Replaying", &*log)?)?.standing(&filter, limit)?;
    invocation.screen.show(&standing, || render::standing(&standing, limit));
    Ok(Exit::Done)
}
