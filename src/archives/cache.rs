//! Keeping the projections of archives, so that a second question does not replay them again.
//!
//! They hold no content. A file that is damaged or of another history is rebuilt, so the cache can be deleted at any time.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_events::store::{Detail, Source, read_record};
use checkrein_events::{Position, Result};
use checkrein_projections::Projections;

const FILES_MAX: usize = 8;

/// Replaying fewer events than this is quicker than saving what came of it.
const EVENTS_MIN: Position = 4_096;

fn folder() -> Option<PathBuf> {
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(cache.join("checkrein/archives"))
}

fn files(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Writes the projections of `log` to `file`, beginning from the nearest that the cache has.
pub(crate) fn rows_into(file: &Path, log: &dyn Source) -> Result<()> {
    let head = log.head()?;
    let Some(folder) = folder().filter(|_| head >= EVENTS_MIN) else { return Ok(()) };
    let (id, pruned) = (read_record(log, head, Detail::Records)?.envelope.log, log.pruned()?);
    let prefix = format!("{id}-{}-", pruned.map_or(0, |it| it.summary));
    let cached = crate::files::positions_in(&folder, (&prefix, "")).unwrap_or_default();
    let nearest = cached.into_iter().filter(|it| *it <= head).max();
    // A reader writes to its file, so each has a copy.
    if let Some(cached) = nearest.map(|it| folder.join(format!("{prefix}{it}"))) {
        let _ = fs::copy(&cached, file)
            .and_then(|_| File::open(&cached)?.set_modified(SystemTime::now()));
    }
    let mut rows = Projections::open(Some(file), log)?;
    let replayed = rows.replayed();
    rows.close();
    if replayed >= EVENTS_MIN
        && let Err(error) = keep(&folder, &format!("{prefix}{head}"), file)
    {
        tracing::warn!(
            "the next question will replay the archive again, because {} cannot be written: {error}",
            folder.display()
        );
    }
    Ok(())
}

fn keep(folder: &Path, name: &str, rows: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut File::open(rows)?, copy.as_file_mut())?;
    copy.persist(folder.join(name))?;
    let mut by_use = Vec::from_iter(
        files(folder).filter_map(|it| Some((it.metadata().ok()?.modified().ok()?, it.path()))),
    );
    by_use.sort();
    by_use.iter().rev().skip(FILES_MAX).try_for_each(|(_, path)| fs::remove_file(path))
}
