//! The differences between snapshots, and the snapshot that undoing some of them leads to. All of it is pure.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::tree::{Entry, Folder, Item, Node, Omission, Snapshot, as_path, push_name};

/// One file or link that differs.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// From the project's folder.
    pub path: PathBuf,
    /// What was there at first.
    pub before: Option<Item>,
    /// What was there in the end.
    pub after: Option<Item>,
}

/// All that differs between two snapshots.
#[derive(Debug, Default, PartialEq)]
pub struct Difference {
    /// In order of path.
    pub changes: Vec<Change>,
    /// The folders that only the first has, each before those inside it.
    pub removed_folders: Vec<PathBuf>,
    /// Likewise, those that only the second has.
    pub added_folders: Vec<PathBuf>,
    /// The permissions of those two kinds of folder.
    pub(crate) modes: BTreeMap<PathBuf, u32>,
    /// What only the second has, and has left out as ignored.
    pub added_ignored: Vec<PathBuf>,
}

impl Change {
    /// `added`, `modified` or `deleted`.
    pub fn word(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        }
    }

    /// Whether it can be undone with nothing lost, which takes a copy of both sides.
    pub fn is_kept(&self) -> bool {
        ![&self.before, &self.after].iter().any(|it| matches!(it, Some(Item::LeftOut(_))))
    }
}

fn folder_of(node: Option<&Node>) -> Option<&Folder> {
    if let Some(Node::Folder(folder)) = node { Some(folder) } else { None }
}

fn item_of(node: Option<&Node>) -> Option<&Item> {
    if let Some(Node::Item(item, _)) = node { Some(item) } else { None }
}

impl Difference {
    fn add(&mut self, path: &mut Vec<u8>, before: Option<&Folder>, after: Option<&Folder>) {
        let entries = before.into_iter().chain(after).flat_map(|it| &it.entries);
        for name in BTreeSet::from_iter(entries.map(|entry| &entry.name)) {
            let [old, new] = [before, after].map(|folder| folder.and_then(|it| it.get(name)));
            let length = push_name(path, name);
            self.add_entry(path, old, new);
            path.truncate(length);
        }
    }

    fn add_entry(&mut self, path: &mut Vec<u8>, old: Option<&Node>, new: Option<&Node>) {
        let (before, after) = (item_of(old), item_of(new));
        let is_unwatched =
            |item| matches!(item, Some(&Item::LeftOut(Omission::Ignored | Omission::Repository)));
        let is_unreadable = |item| matches!(item, Some(&Item::LeftOut(Omission::Unreadable)));
        if old.is_none() && is_unwatched(after) {
            self.added_ignored.push(as_path(path).into());
        }
        // Nothing is known of what was inside, so none of it may count as added or as deleted.
        if is_unwatched(before) || is_unwatched(after) && old.is_none() {
            return;
        }
        if before != after {
            self.changes.push(Change {
                path: as_path(path).into(),
                before: before.cloned(),
                after: after.cloned(),
            });
        }
        if is_unreadable(before) || is_unreadable(after) {
            return;
        }
        match (folder_of(old), folder_of(new)) {
            (None, None) => return,
            (Some(_), None) => self.removed_folders.push(as_path(path).into()),
            (None, Some(_)) => self.added_folders.push(as_path(path).into()),
            (Some(_), Some(_)) => {}
        }
        let mode = folder_of(old).xor(folder_of(new)).and_then(|it| it.mode);
        self.modes.extend(mode.map(|it| (as_path(path).into(), it)));
        self.add(path, folder_of(old), folder_of(new));
    }

    /// Keeps what lies at or beneath one of `paths`, and the folders that lead there.
    pub fn retain_within(&mut self, paths: &[PathBuf]) {
        self.changes.retain(|change| paths.iter().any(|it| change.path.starts_with(it)));
        for folders in [&mut self.removed_folders, &mut self.added_folders] {
            folders.retain(|folder| {
                paths.iter().any(|it| folder.starts_with(it) || it.starts_with(folder))
            });
        }
    }
}

impl Folder {
    fn place_of(&self, name: &[u8]) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.name[..].cmp(name))
    }

    /// The folder at `path`, which is made if need be. `None` if something else is in its way.
    fn made(&mut self, path: &Path) -> Option<&mut Folder> {
        path.iter().try_fold(self, |folder, name| {
            let name = name.as_bytes();
            let at = folder.place_of(name).unwrap_or_else(|at| {
                folder
                    .entries
                    .insert(at, Entry { name: name.into(), node: Node::Folder(Folder::default()) });
                at
            });
            if let Node::Folder(inner) = &mut folder.entries[at].node { Some(inner) } else { None }
        })
    }
}

impl Snapshot {
    /// What differs from this one to `later`.
    pub fn difference(&self, later: &Self) -> Difference {
        let mut difference = Difference::default();
        difference.add(&mut Vec::new(), Some(&self.top), Some(&later.top));
        difference
    }

    /// Removes the item or the empty folder at `path`, whichever `is_folder` says.
    fn remove(&mut self, path: &Path, is_folder: bool) -> Option<()> {
        match self.node(path)? {
            Node::Folder(folder) if is_folder && folder.entries.is_empty() => {}
            Node::Item(..) if !is_folder => {}
            _ => return None,
        }
        let folder = self.top.made(path.parent()?)?;
        let at = folder.place_of(path.file_name()?.as_bytes()).ok()?;
        folder.entries.remove(at);
        Some(())
    }

    fn put(&mut self, path: &Path, item: &Item) -> Option<()> {
        let (folder, name) = (self.top.made(path.parent()?)?, path.file_name()?.as_bytes());
        let at = folder.place_of(name).err()?;
        folder
            .entries
            .insert(at, Entry { name: name.into(), node: Node::Item(item.clone(), None) });
        Some(())
    }

    /// This snapshot with `difference` undone, and the paths that something else is in the way of.
    pub fn undoing(&self, difference: &Difference) -> (Self, Vec<PathBuf>) {
        let mut undone = self.clone();
        difference.changes.iter().for_each(|change| _ = undone.remove(&change.path, false));
        // A folder stays if it has gained something since.
        difference.added_folders.iter().rev().for_each(|path| _ = undone.remove(path, true));
        for path in &difference.removed_folders {
            undone
                .top
                .made(path)
                .into_iter()
                .for_each(|it| it.mode = it.mode.or(difference.modes.get(path).copied()));
        }
        let blocked = difference.changes.iter().filter(|change| {
            change.before.as_ref().is_some_and(|item| undone.put(&change.path, item).is_none())
        });
        let blocked = blocked.map(|change| change.path.clone()).collect();
        (undone, blocked)
    }
}
