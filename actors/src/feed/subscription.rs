//! The log's records as a stream, or as messages to an actor.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use actix::{Message, Recipient};
use checkrein_events::{Error, Position, Record, Result};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::Feed;
use super::cursor::Cursor;

/// A [`Stream`] of the log's durable records with their content: in order, with no gap and no repeat.
///
/// It reads one page ahead at most, so it may be as slow as it likes, and the runtime never waits for it. After a
/// shutdown it gives what is left and then ends. It also ends after its first error.
#[must_use = "a subscription reads nothing until it is polled"]
pub struct Subscription(BoxStream<'static, Result<Record>>);

/// The message in which [`Subscription::deliver_to`] sends each record.
#[derive(Debug, Clone, Message)]
#[rtype(result = "()")]
pub struct Recorded(pub Record);

impl Subscription {
    pub(crate) fn new(feed: Feed, after: Position) -> Self {
        let pages = stream::try_unfold(Cursor::open(feed, after), |cursor| async {
            let mut cursor = cursor?;
            let page = cursor.next_page().await?;
            Result::Ok(page.map(|page| (stream::iter(page).map(Ok), Ok(cursor))))
        });
        Self(pages.try_flatten().fuse().boxed())
    }

    /// Sends each record to `recipient` once it has handled the one before, until the subscription ends.
    ///
    /// It fails with `recipient_gone` if the actor stops first.
    pub async fn deliver_to(mut self, recipient: Recipient<Recorded>) -> Result<()> {
        while let Some(record) = self.try_next().await? {
            let position = record.envelope.position;
            recipient.send(Recorded(record)).await.map_err(|_| {
                Error::unavailable(
                    "recipient_gone",
                    format!("the recipient stopped before it had handled event {position}"),
                    "Subscribe again from the last position that it handled.",
                )
            })?;
        }
        Ok(())
    }
}

impl Stream for Subscription {
    type Item = Result<Record>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
