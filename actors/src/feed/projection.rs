//! Keeping a host's own read model up with the log.

use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::time::Duration;

use checkrein_events::{Error, Position, Record, Result};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Feed;
use super::cursor::Cursor;
use crate::errors::shutting_down;

/// A read model of the host's own. Register it with [`Runtime::project`](crate::Runtime::project).
///
/// Its methods run off the runtime's thread, one at a time, so they may block. After an error or a panic it is given
/// nothing more, its [`ProjectionHandle`] tells why, and the runtime carries on.
pub trait Projection: Send + 'static {
    /// The position of the last record that it holds, or 0. It is asked once.
    ///
    /// Save the position in the same write as the rows, and no crash can make it miss or repeat a record.
    fn left_off(&mut self) -> Result<Position>;

    /// Takes in the next record.
    fn apply(&mut self, record: &Record) -> Result<()>;
}

#[derive(Debug, Default)]
struct Standing {
    position: Position,
    failure: Option<Error>,
}

/// How far a [`Projection`] has got. It is cheap to clone and can be used from any thread.
#[derive(Debug, Clone)]
pub struct ProjectionHandle {
    standing: watch::Receiver<Standing>,
    head: watch::Receiver<Position>,
}

impl ProjectionHandle {
    /// The position of the last record that it is known to hold.
    pub fn position(&self) -> Position {
        self.standing.borrow().position
    }

    /// The error or the panic that stopped it, if one did.
    pub fn failure(&self) -> Option<Error> {
        self.standing.borrow().failure.clone()
    }

    /// Waits until it holds the record at `position`. It fails if the projection or the runtime ends short of that.
    pub async fn reached(&self, position: Position) -> Result<()> {
        let mut standing = self.standing.clone();
        let _ = standing.wait_for(|now| now.position >= position || now.failure.is_some()).await;
        match self.position() >= position {
            true => Ok(()),
            false => Err(self.failure().unwrap_or_else(shutting_down)),
        }
    }

    /// Waits until it holds every record that is durable now, and so the effect of every request already answered.
    pub async fn caught_up(&self) -> Result<()> {
        let head = *self.head.borrow();
        self.reached(head).await
    }
}

/// The tasks that feed a runtime's projections. Dropping it ends them.
#[derive(Default)]
pub(crate) struct HostProjections(RefCell<JoinSet<()>>);

impl HostProjections {
    pub fn start(&self, feed: Feed, projection: impl Projection) -> ProjectionHandle {
        let (sender, standing) = watch::channel(Standing::default());
        let handle = ProjectionHandle { standing, head: feed.head.clone() };
        self.0.borrow_mut().spawn_local(async move {
            let name = std::any::type_name_of_val(&projection);
            let sender = Arc::new(sender);
            if let Err(error) = follow(feed, projection, &sender).await {
                tracing::error!(projection = name, "a projection has stopped: {error}");
                sender.send_modify(|standing| standing.failure = Some(error));
            }
        });
        handle
    }

    /// Gives them `patience` to read a finished log to its end, and then ends them.
    pub async fn finish(&self, patience: Duration) {
        let mut tasks = self.0.take();
        let all = async { while tasks.join_next().await.is_some() {} };
        if tokio::time::timeout(patience, all).await.is_err() {
            tracing::warn!("a projection was still behind at shutdown");
        }
        tasks.shutdown().await;
    }
}

async fn follow<P: Projection>(
    feed: Feed,
    projection: P,
    standing: &Arc<watch::Sender<Standing>>,
) -> Result<()> {
    let (mut projection, after) = off_thread(projection, P::left_off).await?;
    let mut cursor = Cursor::open(feed, after)?;
    standing.send_modify(|standing| standing.position = after);
    while let Some(page) = cursor.next_page().await? {
        let standing = Arc::downgrade(standing);
        let apply = move |projection: &mut P| apply_page(projection, &page, &standing);
        (projection, ()) = off_thread(projection, apply).await?;
    }
    Ok(())
}

fn apply_page(
    projection: &mut impl Projection,
    page: &[Record],
    standing: &Weak<watch::Sender<Standing>>,
) -> Result<()> {
    for record in page {
        // A blocking thread outlives its task, and must not go on writing beside a successor.
        let Some(standing) = standing.upgrade() else { break };
        projection.apply(record)?;
        standing.send_modify(|standing| standing.position = record.envelope.position);
    }
    Ok(())
}

/// Lends the projection to a blocking thread, and turns its panic into an error.
async fn off_thread<P: Projection, T: Send + 'static>(
    mut projection: P,
    work: impl FnOnce(&mut P) -> Result<T> + Send + 'static,
) -> Result<(P, T)> {
    let working = move || work(&mut projection).map(|answer| (projection, answer));
    tokio::task::spawn_blocking(working).await.unwrap_or_else(|ended| match ended.is_panic() {
        true => Err(Error::failed(
            "projection_panicked",
            "the projection panicked",
            "This is a bug in the projection. Once it is mended, it goes on from where it left off.",
        )),
        false => Err(shutting_down()),
    })
}
