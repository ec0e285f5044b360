//! Making a working home from an archive.

use std::path::PathBuf;

use checkrein_actors::api::Status;
use checkrein_events::event::EventsLost;
use checkrein_events::store::{Detail, PostgresStore, SledStore, Source, Store, read_record};
use checkrein_events::{Clock, Error, Head, Result, SystemClock};
use checkrein_replay::{Expected, Joined, audit_expecting};
use serde::Serialize;

use super::invocation::Invocation;
use super::logs::progress;
use super::{Exit, lifecycle};
use crate::Home;
use crate::render;
use crate::unusable::unusable;

/// What a home may already hold: what the operator brings along, and what a look at it leaves.
const KEPT: [&str; 6] = ["config.toml", "keys", "vault", "accounts", "run", "daemon.log"];
const SCRATCH_PREFIX: &str = "restoring-";

/// What a restore took from its archive.
#[derive(Serialize)]
pub(super) struct Restored {
    #[serde(flatten)]
    head: Head,
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<EventsLost>,
}

fn check_empty(home: &Home) -> Result<()> {
    let names = std::fs::read_dir(home.path())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let mut names = names.map(|name| name.to_string_lossy().into_owned());
    match names.find(|name| !KEPT.contains(&name.as_str()) && !name.starts_with(SCRATCH_PREFIX)) {
        None => Ok(()),
        Some(name) => Err(Error::refused(
            "home_not_empty",
            format!("{} is not empty: it holds {}", home.path().display(), render::quoted(&name)),
            "Nothing was changed. Restore into a new folder with --home, or move this one aside.",
        )),
    }
}

fn check_sound(archive: &Joined) -> Result<()> {
    if !archive.with_content() {
        let message = "the archive was exported with --no-content, so it is not a backup";
        return Err(Error::input(
            "archive_without_content",
            message,
            "Restore one that has its content.",
        ));
    }
    let audit = audit_expecting(archive, &Expected::default(), progress("Auditing", archive)?)?;
    super::evidence::check_content_as_claimed(true, &audit)?;
    match audit.violations.first() {
        None => Ok(()),
        Some(first) => Err(Error::failed(
            "archive_unsound",
            format!(
                "the archive does not pass its audit: event {}, rule {}: {}",
                first.position, first.rule, first.message
            ),
            "Nothing was changed. `checkrein audit` on it lists every finding.",
        )),
    }
}

pub(super) fn restore(invocation: &mut Invocation, files: &[PathBuf]) -> Result<Exit> {
    let home = invocation.operator_home("restore")?.clone();
    // The settings may name the store, so ignoring a mistake in them could restore the log to the wrong place.
    invocation.config()?;
    check_empty(&home)?;
    let archive = crate::archives::join(files, None)?;
    let names = render::in_a_row(&Vec::from_iter(
        files.iter().map(|it| render::quoted(&it.to_string_lossy())),
    ));
    check_sound(&archive)?;
    let restored = {
        // No client can start a daemon on the empty home meanwhile.
        let _lock = crate::daemon::start_lock(&home)?;
        check_empty(&home)?;
        fill(&home, &archive)?
    };
    let status = invocation.call(&Status {})?;
    let losses = archive.salvaged().map(|salvaged| salvaged.losses());
    let gap = losses.and_then(|losses| losses.gap.clone());
    let lost = losses.iter().flat_map(|it| &it.content).map(|it| it.positions.len()).sum();
    if lost > 0 {
        let events = render::count(lost, "event");
        invocation
            .screen
            .say(|| format!("The content of {events} was lost to damage, and is marked so."));
    }
    invocation.screen.say(|| {
        if let Some(gap) = &gap {
            return render::restored_with_gap(&names, gap);
        }
        format!(
            "Restored {}, with head {:.16} at event {}.\nWhatever came after its export is lost, so before `checkrein resume`:\n  - repeat any later revocation or erasure (see `checkrein grants` and `checkrein operator list`);\n  - settle each unknown (see `checkrein quarantine`);\n  - reject any proposal that has run since (see `checkrein missions --state proposed`);\n  - bring vault/ and accounts/ from the old home: no archive holds credentials, logins or local games.\n",
            names, restored.hash,
            restored.position
        )
    });
    lifecycle::show(invocation, &status, Some(Restored { head: restored, gap }))
}

/// The log is built aside and moved in whole. Part of one, with dispatch enabled, could repeat effects.
///
/// It returns the archive's head, as read back from the new store.
fn fill(home: &Home, archive: &Joined) -> Result<Head> {
    if let Some(partition) = home.partition() {
        let store = PostgresStore::draft(&partition.database, partition.name.clone())?;
        let head = copy(home, archive, &store)?;
        return store.publish().map(|()| head);
    }
    let failed = |error| unusable(home.path(), &error);
    let scratch =
        tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(home.path()).map_err(failed)?;
    let store = SledStore::open(scratch.path())?;
    let head = copy(home, archive, &store)?;
    store.close()?;
    for name in ["log", "head"] {
        std::fs::rename(scratch.path().join(name), home.path().join(name)).map_err(failed)?;
    }
    std::fs::File::open(home.path()).and_then(|folder| folder.sync_all()).map_err(failed)?;
    Ok(head)
}

fn copy(home: &Home, archive: &Joined, store: &dyn Store) -> Result<Head> {
    let (key, name) = (home.operator_key()?.public(), crate::daemon::own_user_name());
    let progress = progress("Restoring", archive)?;
    let copy = checkrein_actors::restore(archive, store, key, &name, SystemClock.now(), progress);
    actix::System::new().block_on(copy)?;
    let position @ 1.. = archive.head()? else { return Ok(Head::EMPTY) };
    Ok(Head { position, hash: read_record(store, position, Detail::Records)?.hash })
}
