//! Where a log's bytes are kept.

mod damage;
mod flip;
mod memory;
mod origin;
#[cfg(feature = "postgres")]
mod postgres;
mod read_only;
mod reader;
mod remains;
mod sled;
mod tenure;

use bytes::Bytes;
#[doc(hidden)]
pub use damage::{DamageNotes, Watched};
use futures_util::future::BoxFuture;
pub use memory::{Fault, MemoryStore};
pub use origin::Pruned;
#[doc(hidden)]
pub use origin::{Origin, head_at, pruned_away};
#[cfg(feature = "postgres")]
pub use postgres::{Database, Node, PostgresStore};
#[cfg(feature = "postgres")]
#[doc(hidden)]
pub use postgres::{PartitionStatus, StopAnswer};
pub use reader::{Entries, Records, read_record};
#[doc(hidden)]
pub use remains::{Keep, Losses, Remains, Salvaged};
#[doc(hidden)]
pub use tenure::{Claim, StopRequest, Tenure, held_by};

#[doc(hidden)]
pub use self::read_only::ReadOnlyStore;
pub use self::sled::SledStore;
use crate::event::Span;
use crate::{Code, Error, Position};

/// One stored event. A store does not look inside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// The record, which the chain covers.
    pub record: Bytes,
    /// The content, which can be detached.
    pub content: Option<Bytes>,
}

impl Entry {
    /// The bytes in record and content together.
    pub fn size(&self) -> usize {
        self.record.len() + self.content.as_ref().map_or(0, Bytes::len)
    }
}

/// Entries to be written together or not at all.
#[derive(Debug, Clone)]
pub struct Batch {
    /// The epoch that the writer claimed.
    pub epoch: u64,
    /// The position that the writer takes for the store's head.
    pub after: Position,
    /// The entries, in order.
    pub entries: Vec<Entry>,
}

/// Whether a read also brings content, which can be far larger than the records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Records alone.
    Records,
    /// Records and their content.
    WithContent,
}

/// How much room a store takes and has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    /// The bytes stored.
    pub bytes: u64,
    /// The bytes that its disk has left, where the store can tell.
    pub free_bytes: Option<u64>,
}

/// Why an append was not acknowledged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum AppendError {
    /// A later epoch has been claimed. Nothing was written.
    #[error("another writer has claimed the log")]
    Fenced,
    /// The head is not where the batch expects it. Nothing was written.
    #[error("the log's head is at {head}, which is not where the writer left it")]
    Conflict {
        /// The true head.
        head: Position,
    },
    /// Nothing was written.
    #[error("the write failed: {0}")]
    NotWritten(String),
    /// The whole batch may or may not be there when the store is next opened.
    #[error("the write may or may not have happened: {0}")]
    Indeterminate(String),
}

/// A read stops after the entry that takes it past this size.
pub const READ_BYTES_MAX: usize = 4 << 20;

/// A sequence of entries that can be read: a store, an archive or a daemon's log.
pub trait Source: Send + Sync {
    /// The position of the last durable entry, or 0.
    fn head(&self) -> Result<Position, Error>;

    /// Up to `limit` entries in order from position `from`, within [`READ_BYTES_MAX`].
    ///
    /// The result is empty only if `limit` is 0 or `from` is 0 or past the head. Damage is an error, never a short read.
    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>, Error>;

    /// How far the log has been pruned, if it has been. A read of what is gone fails with `history_pruned`.
    fn pruned(&self) -> Result<Option<Pruned>, Error> {
        Ok(None)
    }

    /// Whether a read waits for another machine or process, and so can stall.
    ///
    /// A runtime never reads such a store on its actors' thread. It keeps a copy of the records, without their content,
    /// in its projections.
    fn is_remote(&self) -> bool {
        false
    }

    /// Where the damage that is found in these entries is remembered, if it is.
    #[doc(hidden)]
    fn damage_notes(&self) -> Option<&DamageNotes> {
        None
    }

    /// For an archive that was salvaged from a damaged log: what it lacks.
    #[doc(hidden)]
    fn salvaged(&self) -> Option<&dyn Salvaged> {
        None
    }
}

/// An append-only sequence of entries.
///
/// Readers see exactly the batches that are durable, each one whole.
pub trait Store: Source {
    /// Durably starts the next epoch, counted from 1, and fences every earlier one.
    fn claim(&self) -> Result<u64, Error>;

    /// Like [`claim`](Self::claim), but the epoch is also greater than `floor`. By default it claims until it is.
    fn claim_above(&self, floor: u64) -> Result<u64, Error> {
        loop {
            let epoch = self.claim()?;
            if epoch > floor {
                return Ok(epoch);
            }
        }
    }

    /// Writes `batch`, and resolves to `Ok` only once it would survive a crash.
    ///
    /// The write begins with the call and goes on if the future is dropped. A writer has one append in flight at most.
    fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>>;

    /// Removes the content of the entries at `positions`, and resolves to `Ok` only once no crash could bring it back.
    ///
    /// Their records stay. A position with no entry or no content is passed over, so a repeat changes nothing. The work
    /// begins with the call, goes on if the future is dropped and holds up no append. A failure may leave it part done.
    fn erase(&self, positions: Vec<Position>) -> BoxFuture<'static, Result<(), Error>>;

    /// Durably makes `pruned` what [`Source::pruned`] says, and then removes the entries in `dropped`, which are in order.
    ///
    /// After a failure or a crash, either nothing has changed or `pruned` holds, and a repeat finishes the removal. It
    /// holds up no append. By default a store refuses.
    fn prune(&self, _pruned: Pruned, _dropped: Vec<Span>) -> BoxFuture<'static, Result<(), Error>> {
        Box::pin(std::future::ready(Err(cannot_prune())))
    }

    /// Moves the head on to `last` with no entries, for a restore that copies a pruned log and then calls [`prune`](Self::prune).
    #[doc(hidden)]
    fn skip_to(&self, _last: Position) -> Result<(), Error> {
        Err(cannot_prune())
    }

    /// How much room the store takes and has.
    fn usage(&self) -> Usage;

    /// Fails, without any I/O, if the store already knows that it will take no more writes.
    #[doc(hidden)]
    fn check_writable(&self) -> Result<(), Error> {
        Ok(())
    }

    /// For a store that several nodes can open at once: how they take turns to write it.
    #[doc(hidden)]
    fn tenure(&self) -> Option<&dyn Tenure> {
        None
    }
}

fn cannot_prune() -> Error {
    Error::refused("cannot_prune", "this store cannot be pruned", "Use sled or PostgreSQL.")
}

/// The error for a log that is not as it was written.
pub fn damaged(what: impl std::fmt::Display) -> Error {
    Code::LogDamaged.error(
        format!("the log is damaged: {what}"),
        "To keep all that can be read, run `checkrein export FILE --salvage`, then `checkrein restore FILE --home NEW`. Or put the log back from a backup.",
    )
}

/// The error for a log that a later release wrote.
pub(crate) fn too_new(what: impl std::fmt::Display) -> Error {
    Error::unavailable(
        "log_too_new",
        format!("a later release of Checkrein wrote this log: {what}"),
        "Nothing was changed. Upgrade Checkrein to open it.",
    )
}
