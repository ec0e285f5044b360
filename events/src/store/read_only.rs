//! A store that can only be read.

use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};

use super::{AppendError, Batch, Detail, Entry, Pruned, Salvaged, Source, Store, Usage};
use crate::{Error, Position, Result};

/// A [`Store`] that refuses every change, so that a runtime can answer from any [`Source`].
pub struct ReadOnlyStore {
    source: Box<dyn Source>,
    bytes: u64,
    refusal: Error,
}

impl ReadOnlyStore {
    /// A store of `bytes` that reads `source`, and answers each change with `refusal`.
    pub fn over(bytes: u64, source: impl Source + 'static, refusal: Error) -> Self {
        Self { source: Box::new(source), bytes, refusal }
    }
}

impl Source for ReadOnlyStore {
    fn head(&self) -> Result<Position> {
        self.source.head()
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        self.source.read(from, limit, detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        self.source.pruned()
    }

    fn salvaged(&self) -> Option<&dyn Salvaged> {
        self.source.salvaged()
    }
}

impl Store for ReadOnlyStore {
    fn claim(&self) -> Result<u64> {
        Err(self.refusal.clone())
    }

    fn append(&self, _: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        future::err(AppendError::NotWritten(self.refusal.to_string())).boxed()
    }

    fn erase(&self, _: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        future::err(self.refusal.clone()).boxed()
    }

    fn usage(&self) -> Usage {
        Usage { bytes: self.bytes, free_bytes: None }
    }

    fn check_writable(&self) -> Result<()> {
        Err(self.refusal.clone())
    }
}
