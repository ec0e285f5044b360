//! A home's log, opened without writing anything in the home.

use std::path::Path;

use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};

use super::catalog::Catalog;
use super::files::{Home, HomeLock};
use super::pruned::PrunedFile;
use super::recovery;
use crate::store::{AppendError, Batch, Detail, Entry, Pruned, Source, Store, Usage};
use crate::{Error, Position, Result};

/// A [`Store`] that refuses every change, for a home whose disk is read-only or full.
///
/// Any number can be open at once, but none beside a [`SledStore`](super::SledStore).
pub struct ReadOnlyStore {
    catalog: Catalog,
    _lock: HomeLock,
}

fn read_only() -> Error {
    Error::unavailable(
        "store_read_only",
        "the log is open only to be read",
        "Make room on its disk or make it writable, then run `checkrein up`.",
    )
}

impl ReadOnlyStore {
    /// Checks the log in `home` as a writer would. A volume that a crash left is copied to `scratch` to be read.
    pub fn open(home: &Path, scratch: &Path) -> Result<Self> {
        let home = Home::with_scratch(home, scratch);
        let lock = home.lock_shared()?;
        let pruned = PrunedFile::read(&home)?;
        let volumes = recovery::inspect(&home, pruned.as_ref())?;
        Ok(Self { catalog: Catalog::new(home, volumes, pruned.map(|it| it.pruned)), _lock: lock })
    }
}

impl Source for ReadOnlyStore {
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

impl Store for ReadOnlyStore {
    fn claim(&self) -> Result<u64> {
        Err(read_only())
    }

    fn append(&self, _: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        future::err(AppendError::NotWritten(read_only().to_string())).boxed()
    }

    fn erase(&self, _: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        future::err(read_only()).boxed()
    }

    fn usage(&self) -> Usage {
        Usage { bytes: self.catalog.bytes(), free_bytes: None }
    }

    fn check_writable(&self) -> Result<()> {
        Err(read_only())
    }
}
