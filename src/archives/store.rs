//! Archives as a store that a runtime can read and never write.

use checkrein_events::store::{
    AppendError, Batch, Detail, Entry, Pruned, Salvaged, Source, Store, Usage,
};
use checkrein_events::{Error, Position, Result};
use checkrein_replay::Joined;
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};

pub(crate) struct ArchiveStore {
    pub history: Joined,
    /// It is read as if it ended here, but for its summary if it is pruned.
    pub last: Position,
    /// The size of its files.
    pub bytes: u64,
}

fn read_only() -> Error {
    Error::refused(
        "archive_read_only",
        "this is an archive, which can only be read",
        "Make changes in a home.",
    )
}

impl Source for ArchiveStore {
    fn head(&self) -> Result<Position> {
        Ok(self.last)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        self.history.read(from, limit, detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        self.history.pruned()
    }

    fn salvaged(&self) -> Option<&dyn Salvaged> {
        self.history.salvaged().filter(|_| self.history.head() == Ok(self.last))
    }
}

impl Store for ArchiveStore {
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
        Usage { bytes: self.bytes, free_bytes: None }
    }

    fn check_writable(&self) -> Result<()> {
        Err(read_only())
    }
}
