//! What each batch says of the batches before it.
//!
//! sled stops reading at the first bad checksum, and cannot tell damage from a write that the power cut short. But a
//! batch is written only once the one before it is synced. So if any later batch is in the file, it was damage.
//! Witnesses are looked for in the file's raw bytes, since sled will not read that far.

use crate::Position;

/// The last byte of a witness. That of a chunk is 0 or 1.
const TAG: u8 = 2;
const CHECKED_BYTES: usize = 16;
const BYTES: usize = CHECKED_BYTES + 5;

/// Says that the events of `log` were durable as far as `position` before these bytes were written.
pub fn encode(log: u64, position: Position) -> [u8; BYTES] {
    let mut bytes = [TAG; BYTES];
    let (checked, rest) = bytes.split_at_mut(CHECKED_BYTES);
    checked.copy_from_slice([log, position].map(u64::to_le_bytes).as_flattened());
    rest[..4].copy_from_slice(&crc32fast::hash(checked).to_le_bytes());
    bytes
}

/// The furthest position that a whole witness of `log` in `bytes` vouches for, or 0.
pub fn furthest(log: u64, bytes: &[u8]) -> Position {
    let decode = |start: usize| {
        let found = bytes[start..].first_chunk::<BYTES>()?;
        let position = u64::from_le_bytes(*found[8..].first_chunk()?);
        (*found == encode(log, position)).then_some(position)
    };
    memchr::memmem::find_iter(bytes, &log.to_le_bytes()).filter_map(decode).max().unwrap_or(0)
}
