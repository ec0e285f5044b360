//! The folder that snapshots are taken of, what work has changed in it, and how that is undone.

mod patch;
mod span;
mod undo;

use std::path::{Path, PathBuf};

use checkrein_cell::{Repository, ignore_line, is_project};
use checkrein_events::{Error, Hash, Result, visible};
use checkrein_snapshot::{Scan, Snapshot, Store, Taken};

pub(crate) use patch::{ChangedFile, patch};
pub(crate) use span::Span;
pub(crate) use undo::{Plan, Undone, chosen, digest_of};

use crate::{Home, config};

pub(crate) struct Project {
    pub root: PathBuf,
    pub store: Store,
    /// The most bytes that all snapshots may take.
    pub room: u64,
    /// What is left out beside what its `.gitignore` files name.
    ignored: String,
}

impl Project {
    /// The worktree that `folder` is in, or else `folder`.
    pub fn around(home: &Home, folder: &Path) -> Result<Self> {
        let users = std::env::var_os("HOME").and_then(|it| Path::new(&it).canonicalize().ok());
        let is_project = |top: &Path| is_project(top, users.as_deref().unwrap_or("/".as_ref()));
        let top = Repository::around(folder).map(|it| it.top).filter(|it| is_project(it));
        if !is_project(folder) {
            let message = format!("{} is no project", visible(&folder.to_string_lossy()));
            return Err(Error::input("no_project", message, "Start in the project's folder."));
        }
        Self::at(home, top.as_deref().unwrap_or(folder))
    }

    pub fn at(home: &Home, root: &Path) -> Result<Self> {
        let mut ignored = Repository::at(root).map(|it| it.excludes()).unwrap_or_default();
        let own = home.path().canonicalize().unwrap_or_default();
        ignored.extend(own.strip_prefix(root).map(ignore_line));
        Ok(Self {
            root: root.into(),
            store: Store::at(home.snapshots()),
            room: config::read(home)?.snapshot_space.unwrap_or(config::SNAPSHOT_BYTES),
            ignored,
        })
    }

    pub fn take(&self, follows: Option<&Snapshot>, room: u64) -> Result<Taken> {
        self.store.take(Scan { root: &self.root, ignored: &self.ignored, follows, room })
    }

    /// Keeps the store within its room. The snapshots in `needed` stay.
    pub fn note_growth(&self, bytes: u64, needed: &[Hash]) -> Result<()> {
        self.store.grew(bytes, self.room, needed)
    }
}
