//! Rows that arrive newest first and are printed oldest first. All but the last few wait in a file that has no name.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// How much is gathered in memory before it goes to the file.
const CHUNK_BYTES: usize = 1 << 20;
/// It ends each row. Neither JSON nor CSV holds one.
const END: u8 = 0;

enum Chunk {
    Filed {
        offset: u64,
        length: usize,
    },
    /// A full or read-only disk must not keep a list from being shown.
    Held(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Spool {
    file: Option<File>,
    filed_bytes: u64,
    chunks: Vec<Chunk>,
    filling: Vec<u8>,
}

impl Spool {
    pub fn push(&mut self, row: &[u8]) {
        self.filling.extend_from_slice(row);
        self.filling.push(END);
        if self.filling.len() >= CHUNK_BYTES {
            let full = std::mem::take(&mut self.filling);
            let chunk = self.file_away(&full).unwrap_or(Chunk::Held(full));
            self.chunks.push(chunk);
        }
    }

    fn file_away(&mut self, bytes: &[u8]) -> io::Result<Chunk> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let offset = self.filed_bytes;
        self.file.insert(file).write_all_at(bytes, offset)?;
        self.filed_bytes += bytes.len() as u64;
        Ok(Chunk::Filed { offset, length: bytes.len() })
    }

    /// Gives `each` the rows from the last to the first, until it returns false.
    pub fn drain(mut self, mut each: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
        self.chunks.push(Chunk::Held(self.filling));
        while let Some(chunk) = self.chunks.pop() {
            let bytes = match chunk {
                Chunk::Held(bytes) => bytes,
                Chunk::Filed { offset, length } => {
                    let mut bytes = vec![0; length];
                    self.file.iter().try_for_each(|file| file.read_exact_at(&mut bytes, offset))?;
                    bytes
                }
            };
            if !bytes.rsplit(|byte| *byte == END).skip(1).all(&mut each) {
                break;
            }
        }
        Ok(())
    }
}
