//! What a snapshot holds.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use checkrein_events::Hash;
use serde::{Deserialize, Serialize};

/// A project's files at one moment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub(crate) top: Folder,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Folder {
    /// In order of name.
    pub entries: Vec<Entry>,
    /// Stands for the ignore rules by which its entries were chosen. While it is the same, they need not be matched again.
    pub rules: [u8; 16],
    /// Its permissions, if they are known.
    pub mode: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: Vec<u8>,
    pub node: Node,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Node {
    Folder(Folder),
    /// With no stamp, it must be read again to know whether it has changed.
    Item(Item, Option<Stamp>),
}

/// Anything in a folder but another folder that is looked into.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// A regular file.
    File {
        /// The BLAKE3 hash of its bytes.
        content: [u8; 32],
        /// Its size.
        bytes: u64,
        /// Its permissions.
        mode: u32,
    },
    /// A symbolic link, with its target.
    Link(Vec<u8>),
    /// Something of which no copy is kept.
    LeftOut(Omission),
}

/// Why something is left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Omission {
    /// An ignore file says so, or it is a known cache.
    Ignored,
    /// It is a `.git`.
    Repository,
    /// A file over the limit of size. Its size and time still show whether it has changed.
    TooLarge {
        /// Its size.
        bytes: u64,
        /// When it was last written, in nanoseconds.
        modified: i128,
    },
    /// It could not be read, is a socket or the like, or lies too deep.
    Unreadable,
}

/// What the file system says of a file. It is the same for as long as the file is not changed.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub inode: u64,
    pub changed_seconds: i64,
    pub changed_nanoseconds: u32,
}

impl Folder {
    pub fn get(&self, name: &[u8]) -> Option<&Node> {
        let at = self.entries.binary_search_by(|entry| entry.name[..].cmp(name)).ok()?;
        Some(&self.entries[at].node)
    }

    fn hash_into(&self, hasher: &mut Vec<u8>) {
        hasher.extend((self.entries.len() as u64).to_le_bytes());
        hasher.extend(self.mode.unwrap_or_default().to_le_bytes());
        for Entry { name, node } in &self.entries {
            hasher.extend(name.iter().chain(&[0]));
            match node {
                Node::Folder(folder) => {
                    hasher.push(0);
                    folder.hash_into(hasher);
                }
                Node::Item(item, _) => item.hash_into(hasher),
            }
        }
    }

    fn visit(&self, path: &mut Vec<u8>, found: &mut impl FnMut(&Path, &Item)) {
        for Entry { name, node } in &self.entries {
            let length = push_name(path, name);
            match node {
                Node::Folder(folder) => folder.visit(path, found),
                Node::Item(item, _) => found(as_path(path), item),
            }
            path.truncate(length);
        }
    }
}

impl Item {
    fn hash_into(&self, hasher: &mut Vec<u8>) {
        match self {
            Self::File { content, bytes, mode } => {
                hasher.push(1);
                hasher.extend_from_slice(content);
                hasher.extend(bytes.to_le_bytes());
                hasher.extend(mode.to_le_bytes());
            }
            Self::Link(target) => hasher.extend([2].iter().chain(target).chain(&[0])),
            Self::LeftOut(Omission::Ignored) => hasher.push(3),
            Self::LeftOut(Omission::Repository) => hasher.push(4),
            Self::LeftOut(Omission::Unreadable) => hasher.push(5),
            Self::LeftOut(Omission::TooLarge { bytes, modified }) => {
                hasher.push(6);
                hasher.extend(bytes.to_le_bytes());
                hasher.extend(modified.to_le_bytes());
            }
        }
    }
}

/// Adds `name` to `path`, and gives the length that it had.
pub(crate) fn push_name(path: &mut Vec<u8>, name: &[u8]) -> usize {
    let length = path.len();
    path.extend((length > 0).then_some(b'/'));
    path.extend_from_slice(name);
    length
}

pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Snapshot {
    /// The same for the same names and contents, whenever they were looked at.
    pub fn digest(&self) -> Hash {
        let mut bytes = Vec::new();
        self.top.hash_into(&mut bytes);
        Hash::of("checkrein snapshot 1", &[&bytes])
    }

    /// Gives `found` every item, in order, with its path from the project's folder.
    pub fn visit(&self, mut found: impl FnMut(&Path, &Item)) {
        self.top.visit(&mut Vec::new(), &mut found);
    }

    pub(crate) fn node(&self, path: &Path) -> Option<&Node> {
        let mut names = path.iter();
        let first = self.top.get(names.next()?.as_bytes());
        names.try_fold(first?, |node, name| match node {
            Node::Folder(folder) => folder.get(name.as_bytes()),
            Node::Item(..) => None,
        })
    }

    /// The item at `path`.
    pub fn item(&self, path: &Path) -> Option<&Item> {
        match self.node(path)? {
            Node::Item(item, _) => Some(item),
            Node::Folder(_) => None,
        }
    }
}
