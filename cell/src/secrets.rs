//! Choosing the project's files to hide.
//!
//! What was hidden once is remembered, since an agent could have git track it, or move its folder to where no search looks.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use checkrein_events::Result;
use checkrein_policy::CellRules;

use crate::environment::Variables;
use crate::project::Project;
use crate::{git, unusable};

/// A file with its inode.
type Known = (PathBuf, u64);

fn known(path: &Path) -> Option<Known> {
    Some((path.into(), path.symlink_metadata().ok()?.ino()))
}

/// Where the `lost` files are now. A hidden file cannot be renamed, so each still has its name.
fn moved(project: &Project, lost: &[&Known]) -> Vec<PathBuf> {
    let (mut folders, mut found) = (project.tops.clone(), Vec::new());
    while let Some(folder) = folders.pop().filter(|_| !lost.is_empty()) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match () {
                () if lost.iter().any(|(path, inode)| {
                    *inode == entry.ino() && path.ends_with(entry.file_name())
                }) =>
                {
                    found.push(entry.path())
                }
                () if entry.file_type().is_ok_and(|it| it.is_dir()) => folders.push(entry.path()),
                () => {}
            }
        }
    }
    found
}

/// Those of the files that `look_secret` which git does not track. A tracked one is in its history anyway, and hiding it would have git see it as changed.
fn untracked(
    project: &Project,
    look_secret: &BTreeSet<PathBuf>,
    variables: &Variables,
) -> BTreeSet<PathBuf> {
    let tracked_in = |top: &PathBuf| {
        let own = look_secret.iter().filter(|it| it.starts_with(top));
        git::tracked(top, &Vec::from_iter(own.map(|it| &**it)), variables)
    };
    let tracked = Vec::from_iter(project.tops.iter().flat_map(tracked_in));
    let must_stay =
        |secret: &PathBuf| tracked.iter().chain(&project.tops).any(|it| it.starts_with(secret));
    look_secret.iter().filter(|it| !must_stay(it)).cloned().collect()
}

/// The files to hide. They are remembered in the folder `lasting`.
pub(crate) fn to_hide(
    project: &Project,
    look_secret: &BTreeSet<PathBuf>,
    (rules, variables): (&CellRules, &Variables),
    lasting: &Path,
) -> Result<BTreeSet<PathBuf>> {
    let memory = lasting.join("hidden");
    let earlier: Vec<Known> =
        fs::read(&memory).ok().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let lost = Vec::from_iter(earlier.iter().filter(|it| known(&it.0).as_ref() != Some(it)));
    let again = earlier.iter().map(|(path, _)| path.clone()).chain(moved(project, &lost));
    let is_still_secret = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|real| real == *path)
            && project.within(path).is_some_and(|it| rules.hides(&it.to_string_lossy()))
    };
    let mut hidden = BTreeSet::from_iter(again.filter(is_still_secret));
    hidden.extend(untracked(project, &(look_secret - &hidden), variables));
    let now =
        Vec::from_iter(hidden.iter().filter(|it| it.to_str().is_some()).filter_map(|it| known(it)));
    if now != earlier {
        fs::write(&memory, serde_json::to_vec(&now).unwrap_or_default())
            .map_err(unusable(&memory))?;
    }
    Ok(hidden)
}
