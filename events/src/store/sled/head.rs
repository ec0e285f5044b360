//! The file outside the log that says how far the log must reach.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::files::{self, Home, damaged_at, failed, unreadable};
use super::place::Held;
use super::stamp;
use crate::{Position, Result};

const MAGIC: &[u8; 8] = b"CKRNHEAD";

/// Leaves room for a later format to be recognised as one.
const FILE_BYTES_MAX: u64 = 4_096;

/// What the head file says.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// Tells this log's files from another's.
    pub log: u64,
    pub epoch: u64,
    pub position: Position,
    digest: [u64; 4],
}

impl Mark {
    pub fn read(home: &Home) -> Result<Self> {
        let (path, mut bytes) = (home.head(), Vec::new());
        let mut source = files::open_to_read(&path)?.take(FILE_BYTES_MAX);
        source.read_to_end(&mut bytes).map_err(unreadable(&path))?;
        let [log, epoch, position, digest @ ..] = stamp::decode::<7>(MAGIC, &bytes, &path)?;
        Ok(Self { log, epoch, position, digest })
    }

    /// The same mark, moved to `record` at `position`.
    pub fn at(self, position: Position, record: &[u8]) -> Self {
        let hash = blake3::hash(record);
        let (words, _) = hash.as_bytes().as_chunks();
        let digest = std::array::from_fn(|index| u64::from_le_bytes(words[index]));
        Self { position, digest, ..self }
    }

    pub fn is_unused(&self) -> bool {
        self.epoch == 0 && self.position == 0
    }

    fn encode(&self) -> Vec<u8> {
        let [a, b, c, d] = self.digest;
        stamp::encode(MAGIC, &[self.log, self.epoch, self.position, a, b, c, d])
    }
}

/// The open head file.
pub struct HeadFile {
    path: PathBuf,
    held: Held,
    mark: Mark,
}

impl HeadFile {
    pub fn create(home: &Home) -> Result<()> {
        let mark = Mark { log: home.random()?, epoch: 0, position: 0, digest: [0; 4] };
        let path = home.head();
        files::publish(&path.with_extension("new"), &path, |file| file.write_all(&mark.encode()))
    }

    pub fn open(home: &Home) -> Result<Self> {
        let (path, mark) = (home.head(), Mark::read(home)?);
        let file = File::options().read(true).write(true).open(&path);
        let held = Held::new(file.map_err(failed("write", &path))?, &path)?;
        Ok(Self { path, held, mark })
    }

    /// Fails unless it is still the home's head and holds what was last written. Copying a backup over it changes only that.
    pub fn check_in_place(&self) -> Result<()> {
        self.held.check_at(&self.path)?;
        let written = self.mark.encode();
        let mut found = vec![0; written.len()];
        self.held.file.read_exact_at(&mut found, 0).map_err(unreadable(&self.path))?;
        if found != written {
            return Err(damaged_at(&self.path, "was overwritten while the log was open"));
        }
        Ok(())
    }

    pub fn mark(&self) -> Mark {
        self.mark
    }

    /// Overwrites the mark in place. It lies within one sector, so a crash leaves the old one or the new.
    pub fn write(&mut self, mark: Mark) -> Result<()> {
        self.held.file.write_all_at(&mark.encode(), 0).map_err(failed("write", &self.path))?;
        self.mark = mark;
        Ok(())
    }

    /// What [`sync`](Self::sync) does, for another thread.
    pub fn sync_from_afar(&self) -> Result<impl Fn() -> Result<()> + use<>> {
        let path = self.path.clone();
        let file = self.held.file.try_clone().map_err(failed("open", &path))?;
        Ok(move || file.sync_data().map_err(failed("sync", &path)))
    }

    pub fn sync(&self) -> Result<()> {
        self.held.file.sync_data().map_err(failed("sync", &self.path))
    }
}
