//! The commands that make evidence and check it.

use std::path::Path;

use checkrein_actors::api::{self, Erase, Progress, ShowTask, Why};
use checkrein_events::store::{Detail, Source};
use checkrein_events::{Clock, Error, ErrorKind, Result, SystemClock};
use checkrein_projections::Filter;
use checkrein_replay::{Archive, Checkpoint, Past, Point, audit_against, write_archive};
use serde_json::json;

use super::args::{Audit, Replay, RequestKeyFlag, Target};
use super::files::{
    check_replaceable, open_archive, open_log, progress, read_small, write_text, write_whole,
};
use super::invocation::Invocation;
use super::render::{self, ProgressBar, quoted};
use super::{Exit, lists, tools};

fn name_of(path: &Path) -> String {
    quoted(&path.to_string_lossy())
}

pub(super) fn export(
    invocation: &mut Invocation,
    Target { file, force }: &Target,
    no_content: bool,
) -> Result<Exit> {
    check_replaceable(file, *force)?;
    let log = open_log(invocation, None)?;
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

pub(super) fn prove(
    invocation: &mut Invocation,
    subject: String,
    Target { file, force }: &Target,
) -> Result<Exit> {
    check_replaceable(file, *force)?;
    invocation.operator_home("prove")?;
    // A task's name is exact and a receipt's may be a prefix, so the task comes first.
    match invocation.call(&ShowTask { task: subject.clone() }) {
        Err(error) if error.code == "no_such_task" => prove_receipt(invocation, subject, file),
        found => prove_task(invocation, &found?.task, file),
    }
}

fn prove_task(invocation: &mut Invocation, task: &str, file: &Path) -> Result<Exit> {
    let (key, log) = (invocation.operator_key("prove")?, open_log(invocation, None)?);
    let progress = progress("Hashing", &*log)?;
    let proof = checkrein_replay::prove_task(&*log, task, &key, SystemClock.now(), progress)?;
    write_text(file, proof.to_json())?;
    invocation.screen.show(&json!({"task": task, "file": file.to_string_lossy()}), || {
        let file = name_of(file);
        format!("Wrote the proof of task {task} to {file}.\nAnyone can check it with: checkrein verify {file}")
    });
    Ok(Exit::Done)
}

fn prove_receipt(invocation: &mut Invocation, receipt: String, file: &Path) -> Result<Exit> {
    let turn = match invocation.call(&Why { receipt: receipt.clone() }) {
        Ok(story) => story.turn,
        Err(error) => {
            let call = tools::call_instead(invocation, receipt, error)?.receipt.short();
            let message =
                format!("{call} is a tool call, which its client reported, so it has no proof");
            return Err(Error::refused(
                "not_evidence",
                message,
                "An audit of an export checks it: checkrein export FILE",
            ));
        }
    };
    let (key, log) = (invocation.operator_key("prove")?, open_log(invocation, None)?);
    let proof = checkrein_replay::prove(
        &*log,
        turn.mission,
        turn.turn,
        &key,
        SystemClock.now(),
        progress("Hashing", &*log)?,
    )?;
    write_text(file, proof.to_json())?;
    let written =
        json!({"receipt": turn.receipt, "mission": turn.mission, "file": file.to_string_lossy()});
    invocation.screen.show(&written, || {
        let file = name_of(file);
        format!("Wrote the proof of receipt {} to {file}. It is of turn {} alone.\nAnyone can check it with: checkrein verify {file}", turn.receipt.short(), turn.turn)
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
        let mut bar = ProgressBar::new("Auditing");
        let mut watch = |progress| {
            if let Progress::Read { position, head } = progress {
                bar.set(position, head);
            }
        };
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
    let erased = invocation.call_keyed(&Erase { mission }, key)?;
    invocation.screen.show(&erased, || {
        let missions = erased.mission.iter().map(|mission| format!("mission {}", mission.short()));
        let research = erased.research.iter().map(|research| format!("research turn {}", research.short()));
        let (what, events) = (render::in_a_row(&Vec::from_iter(missions.chain(research))), render::count(erased.events, "event"));
        format!("The content of {what} is gone from this home ({events}). Its records stay, and the log still verifies.\nArchives, proofs and backups that were made before still hold it.")
    });
    Ok(Exit::Done)
}
