//! Reading a volume that a crash left in sled.
//!
//! sled rewrites what it opens, and may panic or loop on damage. It gets a copy, on a thread of its own.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, panic, thread};

use bytes::Bytes;

use super::SledStore;
use super::active::{self, Chunk, SEGMENT_BYTES};
use super::files::{self, Home, damaged_at, failed, unreadable};
use super::image::Image;
use super::witness;
use crate::{Position, Result};

/// Hundreds of times what a full volume takes, so that a busy machine is not taken for damage.
const TIMEOUT: Duration = Duration::from_secs(20);

/// A huge last batch earns a second more for each this many bytes.
const BYTES_PER_SECOND_MIN: u64 = 8 << 20;

/// Every batch of a volume begins within its first few MiB, and so has its first witness there.
const FILE_BYTES_MAX: u64 = 64 << 20;

/// The whole batches in the active volume that starts at `first`. Only the scratch folder of `home` is written to.
pub fn read(home: &Home, first: Position) -> Result<Image> {
    let (original, scratch) = (active::data_file(&home.active(first)), home.scratch()?);
    let chunks = copy(&original, &scratch).and_then(|bytes| read_apart(&original, &scratch, bytes));
    files::discard(&scratch);

    let (image, mut pieces) = (Image::new(original, first), Vec::<Bytes>::new());
    for chunk in chunks? {
        pieces.push(chunk.piece);
        if chunk.ends_batch {
            image.push(chunk.epoch, &pieces.concat(), std::mem::take(&mut pieces));
        }
    }
    Ok(image)
}

/// How far the log `log` is known to have reached, going by the witnesses in that volume. It is 0 if there are none.
pub fn witnessed(home: &Home, log: u64, first: Position) -> Result<Position> {
    let (path, mut bytes) = (active::data_file(&home.active(first)), Vec::new());
    let mut file = files::open_to_read(&path)?.take(FILE_BYTES_MAX);
    file.read_to_end(&mut bytes).map_err(unreadable(&path))?;
    Ok(witness::furthest(log, &bytes))
}

fn copy(original: &Path, scratch: &Path) -> Result<u64> {
    let mut source = files::open_to_read(original)?;
    files::create_directory(scratch)?;
    let mut attempt = || {
        let mut copy = File::create(active::data_file(scratch))?;
        let bytes = io::copy(&mut source, &mut copy)?;
        // sled takes zeros for a torn write, but can stumble over a file that just ends.
        copy.set_len(bytes.next_multiple_of(SEGMENT_BYTES as u64)).map(|()| bytes)
    };
    attempt().map_err(failed("make a working copy of", original))
}

fn read_apart(original: &Path, scratch: &Path, bytes: u64) -> Result<Vec<Chunk>> {
    let (reply, answer) = mpsc::channel();
    let scratch = scratch.to_owned();
    thread::Builder::new()
        .name(SledStore::RECOVERY_THREAD.into())
        .spawn(move || drop(reply.send(panic::catch_unwind(|| chunks(&scratch)))))
        .map_err(failed("start a thread to recover", original))?;
    match answer.recv_timeout(TIMEOUT + Duration::from_secs(bytes / BYTES_PER_SECOND_MIN)) {
        Ok(Ok(Ok(chunks))) => Ok(chunks),
        Ok(Ok(Err(sled::Error::Io(error)))) if !blames_the_bytes(&error) => {
            Err(failed("recover", original)(error))
        }
        Ok(_) => Err(damaged_at(original, "was cut short or altered, and sled cannot read it")),
        Err(_) => Err(damaged_at(original, "keeps sled reading without end")),
    }
}

/// A full or failing disk must not be reported as a damaged log.
fn blames_the_bytes(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof)
}

/// The chunks up to the first that was never written.
fn chunks(scratch: &Path) -> sled::Result<Vec<Chunk>> {
    let db = active::open_sled(scratch)?;
    (0..u64::MAX)
        .map_while(|key| db.get(key.to_be_bytes()).map(|v| v.and_then(Chunk::decode)).transpose())
        .collect()
}
