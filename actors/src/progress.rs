//! What a caller can be told while it waits.

use std::sync::Arc;

use checkrein_adapters::Channel;
use checkrein_events::event::Outcome;
use checkrein_events::{Hash, MissionId, Position, ReceiptId, ResearchId, SessionId};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

/// News of a request that is still at work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Progress {
    /// The mission is queued.
    Waiting {
        /// The mission that has the account.
        behind: MissionId,
    },
    /// A turn's intent is durable, and it is being sent.
    TurnBegan {
        /// Its number.
        turn: u32,
        /// Its id.
        receipt: ReceiptId,
    },
    /// A turn wrote something.
    Output {
        /// Where.
        channel: Channel,
        /// What.
        #[serde(with = "as_base64")]
        bytes: Vec<u8>,
    },
    /// A turn's outcome is durable.
    TurnEnded {
        /// Its number.
        turn: u32,
        /// How it ended.
        outcome: Outcome,
        /// What was seen.
        evidence: String,
    },
    /// A calculation is recorded, and runs as soon as it has a worker.
    CalculationBegan {
        /// Its research turn, by which it can be stopped.
        research: ResearchId,
    },
    /// A session is recorded, so its agent may start.
    SessionBegan {
        /// Its id.
        session: SessionId,
        /// What its end must be reported with. Keep it from the agent.
        token: Hash,
    },
    /// The session's processes must be ended now, and that reported.
    StopSession,
    /// A stop is acknowledged: nothing more will be sent under it. Its evidence is still being gathered.
    Fenced {
        /// How many missions it reached.
        missions: usize,
        /// The turns whose send had already begun.
        begun: Vec<ReceiptId>,
    },
    /// A long read of the log has come this far.
    Read {
        /// Where it is.
        position: Position,
        /// Where it will end.
        head: Position,
    },
}

pub(crate) mod as_base64 {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
        STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}

type Note = (Progress, Option<OwnedSemaphorePermit>);

/// The runtime's end of a stream of [`Progress`]. Output that is not read holds up the turn that writes it, as a pipe does.
#[derive(Debug, Clone)]
pub struct Watcher {
    notes: mpsc::UnboundedSender<Note>,
    room: Arc<Semaphore>,
}

/// The caller's end of a stream of [`Progress`]. Dropping it holds up nothing.
#[derive(Debug)]
pub struct Watching(mpsc::UnboundedReceiver<Note>);

impl Watcher {
    pub(crate) const CHUNK_BYTES_MAX: usize = 64 << 10;
    const UNREAD_CHUNKS_MAX: usize = 16;

    /// A new stream's two ends.
    pub fn channel() -> (Self, Watching) {
        let (notes, unread) = mpsc::unbounded_channel();
        (Self { notes, room: Arc::new(Semaphore::new(Self::UNREAD_CHUNKS_MAX)) }, Watching(unread))
    }

    pub(crate) fn tell(&self, progress: Progress) {
        let _ = self.notes.send((progress, None));
    }

    /// Waits for room for one chunk of output.
    pub(crate) async fn room(&self) -> Option<OwnedSemaphorePermit> {
        Arc::clone(&self.room).acquire_owned().await.ok()
    }

    pub(crate) fn output(
        &self,
        channel: Channel,
        bytes: Vec<u8>,
        room: Option<OwnedSemaphorePermit>,
    ) {
        if !bytes.is_empty() {
            let _ = self.notes.send((Progress::Output { channel, bytes }, room));
        }
    }
}

impl Watching {
    /// The next piece of news, or `None` when no more can come.
    pub async fn next(&mut self) -> Option<Progress> {
        self.0.recv().await.map(|(progress, _)| progress)
    }

    /// The next piece of news, if it is already here.
    pub fn next_now(&mut self) -> Option<Progress> {
        self.0.try_recv().ok().map(|(progress, _)| progress)
    }
}
