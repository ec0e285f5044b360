//! Archives as something to ask questions of, with no home.

mod cache;
mod store;

use std::path::{Path, PathBuf};

use checkrein_events::store::Source;
use checkrein_events::{Error, Position, Result, visible};
use checkrein_replay::{Archive, Joined};

pub(crate) use cache::rows_into;
pub(crate) use store::store;

use crate::render::ProgressBar;

/// More than ten years of one a day. Each stays open.
const ARCHIVES_MAX: usize = 4_096;

/// The files that `paths` name.
pub(crate) fn files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    crate::files::each_file(paths, ("archive", ARCHIVES_MAX))
}

pub(crate) fn open(path: &Path) -> Result<Archive> {
    let mut bar = ProgressBar::new("Reading");
    Archive::open(path, |position: Position| bar.count(position))
}

/// Opens each archive that `paths` name. If there are several, an error says which it is about.
pub(crate) fn open_each(paths: &[PathBuf]) -> Result<Vec<Archive>> {
    let files = files(paths)?;
    let named = |path: &PathBuf, error: Error| match files.len() {
        1 => error,
        _ => {
            let message = format!("{}: {error}", visible(&path.to_string_lossy()));
            error.with_message(message)
        }
    };
    crate::server::descriptors::raise_limit();
    files.iter().map(|path| open(path).map_err(|error| named(path, error))).collect()
}

/// The history that the archives at `paths` make up, together with the `live` log if there is one.
pub(crate) fn join(paths: &[PathBuf], live: Option<Box<dyn Source>>) -> Result<Joined> {
    Joined::new(open_each(paths)?, live)
}
