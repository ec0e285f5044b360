//! The store on disk.
//!
//! sled's open time and memory grow with its size, and it mangles a damaged file. So it holds only the newest *volume*
//! of the log, and each full volume is sealed into a flat file that only an erasure or a pruning replaces.
//!
//! ```text
//! home/                     locked with flock while the store is open
//!   head                    how far the log is known to reach
//!   log/
//!     <first>.sealed        a sealed volume, named by its first position in 20 digits
//!     <first>.active/       a volume in sled; none is left after a clean close
//!     pruned                the positions that may be absent, if the log has been pruned
//!     scratch-<random>      work in progress, never read back and removed by the next open
//!
//! head     "CKRNHEAD" | format u32 | log u64 | epoch u64 | position u64 | BLAKE3 of that record | crc u32
//! pruned   "CKRNPRUN" | format u32 | through u64 | summary u64 | (first u64 | last u64) * spans | crc u32
//! sealed   frame * count | offset u64 * (count + 1) | footer
//! footer   "CKRNSEAL" | format u32 | log u64 | epoch u64 | first u64 | count u64 | frames' length u64 | crc u32
//! frame    crc u32 | record length u32 | content length u32, or all ones | content crc u32 | record | content
//! active   chunk number u64, big-endian  ->  a piece of one batch's frames | epoch u64 | ends the batch u8
//!          or, until it is filled    ->  nothing, or a witness
//! witness  log u64 | last position before the batch u64 | crc u32 | 2 u8
//! ```
//! Other numbers are little-endian. A frame's first CRC-32 starts from its position and runs to the end of its record,
//! so it also vouches for the offsets that led to it. No checksum outside a frame covers content: erasing some means
//! rewriting one sealed file and nothing else.
//!
//! ```text
//! append --batch--> writer: check the paths, insert, flush, fdatasync, write the head, show to readers, acknowledge
//!                     | full volume   ^ spare volume
//!                     v               |
//!                   sealer: write the flat file, fsync, rename, fsync the directory, remove the sled directory
//!                     | erasure or pruning, once its volumes are sealed
//!                     v
//!                   eraser: write each file again without what is to go, fsync, rename, fsync the directory
//! ```
//! The head is exact after the process is killed. It is synced once commits pause, and not by each of them, so it is only
//! a lower bound after the power fails. A log that ends before its head, or before a witness, is damaged.

mod active;
mod catalog;
mod crashed;
mod eraser;
mod files;
mod frame;
mod head;
mod head_syncer;
mod image;
mod in_place;
mod page;
mod place;
mod pruned;
mod recovery;
mod scavenge;
mod sealed;
mod sealer;
mod stamp;
mod witness;
mod writer;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use self::catalog::{Catalog, Volume};
use self::eraser::Removal;
use self::files::{Home, HomeLock};
use self::pruned::PrunedFile;
use self::writer::Writer;
use super::{AppendError, Batch, Detail, Entry, Pruned, Source, Store, Usage};
use crate::event::Span;
use crate::{Position, Result};

/// Memory, and the time to open after a crash, grow with this.
const VOLUME_BYTES: u64 = 4 << 20;
const FREE_BYTES_AGE_MAX: Duration = Duration::from_millis(100);

/// A [`Store`] in a directory, which one process at a time can hold open.
///
/// After a failed write, or once its files have been removed or replaced, it refuses appends until
/// it is opened again, and reads go on working.
pub struct SledStore {
    home: Home,
    catalog: Arc<Catalog>,
    writer: Writer,
    lock: Mutex<Option<HomeLock>>,
    free_bytes: Mutex<(Instant, Option<u64>)>,
}

impl SledStore {
    /// The thread on which sled reads a volume left by a crash.
    ///
    /// A panic there is caught and reported as damage, so a panic hook may keep quiet about it.
    pub const RECOVERY_THREAD: &str = "checkrein-sled-recovery";

    /// Opens the log in `home`, or starts one if neither `home/log` nor `home/head` exists.
    ///
    /// It fails with `store_locked`, `store_io`, `log_damaged` or `log_too_new`. A refused log is left as it was.
    pub fn open(home: &Path) -> Result<Self> {
        Self::open_with_volume_bytes(home, VOLUME_BYTES)
    }

    /// Like [`open`](Self::open), but seals a volume once it holds `volume_bytes`, so that a test can have many.
    pub fn open_with_volume_bytes(home: &Path, volume_bytes: u64) -> Result<Self> {
        let home = Home::create(home)?;
        let lock = home.lock()?;
        let pruned = PrunedFile::read(&home)?;
        let (head, volumes) = recovery::recover(&home, pruned.as_ref())?;
        let volumes = volumes.into_iter().map(Volume::Sealed).collect();
        let catalog = Arc::new(Catalog::new(home.clone(), volumes, pruned.map(|it| it.pruned)));
        let writer = Writer::start(home.clone(), head, catalog.clone(), volume_bytes)?;
        let free_bytes = Mutex::new((Instant::now(), home.free_bytes()));
        Ok(Self { home, catalog, writer, lock: Mutex::new(Some(lock)), free_bytes })
    }

    /// Finishes the appends and erasures already made, seals the active volume and unlocks the home. Later calls do nothing.
    ///
    /// Nothing acknowledged is lost if it fails: the next open recovers as after a crash.
    pub fn close(&self) -> Result<()> {
        let mut lock = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(_held_until_stopped) = lock.take() else { return Ok(()) };
        self.writer.stop()
    }
}

impl Drop for SledStore {
    fn drop(&mut self) {
        if let Err(error) = self.close() {
            tracing::warn!(%error, "the store did not close cleanly");
        }
    }
}

impl fmt::Debug for SledStore {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SledStore").field("home", &self.home.root()).finish_non_exhaustive()
    }
}

impl Source for SledStore {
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

impl Store for SledStore {
    fn claim(&self) -> Result<u64> {
        self.writer.claim(0)
    }

    fn claim_above(&self, floor: u64) -> Result<u64> {
        self.writer.claim(floor)
    }

    fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        self.writer.append(batch)
    }

    fn erase(&self, positions: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        self.writer.remove(Removal::Content(positions))
    }

    fn prune(&self, pruned: Pruned, dropped: Vec<Span>) -> BoxFuture<'static, Result<()>> {
        self.writer.remove(Removal::Entries(PrunedFile { pruned, dropped }))
    }

    fn skip_to(&self, last: Position) -> Result<()> {
        self.writer.skip_to(last)
    }

    fn usage(&self) -> Usage {
        let mut free = self.free_bytes.lock().unwrap_or_else(PoisonError::into_inner);
        if free.0.elapsed() > FREE_BYTES_AGE_MAX {
            *free = (Instant::now(), self.home.free_bytes());
        }
        Usage { bytes: self.catalog.bytes(), free_bytes: free.1 }
    }

    fn check_writable(&self) -> Result<()> {
        self.writer.check()
    }
}
