//! The sled database that takes commits.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use sled::IVec;

use super::files::{self, Home, damaged_at, failed};
use super::place::Held;
use crate::{Error, Result};

/// Part of the format: sled cannot read a file with any other.
pub const SEGMENT_BYTES: usize = 1 << 20;

/// sled puts a node larger than a quarter of a segment in a blob file, which it never syncs. A leaf has 17 values at most.
const PIECE_BYTES_MAX: usize = SEGMENT_BYTES / 4 / 18;

/// sled rewrites a whole leaf when it splits or has taken ten changes. Keys made this far ahead, with no more than a
/// witness as their value, are in settled leaves of eight by the time they are filled, so each byte is written once.
const KEYS_AHEAD: u64 = 32;

/// Each segment tells recovery that what was written before it is durable. Syncing this often keeps that true.
const UNSYNCED_PIECES_MAX: usize = SEGMENT_BYTES / 2 / PIECE_BYTES_MAX;

/// A sync that need not also record a longer file is much faster, so zeros are laid ahead of small commits. For large
/// ones, writing everything twice would cost more than it saves.
static RUNWAY: [u8; 256 << 10] = [0; _];
const SMALL_COMMIT_BYTES_MAX: usize = 16 << 10;

/// Never reached: the values share their memory with the volume's image, so evicting them would free nothing.
const CACHE_BYTES: u64 = 256 << 20;

const TRAILER_BYTES: usize = 9;

/// Opens sled in a scratch directory, which it deletes when it is dropped.
///
/// `temporary` also stops sled from waiting on `sync_file_range`, which is slow and makes nothing durable.
pub fn open_sled(scratch: &Path) -> sled::Result<sled::Db> {
    sled::Config::new()
        .path(scratch)
        .temporary(true)
        .mode(sled::Mode::HighThroughput)
        .segment_size(SEGMENT_BYTES)
        .cache_capacity(CACHE_BYTES)
        .flush_every_ms(None)
        .open()
}

/// The one file of a sled directory that holds data.
pub fn data_file(directory: &Path) -> PathBuf {
    directory.join("db")
}

/// sled hands on an I/O error as its kind and a debug dump. Only the kind is fit to show.
fn write_failed(path: &Path) -> impl Fn(sled::Error) -> Error {
    move |error| match error {
        sled::Error::Io(error) => failed("write", path)(error.kind()),
        other => failed("write", path)(other),
    }
}

/// One value in sled.
pub struct Chunk {
    pub piece: Bytes,
    pub epoch: u64,
    pub ends_batch: bool,
}

impl Chunk {
    fn encode(piece: &[u8], epoch: u64, ends_batch: bool) -> IVec {
        [piece, &epoch.to_le_bytes(), &[u8::from(ends_batch)]].concat().into()
    }

    /// `None` for a key that has yet to be filled.
    pub fn decode(value: IVec) -> Option<Self> {
        let (piece, &[epoch @ .., ends @ (0 | 1)]) = value.split_last_chunk::<TRAILER_BYTES>()?
        else {
            return None;
        };
        let (length, epoch) = (piece.len(), u64::from_le_bytes(epoch));
        Some(Self { piece: Bytes::from_owner(value).slice(..length), epoch, ends_batch: ends == 1 })
    }
}

/// A sled database that is written once, from front to back.
pub struct Active {
    db: sled::Db,
    held: Held,
    /// How long the file was when it was last looked at.
    file_bytes: u64,
    directory: PathBuf,
    next_key: u64,
    runway_bytes: usize,
}

impl Active {
    /// Makes an empty and durable volume under a scratch name.
    pub fn prepare(home: &Home) -> Result<Self> {
        let directory = home.scratch()?;
        files::create_directory(&directory)?;
        let db = open_sled(&directory).map_err(write_failed(&directory))?;
        let path = data_file(&directory);
        let file = File::options().write(true).open(&path).map_err(failed("open", &path))?;
        let held = Held::new(file, &path)?;
        let volume = Self { db, held, file_bytes: 0, directory, next_key: 0, runway_bytes: 0 };
        (0..KEYS_AHEAD).try_for_each(|key| volume.insert(key, IVec::default()))?;
        volume.db.flush().map_err(write_failed(&path))?;
        for path in [&path, &volume.directory.join("conf"), &volume.directory] {
            files::sync(path)?;
        }
        Ok(volume)
    }

    /// Gives the volume its place in the log.
    ///
    /// sled knows only the old name. So it cannot delete the volume, and a blob file would fail the commit aloud.
    pub fn install(&mut self, directory: PathBuf) -> Result<()> {
        files::rename(&self.directory, &directory)?;
        self.directory = directory;
        Ok(())
    }

    /// Fails unless what is committed here would still be in the log.
    pub fn check_in_place(&mut self) -> Result<()> {
        let path = data_file(&self.directory);
        let bytes = self.held.check_at(&path)?.len();
        if bytes < self.file_bytes {
            return Err(damaged_at(&path, "was cut short while the log was open"));
        }
        self.file_bytes = bytes;
        Ok(())
    }

    /// Makes one batch durable, and returns the pieces that its frames were cut into.
    pub fn commit(&mut self, epoch: u64, frames: &[u8], witness: &[u8]) -> Result<Vec<Bytes>> {
        let count = frames.len().div_ceil(PIECE_BYTES_MAX);
        let mut pieces = Vec::with_capacity(count);
        for (number, piece) in (1..).zip(frames.chunks(PIECE_BYTES_MAX)) {
            let value = Chunk::encode(piece, epoch, number == count);
            self.insert(self.next_key + KEYS_AHEAD, witness.into())?;
            self.insert(self.next_key, value.clone())?;
            self.next_key += 1;
            pieces.extend(Chunk::decode(value).map(|chunk| chunk.piece));
            if number == count || number % UNSYNCED_PIECES_MAX == 0 {
                self.sync(frames.len() <= SMALL_COMMIT_BYTES_MAX)?;
            }
        }
        Ok(pieces)
    }

    fn insert(&self, key: u64, value: IVec) -> Result<()> {
        self.db.insert(key.to_be_bytes(), value).map(drop).map_err(write_failed(&self.directory))
    }

    fn sync(&mut self, small: bool) -> Result<()> {
        let written = self.db.flush().map_err(write_failed(&self.directory))?;
        self.runway_bytes = self.runway_bytes.saturating_sub(written);
        if small && self.runway_bytes == 0 {
            // sled is idle after a flush and reads zeros as the end of its log. Failing here only costs speed.
            let _ = self
                .held
                .file
                .metadata()
                .and_then(|now| self.held.file.write_all_at(&RUNWAY, now.len()));
            self.runway_bytes = RUNWAY.len();
        }
        self.held.file.sync_data().map_err(failed("sync", &self.directory))
    }
}
