//! Keeping the place of a protected name that does not exist. Only what exists can be mounted over.
//!
//! In the project a placeholder is an empty folder or a dead socket, since git sees neither. It has the sticky bit, by which a
//! snapshot knows to pass over it. Removing it would lift its mount in every cell, so the cells of one repository share a lock,
//! and the last to end removes them all.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use checkrein_events::Result;
use rustix::fs::{CWD, FileType, Mode, mkdir, mknodat};

use crate::{is_socket, unusable};

const LIST: &str = "placeholders";

/// A client fails on a folder where it expects its settings. Only a file can be mounted over a socket, so those get a socket.
fn make_unseen(path: &Path) -> io::Result<()> {
    let is_json = path.extension().is_some_and(|it| it == "json" || it == "jsonc");
    // Some file systems cannot hold a socket.
    if is_json && mknodat(CWD, path, FileType::Socket, Mode::SVTX | Mode::RUSR, 0).is_ok() {
        return Ok(());
    }
    Ok(mkdir(path, Mode::SVTX | Mode::from_raw_mode(0o777))?)
}

/// Removes the placeholders that a killed cell has left around `folder`. `cells` is where cells keep what lasts.
pub fn clear_placeholders(cells: &Path, folder: &Path) {
    let top =
        crate::Repository::around(folder).map_or(folder.into(), |it| it.worktrees().swap_remove(0));
    drop(Placeholders::hold(&top, &crate::home::lasting_folder(cells, &top)));
}

/// The placeholders of one repository, for as long as this is kept.
#[derive(Debug)]
pub(crate) struct Placeholders {
    lock: File,
    /// It lists them, so that those of a cell that was killed are removed by the next.
    list: PathBuf,
}

impl Placeholders {
    /// Takes the lock, before the project is searched. `lasting` is a folder outside the cell.
    pub fn hold(project: &Path, lasting: &Path) -> Result<Self> {
        let lock = File::open(project)
            .and_then(|it| it.lock_shared().map(|()| it))
            .map_err(unusable(project))?;
        Ok(Self { lock, list: lasting.join(LIST) })
    }

    /// Makes them, and gives those that now exist. One that cannot be made is in a folder which the cell cannot write either.
    pub fn make(&self, absent: &BTreeSet<(PathBuf, Option<&str>)>) -> Result<Vec<PathBuf>> {
        let lines = String::from_iter(
            absent.iter().filter_map(|it| Some(serde_json::to_string(it).ok()? + "\n")),
        );
        let note = File::options()
            .create(true)
            .append(true)
            .open(&self.list)
            .and_then(|mut it| it.write_all(lines.as_bytes()));
        note.map_err(unusable(&self.list))?;
        let mut made = Vec::new();
        for (path, text) in absent {
            let attempt = match text {
                Some(text) => {
                    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()))
                }
                None => make_unseen(path),
            };
            match attempt {
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::ReadOnlyFilesystem
                    ) => {}
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(unusable(path)(error));
                }
                _ => made.push(path.clone()),
            }
        }
        Ok(made)
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        if self.lock.try_lock().is_err() {
            return;
        }
        let list = fs::read_to_string(&self.list).unwrap_or_default();
        // One that the user has put something in stays.
        for (path, text) in list
            .lines()
            .filter_map(|line| serde_json::from_str::<(PathBuf, Option<String>)>(line).ok())
        {
            let _ = match text {
                None if is_socket(&path) => fs::remove_file(&path),
                None => fs::remove_dir(&path),
                Some(_) if crate::repository::small_text(&path) == text => fs::remove_file(&path),
                Some(_) => Ok(()),
            };
        }
        let _ = fs::remove_file(&self.list);
    }
}
