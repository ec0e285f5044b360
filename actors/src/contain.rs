//! Keeps an adapter's panic from reaching the actor that called it.

use std::panic::AssertUnwindSafe;

use checkrein_events::{Error, Result};
use futures_util::FutureExt;

/// Runs adapter code, and turns its panic into an error.
pub(crate) async fn contained<T>(work: impl Future<Output = T>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(|_| panicked())
}

/// Like [`contained`], for a method that is not async.
pub(crate) fn contained_now<T>(work: impl FnOnce() -> T) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| panicked())
}

fn panicked() -> Error {
    Error::failed("adapter_panicked", "the adapter panicked", "This is a bug in the adapter.")
}
