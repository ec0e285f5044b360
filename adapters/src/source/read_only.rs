//! What all sources have in common: they answer reads, and refuse everything else.

use std::time::Duration;

use async_trait::async_trait;
use checkrein_events::event::Outcome;
use checkrein_events::{Error, Result};

use crate::{Connection, Observation, Output, Reading, Reply, Turn, Work};

/// The most bytes in the path of a read.
pub(crate) const PATH_BYTES_MAX: usize = 4096;

const ONLY_READ: &str = "a source has no actions: it can only be read";

pub(super) trait Source {
    async fn read(&self, path: &str) -> Result<Reading>;
}

/// An open source.
pub(super) struct ReadOnly<S>(pub(super) S);

#[async_trait(?Send)]
impl<S: Source> Connection for ReadOnly<S> {
    async fn check(&self, _: &Turn) -> Result<()> {
        Err(no_actions())
    }

    async fn send(&self, _: &Turn, _: &dyn Output) -> Reply {
        Reply::new(Outcome::NotSent, ONLY_READ)
    }

    async fn stop(&self, _: Work) {}

    async fn observe(&self, _: Work) -> Observation {
        let evidence = "nothing is ever sent to a source".into();
        Observation::Ceased { evidence, age: Duration::ZERO }
    }

    async fn read(&self, path: &str) -> Result<Reading> {
        if path.len() > PATH_BYTES_MAX {
            let message = format!("the path is over {PATH_BYTES_MAX} bytes");
            return Err(Error::input("bad_path", message, "Give a shorter one."));
        }
        self.0.read(path).await
    }
}

/// The answer to any step.
pub(super) fn no_actions() -> Error {
    Error::refused("read_only_source", ONLY_READ, "Read it in a research turn, as `SOURCE/PATH`.")
}
