//! What the targets that read logs share. A fuzzer cannot guess a hash, so the targets repair them.

use checkrein_events::store::{Detail, Entry, Source};
use checkrein_events::{OperatorKey, Position, Result};

/// The operator of the seed logs.
pub fn key() -> OperatorKey {
    OperatorKey::from_secret(&[7; 32])
}

/// The operator of the golden logs, which are seeds too.
pub fn golden_key() -> OperatorKey {
    let text = include_str!("../../tests/golden/format-1-extended/operator.key");
    let mut secret = [0; 32];
    hex::decode_to_slice(text.trim(), &mut secret).expect("a key in hexadecimal");
    OperatorKey::from_secret(&secret)
}

/// A log with no checks of its own.
pub struct Listed(pub Vec<Entry>);

impl Source for Listed {
    fn head(&self) -> Result<Position> {
        Ok(self.0.len() as u64)
    }

    fn read(&self, from: Position, limit: usize, _: Detail) -> Result<Vec<Entry>> {
        Ok(self.0.iter().skip((from as usize).wrapping_sub(1)).take(limit).cloned().collect())
    }
}

/// Gives a record the length and hash that its bytes call for.
pub fn repair_record(record: &mut [u8]) {
    if let Some(body) = record.len().checked_sub(42) {
        record[6..10].copy_from_slice(&(body as u32).to_le_bytes());
        repair_hash(record);
    }
}

/// Repairs each record that the framing leads to, and then the trailer.
pub fn repair_archive(input: &[u8]) -> Vec<u8> {
    let mut bytes = input.to_vec();
    let mut at: usize = input.split_inclusive(|byte| *byte == b'\n').take(2).map(<[u8]>::len).sum();
    let (mut count, mut head) = (0_u64, [0; 32]);
    while let Some(lengths) = bytes[at..].first_chunk().copied().map(u64::from_le_bytes) {
        let (record, content) = (lengths as u32, (lengths >> 32) as u32);
        let content = if content == u32::MAX { 0 } else { content as usize };
        let end = at + 8 + record as usize + content;
        if record < 42 || end > bytes.len() {
            break;
        }
        let record = &mut bytes[at + 8..end - content];
        repair_record(record);
        head.copy_from_slice(&record[record.len() - 32..]);
        (at, count) = (end, count + 1);
    }
    bytes.truncate(at);
    bytes.extend([&[0; 8][..], &count.to_le_bytes(), &head, &[0; 32]].concat());
    repair_hash(&mut bytes);
    bytes
}

fn repair_hash(bytes: &mut [u8]) {
    if let Some((hashed, hash)) = bytes.split_last_chunk_mut() {
        *hash = blake3::hash(hashed).into();
    }
}
