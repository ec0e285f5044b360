//! The commands that make evidence and check it.

use std::path::Path;

use checkrein_actors::api::{self, Erase, Progress, Prove};
use checkrein_events::store::{Detail, Source};
use checkrein_events::{Clock, Error, ErrorKind, Result, Subject, SystemClock, visible};
use checkrein_projections::Filter;
use checkrein_replay::{Archive, Checkpoint, Past, Point, Provable, audit_against, write_archive};
use serde_json::json;

use super::args::{Audit, Replay, RequestKeyFlag, Target};
use super::files::{
    check_replaceable, open_archive, open_log, progress, read_small, write_text, write_whole,
};
use super::invocation::Invocation;
use super::render::{self, ProgressBar, quoted};
use super::{Exit, lists};

fn name_of(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

pub(super) fn export(
    invocation: &mut Invocation,
    Target { file, force }: &Target,
    no_content: bool,
) -> Result<Exit> {
    check_replaceable(file, *force)?;
    // An export is the way out of a database that was set back.
    let log = super::files::open_log_as_it_is(invocation)?;
    let (detail, progress) = (
        if no_content { Detail::Records } else { Detail::WithContent },
        progress("Exporting", &*log)?,
    );
    let exported = write_whole(file, |out| write_archive(&*log, detail, out, progress))?;
    invocation.screen.show(&exported, || {
        let (events, size) = (render::count(exported.head.position as usize, "event"), bytesize::ByteSize(exported.bytes));
        let (content, file) = (if no_content { "without" } else { "with" }, name_of(file));
        format!("Wrote {events}, {content} content, to {file} ({size}).\nAnyone can check it with: checkrein audit {file}")
    });
    Ok(Exit::Done)
}

pub(super) fn checkpoint(
    invocation: &mut Invocation,
    Target { file, force }: &Target,
) -> Result<Exit> {
    check_replaceable(file, *force)?;
    let (key, log) = (invocation.operator_key("checkpoint")?, open_log(invocation, None)?);
    let checkpoint = Checkpoint::make(&*log, &key, SystemClock.now(), progress("Hashing", &*log)?)?;
    write_text(file, checkpoint.to_json())?;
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

fn audit_as_asked(invocation: &mut Invocation, flags: &Audit) -> Result<checkrein_replay::Audit> {
    let checkpoint = flags
        .checkpoint
        .as_deref()
        .map(|file| Checkpoint::parse(&read_small(file)?))
        .transpose()?;
    let plain = checkpoint.is_none() && flags.html.is_none() && !flags.recompute;
    if plain && flags.archive.is_none() && invocation.partition().is_none() {
        // The daemon has the files at hand, which is several times faster than the socket.
        let mut watch = watch_reading("Auditing");
        return invocation.client()?.call_with(&api::Audit {}, None, Some(&mut watch));
    }
    if let Some(page) = flags.html.as_deref().filter(|page| !crate::report::is_report(page)) {
        let hint =
            "Only an earlier report is replaced. To audit an archive, name it before --html.";
        check_replaceable(page, false).map_err(|error| error.with_hint(hint))?;
    }
    let archive = flags.archive.as_deref().map(open_archive).transpose()?;
    let claims_content = archive.as_ref().is_some_and(Archive::with_content);
    let log = match archive {
        Some(archive) => Box::new(archive),
        None => open_log(invocation, None)?,
    };
    let mut audit = audit_against(&*log, checkpoint.as_ref(), progress("Auditing", &*log)?)?;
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
    let standing =
        past.and_then(|past| past.standing(&Filter::default(), crate::report::MISSIONS_MAX));
    crate::report::page(audit, standing.as_ref()).map_err(|error| {
        Error::failed("bad_report", format!("the report cannot be made: {error}"), "This is a bug.")
    })
}

pub(super) fn replay(invocation: &mut Invocation, flags: Replay) -> Result<Exit> {
    let log = open_log(invocation, flags.archive.as_deref())?;
    let point = flags.at.map_or_else(|| log.head().map(Point::Position), Ok)?;
    let mut filter = Filter::default();
    filter.account = flags.account;
    let limit = usize::try_from(lists::limit(invocation, flags.limit)).unwrap_or(usize::MAX);
    let standing =
        Past::at(&*log, point, progress("Replaying", &*log)?)?.standing(&filter, limit)?;
    invocation.screen.show(&standing, || render::standing(&standing, limit));
    Ok(Exit::Done)
}

pub(super) fn erase(
    invocation: &mut Invocation,
    mission: String,
    key: &RequestKeyFlag,
) -> Result<Exit> {
    let erased = invocation.call_keyed(&Erase { mission: mission.clone() }, key)?;
    invocation.screen.show(&erased, || {
        // A session can have thousands of calls, so those are counted and not named.
        let (calls, named): (Vec<_>, Vec<_>) = erased.subjects.iter().enumerate().partition(|(index, it)| *index > 0 && matches!(it, Subject::ToolCall(_)));
        let named = named.iter().map(|(_, it)| match it {
            Subject::Task(_) => format!("task {}", visible(mission.trim_start_matches("task:"))),
            Subject::Actor(_) => visible(&mission).to_string(),
            _ => it.short(),
        });
        let calls = (!calls.is_empty()).then(|| format!("its {}", render::count(calls.len(), "tool call")));
        let (what, events) = (render::in_a_row(&Vec::from_iter(named.chain(calls))), render::count(erased.events, "event"));
        format!("The content of {what} is gone from this home ({events}). Its records stay, and the log still verifies.\nArchives, proofs and backups that were made before still hold it.")
    });
    Ok(Exit::Done)
}
