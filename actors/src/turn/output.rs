//! A turn's output: masked, passed to its watcher and kept within bounds.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use checkrein_adapters::{Channel, Kept, Output, async_trait};
use checkrein_events::content::Captured;
use serde_json::Value;
use tokio::sync::watch;

use crate::live::Writing;
use crate::mask::Mask;
use crate::progress::Watcher;

/// Each stream keeps this much of its beginning, and as much of its end.
const KEPT_BYTES: usize = 512 << 10;

/// The evidence of a service's stop has this much of the end of each stream.
const LAST_BYTES: usize = 512;

#[derive(Default)]
struct Capture {
    /// Bytes that may turn out to be the start of a secret.
    pending: Vec<u8>,
    kept: Kept<KEPT_BYTES>,
}

pub(super) struct Sink {
    /// Set once the account is open and its credentials are known.
    pub mask: OnceCell<Mask>,
    captures: RefCell<[Capture; 2]>,
    /// What a service has written since its reply.
    pub later: OnceCell<Rc<Sink>>,
    /// The watcher, and whether a stop has begun.
    watcher: Option<(Watcher, watch::Sender<bool>)>,
}

impl Sink {
    pub fn new(watcher: Option<Watcher>) -> Self {
        let watcher = watcher.map(|watcher| (watcher, watch::Sender::new(false)));
        Self {
            mask: OnceCell::new(),
            captures: RefCell::default(),
            later: OnceCell::new(),
            watcher,
        }
    }

    pub fn mask(&self) -> &Mask {
        self.mask.get_or_init(Mask::default)
    }

    /// From now on output that the watcher has no room for is not shown to it, so that it cannot hold up a stop.
    pub fn stop_waiting(&self) {
        if let Some((_, stopping)) = &self.watcher {
            stopping.send_replace(true);
        }
    }

    fn take_in(&self, channel: Channel, bytes: &[u8], last: bool) -> Vec<u8> {
        let capture = &mut self.captures.borrow_mut()[channel as usize];
        capture.pending.extend_from_slice(bytes);
        let masked = self.mask().drain(&mut capture.pending, last);
        capture.kept.add(&masked);
        masked
    }

    /// Ends both streams, and gives the end of each as text. They are masked by now, so no cut can uncover a secret.
    pub fn last_words(&self) -> String {
        let ends = [Channel::Stdout, Channel::Stderr].map(|channel| {
            let Captured { head, tail, .. } = self.finish(channel);
            let kept = [head, tail].concat();
            String::from_utf8_lossy(&kept[kept.len().saturating_sub(LAST_BYTES)..]).into_owned()
        });
        ends.concat().trim().into()
    }

    /// Ends a stream and returns what was kept of it.
    pub fn finish(&self, channel: Channel) -> Captured {
        let rest = self.take_in(channel, &[], true);
        if let Some((watcher, _)) = &self.watcher {
            watcher.output(channel, rest, None);
        }
        std::mem::take(&mut self.captures.borrow_mut()[channel as usize]).kept.finish()
    }
}

impl Writing for Sink {
    fn latest(&self, channel: Channel, count: usize) -> (u64, Vec<u8>) {
        self.captures.borrow()[channel as usize].kept.latest(count)
    }
}

#[async_trait(?Send)]
impl Output for Sink {
    fn after_reply(&self) -> Option<Rc<dyn Output>> {
        let later =
            self.later.get_or_init(|| Rc::new(Self { mask: self.mask.clone(), ..Self::new(None) }));
        Some(Rc::<Self>::clone(later))
    }

    fn skip(&self, channel: Channel, bytes: u64) {
        self.captures.borrow_mut()[channel as usize].kept.skip(bytes);
    }

    fn holds_secret(&self, value: &Value) -> bool {
        self.mask().json(value.clone()) != *value
    }

    async fn write(&self, channel: Channel, bytes: &[u8]) {
        for chunk in bytes.chunks(Watcher::CHUNK_BYTES_MAX) {
            let masked = self.take_in(channel, chunk, false);
            let Some((watcher, stopping)) = &self.watcher else { continue };
            let mut stopping = stopping.subscribe();
            tokio::select! {
                biased;
                room = watcher.room() => watcher.output(channel, masked, room),
                _ = stopping.wait_for(|stopping| *stopping) => {}
            }
        }
    }
}
