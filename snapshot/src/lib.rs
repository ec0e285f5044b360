//! Snapshots of a project's files: taking them, comparing them, and putting files back.
//!
//! It needs no git and touches none of git's files. A file's bytes are kept once, under their hash. Every path is opened a name
//! at a time and through no link, since an agent may be changing the project meanwhile.
//!
//! A file is read again only if its inode or its change time differs. Git is not used, because its settings and filters
//! can run code.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod compare;
mod folder;
mod reclaim;
mod restore;
mod rules;
mod scan;
mod store;
#[cfg(test)]
mod tests;
mod tree;

pub use compare::{Change, Difference};
pub use reclaim::Reclaimed;
pub use restore::Restored;
pub use scan::{ENTRIES_MAX, FILE_BYTES_MAX, Scan};
pub use store::{Store, Taken};
pub use tree::{Item, Omission, Snapshot};
