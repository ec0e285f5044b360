//! The bound on the memory that the large requests and replies of one socket take.

use std::sync::Arc;

use checkrein_actors::api::Properties;
use checkrein_events::{Error, Result, parts};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::malformed;
use crate::wire;

/// The bytes of large requests and replies that may be in memory at once.
const LARGE_BYTES: usize = 32 << 20;
/// A request up to this size needs no share of that room. Every stop is far smaller.
const SMALL_REQUEST_BYTES: usize = 16 << 10;
/// The same for the reply to a call that changes nothing, which can always be refused as busy.
const SMALL_REPLY_BYTES: usize = 64 << 10;
/// A large request also takes this much of that room for each of its parts, which grow when they are parsed.
const PART_BYTES: u32 = 32;
/// It takes no more than this, so any one request fits. It is over half of the room, so two such never do.
const PARSED_BYTES_MAX: u32 = 20 << 20;

#[derive(Clone)]
pub(crate) struct Room(Arc<Semaphore>);

/// A request as it arrives, with its share of the room.
#[derive(Default)]
pub(crate) struct Incoming {
    pub bytes: Vec<u8>,
    shares: Vec<OwnedSemaphorePermit>,
}

pub(crate) fn busy() -> Error {
    Error::unavailable(
        "busy",
        "the daemon is busy, so nothing was done",
        "Try again shortly. Stops always get through.",
    )
}

impl Room {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(LARGE_BYTES)))
    }

    fn take(&self, bytes: u32) -> Result<OwnedSemaphorePermit> {
        Arc::clone(&self.0).try_acquire_many_owned(bytes).map_err(|_| busy())
    }

    pub fn add(&self, request: &mut Incoming, more: &[u8]) -> Result<()> {
        if request.bytes.len() + more.len() > wire::REQUEST_BYTES_MAX {
            return Err(wire::too_large());
        }
        if request.bytes.len() + more.len() > SMALL_REQUEST_BYTES {
            request.shares.push(self.take(more.len() as u32)?);
        }
        request.bytes.extend_from_slice(more);
        Ok(())
    }

    /// Makes room to parse a request that has all arrived.
    pub fn finish(&self, mut request: Incoming) -> Result<Incoming> {
        if request.bytes.len() > SMALL_REQUEST_BYTES {
            let parts = parts::in_json(&request.bytes);
            parts::check("it", parts, parts::PARTS_MAX).map_err(malformed)?;
            request.shares.push(self.take((parts as u32 * PART_BYTES).min(PARSED_BYTES_MAX))?);
        }
        Ok(request)
    }

    /// The share that a reply needs, if any. Clients that ask for much and then read nothing must not be able to fill
    /// the daemon's memory.
    pub fn for_reply(&self, call: &str, bytes: usize) -> Result<Option<OwnedSemaphorePermit>> {
        let is_large = bytes > SMALL_REPLY_BYTES && Properties::of(call).has(Properties::READ);
        is_large.then(|| self.take(bytes.min(wire::REQUEST_BYTES_MAX) as u32)).transpose()
    }
}
