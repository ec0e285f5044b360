//! A store in PostgreSQL, which several nodes can share. `schema.sql` has the tables.
//!
//! - **Rights.** The role must own the schema `checkrein`, or be able to create it. The schema is versioned, and a
//!   later version is refused. A role that can only select is enough to read and audit.
//! - **Durability.** A writer refuses `fsync`, `full_page_writes` or `synchronous_commit` set to off,
//!   `synchronous_commit = local` beside synchronous standbys, and unlogged tables. A commit whose wait for a replica
//!   is cancelled is not acknowledged: the writer waits again.
//! - **Timeouts.** A statement that `statement_timeout` or an administrator cancels is sent again. That, a lock or a
//!   full disk is a pause. A commit that still fails after 30 seconds, or when the tenure ends, halts the node with the
//!   database's own words.
//! - **Poolers.** PgBouncer 1.18 is tested in transaction mode, and needs no setting. Behind a pooler no session keeps
//!   a setting or a prepared statement, and a commit still takes one round trip. Statement mode is refused.
//! - **Erasure** clears the rows. The old bytes last in dead tuples, the WAL and backups until PostgreSQL drops those.
//!
//! # When a node fails over
//!
//! Each commit is one statement, which does nothing unless the writer's epoch and the log's head both still match. If
//! the connection is lost under it, the writer reconnects, rereads the head, and sends the batch again only if it is
//! not there.
//!
//! The writer renews its *tenure* five times a second, from its actors' thread. A standby takes over once it has seen
//! no renewal for the writer's `takeover_after`, or at once after a `down`. Each node measures that time
//! on its own clock. The
//! writer stops after nine tenths of it: from then on it sends nothing, acknowledges nothing, stops its own work and rejoins
//! as a standby. So a database that is away for less than that costs only a pause, and one that is away for longer
//! stops all work.
//!
//! A node holds up to 4 connections, and opens a fifth while one is silent. A standby answers reads up to 100 ms behind
//! the writer.

mod append;
mod database;
mod entries;
mod errors;
mod hold;
mod link;
mod open;
mod partitions;
mod prune;
mod route;
mod scavenge;
mod schema;
mod session;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use database::Database;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use link::Link;
use open::Purpose;
pub use partitions::{PartitionStatus, StopAnswer};
use tokio::sync::{mpsc, oneshot};
use worker::Worker;

use super::{
    AppendError, Batch, Claim, Detail, Entry, Pruned, Source, StopRequest, Store, Tenure, Usage,
};
use crate::event::Span;
use crate::{Entropy, Error, Name, OsEntropy, Position, Result};

/// Who opens a partition.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Its name, which goes in the log. No other host may use it.
    pub name: String,
    /// How long it may be silent before another node takes over.
    pub tenure: Duration,
    /// A node takes over at once from one with the same token, so two that could both be alive must never share one.
    pub token: String,
}

impl Node {
    /// A node with a tenure of 10 seconds and a random token.
    pub fn new(name: impl Into<String>) -> Self {
        let token = hex::encode(OsEntropy.bytes());
        Self { name: name.into(), tenure: Duration::from_secs(10), token }
    }
}

/// What the worker's tasks share. Each kind of statement has its own connection, so none waits behind another.
struct Shared {
    id: i32,
    partition: Name,
    node: Node,
    reads: Link,
    appends: Link,
    erasures: Link,
    control: Link,
    bytes: AtomicU64,
    /// The furthest head that the database has shown or acknowledged.
    seen: AtomicU64,
    hold: hold::Hold,
}

type Queued = (Batch, oneshot::Sender<Result<(), AppendError>>);

/// One partition of a PostgreSQL database, as a [`Store`].
pub struct PostgresStore {
    shared: Arc<Shared>,
    queue: mpsc::UnboundedSender<Queued>,
    worker: Worker,
}

impl PostgresStore {
    /// Opens `partition` for `node`, and makes it and the tables if need be. It claims nothing.
    ///
    /// # Errors
    /// `store_unreachable`, `store_refused`, `store_not_durable`, `log_too_new` or `log_damaged`.
    pub fn open(database: &Database, partition: Name, node: Node) -> Result<Self> {
        Self::start(database, partition, node, Purpose::Write)
    }

    /// Like [`open`](Self::open), but it makes nothing, and fails with `no_such_partition` instead.
    #[doc(hidden)]
    pub fn reopen(database: &Database, partition: Name, node: Node) -> Result<Self> {
        Self::start(database, partition, node, Purpose::Rejoin)
    }

    /// Opens a partition that exists, to read it. A replica or a role that can only select will do.
    pub fn open_to_read(database: &Database, partition: Name) -> Result<Self> {
        Self::start(database, partition, Node::new("a reader"), Purpose::Read)
    }

    /// Makes a new partition that no node can find until [`publish`](Self::publish), for a restore to fill.
    pub fn draft(database: &Database, partition: Name) -> Result<Self> {
        Self::start(database, partition, Node::new("a restore"), Purpose::Draft)
    }

    /// Gives a [`draft`](Self::draft) its name.
    pub fn publish(self) -> Result<()> {
        let shared = self.shared();
        self.worker.wait(async move { shared.publish().await })
    }

    /// Whether it is read from a replica, which may be behind its primary.
    #[doc(hidden)]
    pub fn is_on_replica(&self) -> Result<bool> {
        let shared = self.shared();
        self.worker.wait(async move { shared.is_on_replica().await })
    }

    fn start(database: &Database, partition: Name, node: Node, purpose: Purpose) -> Result<Self> {
        let worker = Worker::start()?;
        let shared =
            Arc::new(worker.wait(Shared::open(database.clone(), partition, node, purpose))?);
        let ((queue, mut queued), writer) =
            (mpsc::unbounded_channel::<Queued>(), Arc::clone(&shared));
        drop(worker.spawn(async move {
            while let Some((batch, reply)) = queued.recv().await {
                let _ = reply.send(writer.append(&batch).await);
            }
            Ok(())
        }));
        Ok(Self { shared, queue, worker })
    }

    fn shared(&self) -> Arc<Shared> {
        Arc::clone(&self.shared)
    }
}

impl Source for PostgresStore {
    fn head(&self) -> Result<Position> {
        let shared = self.shared();
        self.worker.wait(async move { shared.head().await })
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let shared = self.shared();
        self.worker.wait(async move { shared.read(from, limit, detail).await })
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        let shared = self.shared();
        self.worker.wait(async move { shared.pruned().await })
    }

    fn is_remote(&self) -> bool {
        true
    }
}

impl Store for PostgresStore {
    fn claim(&self) -> Result<u64> {
        self.claim_above(0)
    }

    fn claim_above(&self, floor: u64) -> Result<u64> {
        let shared = self.shared();
        match self.worker.wait(async move { shared.try_claim(floor).await })? {
            Claim::Won(epoch) => Ok(epoch),
            Claim::Held { writer, .. } => {
                Err(super::held_by(&self.shared.partition, Some(&writer)))
            }
        }
    }

    fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        let (reply, answer) = oneshot::channel();
        let _ = self.queue.send((batch, reply));
        let closed = |_| Err(AppendError::Indeterminate("the store was closed".into()));
        answer.map(move |answer| answer.unwrap_or_else(closed)).boxed()
    }

    fn erase(&self, positions: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        let shared = self.shared();
        self.worker.spawn(async move { shared.erase(positions).await })
    }

    fn prune(&self, pruned: Pruned, dropped: Vec<Span>) -> BoxFuture<'static, Result<()>> {
        let shared = self.shared();
        self.worker.spawn(async move { shared.prune(pruned, dropped).await })
    }

    fn skip_to(&self, last: Position) -> Result<()> {
        let shared = self.shared();
        self.worker.wait(async move { shared.skip_to(last).await })
    }

    fn usage(&self) -> Usage {
        Usage { bytes: self.shared.bytes.load(Ordering::Relaxed), free_bytes: None }
    }

    fn tenure(&self) -> Option<&dyn Tenure> {
        Some(self)
    }
}

impl Tenure for PostgresStore {
    fn partition(&self) -> &Name {
        &self.shared.partition
    }

    fn node(&self) -> &str {
        &self.shared.node.name
    }

    fn try_claim(&self) -> BoxFuture<'static, Result<Claim>> {
        let shared = self.shared();
        self.worker.spawn(async move { shared.try_claim(0).await })
    }

    fn time_left(&self) -> Duration {
        self.shared.hold.time_left()
    }

    fn renew(&self) -> BoxFuture<'static, Result<Option<StopRequest>, AppendError>> {
        let shared = self.shared();
        let in_doubt = |error: Error| Err(AppendError::Indeterminate(error.message.clone()));
        let renewed = self.worker.spawn(async move { shared.renew().await });
        renewed.map(move |renewed| renewed.unwrap_or_else(in_doubt)).boxed()
    }

    fn answer_stop(&self, number: u64, answer: String) -> BoxFuture<'static, Result<()>> {
        let shared = self.shared();
        self.worker.spawn(async move { shared.answer_stop(number, answer).await })
    }

    fn release(&self) -> BoxFuture<'static, Result<()>> {
        let shared = self.shared();
        self.worker.spawn(async move { shared.release().await })
    }
}
