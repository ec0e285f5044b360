//! One entry as checksummed bytes.

use bytes::Bytes;

use crate::Position;
use crate::store::{Detail, Entry};

pub const HEADER_BYTES: usize = 16;
const CRC_BYTES: usize = 4;
const NO_CONTENT: u32 = u32::MAX;

/// The frames of `entries`, of which the first is at `first`, or `None` if a length does not fit its field.
pub fn pack(first: Position, entries: &[Entry]) -> Option<Vec<u8>> {
    let length = |bytes: &Bytes| u32::try_from(bytes.len()).ok().filter(|&n| n != NO_CONTENT);
    let mut frames = Vec::with_capacity(entries.iter().map(|e| HEADER_BYTES + e.size()).sum());
    for (position, Entry { record, content }) in (first..).zip(entries) {
        let start = frames.len();
        let content_bytes = content.as_ref().map_or(Some(NO_CONTENT), length)?;
        let content_crc = content.as_deref().map_or(0, crc32fast::hash);
        let header = [0, length(record)?, content_bytes, content_crc];
        frames.extend_from_slice(header.map(u32::to_le_bytes).as_flattened());
        frames.extend_from_slice(record);
        let (crc, checked) = frames[start..].split_at_mut(CRC_BYTES);
        crc.copy_from_slice(&crc_at(position, checked).to_le_bytes());
        frames.extend_from_slice(content.as_deref().unwrap_or_default());
    }
    Some(frames)
}

/// The front of a frame, not yet checked.
pub struct Header {
    crc: u32,
    record_bytes: u32,
    content_bytes: Option<u32>,
    content_crc: u32,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (words, _) = bytes.first_chunk::<HEADER_BYTES>()?.as_chunks();
        let [crc, record_bytes, content_bytes, content_crc] =
            std::array::from_fn(|index| u32::from_le_bytes(words[index]));
        let content_bytes = Some(content_bytes).filter(|&bytes| bytes != NO_CONTENT);
        Some(Self { crc, record_bytes, content_bytes, content_crc })
    }

    /// How far into the frame its record ends.
    pub fn record_end(&self) -> u64 {
        HEADER_BYTES as u64 + u64::from(self.record_bytes)
    }

    pub fn frame_bytes(&self) -> u64 {
        self.record_end() + u64::from(self.content_bytes.unwrap_or(0))
    }

    /// The entry in the frame at `start` of `bytes`, or `None` if the part that `detail` asks for fails its checks.
    pub fn unpack(
        &self,
        bytes: &Bytes,
        start: usize,
        position: Position,
        detail: Detail,
    ) -> Option<Entry> {
        let record_end = start.checked_add(usize::try_from(self.record_end()).ok()?)?;
        if crc_at(position, bytes.get(start + CRC_BYTES..record_end)?) != self.crc {
            return None;
        }
        let mut content = None;
        if self.content_bytes.is_some() && detail == Detail::WithContent {
            let end = start.checked_add(usize::try_from(self.frame_bytes()).ok()?)?;
            if crc32fast::hash(bytes.get(record_end..end)?) != self.content_crc {
                return None;
            }
            content = Some(bytes.slice(record_end..end));
        }
        Some(Entry { record: bytes.slice(start + HEADER_BYTES..record_end), content })
    }
}

/// The length of each frame in `frames`, going by the headers alone.
pub fn lengths(mut frames: &[u8]) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let length = Header::parse(frames)?.frame_bytes();
        frames = frames.get(usize::try_from(length).ok()?..)?;
        Some(length)
    })
}

/// Starting from the position makes a sound frame fail anywhere but in its own place.
pub fn crc_at(position: Position, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(position as u32);
    hasher.update(bytes);
    hasher.finalize()
}
