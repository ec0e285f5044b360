//! A store in memory, whose commits a test can hold, fail or cut short.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::{self, BoxFuture};

use super::{
    AppendError, Batch, Detail, Entry, Pruned, READ_BYTES_MAX, Source, Store, Usage, pruned_away,
};
use crate::event::Span;
use crate::{Position, Result};

/// A way for a commit to go wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It fails, and says truly that nothing was written.
    NotWritten,
    /// It reports an indeterminate write, and the batch is lost.
    IndeterminateLost,
    /// It reports an indeterminate write, and the batch is kept.
    IndeterminateKept,
}

/// A [`Store`] that lasts as long as any clone of it.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore(Arc<Mutex<State>>);

type Reply = oneshot::Sender<Result<(), AppendError>>;

#[derive(Debug, Default)]
struct State {
    entries: BTreeMap<Position, Entry>,
    head: Position,
    pruned: Option<Pruned>,
    bytes: u64,
    epoch: u64,
    holding: bool,
    held: VecDeque<(Batch, Reply)>,
    fault: Option<Fault>,
}

impl State {
    fn commit(&mut self, batch: Batch) -> Result<(), AppendError> {
        let head = self.head;
        if batch.epoch != self.epoch {
            return Err(AppendError::Fenced);
        }
        if batch.after != head {
            return Err(AppendError::Conflict { head });
        }
        let fault = self.fault.take();
        if matches!(fault, None | Some(Fault::IndeterminateKept)) {
            batch.entries.into_iter().for_each(|entry| self.push(entry));
        }
        match fault {
            None => Ok(()),
            Some(Fault::NotWritten) => Err(AppendError::NotWritten("injected fault".into())),
            Some(_) => Err(AppendError::Indeterminate("injected fault".into())),
        }
    }

    fn push(&mut self, entry: Entry) {
        (self.head, self.bytes) = (self.head + 1, self.bytes + entry.size() as u64);
        self.entries.insert(self.head, entry);
    }

    fn commit_held(&mut self) -> bool {
        let Some((batch, reply)) = self.held.pop_front() else { return false };
        let _ = reply.send(self.commit(batch));
        true
    }
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps each append waiting, neither durable nor acknowledged, until it is released.
    pub fn hold(&self) {
        self.state().holding = true;
    }

    /// How many appends are waiting.
    pub fn held(&self) -> usize {
        self.state().held.len()
    }

    /// Lets the oldest waiting append through, and says whether there was one.
    pub fn release_one(&self) -> bool {
        self.state().commit_held()
    }

    /// Lets every waiting append through and stops holding.
    pub fn release(&self) {
        let mut state = self.state();
        state.holding = false;
        while state.commit_held() {}
    }

    /// Makes the next commit go wrong.
    pub fn fail_next(&self, fault: Fault) {
        self.state().fault = Some(fault);
    }

    /// Acts out a crash of the writer. Waiting appends are never answered, and reach the disk only if `keep_held`.
    pub fn crash(&self, keep_held: bool) {
        let mut state = self.state();
        state.fault = None;
        for (batch, _unanswered) in std::mem::take(&mut state.held) {
            if keep_held {
                let _ = state.commit(batch);
            }
        }
    }
}

impl FromIterator<Entry> for MemoryStore {
    /// A store that holds `entries`, written under epoch 1.
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut state = State { epoch: 1, ..State::default() };
        entries.into_iter().for_each(|entry| state.push(entry));
        Self(Arc::new(Mutex::new(state)))
    }
}

impl Source for MemoryStore {
    fn head(&self) -> Result<Position> {
        Ok(self.state().head)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.state().pruned)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let state = self.state();
        let (mut page, mut bytes) = (Vec::new(), 0);
        for position in (from..=state.head).take(if from == 0 { 0 } else { limit }) {
            let Entry { record, content } =
                state.entries.get(&position).ok_or_else(|| pruned_away(position))?;
            let content = content.clone().filter(|_| detail == Detail::WithContent);
            let entry = Entry { record: record.clone(), content };
            bytes += entry.size();
            page.push(entry);
            if bytes > READ_BYTES_MAX {
                break;
            }
        }
        Ok(page)
    }
}

impl Store for MemoryStore {
    fn claim(&self) -> Result<u64> {
        self.claim_above(0)
    }

    fn claim_above(&self, floor: u64) -> Result<u64> {
        let mut state = self.state();
        state.epoch = state.epoch.max(floor).saturating_add(1);
        Ok(state.epoch)
    }

    fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        let (reply, answer) = oneshot::channel();
        let mut state = self.state();
        state.held.push_back((batch, reply));
        if !state.holding {
            state.commit_held();
        }
        let crashed = |_| Err(AppendError::Indeterminate("the writer crashed".into()));
        answer.map(move |answer| answer.unwrap_or_else(crashed)).boxed()
    }

    fn erase(&self, positions: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        let state = &mut *self.state();
        for position in positions {
            let content = state.entries.get_mut(&position).and_then(|entry| entry.content.take());
            state.bytes -= content.map_or(0, |content| content.len() as u64);
        }
        future::ok(()).boxed()
    }

    fn prune(&self, pruned: Pruned, dropped: Vec<Span>) -> BoxFuture<'static, Result<()>> {
        let mut state = self.state();
        state.entries.retain(|position, _| Span::holding(&dropped, *position).is_none());
        state.bytes = state.entries.values().map(|entry| entry.size() as u64).sum();
        state.pruned = Some(pruned);
        future::ok(()).boxed()
    }

    fn skip_to(&self, last: Position) -> Result<()> {
        self.state().head = last;
        Ok(())
    }

    fn usage(&self) -> Usage {
        Usage { bytes: self.state().bytes, free_bytes: None }
    }
}
