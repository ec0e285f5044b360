//! The `folder` adapter: the files under a directory.
//!
//! Its one setting is `dir`. It takes no steps, and is only read under a `research` grant.
//!
//! **Everything inside a folder is readable**, dotfiles, hard links and mounts too, and what is read goes in the log.
//! Links that stay inside work. The one exception is Checkrein's own home: a read cannot enter it, and no folder in it
//! can be enrolled (`private_folder`). A copy, hard link or mount of a part of it elsewhere is not recognised.

mod listing;
mod private;
#[cfg(test)]
mod tests;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use async_trait::async_trait;
use checkrein_events::{Error, Result};
use private::Private;

use super::read_only::{ReadOnly, Source, no_actions};
use super::text;
use crate::os::beneath::{self, Found};
use crate::process::{dir, enroll_dir, off_thread};
use crate::shown::{quoted, quoted_path};
use crate::{Account, Adapter, Connection, Prepared, Profile, Reading, Settings, Step};

/// The `folder` adapter: a source whose reads cannot leave the directory `dir`. It has no actions.
///
/// A file reads as its text. A folder, or the empty path, reads as a sorted list of `{name, kind, bytes}`.
#[derive(Debug, Clone, Default)]
pub struct FolderAdapter {
    private: Option<PathBuf>,
}

impl FolderAdapter {
    /// An adapter whose sources never show what is in `home`, where the runtime keeps its keys and its log.
    pub fn keeping_out_of(home: impl Into<PathBuf>) -> Self {
        Self { private: Some(home.into()) }
    }
}

#[async_trait(?Send)]
impl Adapter for FolderAdapter {
    fn profile(&self) -> Profile {
        Profile::new("folder", &[]).about(
            "Files that agents may read for research, and never change. It needs dir=FOLDER.",
        )
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        let settings = enroll_dir(&settings)?;
        Private::find(self.private.as_deref())?.check_root(Path::new(dir(&settings)?))?;
        Ok(settings)
    }

    async fn prepare(&self, _: &Settings, _: Step) -> Result<Prepared> {
        Err(no_actions())
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(ReadOnly(Folder {
            root: dir(&account.settings)?.into(),
            private: self.private.clone(),
        })))
    }
}

struct Folder {
    root: PathBuf,
    private: Option<PathBuf>,
}

impl Source for Folder {
    async fn read(&self, path: &str) -> Result<Reading> {
        let (root, private, path) = (self.root.clone(), self.private.clone(), path.to_owned());
        off_thread(move || read(&root, private.as_deref(), &path)).await
    }
}

fn read(root: &Path, private: Option<&Path>, path: &str) -> Result<Reading> {
    let private = Private::find(private)?;
    // Either folder may have moved since the source was enrolled.
    private.check_root(root)?;
    let top = beneath::open_root(root).map_err(|cause| {
        let message = format!("cannot use the source's folder {}: {cause}", quoted_path(root));
        let hint = "Put the folder back, or enrol a source for its new place.";
        Error::unavailable("source_unavailable", message, hint)
    })?;
    let failed = |cause| unreadable(path, &cause);
    match beneath::walk(top, root, Path::new(path), |folder| private.is(folder)).map_err(failed)? {
        Found::File(file) => {
            let mut bytes = Vec::new();
            file.take(text::BYTES_TAKEN as u64).read_to_end(&mut bytes).map_err(failed)?;
            text::reading(path, &bytes)
        }
        Found::Folder(folder) => listing::read(&folder).map_err(failed),
        Found::Barred => Err(private::refusal(Path::new(path))),
        Found::Special => {
            let message = format!("{} is a FIFO, a device or a socket", quoted(path));
            Err(Error::input("not_a_file", message, "Read a regular file or a folder."))
        }
    }
}

fn unreadable(path: &str, cause: &io::Error) -> Error {
    let path = quoted(path);
    match cause.kind() {
        io::ErrorKind::CrossesDevices => Error::refused(
            "outside_source",
            format!("{path} is not a relative path that stays inside the source"),
            "Use a path inside the source's folder.",
        ),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Error::input(
            "not_in_source",
            format!("the source has no {path}"),
            "Read a folder to see what is in it.",
        ),
        _ => Error::input(
            "source_unreadable",
            format!("cannot read {path}: {cause}"),
            "Check the path and its permissions.",
        ),
    }
}
