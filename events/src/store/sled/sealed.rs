//! A volume in its final form: one flat file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use bytes::Bytes;

use super::files::{self, Home, damaged_at, unreadable};
use super::image::Image;
use super::page::Source;
use super::stamp;
use crate::{Error, Position, Result};

const MAGIC: &[u8; 8] = b"CKRNSEAL";
const FOOTER_BYTES: u64 = stamp::OVERHEAD_BYTES as u64 + 5 * 8;
const WRITE_BUFFER_BYTES: usize = 256 << 10;
pub const OFFSET_BYTES: u64 = 8;

/// What a sealed file says of itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Footer {
    pub log: u64,
    /// The epoch of the last batch.
    pub epoch: u64,
    pub first: Position,
    pub count: u64,
    pub frames_bytes: u64,
}

impl Footer {
    pub fn file_bytes(&self) -> u64 {
        let offsets_bytes = self.count.saturating_add(1).saturating_mul(OFFSET_BYTES);
        self.frames_bytes.saturating_add(offsets_bytes).saturating_add(FOOTER_BYTES)
    }

    /// What its entries take, with their offsets.
    pub fn entries_bytes(&self) -> u64 {
        self.file_bytes() - OFFSET_BYTES - FOOTER_BYTES
    }

    pub fn positions(&self) -> Range<Position> {
        self.first..self.first.saturating_add(self.count)
    }
}

/// Writes `image` durably as a sealed file of the log `log`.
pub fn seal(home: &Home, log: u64, image: &Image) -> Result<Footer> {
    let footer = footer_of(log, image);
    files::publish(&home.scratch()?, &home.sealed(footer.first), |file| {
        write(file, footer, image)
    })?;
    Ok(footer)
}

pub fn footer_of(log: u64, image: &Image) -> Footer {
    let Range { start: first, end } = image.positions();
    Footer {
        log,
        epoch: image.epoch(),
        first,
        count: end - first,
        frames_bytes: image.frames_bytes(),
    }
}

pub fn write(file: &mut File, footer: Footer, image: &Image) -> io::Result<()> {
    let Footer { log, epoch, first, count, frames_bytes } = footer;
    let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
    image.write_to(&mut out)?;
    out.write_all(&stamp::encode(MAGIC, &[log, epoch, first, count, frames_bytes]))?;
    out.flush()
}

/// An open sealed file. Offsets are read as they are needed, so it takes next to no memory.
pub struct SealedFile {
    path: PathBuf,
    file: File,
    pub footer: Footer,
}

impl SealedFile {
    /// Opens the volume that starts at `first`, and checks its footer and its size.
    pub fn open(home: &Home, first: Position) -> Result<Self> {
        let (Self { path, file, footer }, size) = Self::open_as_found(home.sealed(first))?;
        if footer.first != first {
            let found = footer.first;
            return Err(damaged_at(&path, format_args!("holds the events from {found} instead")));
        }
        if size != footer.file_bytes() || footer.count == 0 {
            let written = footer.file_bytes();
            return Err(damaged_at(&path, format_args!("has {size} bytes, not {written}")));
        }
        Ok(Self { path, file, footer })
    }

    /// Opens a file with whatever footer it has, and gives its size.
    pub fn open_as_found(path: PathBuf) -> Result<(Self, u64)> {
        let file = files::open_to_read(&path)?;
        let size = file.metadata().map_err(unreadable(&path))?.len();
        let start = size.saturating_sub(FOOTER_BYTES);
        let mut tail = vec![0; (size - start) as usize];
        file.read_exact_at(&mut tail, start).map_err(unreadable(&path))?;
        let [log, epoch, first, count, frames_bytes] = stamp::decode(MAGIC, &tail, &path)?;
        Ok((Self { path, file, footer: Footer { log, epoch, first, count, frames_bytes } }, size))
    }

    /// Opens a volume again, and checks that it is still the same one.
    pub fn reopen(home: &Home, footer: Footer) -> Result<Self> {
        let file = Self::open(home, footer.first)?;
        if file.footer != footer {
            return Err(damaged_at(&file.path, "was replaced while the log was open"));
        }
        Ok(file)
    }

    fn read(&self, start: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, start).map_err(unreadable(&self.path))?;
        Ok(bytes)
    }
}

impl Source for SealedFile {
    fn positions(&self) -> Range<Position> {
        self.footer.positions()
    }

    fn offsets(&self, positions: Range<Position>) -> Result<Vec<u64>> {
        let Footer { first, frames_bytes, .. } = self.footer;
        let start = frames_bytes + (positions.start - first) * OFFSET_BYTES;
        let bytes = self.read(start, (positions.end - positions.start + 1) * OFFSET_BYTES)?;
        let offsets: Vec<u64> =
            bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        match offsets.iter().position(|&offset| offset > frames_bytes) {
            Some(index) => Err(self.damaged(positions.start + index.saturating_sub(1) as u64)),
            None => Ok(offsets),
        }
    }

    fn bytes(&self, range: Range<u64>) -> Result<Bytes> {
        self.read(range.start, range.end - range.start).map(Bytes::from)
    }

    fn damaged(&self, position: Position) -> Error {
        damaged_at(&self.path, format_args!("fails its checksum at event {position}"))
            .at_event(position)
    }
}
