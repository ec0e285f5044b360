//! Reading an active volume's chunks straight from sled's file, since sled gives up at the first damage.
//!
//! This is the layout of sled 0.34.7, the one version that the store uses.
//!
//! ```text
//! segment  header of 20 bytes | message * n | zeros
//! message  crc u32 | kind u8 | body's length | segment's number | page | body
//! link     0 | end of the key | value                       one value that was set
//! node     next | child | u8 | prefix's length u8 | lowest key | highest key | 0 | n | end of a key * n | value * n
//! ```
//! Numbers with no type have a variable length, and each key and value follows its length.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::store::flip::{self, Bit};
use crate::store::sled::active::{Chunk, SEGMENT_BYTES};

const SEGMENT_HEADER_BYTES: usize = 20;
const CRC_BYTES: usize = 4;
/// No message's header is longer than this in a file of a volume's size.
const HEADER_BYTES_MAX: usize = 16;
const KINDS: Range<u8> = 1..12;
const NODE: u8 = 8;
const LINK: u8 = 10;

/// What sled's file still holds.
#[derive(Default)]
pub struct Chunks {
    /// The frames, joined up wherever one chunk follows another.
    pub runs: Vec<Vec<u8>>,
    /// The stretches of the file that hold something other than messages and zeros.
    pub unreadable: Vec<Range<usize>>,
    /// Whether the last commit is incomplete, or something unreadable follows it.
    pub is_torn: bool,
    pub repaired: u64,
}

struct Message {
    kind: u8,
    segment: u64,
    body: Range<usize>,
    /// How its checksum differs from the one that it states.
    difference: u32,
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn number(&mut self) -> Option<u64> {
        Some(match u64::from(self.byte()?) {
            small @ 0..=240 => small,
            first @ 241..=248 => 240 + 256 * (first - 241) + u64::from(self.byte()?),
            249 => 2_288 + big_endian(self.take(2)?.iter()),
            first => big_endian(self.take(first as usize - 247)?.iter().rev()),
        })
    }

    fn sized(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?;
        self.take(length.try_into().ok()?)
    }
}

fn big_endian<'a>(bytes: impl Iterator<Item = &'a u8>) -> u64 {
    bytes.fold(0, |number, byte| number << 8 | u64::from(*byte))
}

/// What would be a message at the front of `bytes`, whether or not its checksum holds.
fn parse(bytes: &[u8]) -> Option<Message> {
    let (stated, rest) = bytes.split_first_chunk::<CRC_BYTES>()?;
    let mut cursor = Cursor(rest);
    let kind = cursor.byte().filter(|kind| KINDS.contains(kind))?;
    let (length, segment, _page) = (cursor.number()?, cursor.number()?, cursor.number()?);
    let start = bytes.len() - cursor.0.len();
    let body = cursor.take(length.try_into().ok()?)?;
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(body);
    hasher.update(&bytes[CRC_BYTES..start]);
    let difference = !hasher.finalize() ^ u32::from_le_bytes(*stated);
    Some(Message { kind, segment, body: start..start + body.len(), difference })
}

fn sound(bytes: &[u8]) -> Option<Message> {
    parse(bytes).filter(|message| message.difference == 0)
}

/// The message at the front of `bytes`, if one flipped bit is all that is wrong with it.
fn mended(bytes: &mut [u8]) -> Option<Message> {
    // The checksum covers the body and then the header, so a bit of the body is counted from the body's start.
    let in_body = parse(bytes).and_then(|Message { body, difference, .. }| {
        Some(Bit::behind(difference, body.end - CRC_BYTES)?.after(body.start))
    });
    in_body
        .and_then(|bit| bit.flip_if(bytes, sound))
        .or_else(|| flip::try_each(bytes, HEADER_BYTES_MAX, sound))
}

impl Chunks {
    /// The sound messages of one segment of `file`. What lies between them is noted as unreadable.
    fn messages(&mut self, file: &mut [u8], segment: Range<usize>) -> Vec<Message> {
        let (mut messages, mut at) = (Vec::new(), segment.start + SEGMENT_HEADER_BYTES);
        // The last message may itself end in zeros, so this only says where no other can begin.
        let used = file[..segment.end].iter().rposition(|byte| *byte != 0).map_or(0, |at| at + 1);
        while at < used {
            let rest = &mut file[at..segment.end];
            let message = sound(rest).or_else(|| mended(rest).inspect(|_| self.repaired += 1));
            if let Some(message) = message {
                let body = at + message.body.start..at + message.body.end;
                at = body.end;
                messages.push(Message { body, ..message });
                continue;
            }
            let next = (at + 1..used).find(|&next| sound(&file[next..segment.end]).is_some());
            self.unreadable.push(at..next.unwrap_or(segment.end));
            at = next.unwrap_or(used);
        }
        messages
    }
}

/// The key and the value that a link sets. It gives only the end of its key, which is the first from `next` on to end so.
fn linked(body: &[u8], next: u64) -> Option<(u64, &[u8])> {
    let mut cursor = Cursor(body);
    cursor.byte().filter(|tag| *tag == 0)?;
    let (end, value) = (cursor.sized().filter(|it| (1..=8).contains(&it.len()))?, cursor.sized()?);
    let mask = u64::MAX >> (64 - 8 * end.len());
    Some((next.wrapping_add(big_endian(end.iter()).wrapping_sub(next) & mask), value))
}

/// The keys and values of a node that is a leaf.
fn leaf(body: &[u8]) -> Option<Vec<(u64, &[u8])>> {
    let mut cursor = Cursor(body);
    let (_next, _child, _merging) = (cursor.number()?, cursor.number()?, cursor.byte()?);
    let (prefix_bytes, lowest, _highest) = (cursor.byte()?, cursor.sized()?, cursor.sized()?);
    let prefix = lowest.get(..prefix_bytes.into())?;
    cursor.byte().filter(|tag| *tag == 0)?;
    let ends = (0..cursor.number()?).map(|_| cursor.sized()).collect::<Option<Vec<_>>>()?;
    let pair = |end: &[u8]| Some((big_endian(prefix.iter().chain(end)), cursor.sized()?));
    ends.into_iter().map(pair).collect()
}

/// Reads `file`, and puts flipped bits right on the way.
pub fn read(file: &mut [u8]) -> Chunks {
    let (mut read, mut messages) = (Chunks::default(), Vec::new());
    for start in (0..file.len()).step_by(SEGMENT_BYTES) {
        let end = file.len().min(start + SEGMENT_BYTES);
        messages.extend(read.messages(file, start..end));
    }
    // sled can use a segment again, so the order in the file is not always the order of writing.
    messages.sort_by_key(|message| message.segment);

    let (mut chunks, mut next, mut last_written) = (BTreeMap::new(), 0, 0);
    for Message { kind, body, .. } in messages {
        let values = match kind {
            LINK => Vec::from_iter(linked(&file[body.clone()], next)),
            NODE => leaf(&file[body.clone()]).unwrap_or_default(),
            _ => continue,
        };
        for (key, value) in values {
            let Some(chunk) = Chunk::decode(value.into()) else { continue };
            if key >= next {
                (next, last_written) = (key.saturating_add(1), body.end);
            }
            chunks.insert(key, chunk);
        }
    }
    read.is_torn = chunks.last_key_value().is_some_and(|(_, chunk)| !chunk.ends_batch)
        || read.unreadable.iter().any(|range| range.start >= last_written);

    let mut follows = None;
    for (key, chunk) in chunks {
        match read.runs.last_mut().filter(|_| follows == Some(key)) {
            Some(run) => run.extend_from_slice(&chunk.piece),
            None => read.runs.push(chunk.piece.to_vec()),
        }
        follows = key.checked_add(1);
    }
    read
}
