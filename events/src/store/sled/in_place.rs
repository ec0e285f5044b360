//! A home's log, opened without writing anything in the home.

use std::path::Path;

use super::catalog::Catalog;
use super::files::{Home, HomeLock};
use super::pruned::PrunedFile;
use super::recovery;
use crate::store::{Detail, Entry, Pruned, ReadOnlyStore, Source};
use crate::{Error, Position, Result};

struct InPlace {
    catalog: Catalog,
    _lock: HomeLock,
}

impl ReadOnlyStore {
    /// Checks the log in `home` as a writer would, for a home whose disk is read-only or full. A volume that a crash left
    /// is copied to `scratch` to be read.
    ///
    /// Any number can be open at once, but none beside a [`SledStore`](super::SledStore).
    pub fn open(home: &Path, scratch: &Path) -> Result<Self> {
        let home = Home::with_scratch(home, scratch);
        let lock = home.lock_shared()?;
        let pruned = PrunedFile::read(&home)?;
        let volumes = recovery::inspect(&home, pruned.as_ref())?;
        let catalog = Catalog::new(home, volumes, pruned.map(|it| it.pruned));
        let refusal = Error::unavailable(
            "store_read_only",
            "the log is open only to be read",
            "Make room on its disk or make it writable, then run `checkrein up`.",
        );
        Ok(Self::over(catalog.bytes(), InPlace { catalog, _lock: lock }, refusal))
    }
}

impl Source for InPlace {
    fn head(&self) -> Result<Position> {
        Ok(self.catalog.head())
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        self.catalog.read(from, limit, detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.catalog.pruned())
    }
}
