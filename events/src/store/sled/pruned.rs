//! The file that says which positions have been pruned. Putting it in place is what makes a pruning take effect.

use std::io::{Read, Write};

use super::files::{self, Home, damaged_at, unreadable};
use super::stamp;
use crate::Result;
use crate::codec::VALUE_BYTES_MAX;
use crate::event::Span;
use crate::store::Pruned;

const MAGIC: &[u8; 8] = b"CKRNPRUN";

/// The positions that may be absent, and the summary that is to account for them.
#[derive(Debug, Clone)]
pub struct PrunedFile {
    pub pruned: Pruned,
    pub dropped: Vec<Span>,
}

impl PrunedFile {
    pub fn read(home: &Home) -> Result<Option<Self>> {
        let (path, mut bytes) = (home.pruned(), Vec::new());
        if !path.try_exists().map_err(unreadable(&path))? {
            return Ok(None);
        }
        // Its spans take less room than they do in the summary, which is one value.
        let mut file = files::open_to_read(&path)?.take(VALUE_BYTES_MAX as u64);
        file.read_to_end(&mut bytes).map_err(unreadable(&path))?;
        match stamp::words(MAGIC, &bytes, &path)?.as_chunks() {
            ([[through, summary], spans @ ..], []) => Ok(Some(Self {
                pruned: Pruned { through: *through, summary: *summary },
                dropped: spans.iter().map(|&[first, last]| Span { first, last }).collect(),
            })),
            _ => Err(damaged_at(&path, "is in no known format")),
        }
    }

    pub fn write(&self, home: &Home) -> Result<()> {
        let spans = self.dropped.iter().flat_map(|span| [span.first, span.last]);
        let words =
            Vec::from_iter([self.pruned.through, self.pruned.summary].into_iter().chain(spans));
        let bytes = stamp::encode(MAGIC, &words);
        files::publish(&home.scratch()?, &home.pruned(), |file| file.write_all(&bytes))
    }
}
