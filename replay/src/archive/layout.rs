//! What the writer and the reader of an archive agree on.

use std::fmt::Display;

use checkrein_events::codec::VALUE_BYTES_MAX;
use checkrein_events::store::Pruned;
use checkrein_events::{Error, Hash, LogId, Position};
use serde::{Deserialize, Serialize};

pub(crate) const MAGIC: &[u8] = b"checkrein archive\n";
pub(super) const FORMAT: u32 = 1;
/// A format of its own, so that no reader takes a salvaged archive for an ordinary one.
pub(super) const SALVAGED_FORMAT: u32 = 2;
/// An archive that lacks a beginning, because it continues another or its log is pruned.
pub(super) const PARTIAL_FORMAT: u32 = 3;
pub(super) const SALVAGED_LAYOUT: &str = "docs/format.md in Checkrein's source, under `Salvaged \
    archive`. It may lack content and events, and the JSON near its end says which.";
pub(super) const LOSSES_BYTES_MAX: u64 = 256 << 20;
pub(super) const LAYOUT: &str = "docs/format.md in Checkrein's source. Each entry: record length, \
    content length (u32 little-endian; ffffffff for none), record, content. Trailer: 8 zero bytes, \
    count (u64), head hash, BLAKE3 of all before.";
pub(super) const HEADER_BYTES_MAX: u64 = 4_096;
/// The largest value, with room for a record's header and hash or for a salt.
pub(super) const PART_BYTES_MAX: u32 = VALUE_BYTES_MAX as u32 + 64;
/// No record is shorter than its header and hash.
pub(super) const RECORD_BYTES_MIN: u32 = 42;
/// Stands where the next entry's lengths would.
pub(super) const END: [u8; 8] = [0; 8];
const NO_CONTENT: u32 = u32::MAX;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Header {
    pub format: u32,
    pub log: LogId,
    pub with_content: bool,
    /// It has only the events after this position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Position>,
    /// It has only some of the events of this prefix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Pruned>,
    pub layout: String,
}

impl Header {
    /// The header of an archive with all of a log.
    pub fn new(format: u32, log: LogId, with_content: bool) -> Self {
        let layout = if format == SALVAGED_FORMAT { SALVAGED_LAYOUT } else { LAYOUT };
        Self { format, log, with_content, after: None, pruned: None, layout: layout.into() }
    }
}

/// The eight bytes before each entry.
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    pub record: u32,
    pub content: Option<u32>,
}

impl Lengths {
    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        let both = u64::from_le_bytes(bytes);
        let content = (both >> 32) as u32;
        Self { record: both as u32, content: (content != NO_CONTENT).then_some(content) }
    }

    pub fn to_bytes(self) -> [u8; 8] {
        (u64::from(self.content.unwrap_or(NO_CONTENT)) << 32 | u64::from(self.record)).to_le_bytes()
    }

    pub fn possible(self) -> bool {
        (RECORD_BYTES_MIN..=PART_BYTES_MAX).contains(&self.record)
            && self.content.is_none_or(|length| length <= PART_BYTES_MAX)
    }

    pub fn total(self) -> u64 {
        u64::from(self.record) + u64::from(self.content.unwrap_or(0))
    }
}

/// The hash that a stored record ends with.
pub(super) fn stated_hash(record: &[u8]) -> Hash {
    record.last_chunk().map_or(Hash::ZERO, |hash| Hash(*hash))
}

pub(super) fn damaged(what: impl Display) -> Error {
    Error::failed(
        "archive_damaged",
        format!("the archive is damaged: {what}"),
        "Do not rely on this file. Copy it again from its source, or export a new one.",
    )
}

pub(super) fn unreadable(why: impl Display) -> Error {
    Error::input(
        "archive_unreadable",
        format!("cannot read the archive: {why}"),
        "Give the path of a regular file that you may read, as written by `checkrein export`.",
    )
}

pub(super) fn incomplete(first: Position, last: Position) -> Error {
    Error::input(
        "archive_incomplete",
        format!("events {first} to {last} are in none of the archives"),
        "An archive that continues another is read together with it. Add the one that has them, or name only those before or after them.",
    )
}
