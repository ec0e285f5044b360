//! Spreading work on entries over threads, while keeping the results in order.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, Scope};

use checkrein_events::Result;
use checkrein_events::store::Entry;

const CHUNK_ENTRIES_MAX: usize = 512;
const CHUNK_BYTES_MAX: usize = 1 << 20;
/// Starting threads would cost more than a log of this many chunks does.
const INLINE_CHUNKS: usize = 2;
const QUEUED_CHUNKS_MAX: usize = 4;
/// The one thread that takes the results cannot keep up with more.
const WORKERS_MAX: usize = 8;

/// Calls `take` with `work` of each entry, in order. Only `work` runs on other threads.
pub(crate) fn map_in_order<T: Send>(
    entries: impl Iterator<Item = Result<Entry>>,
    work: fn(Entry) -> T,
    mut take: impl FnMut(T),
) -> Result<()> {
    let mut entries = entries.fuse();
    let mut chunks = std::iter::from_fn(|| next_chunk(&mut entries).transpose()).peekable();
    for chunk in chunks.by_ref().take(INLINE_CHUNKS) {
        chunk?.into_iter().map(work).for_each(&mut take);
    }
    if chunks.peek().is_none() {
        return Ok(());
    }
    thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, usize::from).min(WORKERS_MAX);
        let workers: Vec<_> = (0..count).map_while(|_| Worker::spawn(scope, work)).collect();
        let mut in_rotation = workers.iter().cycle();
        let mut waiting: VecDeque<&Worker<T>> = VecDeque::new();
        for chunk in chunks {
            let Some(worker) = in_rotation.next() else {
                // No thread could be started, so the work is done here.
                chunk?.into_iter().map(work).for_each(&mut take);
                continue;
            };
            if waiting.len() == workers.len() * QUEUED_CHUNKS_MAX {
                waiting.pop_front().into_iter().flat_map(Worker::finished).for_each(&mut take);
            }
            // The send fails only if the worker has panicked, and the scope raises that panic again.
            let _ = worker.chunks.send(chunk?);
            waiting.push_back(worker);
        }
        waiting.into_iter().flat_map(Worker::finished).for_each(take);
        Ok(())
    })
}

fn next_chunk(entries: &mut impl Iterator<Item = Result<Entry>>) -> Result<Option<Vec<Entry>>> {
    let (mut chunk, mut bytes) = (Vec::with_capacity(CHUNK_ENTRIES_MAX), 0);
    while chunk.len() < CHUNK_ENTRIES_MAX && bytes < CHUNK_BYTES_MAX {
        let Some(entry) = entries.next().transpose()? else { break };
        bytes += entry.size();
        chunk.push(entry);
    }
    Ok((!chunk.is_empty()).then_some(chunk))
}

struct Worker<T> {
    chunks: SyncSender<Vec<Entry>>,
    results: Receiver<Vec<T>>,
}

impl<T: Send> Worker<T> {
    fn spawn<'scope>(scope: &'scope Scope<'scope, '_>, work: fn(Entry) -> T) -> Option<Self>
    where
        T: 'scope,
    {
        let (chunks, inbox) = sync_channel::<Vec<Entry>>(QUEUED_CHUNKS_MAX);
        let (outbox, results) = sync_channel(QUEUED_CHUNKS_MAX);
        let serve = move || {
            for chunk in inbox {
                if outbox.send(chunk.into_iter().map(work).collect()).is_err() {
                    break;
                }
            }
        };
        thread::Builder::new().name("audit".into()).spawn_scoped(scope, serve).ok()?;
        Some(Self { chunks, results })
    }

    /// Waits for the results of the oldest chunk.
    fn finished(&self) -> Vec<T> {
        self.results.recv().unwrap_or_default()
    }
}
