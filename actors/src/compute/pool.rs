//! The threads that code runs on.

use std::cell::RefCell;
use std::sync::{Arc, mpsc};

use checkrein_adapters::os;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

/// Enough to let the actors' thread go first, and not so much that a busy machine would hold up a stop.
const NICENESS: i32 = 5;
const STACK_BYTES: usize = 16 << 20;

type Job = Box<dyn FnOnce() + Send>;

pub(super) struct Pool {
    places: Arc<Semaphore>,
    idle: RefCell<Vec<mpsc::Sender<Job>>>,
}

/// The right to use one worker, until this is dropped.
pub(super) struct Place(#[expect(dead_code, reason = "it is held")] Option<OwnedSemaphorePermit>);

impl Pool {
    pub fn new(workers: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(workers)), idle: RefCell::default() }
    }

    /// Waits, in order, until a worker is free.
    pub async fn place(&self) -> Place {
        Place(Arc::clone(&self.places).acquire_owned().await.ok())
    }

    /// `None` if the worker panicked. It is then gone, and the next job gets a new one.
    pub async fn run<T: Send + 'static>(
        &self,
        place: Place,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let idle = self.idle.borrow_mut().pop();
        let (worker, (reply, done)) = (idle.or_else(start_worker)?, oneshot::channel());
        // The job holds the place, so a worker that cannot be stopped still counts against the limit on workers.
        let job = move || drop(reply.send((work(), place)));
        worker.send(Box::new(job)).ok()?;
        let (done, _place) = done.await.ok()?;
        self.idle.borrow_mut().push(worker);
        Some(done)
    }
}

fn start_worker() -> Option<mpsc::Sender<Job>> {
    let (worker, jobs) = mpsc::channel::<Job>();
    let work = move || {
        let _ = os::process::lower_thread_priority(NICENESS);
        jobs.into_iter().for_each(|job| job());
    };
    std::thread::Builder::new()
        .name("checkrein-compute".into())
        .stack_size(STACK_BYTES)
        .spawn(work)
        .ok()?;
    Some(worker)
}

#[cfg(test)]
mod tests {
    use std::thread::current;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_worker_is_kept_until_it_panics_and_is_then_replaced() {
        let pool = Pool::new(1);
        let worker = async || pool.run(pool.place().await, || current().id()).await.unwrap();
        let first = worker().await;
        assert_eq!(first, worker().await);
        let place = pool.place().await;
        assert!(pool.place().now_or_never().is_none());
        assert_eq!(pool.run(place, || std::panic::resume_unwind(Box::new(()))).await, None::<()>);
        assert!(![first, current().id()].contains(&worker().await));
    }
}
