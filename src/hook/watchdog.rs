//! Runs the hook's work so that neither a hang nor a panic can keep it from answering.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use checkrein_events::Error;

/// What the work has learnt so far, for the answer that is given if it gets no further.
#[derive(Default)]
pub(crate) struct Watch {
    tool_has_run: AtomicBool,
    goes_on: AtomicBool,
}

impl Watch {
    /// The work is waiting on purpose, and is given as long again.
    pub fn go_on(&self) {
        self.goes_on.store(true, Ordering::SeqCst);
    }

    /// From now on there is nothing left to block.
    pub fn tool_has_run(&self) {
        self.tool_has_run.store(true, Ordering::SeqCst);
    }
}

/// Work that did not finish.
#[derive(Debug)]
pub(super) struct Unfinished {
    pub error: Error,
    pub tool_has_run: bool,
}

/// Runs `work` on a thread of its own, which is abandoned once it has not said to go on for `patience`.
pub(super) fn guard<T: Send + 'static>(
    patience: Duration,
    work: impl FnOnce(&Watch) -> T + Send + 'static,
) -> Result<T, Unfinished> {
    let (watch, (sender, receiver)) = (Arc::new(Watch::default()), mpsc::sync_channel(1));
    let shared = Arc::clone(&watch);
    // A thread that cannot start drops the sender, as one that panics does.
    let _ = thread::Builder::new().spawn(move || sender.send(work(&shared)));
    let mut received = receiver.recv_timeout(patience);
    while matches!(received, Err(RecvTimeoutError::Timeout))
        && watch.goes_on.swap(false, Ordering::SeqCst)
    {
        received = receiver.recv_timeout(patience);
    }
    received.map_err(|why| {
        let error = match why {
            RecvTimeoutError::Timeout => Error::unavailable(
                "hook_timed_out",
                format!("the hook's input or the daemon's answer took more than {patience:?}"),
                "An operator can look into it with: checkrein doctor",
            ),
            RecvTimeoutError::Disconnected => Error::failed(
                "hook_failed",
                "the hook failed before it had an answer",
                "This is a fault in Checkrein. Please report it.",
            ),
        };
        Unfinished { error, tool_has_run: watch.tool_has_run.load(Ordering::SeqCst) }
    })
}
