//! One follower's place in the log.

use std::sync::Arc;

use checkrein_events::store::{Detail, READ_BYTES_MAX, Records, Store, head_at};
use checkrein_events::{Error, Hash, Head, Position, Record, Result};

use super::Feed;
use crate::errors::shutting_down;

const PAGE_EVENTS_MAX: Position = 256;

pub(super) struct Cursor {
    feed: Feed,
    store: Arc<dyn Store>,
    after: Position,
    /// The hash of the record at `after`, once that has been read.
    hash: Option<Hash>,
}

impl Cursor {
    pub fn open(feed: Feed, after: Position) -> Result<Self> {
        let head = *feed.head.borrow();
        // Waiting for the log to get there would skip events without a word.
        if after > head {
            return Err(Error::input(
                "past_the_head",
                format!("position {after} is past the end of the log, which is at {head}"),
                "That position is from another log, or this one was restored. Start again from 0.",
            ));
        }
        let store = feed.store.upgrade().ok_or_else(shutting_down)?;
        Ok(Self { feed, store, after, hash: None })
    }

    /// Waits for the next records. There are none once the runtime has ended and all have been read.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Record>>> {
        let (after, hash) = (self.after, self.hash);
        let Ok(head) = self.feed.head.wait_for(|head| *head > after).await.map(|head| *head) else {
            return Ok(None);
        };
        let (store, last) = (Arc::clone(&self.store), head.min(after + PAGE_EVENTS_MAX));
        let tokio =
            tokio::runtime::Handle::try_current().unwrap_or_else(|_| self.feed.tokio.clone());
        let reading = tokio.spawn_blocking(move || read_page(&*store, after, hash, last));
        let page = reading.await.map_err(|_| shutting_down())??;
        if let Some(record) = page.last() {
            (self.after, self.hash) = (record.envelope.position, Some(record.hash));
        }
        Ok(Some(page))
    }
}

fn read_page(
    store: &dyn Store,
    position: Position,
    hash: Option<Hash>,
    last: Position,
) -> Result<Vec<Record>> {
    let is_behind = store.pruned()?.is_some_and(|it| position < it.through);
    let hash = match hash.filter(|_| !is_behind) {
        Some(hash) => hash,
        None => head_at(store, position)?.hash,
    };
    let (mut page, mut bytes) = (Vec::new(), 0);
    for record in Records::between(store, Head { position, hash }, last, Detail::WithContent) {
        let record = record?;
        bytes += record.content.as_ref().map_or(0, |content| content.bytes().len());
        page.push(record);
        if bytes > READ_BYTES_MAX {
            break;
        }
    }
    Ok(page)
}
