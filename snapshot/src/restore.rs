//! Changing a project's files from one snapshot to another.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkrein_events::{Error, Result};
use rustix::fs::{
    AtFlags, FileType, Mode, fchmod, fsync, mkdirat, readlinkat, renameat, statat, symlinkat,
    unlinkat,
};
use rustix::io::Errno;

use crate::compare::{Change, Difference};
use crate::folder::{UNFINISHED, create_file, open_folder, open_top};
use crate::store::{Store, shown};
use crate::tree::Item;

/// What came of restoring.
#[derive(Debug, Default)]
pub struct Restored {
    /// How many files and links are now as they should be.
    pub done: usize,
    /// Those that were left as they are, each with the reason.
    pub failed: Vec<(PathBuf, String)>,
}

/// The folder that `path` is in, and its name there.
fn parent_of<'a>(top: &OwnedFd, path: &'a Path) -> io::Result<(OwnedFd, &'a [u8])> {
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let descend = |folder: OwnedFd, name: &std::ffi::OsStr| {
        if name == ".." { Err(Errno::XDEV.into()) } else { open_folder(folder, name) }
    };
    Ok((parent.iter().try_fold(top.try_clone()?, descend)?, name.as_bytes()))
}

/// Whether `item` is what is at `path` now.
fn is_at(top: &OwnedFd, path: &Path, item: Option<&Item>) -> bool {
    let look = || {
        let (folder, name) = parent_of(top, path)?;
        let found = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        io::Result::Ok(match (FileType::from_raw_mode(found.st_mode), item) {
            (FileType::RegularFile, Some(Item::File { content, bytes, mode })) => {
                found.st_mode & 0o777 == *mode
                    && blake3::hash(&crate::scan::read(&folder, name, *bytes)?) == *content
            }
            (FileType::Symlink, Some(Item::Link(target))) => {
                readlinkat(&folder, name, Vec::new())?.as_bytes() == target
            }
            (FileType::Directory, None) => true,
            _ => false,
        })
    };
    look().unwrap_or_else(|error| {
        item.is_none()
            && matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    })
}

impl Store {
    fn open_project(&self, root: &Path) -> Result<OwnedFd> {
        open_top(root).map_err(|error| {
            Error::failed(
                "project_gone",
                format!("{} cannot be opened: {error}", shown(root)),
                "Put the project back where it was.",
            )
        })
    }

    /// Makes the changes of `difference` in `root`, for as long as `goes_on` says so.
    ///
    /// Each file is replaced in one step, and only if it is still as the difference expects. So it can be cut short anywhere.
    pub fn restore(
        &self,
        root: &Path,
        difference: &Difference,
        goes_on: impl Fn() -> bool,
    ) -> Result<Restored> {
        let (_held, top, mut restored) =
            (self.hold()?, self.open_project(root)?, Restored::default());
        let mut change_each = |is_removal: bool| {
            let changes = difference.changes.iter().filter(|it| it.after.is_none() == is_removal);
            for change in changes.take_while(|_| goes_on()) {
                match self.change(&top, change) {
                    Ok(()) => restored.done += 1,
                    Err(error) => restored.failed.push((change.path.clone(), error.to_string())),
                }
            }
        };
        change_each(true);
        // A folder that cannot be removed holds something else. One that cannot be made shows in the failure of its files.
        for path in difference.removed_folders.iter().rev().take_while(|_| goes_on()) {
            let _ = parent_of(&top, path)
                .map(|(folder, name)| unlinkat(folder, name, AtFlags::REMOVEDIR));
        }
        for path in difference.added_folders.iter().take_while(|_| goes_on()) {
            // Its owner must be able to put its files back.
            let mode =
                Mode::from_raw_mode(difference.modes.get(path).map_or(0o777, |it| it | 0o700));
            let _ = parent_of(&top, path).map(|(folder, name)| mkdirat(folder, name, mode));
        }
        change_each(false);
        Ok(restored)
    }

    /// How many of the changes of `difference` are found made in `root`.
    pub fn count_restored(&self, root: &Path, difference: &Difference) -> Result<usize> {
        let top = self.open_project(root)?;
        Ok(difference
            .changes
            .iter()
            .filter(|change| is_at(&top, &change.path, change.after.as_ref()))
            .count())
    }

    fn change(&self, top: &OwnedFd, Change { path, before, after }: &Change) -> io::Result<()> {
        let (folder, name) = parent_of(top, path)?;
        // An attempt that was killed may have left it.
        let _ = unlinkat(&folder, UNFINISHED, AtFlags::empty());
        let replace = || {
            match after {
                Some(Item::File { content, mode, .. }) => {
                    let mut file = create_file(&folder, UNFINISHED)?;
                    file.write_all(&self.content(content)?)?;
                    fchmod(&file, Mode::from_raw_mode(*mode))?;
                    file.sync_data()?;
                }
                Some(Item::Link(target)) => symlinkat(&target[..], &folder, UNFINISHED)?,
                Some(Item::LeftOut(_)) => return Err(io::Error::other("no copy of it was kept")),
                None => {}
            }
            // This comes last, so that an edit has the least time to slip in.
            if !is_at(top, path, before.as_ref()) {
                return Err(io::Error::other("it has just been changed"));
            }
            match after {
                Some(_) => renameat(&folder, UNFINISHED, &folder, name)?,
                None => unlinkat(&folder, name, AtFlags::empty())?,
            }
            Ok(fsync(&folder)?)
        };
        replace().inspect_err(|_| _ = unlinkat(&folder, UNFINISHED, AtFlags::empty()))
    }
}
