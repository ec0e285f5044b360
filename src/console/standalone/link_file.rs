//! A running console keeps its unused link in the home, so that a command can print it where there is no terminal.
//!
//! The file is beside the operator's key, and is as private. Its console holds a lock on it for as long as it runs.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;

use checkrein_events::Result;

use crate::Home;
use crate::unusable::unusable;

const EXTENSION: &str = "link";
const LINK_BYTES_MAX: u64 = 1_024;

pub(crate) struct LinkFile(File);

fn paths_in(home: &Home) -> Result<Vec<PathBuf>> {
    let folder = home.private_folder("keys")?;
    let entries = fs::read_dir(&folder).map_err(|error| unusable(&folder, &error))?;
    let mut paths = Vec::from_iter(entries.flatten().map(|it| it.path()));
    paths.retain(|path| path.extension().is_some_and(|it| it == EXTENSION));
    paths.sort();
    Ok(paths)
}

impl LinkFile {
    /// The file of this process. Those of consoles that have ended are removed.
    pub fn create(home: &Home) -> Result<Self> {
        for path in paths_in(home)? {
            if File::open(&path).is_ok_and(|file| file.try_lock_shared().is_ok()) {
                let _ = fs::remove_file(path);
            }
        }
        let folder = home.private_folder("keys")?;
        let path = folder.join(format!("console-{}.{EXTENSION}", std::process::id()));
        let create = || {
            // It gets its name only once it is locked, or another console could take it for one that has ended.
            let unnamed = path.with_extension("new");
            let file = OpenOptions::new()
                .write(true)
                .create(true)
                .truncate(true)
                .mode(0o600)
                .open(&unnamed)?;
            file.lock()?;
            fs::rename(unnamed, &path).map(|()| Self(file))
        };
        create().map_err(|error| unusable(&path, &error))
    }

    /// All of one console's links are equally long, so each covers the last.
    pub(super) fn write(&self, link: &str) {
        if let Err(error) = self.0.write_all_at(link.as_bytes(), 0) {
            tracing::warn!("the console's new link cannot be kept in the home: {error}");
        }
    }

    /// The unused link of each console that runs for `home`.
    pub fn read_all(home: &Home) -> Result<Vec<String>> {
        let read = |path: PathBuf| {
            let file = File::open(path).ok().filter(|file| file.try_lock_shared().is_err())?;
            io::read_to_string(file.take(LINK_BYTES_MAX)).ok().filter(|link| !link.is_empty())
        };
        Ok(paths_in(home)?.into_iter().filter_map(read).collect())
    }
}
