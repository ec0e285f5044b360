//! Threads for work that would hold up the actors' thread, and so every stop.

use std::sync::Arc;

use checkrein_events::Result;
use tokio::sync::Semaphore;

use crate::errors::restarted;

/// A bounded share of the runtime's blocking threads. Stopping a command needs one of those too, so no kind of slow work
/// may take them all.
pub(crate) struct SideThreads(Arc<Semaphore>);

impl SideThreads {
    pub fn new(threads: usize) -> Self {
        Self(Arc::new(Semaphore::new(threads)))
    }

    /// Runs `work` on one of the threads if it `may_be_slow`. Otherwise it runs here and now, which costs far less.
    pub async fn run_if<T: Send + 'static>(
        &self,
        may_be_slow: bool,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        if !may_be_slow {
            return Ok(work());
        }
        let thread = Arc::clone(&self.0).acquire_owned().await.map_err(|_| restarted())?;
        // The thread stays taken until the work ends, even if its caller has stopped waiting.
        let done = tokio::task::spawn_blocking(move || (work(), thread).0).await;
        done.map_err(|_| restarted())
    }
}
