//! The checked envelope that the head and each footer share: `magic | format | body | crc`.

use std::path::Path;

use super::files::damaged_at;
use crate::Result;
use crate::store::too_new;

const FORMAT: u32 = 1;

/// What a stamp adds to its body.
pub const OVERHEAD_BYTES: usize = 16;

pub fn encode(magic: &[u8; 8], words: &[u64]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(OVERHEAD_BYTES + size_of_val(words));
    bytes.extend(magic);
    bytes.extend(FORMAT.to_le_bytes());
    bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()));
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The words in `bytes`, which came from `path`.
pub fn decode<const N: usize>(magic: &[u8; 8], bytes: &[u8], path: &Path) -> Result<[u64; N]> {
    words(magic, bytes, path)?.try_into().map_err(|_| damaged_at(path, "is in no known format"))
}

/// Like [`decode`], for any number of words.
pub fn words(magic: &[u8; 8], bytes: &[u8], path: &Path) -> Result<Vec<u64>> {
    let cut = || damaged_at(path, if bytes.is_empty() { "is empty" } else { "is cut short" });
    let (checked, crc) = bytes.split_last_chunk().ok_or_else(cut)?;
    let (found, rest) = checked.split_first_chunk().ok_or_else(cut)?;
    let (format, body) = rest.split_first_chunk().ok_or_else(cut)?;
    // The checksum comes first, so that a flipped bit is not taken for a later release.
    if found != magic || crc32fast::hash(checked) != u32::from_le_bytes(*crc) {
        return Err(damaged_at(path, "fails its checksum: it was cut short or altered"));
    }
    match (u32::from_le_bytes(*format), body.as_chunks()) {
        (FORMAT, (words, [])) => Ok(words.iter().copied().map(u64::from_le_bytes).collect()),
        (format, _) if format > FORMAT => {
            Err(too_new(format_args!("{} is in store format {format}", path.display())))
        }
        _ => Err(damaged_at(path, "is in no known format")),
    }
}
