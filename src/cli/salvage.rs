//! Making an archive from a damaged home, with no daemon.

use std::path::Path;

use checkrein_events::store::{Keep, PostgresStore, Remains, SledStore};
use checkrein_events::{Error, Position, Result};
use checkrein_projections::SavedRows;
use checkrein_replay::write_salvage;

use super::Exit;
use super::args::Target;
use super::invocation::Invocation;
use crate::Home;
use crate::files::{check_replaceable, write_whole};
use crate::render::{self, ProgressBar};

pub(super) fn salvage(invocation: &Invocation, Target { file, force }: &Target) -> Result<Exit> {
    let home = invocation.operator_home("export --salvage")?;
    check_replaceable(file, *force)?;
    check_outside(file, home)?;
    let rows = saved_rows(home);
    let scavenge = |keep: Keep| {
        let mut remains = scavenge(home, keep)?;
        // The log and its head may have been put back together, and only the rows still show that.
        let seen = rows.as_ref().ok().and_then(|rows| rows.as_ref()?.reached());
        remains.reached = remains.reached.max(seen.unwrap_or(0));
        Ok(remains)
    };
    let lost_keys = |is_lost: &dyn Fn(Position) -> bool, remains: &mut Remains| {
        let (keys, is_whole) = match &rows {
            Ok(rows) => rows.as_ref().map_or((Vec::new(), true), |rows| rows.request_keys(is_lost)),
            Err(why) => {
                remains.note(why);
                (Vec::new(), false)
            }
        };
        if !is_whole {
            remains.note("some request keys in the projections cannot be read, so a retry under one would run again");
        }
        keys
    };
    let salvage = write_whole(file, |out| {
        let mut bar = ProgressBar::new("Salvaging");
        write_salvage(scavenge, lost_keys, out, |position| bar.count(position))
    })?;
    invocation.screen.show(&salvage, || render::salvage(&salvage, file, home));
    Ok(Exit::Done)
}

/// The damaged home must stay as it is.
fn check_outside(file: &Path, home: &Home) -> Result<()> {
    let real = |path: &Path| std::fs::canonicalize(path).ok();
    let folder = std::path::absolute(file).ok().and_then(|file| real(file.parent()?));
    match (real(file).or(folder), real(home.path())) {
        (Some(place), Some(home)) if place.starts_with(&home) => Err(Error::input(
            "bad_usage",
            "a salvage cannot be written inside the home that it saves",
            "Name a file in another folder.",
        )),
        _ => Ok(()),
    }
}

fn scavenge(home: &Home, keep: Keep) -> Result<Remains> {
    let Some(partition) = home.partition() else {
        return home.check_no_node().and_then(|()| SledStore::scavenge(home.path(), keep));
    };
    let seen = home.membership().filter(|it| it.partition == partition.name).map(|it| it.head);
    PostgresStore::scavenge(&partition.database, partition.name.clone(), seen, keep)
}

/// The home's projections, if it has any. They index every request key, so they may have those of events that are gone.
fn saved_rows(home: &Home) -> Result<Option<SavedRows>, String> {
    let Ok(mut rows) = std::fs::File::open(home.path().join("projections/rows.redb")) else {
        return Ok(None);
    };
    let copy = tempfile::NamedTempFile::new()
        .and_then(|mut copy| std::io::copy(&mut rows, &mut copy).map(|_| copy))
        .map_err(|error| format!("no copy of the projections could be made in TMPDIR: {error}"))?;
    SavedRows::open(copy.path()).map(Some).map_err(|error| error.message.clone())
}
