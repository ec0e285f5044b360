//! Streaming a log out.

use std::io::{self, Write};

use checkrein_events::event::Span;
use checkrein_events::store::{
    Detail, Entries, Entry, Origin, Records, Source, damaged, head_at, read_record,
};
use checkrein_events::{Error, Head, LogId, Position, Record, Result};
use serde::Serialize;

use super::layout::{END, FORMAT, Header, Lengths, MAGIC, PARTIAL_FORMAT, stated_hash};
use crate::PROGRESS_EVENTS;

/// Large enough for BLAKE3 to hash several chunks at once.
const BUFFER_BYTES: usize = 256 << 10;

/// What went into an archive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The log.
    pub log: LogId,
    /// Its last record in the archive.
    pub head: Head,
    /// Whether content was included.
    pub with_content: bool,
    /// The archive's size.
    pub bytes: u64,
}

/// Writes `source` to `out`, up to its head as of this call. `out` needs no buffer, and is flushed but not synced.
///
/// If an erasure begins meanwhile, an archive with content runs on to that event, or what it erased would seem missing.
///
/// # Errors
/// If the log is empty or cannot be read, or `out` cannot be written. What was written by then is not an archive.
pub fn write_archive(
    source: &dyn Source,
    detail: Detail,
    out: impl Write,
    progress: impl FnMut(Position),
) -> Result<Exported> {
    write_archive_after(source, 0, detail, out, progress)
}

/// Like [`write_archive`], with only the events after the position `after`. [`Joined`](super::Joined) reads a chain of
/// such archives as one log.
///
/// # Errors
/// Also if there are no such events, or some of them have been pruned.
pub fn write_archive_after(
    source: &dyn Source,
    after: Position,
    detail: Detail,
    out: impl Write,
    mut progress: impl FnMut(Position),
) -> Result<Exported> {
    if source.salvaged().is_some() {
        let message = "a copy of a salvaged archive would not say what it has lost";
        return Err(Error::input(
            "archive_salvaged",
            message,
            "Copy the file, or restore it first.",
        ));
    }
    let mut last = crate::head_of_nonempty(source)?;
    if after >= last {
        let message = format!("the log ends at position {last}, so it has nothing after {after}");
        return Err(Error::input("nothing_new", message, "No archive is needed."));
    }
    let log = read_record(source, last, Detail::Records)?.envelope.log;
    let with_content = detail == Detail::WithContent;
    let (mut header, mut head) = (Header::new(FORMAT, log, with_content), Head::EMPTY);
    let mut spans = vec![Span { first: after + 1, last }];
    if after > 0 {
        (header.after, head) = (Some(after), head_at(source, after)?);
    } else {
        (header.pruned, spans) = (source.pruned()?, Origin::of(source)?.spans(last));
    }
    if header.after.is_some() || header.pruned.is_some() {
        header.format = PARTIAL_FORMAT;
    }
    let mut out = Output::new(out);
    out.put_header(&header)?;
    while head.position < last {
        let mut entries = Entries::over(source, spans, detail);
        while let Some((position, Entry { record, content })) = entries.next_placed().transpose()? {
            let content = content.filter(|_| with_content);
            head = Head { position, hash: stated_hash(&record) };
            out.put_entry(position, &Entry { record, content })?;
            if head.position.is_multiple_of(PROGRESS_EVENTS) {
                progress(head.position);
            }
        }
        if with_content {
            last = last_erasure_since(source, head)?;
        }
        spans = vec![Span { first: head.position + 1, last }];
    }
    out.put(&[&END, &head.position.to_le_bytes(), &head.hash.0])?;
    Ok(Exported { log, head, with_content, bytes: out.finish().map_err(unwritten)? })
}

/// The position of the last erasure after `head`, or `head` if there is none.
fn last_erasure_since(source: &dyn Source, head: Head) -> Result<Position> {
    Records::between(source, head, source.head()?, Detail::Records).try_fold(
        head.position,
        |last, record| {
            let Record { envelope, event, .. } = record?;
            Ok(if event.erasure_begun().is_some() { envelope.position } else { last })
        },
    )
}

pub(super) struct Output<W> {
    out: W,
    buffer: Vec<u8>,
    hasher: blake3::Hasher,
}

impl<W: Write> Output<W> {
    pub fn new(out: W) -> Self {
        Self { out, buffer: MAGIC.to_vec(), hasher: blake3::Hasher::new() }
    }

    pub fn put_header(&mut self, header: &Header) -> Result<()> {
        serde_json::to_writer(&mut self.buffer, header).map_err(|error| unwritten(error.into()))?;
        self.put(&[b"\n"])
    }

    pub fn put_entry(
        &mut self,
        position: Position,
        Entry { record, content }: &Entry,
    ) -> Result<()> {
        // `u32::MAX` means "no content", so no length may reach it.
        let length = |bytes: &[u8]| bytes.len().min(u32::MAX as usize - 1) as u32;
        let lengths = Lengths { record: length(record), content: content.as_deref().map(length) };
        if !lengths.possible() {
            return Err(damaged(format_args!("event {position} has an impossible size")));
        }
        self.put(&[&lengths.to_bytes(), record, content.as_deref().unwrap_or_default()])
    }

    pub fn put(&mut self, parts: &[&[u8]]) -> Result<()> {
        parts.iter().for_each(|part| self.buffer.extend_from_slice(part));
        if self.buffer.len() >= BUFFER_BYTES {
            self.hasher.update(&self.buffer);
            self.out.write_all(&self.buffer).map_err(unwritten)?;
            self.buffer.clear();
        }
        Ok(())
    }

    /// Adds the checksum, and returns the size of the whole.
    pub fn finish(mut self) -> io::Result<u64> {
        let checksum = self.hasher.update(&self.buffer).finalize();
        self.buffer.extend_from_slice(checksum.as_bytes());
        self.out.write_all(&self.buffer)?;
        self.out.flush()?;
        Ok(self.hasher.count() + blake3::OUT_LEN as u64)
    }
}

pub(super) fn unwritten(error: io::Error) -> Error {
    Error::failed(
        "archive_unwritable",
        format!("cannot write the archive: {error}"),
        "Make room or choose another place, and export again.",
    )
}
