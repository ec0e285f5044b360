//! A store that says that it is remote, and that notes any read which would have held up the actors.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ThreadId};

use checkrein_events::event::Span;
use checkrein_events::store::{AppendError, Batch, Detail, Entry, Pruned, Source, Store, Usage};
use checkrein_events::{Position, Result};
use futures_util::future::BoxFuture;

pub struct Distant {
    store: Arc<dyn Store>,
    actors: ThreadId,
    reads_by_actors: Arc<AtomicUsize>,
}

impl Distant {
    pub fn new(store: Arc<dyn Store>, reads_by_actors: Arc<AtomicUsize>) -> Self {
        Self { store, actors: thread::current().id(), reads_by_actors }
    }

    fn note_read(&self) {
        let by_actors = thread::current().id() == self.actors;
        self.reads_by_actors.fetch_add(by_actors.into(), Ordering::Relaxed);
    }
}

impl Source for Distant {
    fn head(&self) -> Result<Position> {
        self.note_read();
        self.store.head()
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        self.note_read();
        self.store.read(from, limit, detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        self.note_read();
        self.store.pruned()
    }

    fn is_remote(&self) -> bool {
        true
    }
}

impl Store for Distant {
    fn claim(&self) -> Result<u64> {
        // What came before was the start, when there was nothing to hold up.
        self.reads_by_actors.store(0, Ordering::Relaxed);
        self.store.claim()
    }

    fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        self.store.append(batch)
    }

    fn erase(&self, positions: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        self.store.erase(positions)
    }

    fn prune(&self, pruned: Pruned, dropped: Vec<Span>) -> BoxFuture<'static, Result<()>> {
        self.store.prune(pruned, dropped)
    }

    fn usage(&self) -> Usage {
        self.store.usage()
    }
}
