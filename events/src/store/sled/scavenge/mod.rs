//! Reading whatever is left of a damaged log, one volume at a time.
//!
//! It holds no lock, writes nothing and does not start sled, so it works on a read-only home and beside a daemon.
//!
//! A record gives its own length, hash and position, so `events/src/store/sled/scavenge/` finds records with no help
//! from the head, offsets, a footer or sled. A checksum points at one flipped bit, and the hash proves the repair.
//! Beyond a gap the chain cannot be mended without forging it, so the restored log is the unbroken prefix. What later
//! events said for safety's sake is *carried* by events of the restore, which can only take authority away.

mod chunks;
mod frames;

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::Path;

use self::frames::Scanner;
use super::files::{self, Home};
use super::sealed::SealedFile;
use super::{SledStore, active, page, stamp};
use crate::store::{Keep, Remains, flip};
use crate::{Code, Error, Position, Result};

/// A volume is full at 4 MiB, and one more batch can take it past that. No true one comes near this.
const FILE_BYTES_MAX: u64 = 1 << 30;
const HEAD_BYTES_MAX: u64 = 4_096;
/// A disk fails to read in blocks of this size.
const BLOCK_BYTES: usize = 4_096;

/// The last event that the head file says was acknowledged.
#[derive(Clone, Copy)]
struct Acknowledged {
    log: u64,
    position: Position,
    digest: [u64; 4],
}

struct Scavenger {
    home: Home,
    head: Option<Acknowledged>,
    scanner: Scanner,
    remains: Remains,
}

impl SledStore {
    /// Gives `keep` every entry that can still be read in `home`, in order, and changes nothing there.
    ///
    /// Damage is no error. It fails if `home` has no log, may not be read, or was written by a later release.
    #[doc(hidden)]
    pub fn scavenge(home: &Path, keep: Keep) -> Result<Remains> {
        if ["head", "log"].iter().all(|name| is_absent(&home.join(name))) {
            let message = format!("{} has no log to salvage", home.display());
            return Err(Error::input("no_log", message, "Name the damaged home with --home."));
        }
        let (scanner, remains) = Default::default();
        let mut this =
            Scavenger { home: Home::with_scratch(home, home), head: None, scanner, remains };
        // The head comes first, so that the listing covers it even if a daemon is writing.
        this.read_head()?;
        let listed = this.home.list();
        let listing = this.unless_damaged(listed)?.unwrap_or_default();
        let (misplaced, mut firsts) = (this.misplaced(&listing.sealed), listing.active.clone());
        firsts.extend(
            listing.sealed.iter().filter_map(|name| *misplaced.get(name).unwrap_or(&Some(*name))),
        );
        let mut firsts = firsts.into_iter().peekable();
        while let Some(first) = firsts.next() {
            let next = firsts.peek().copied();
            this.scanner.begin(first..next.unwrap_or(Position::MAX));
            this.remains.reached = this.remains.reached.max(first.saturating_sub(1));
            // A daemon seals a volume before it removes the one in sled, so in this order one of them is found.
            if listing.active.contains(&first) && !is_absent(&this.home.active(first)) {
                this.read_active(first, next.is_none())?;
            }
            if !misplaced.contains_key(&first) && !is_absent(&this.home.sealed(first)) {
                this.read_sealed(first)?;
            }
            for (name, _) in misplaced.iter().filter(|(_, place)| **place == Some(first)) {
                this.read_sealed(*name)?;
            }
            this.check_acknowledged();
            std::mem::take(&mut this.scanner.found).into_values().try_for_each(&mut *keep)?;
        }
        this.remains.repaired += this.scanner.repaired;
        Ok(this.remains)
    }
}

fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

impl Scavenger {
    /// Notes damage, and passes on any other failure.
    fn unless_damaged<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.is(Code::LogDamaged) => {
                self.remains.note(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// The file's bytes, with zeros for the blocks that the disk will not give. A file that is gone has none.
    fn read(&mut self, path: &Path, bytes_max: u64) -> Result<Vec<u8>> {
        let Some(file) = self.unless_damaged(files::open_to_read(path))? else {
            return Ok(Vec::new());
        };
        let size = file.metadata().map_err(files::failed("read", path))?.len();
        let mut bytes = vec![0; size.min(bytes_max) as usize];
        if file.read_exact_at(&mut bytes, 0).is_err() {
            let blocks = (0..).step_by(BLOCK_BYTES).zip(bytes.chunks_mut(BLOCK_BYTES));
            // Taking the last failure, and not the first, reads every block.
            let failures = blocks.filter_map(|(at, block)| file.read_exact_at(block, at).err());
            if let Some(error) = failures.last() {
                self.remains
                    .note(format_args!("part of {} is unreadable: {error}", path.display()));
            }
        }
        Ok(bytes)
    }

    fn read_head(&mut self) -> Result<()> {
        let path = self.home.head();
        let mut bytes = self.read(&path, HEAD_BYTES_MAX)?;
        let decode = |bytes: &[u8]| stamp::decode::<7>(b"CKRNHEAD", bytes, &path);
        let mut words = if is_absent(&path) { None } else { self.unless_damaged(decode(&bytes))? };
        if words.is_none() {
            words = flip::try_each(&mut bytes, usize::MAX, |bytes| decode(bytes).ok());
            self.remains.repaired += u64::from(words.is_some());
        }
        self.head =
            words.map(|[log, _, position, digest @ ..]| Acknowledged { log, position, digest });
        self.remains.reached = self.head.map_or(0, |head| head.position);
        self.remains.end_known = self.head.is_some();
        Ok(())
    }

    /// The sealed files whose names mislead. Each has the position at which it really begins, or none if it is another log's.
    fn misplaced(&mut self, names: &BTreeSet<Position>) -> BTreeMap<Position, Option<Position>> {
        let mut misplaced = BTreeMap::new();
        for &name in names {
            let path = self.home.sealed(name);
            let Ok((SealedFile { footer, .. }, _)) = SealedFile::open_as_found(path.clone()) else {
                continue;
            };
            if self.head.is_some_and(|head| head.log != footer.log) {
                self.remains.note(format_args!("{} belongs to another log", path.display()));
                misplaced.insert(name, None);
            } else if footer.first != name {
                misplaced.insert(name, Some(footer.first));
            }
        }
        // If no volume fits the head, it is the head that came from elsewhere.
        if misplaced.values().filter(|place| place.is_none()).count() == names.len() {
            misplaced.clear();
        }
        misplaced
    }

    fn read_sealed(&mut self, first: Position) -> Result<()> {
        let mut bytes = self.read(&self.home.sealed(first), FILE_BYTES_MAX)?;
        // The store's own checks only name the fault. What is kept does not depend on them.
        let checked = SealedFile::open(&self.home, first).and_then(|file| {
            bytes.truncate(file.footer.frames_bytes as usize);
            self.remains.reached = self.remains.reached.max(file.footer.positions().end - 1);
            page::verify(&file)
        });
        match checked {
            Err(error) if error.code == "log_too_new" => return Err(error),
            Err(error) => self.remains.note(error),
            Ok(()) => {}
        }
        self.scanner.scan(&mut bytes);
        Ok(())
    }

    fn read_active(&mut self, first: Position, is_last: bool) -> Result<()> {
        let path = active::data_file(&self.home.active(first));
        let mut bytes = self.read(&path, FILE_BYTES_MAX)?;
        let has_changed =
            is_last && !bytes.is_empty() && self.read(&path, FILE_BYTES_MAX)? != bytes;
        let mut read = chunks::read(&mut bytes);
        read.runs.iter_mut().for_each(|run| self.scanner.scan(run));
        read.unreadable.iter().for_each(|range| self.scanner.scan(&mut bytes[range.clone()]));
        self.remains.repaired += read.repaired;
        if read.repaired > 0 {
            self.remains.note(format_args!("{} fails sled's checksums", path.display()));
        }
        let is_open = || self.home.lock_shared().is_err_and(|error| error.is(Code::StoreLocked));
        if has_changed || is_last && read.is_torn && is_open() {
            // A daemon is at work, so the head is exact, and what follows it may be half written.
            let head = self.head.map_or(Position::MAX, |head| head.position);
            self.scanner.found.retain(|position, _| *position <= head);
        } else if read.is_torn && is_last && is_absent(&self.home.sealed(first)) {
            // After a power cut the head lags, so it cannot say that this commit was never acknowledged.
            self.remains.note(format_args!("{} ends in a broken commit", path.display()));
            self.remains.end_known = false;
        } else if !read.unreadable.is_empty() {
            self.remains.note(format_args!("{} has bytes that sled did not write", path.display()));
        }
        Ok(())
    }

    /// A volume from a copy of the home that went its own way is sound in itself, but it is not what was acknowledged.
    fn check_acknowledged(&mut self) {
        let Some(Acknowledged { position, digest, .. }) = self.head else { return };
        let Some(entry) = self.scanner.found.get(&position) else { return };
        if blake3::hash(&entry.record).as_bytes() != digest.map(u64::to_le_bytes).as_flattened() {
            self.remains.note(format_args!("event {position} is not the one acknowledged"));
            self.remains.is_forked = true;
        }
    }
}
