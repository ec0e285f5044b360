//! The thread that syncs the head file, so that the writer never waits for that.
//!
//! Until the head is synced, each commit is witnessed only by the next, which may lie in the same block of the disk.
//!
//! The head is synced 50 ms after commits pause, and otherwise once its oldest unsynced write is a second old. That is
//! a second `fdatasync` for nearly every commit that comes more than 50 ms after the last. No commit queues behind it,
//! but the two share the disk.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The head is synced once no commit has come for this long.
const PAUSE: Duration = Duration::from_millis(50);
/// If commits never pause, it is synced once its oldest unsynced write is this old.
const AGE_MAX: Duration = Duration::from_secs(1);

/// The writes of the head that no sync has begun to cover.
#[derive(Clone, Copy)]
struct Unsynced {
    oldest: Instant,
    newest: Instant,
}

impl Unsynced {
    fn after(before: Option<Self>, now: Instant) -> Self {
        Self { oldest: before.map_or(now, |it| it.oldest), newest: now }
    }

    fn due(self) -> Instant {
        (self.newest + PAUSE).min(self.oldest + AGE_MAX)
    }
}

#[derive(Default)]
struct State {
    unsynced: Option<Unsynced>,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until a sync is due. It gives false once the handle is dropped.
    fn await_due(&self) -> bool {
        let mut state = self.state();
        while !state.is_closed {
            let left = state.unsynced.map(|it| it.due().saturating_duration_since(Instant::now()));
            state = match left {
                None => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
                Some(Duration::ZERO) => return state.unsynced.take().is_some(),
                Some(left) => {
                    self.changed.wait_timeout(state, left).unwrap_or_else(PoisonError::into_inner).0
                }
            };
        }
        false
    }
}

/// The handle. Dropping it ends the thread, and leaves the last sync to the writer.
pub struct HeadSyncer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl HeadSyncer {
    pub fn start(mut sync: impl FnMut() + Send + 'static) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let theirs = Arc::clone(&shared);
        let thread = thread::Builder::new().name("checkrein-head".into()).spawn(move || {
            while theirs.await_due() {
                sync();
            }
        })?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub fn note_write(&self) {
        let mut state = self.shared.state();
        // A later write only puts the sync off, so the thread need not be woken for it.
        if state.unsynced.is_none() {
            self.shared.changed.notify_one();
        }
        state.unsynced = Some(Unsynced::after(state.unsynced, Instant::now()));
    }
}

impl Drop for HeadSyncer {
    fn drop(&mut self) {
        self.shared.state().is_closed = true;
        self.shared.changed.notify_one();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn commits_that_never_pause_put_the_sync_off_for_a_second_and_no_longer() {
        let (began, mut unsynced) = (Instant::now(), None);
        for at in (0..2_000).step_by(10) {
            unsynced = Some(Unsynced::after(unsynced, began + Duration::from_millis(at)));
            assert_eq!((unsynced.unwrap().due() - began).as_millis(), (at + 50).min(1_000).into());
        }
    }

    #[test]
    fn a_write_does_not_wait_for_a_sync_and_gets_one_of_its_own() {
        let ((begin, began), (end, ended)) = (mpsc::channel(), mpsc::channel());
        let syncer = HeadSyncer::start(move || {
            begin.send(()).unwrap();
            ended.recv().unwrap()
        });
        let syncer = syncer.unwrap();
        syncer.note_write();
        began.recv().unwrap();
        syncer.note_write();
        end.send(()).unwrap();
        began.recv().unwrap();
        end.send(()).unwrap();
    }
}
