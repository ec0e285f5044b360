//! Noticing that an open file is no longer the one at its path.
//!
//! The kernel lets a removed file be written and synced as before, so nothing else would fail.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::files::{damaged_at, failed, unreadable};
use crate::Result;

/// An open file or directory. While it is open, no other can be given its number.
pub struct Held {
    pub file: File,
    identity: (u64, u64),
}

impl Held {
    /// `path` is only for the error.
    pub fn new(file: File, path: &Path) -> Result<Self> {
        let found = file.metadata().map_err(failed("find", path))?;
        Ok(Self { file, identity: (found.dev(), found.ino()) })
    }

    /// Fails unless `path` still leads to it.
    pub fn check_at(&self, path: &Path) -> Result<Metadata> {
        let found = path.metadata().map_err(unreadable(path))?;
        if (found.dev(), found.ino()) != self.identity {
            return Err(damaged_at(path, "was replaced while the log was open"));
        }
        Ok(found)
    }
}
