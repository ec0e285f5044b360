//! Keeping the store within its room.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use checkrein_events::{Hash, Result};
use serde::Serialize;

use crate::store::Store;
use crate::tree::Item;

/// What reclaiming did.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Reclaimed {
    /// How many snapshots are left.
    pub kept: usize,
    /// How many were dropped.
    pub dropped: usize,
    /// The size of what is left.
    pub bytes: u64,
    /// The size of what was removed.
    pub freed_bytes: u64,
}

fn files_in(folder: &Path) -> io::Result<Vec<(PathBuf, fs::Metadata)>> {
    fs::read_dir(folder)?
        .map(|entry| entry.and_then(|it| Ok((it.path(), it.metadata()?))))
        .collect()
}

impl Store {
    /// Drops the snapshots that were used longest ago until the rest fit in `room` bytes. Those in `needed` always stay.
    pub fn reclaim(&self, room: u64, needed: &[Hash]) -> Result<Reclaimed> {
        self.drop_oldest(room, needed).map_err(|error| self.unusable(error))
    }

    /// Notes that the snapshots in `needed` were added with `bytes` of copies, and reclaims once a tenth of `room` has been added since it last did.
    pub fn grew(&self, bytes: u64, room: u64, needed: &[Hash]) -> Result<()> {
        let file = self.folder.join("added");
        let added =
            fs::read_to_string(&file).ok().and_then(|it| it.parse::<u64>().ok()).unwrap_or(0);
        let trees = needed
            .iter()
            .filter_map(|it| fs::metadata(self.tree_file(*it)).ok())
            .map(|it| it.len());
        let added = trees.fold(added.saturating_add(bytes), u64::saturating_add);
        let is_due = added > room / 10;
        if is_due {
            self.reclaim(room - room / 10, needed)?;
        }
        fs::write(file, if is_due { 0 } else { added }.to_string())
            .map_err(|error| self.unusable(error))
    }

    fn drop_oldest(&self, room: u64, needed: &[Hash]) -> io::Result<Reclaimed> {
        let lock = self.lock_file()?;
        lock.lock()?;
        let digest_of = |file: &Path| file.file_name()?.to_str()?.parse::<Hash>().ok();
        let mut trees = files_in(&self.folder.join("trees"))?;
        let is_needed = |file: &Path| digest_of(file).is_some_and(|it| needed.contains(&it));
        trees.sort_by_key(|(file, status)| {
            std::cmp::Reverse((is_needed(file), status.modified().ok()))
        });

        let (mut done, mut used, mut is_full) = (Reclaimed::default(), HashSet::new(), false);
        for (file, status) in trees {
            let snapshot = digest_of(&file).filter(|_| !is_full).and_then(|it| self.load(it).ok());
            let (mut own, mut bytes) = (HashSet::new(), status.len());
            snapshot.iter().for_each(|snapshot| {
                snapshot.visit(|_, item| match item {
                    Item::File { content, bytes: size, .. }
                        if !used.contains(content) && own.insert(*content) =>
                    {
                        bytes += size
                    }
                    _ => {}
                })
            });
            is_full |= done.bytes + bytes > room && !is_needed(&file);
            if snapshot.is_some() && !is_full {
                (done.kept, done.bytes) = (done.kept + 1, done.bytes + bytes);
                used.extend(own);
            } else {
                fs::remove_file(&file)?;
                (done.dropped, done.freed_bytes) =
                    (done.dropped + 1, done.freed_bytes + status.len());
            }
        }
        let used: HashSet<PathBuf> =
            used.iter().map(|content| self.content_file(content)).collect();
        for (folder, _) in files_in(&self.folder.join("contents"))? {
            for (file, status) in
                files_in(&folder)?.into_iter().filter(|(file, _)| !used.contains(file))
            {
                fs::remove_file(file)?;
                done.freed_bytes += status.len();
            }
        }
        Ok(done)
    }
}
