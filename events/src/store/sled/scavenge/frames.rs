//! Finding entries in bytes that once were frames, with no help from offsets or a footer.
//!
//! A record gives its own length, hash and position, so it can be found even if its frame's header is gone.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;

use crate::store::Entry;
use crate::store::flip::Bit;
use crate::store::sled::frame::{HEADER_BYTES, crc_at};
use crate::{Content, Envelope, Hash, LogId, Position, Record};

/// A record's header and hash.
const RECORD_OVERHEAD_BYTES: usize = 42;
/// The frame's checksum, which covers the rest of its header and its record.
const CRC_BYTES: usize = 4;

#[derive(Default)]
pub struct Scanner {
    /// The log of the first record that was found. Content may quote the records of any other.
    log: Option<LogId>,
    /// The positions that the volume can hold.
    within: Range<Position>,
    /// The position that the next frame should have, which its checksum begins from.
    next: Position,
    pub found: BTreeMap<Position, Entry>,
    pub repaired: u64,
}

/// A record that matches its hash, and where it lies.
struct Located {
    place: Range<usize>,
    record: Bytes,
    envelope: Envelope,
}

/// A frame's header, not yet checked.
struct Header {
    crc: u32,
    record_bytes: usize,
    content_bytes: Option<usize>,
    content_crc: u32,
}

impl Header {
    fn parse(frame: &[u8]) -> Option<Self> {
        let (words, _) = frame.first_chunk::<HEADER_BYTES>()?.as_chunks();
        let [crc, record_bytes, content_bytes, content_crc] =
            std::array::from_fn(|index| u32::from_le_bytes(words[index]));
        let content_bytes = (content_bytes != u32::MAX).then_some(content_bytes as usize);
        Some(Self { crc, record_bytes: record_bytes as usize, content_bytes, content_crc })
    }
}

/// The length that a record at the front of `bytes` gives itself.
fn stated_length(bytes: &[u8]) -> Option<usize> {
    let length = u32::from_le_bytes(*bytes.get(6..)?.first_chunk()?);
    (length as usize).checked_add(RECORD_OVERHEAD_BYTES)
}

/// The content at the front of `bytes`, if that many are there and they are what the record commits to.
fn committed(bytes: &[u8], length: usize, commitment: Hash) -> Option<Bytes> {
    let content = Content::from_stored(Bytes::copy_from_slice(bytes.get(..length)?));
    (content.commitment() == commitment).then(|| content.bytes().clone())
}

impl Scanner {
    /// Moves on to a volume that can hold the positions `within`.
    pub fn begin(&mut self, within: Range<Position>) {
        (self.next, self.within) = (within.start, within);
    }

    /// Adds the entries in `bytes` to those found, and puts flipped bits right on the way.
    pub fn scan(&mut self, bytes: &mut [u8]) {
        let mut at = 0;
        loop {
            self.mend_front(&mut bytes[at..]);
            let Some(located) = self.search(bytes, at) else { return };
            let (content, taken) = self.content_after(bytes, &located);
            let Located { place, record, envelope } = located;
            (at, self.next) = (place.end + taken, envelope.position + 1);
            self.log = Some(envelope.log);
            let entry =
                self.found.entry(envelope.position).or_insert(Entry { record, content: None });
            // A crash can leave a volume twice, and the damage need not be in the same place in both.
            if entry.content.is_none() && entry.record == bytes[place] {
                entry.content = content;
            }
        }
    }

    fn record_at(&self, bytes: &[u8], start: usize) -> Option<Located> {
        // Nearly every place fails one of these tests, and so costs no hash.
        let front = bytes.get(start..)?;
        let ([1, 0, 1..=255, _, 1..=255, 0, _, _, _, _], rest) = front.split_first_chunk()? else {
            return None;
        };
        if self.log.is_some_and(|log| !rest.starts_with(&log.0)) {
            return None;
        }
        let record = Bytes::copy_from_slice(front.get(..stated_length(front)?)?);
        let (envelope, _) = Record::decode_envelope(&record).ok()?;
        let place = start..start + record.len();
        self.within.contains(&envelope.position).then_some(Located { place, record, envelope })
    }

    fn search(&self, bytes: &[u8], from: usize) -> Option<Located> {
        (from..bytes.len()).find_map(|start| self.record_at(bytes, start))
    }

    /// Puts right one flipped bit in the header or the record of the frame that should come next.
    fn mend_front(&mut self, frame: &mut [u8]) -> Option<()> {
        let header = Header::parse(frame)?;
        // The bit may be in either of the two places that give the record's length.
        for length in [header.record_bytes, stated_length(&frame[HEADER_BYTES..])?] {
            let Some(checked) = frame.get(CRC_BYTES..HEADER_BYTES.saturating_add(length)) else {
                continue;
            };
            let difference = crc_at(self.next, checked) ^ header.crc;
            if difference == 0 {
                break;
            }
            let Some(bit) = Bit::behind(difference, checked.len()) else { continue };
            if bit.after(CRC_BYTES).flip_if(frame, |it| self.record_at(it, HEADER_BYTES)).is_some()
            {
                self.repaired += 1;
                break;
            }
        }
        Some(())
    }

    /// The content that follows a record, if it is whole, and how many bytes to pass over for it.
    fn content_after(&mut self, bytes: &mut [u8], located: &Located) -> (Option<Bytes>, usize) {
        let Located { place, envelope, .. } = located;
        let Some(commitment) = envelope.content else { return (None, 0) };
        let frame = place.start.checked_sub(HEADER_BYTES).map(|start| &bytes[start..place.end]);
        let header = frame.and_then(Header::parse);
        let crc = frame.map(|frame| crc_at(envelope.position, &frame[CRC_BYTES..]));
        let Some(header) = header.as_ref().filter(|header| Some(header.crc) == crc) else {
            // With no header to trust, the content may end where it says or where the next frame begins.
            let next = self.search(bytes, place.end).map(|next| next.place.start);
            let end = next.map_or(bytes.len(), |start| start.saturating_sub(HEADER_BYTES));
            let lengths = [header.and_then(|it| it.content_bytes), end.checked_sub(place.end)];
            let mut lengths = lengths.into_iter().flatten();
            let content = lengths.find_map(|it| committed(&bytes[place.end..], it, commitment));
            let taken = content.as_ref().map_or(0, Bytes::len);
            return (content, taken);
        };
        let Some(length) = header.content_bytes else { return (None, 0) };
        let rest = &mut bytes[place.end..];
        let content = committed(rest, length, commitment).or_else(|| {
            let difference = crc32fast::hash(rest.get(..length)?) ^ header.content_crc;
            let bit = Bit::behind(difference, length)?;
            bit.flip_if(rest, |it| committed(it, length, commitment))
                .inspect(|_| self.repaired += 1)
        });
        // Content that is lost is not searched, since whoever wrote it could have made it look like records.
        (content, length.min(rest.len()))
    }
}
