//! Archives, checkpoints and proofs.

mod archive;
mod checkpoint;
mod merkle;
mod proof;
mod task;
mod work;

use checkrein_events::event::{OperatorEndorsed, OperatorRevoked};
use checkrein_events::store::{Detail, Entry, Source};
use checkrein_events::{KeyChange, OperatorKey, Position, Result};

use crate::builder::Log;

impl Source for Log {
    fn head(&self) -> Result<Position> {
        Ok(self.entries.len() as u64)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let detailed = |Entry { record, content }: &Entry| Entry {
            record: record.clone(),
            content: content.clone().filter(|_| detail == Detail::WithContent),
        };
        let skipped = (from as usize).wrapping_sub(1);
        Ok(self.entries.iter().skip(skipped).take(limit).map(detailed).collect())
    }
}

fn other_key(seed: u8) -> OperatorKey {
    OperatorKey::from_secret(&[seed; 32])
}

fn endorse(log: &mut Log, by: &OperatorKey, new: &OperatorKey, after: u64) {
    let (key, name) = (new.public(), String::from("grace"));
    let signed = by.sign(&KeyChange { log: log.chain.log, after, key, name: Some(name.clone()) });
    log.operator(OperatorEndorsed { key, name, signed });
}

fn revoke(log: &mut Log, by: &OperatorKey, old: &OperatorKey, after: u64) {
    let key = old.public();
    let signed = by.sign(&KeyChange { log: log.chain.log, after, key, name: None });
    log.operator(OperatorRevoked { key, signed });
}

/// `bytes` with each byte flipped by each of `masks`, and with each byte dropped.
fn changes<'a>(bytes: &'a [u8], masks: &'a [u8]) -> impl Iterator<Item = (usize, Vec<u8>)> + 'a {
    (0..bytes.len()).flat_map(move |at| {
        let with = move |middle: &[u8]| (at, [&bytes[..at], middle, &bytes[at + 1..]].concat());
        masks.iter().map(move |mask| with(&[bytes[at] ^ mask])).chain([with(&[])])
    })
}
