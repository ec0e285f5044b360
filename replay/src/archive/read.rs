//! Reading a checked archive as a log.

use std::fmt;
use std::fs::{self, File};
use std::io::{BufReader, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use checkrein_events::store::{
    Detail, Entry, Losses, Pruned, READ_BYTES_MAX, Salvaged, Source, pruned_away,
};
use checkrein_events::{Error, LogId, Position, Result, visible};

use super::layout::{Lengths, damaged, incomplete, unreadable};
use super::scan::{Block, Index, scan};

const BUFFER_BYTES: usize = 64 << 10;

trait Input: Read + Seek + Send {}
impl<T: Read + Seek + Send> Input for T {}

/// An archive whose framing and trailer have been checked. Audit it to check the log that it holds.
///
/// It keeps one block of entries in memory, and 56 bytes of index for each MiB.
pub struct Archive {
    index: Index,
    reader: Mutex<Reader>,
}

struct Reader {
    input: Box<dyn Input>,
    /// The entries of the block that was read last, and the position of the first.
    entries: Vec<Entry>,
    first: Position,
}

impl Archive {
    /// Opens the file at `path` and reads it through once. `progress` hears how many entries have passed.
    ///
    /// # Errors
    /// `not_an_archive`, `archive_damaged` or `archive_too_new`, or an input error if the file cannot be read.
    pub fn open(path: &Path, progress: impl FnMut(Position)) -> Result<Self> {
        let cannot = |why: &dyn fmt::Display| {
            unreadable(format_args!("{}: {why}", visible(&path.to_string_lossy())))
        };
        // Opening a named pipe would wait for a writer.
        if !fs::metadata(path).map_err(|error| cannot(&error))?.is_file() {
            return Err(cannot(&"it is not a regular file"));
        }
        Self::from_reader(File::open(path).map_err(|error| cannot(&error))?, progress)
    }

    /// Like [`Archive::open`], for an archive in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::from_reader(Cursor::new(bytes.into()), |_| {})
    }

    /// Like [`Archive::open`], for the whole of `input`.
    pub fn from_reader(
        mut input: impl Read + Seek + Send + 'static,
        progress: impl FnMut(Position),
    ) -> Result<Self> {
        let size = input.seek(SeekFrom::End(0)).map_err(unreadable)?;
        input.rewind().map_err(unreadable)?;
        let index = scan(BufReader::with_capacity(BUFFER_BYTES, &mut input), size, progress)?;
        let reader = Reader { input: Box::new(input), entries: Vec::new(), first: 0 };
        Ok(Self { index, reader: Mutex::new(reader) })
    }

    /// Whether it was exported with content.
    pub fn with_content(&self) -> bool {
        self.index.header.with_content
    }

    /// The position after which it begins. That is 0 unless it continues another archive.
    pub fn after(&self) -> Position {
        self.index.header.after.unwrap_or(0)
    }

    fn absent(&self, position: Position) -> Error {
        match self.after() {
            0 => pruned_away(position),
            after => incomplete(1, after),
        }
    }

    /// The log that it holds.
    pub fn log(&self) -> LogId {
        self.index.header.log
    }
}

impl Source for Archive {
    fn head(&self) -> Result<Position> {
        Ok(self.index.head.position)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        // A block is replaced only once the next is whole, so a panic cannot leave half of one.
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut page, mut bytes) = (Vec::new(), 0);
        for position in (from..=self.index.head.position).take(if from == 0 { 0 } else { limit }) {
            let entry =
                reader.entry(&self.index.blocks, position)?.ok_or_else(|| self.absent(position))?;
            let content = entry.content.clone().filter(|_| detail == Detail::WithContent);
            // Content counts toward the limit even if it is not returned, because a record keeps its whole block in memory.
            bytes += entry.size();
            page.push(Entry { record: entry.record.clone(), content });
            // A long chain of archives would otherwise keep the last block of each in memory.
            if position == self.index.head.position {
                reader.entries = Vec::new();
            }
            if bytes > READ_BYTES_MAX {
                break;
            }
        }
        Ok(page)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.index.header.pruned)
    }

    fn salvaged(&self) -> Option<&dyn Salvaged> {
        self.index.losses.is_some().then_some(self)
    }
}

impl Salvaged for Archive {
    fn log(&self) -> LogId {
        self.index.header.log
    }

    fn losses(&self) -> &Losses {
        static NONE: Losses =
            Losses { content: Vec::new(), gap: None, erasures: Vec::new(), keys: Vec::new() };
        self.index.losses.as_ref().unwrap_or(&NONE)
    }

    fn stranded(&self) -> Box<dyn Iterator<Item = Result<Entry>> + '_> {
        Box::new((self.index.head.position + 1..=self.index.entries).filter_map(|number| {
            let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
            reader.entry(&self.index.blocks, number).map(Option::<&Entry>::cloned).transpose()
        }))
    }
}

impl Reader {
    fn entry(&mut self, blocks: &[Block], position: Position) -> Result<Option<&Entry>> {
        if !(self.first..self.first + self.entries.len() as u64).contains(&position) {
            let begun = &blocks[..blocks.partition_point(|block| block.first <= position)];
            let Some(block) = begun.last() else { return Ok(None) };
            (self.entries, self.first) = (self.load(block)?, block.first);
        }
        Ok(self.entries.get((position - self.first) as usize))
    }

    fn load(&mut self, block: &Block) -> Result<Vec<Entry>> {
        let changed =
            || damaged(format_args!("it changed after it was opened, from entry {}", block.first));
        let mut bytes = vec![0; block.length];
        self.input.seek(SeekFrom::Start(block.offset)).map_err(unreadable)?;
        self.input.read_exact(&mut bytes).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => changed(),
            _ => unreadable(error),
        })?;
        if blake3::hash(&bytes) != block.hash {
            return Err(changed());
        }
        // These are the bytes that the scan saw, so their lengths fit.
        let (mut bytes, mut entries) = (Bytes::from(bytes), Vec::new());
        while let Some(prefix) = bytes.first_chunk().copied() {
            let lengths = Lengths::from_bytes(prefix);
            let record =
                bytes.split_to(prefix.len() + lengths.record as usize).slice(prefix.len()..);
            let content = lengths.content.map(|length| bytes.split_to(length as usize));
            entries.push(Entry { record, content });
        }
        Ok(entries)
    }
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Archive(log {}, {} entries)", self.log(), self.index.head.position)
    }
}
