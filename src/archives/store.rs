//! Archives as a store that a runtime can read and never write.

use checkrein_events::store::{Detail, Entry, Pruned, ReadOnlyStore, Salvaged, Source};
use checkrein_events::{Error, Position, Result};
use checkrein_replay::Joined;

/// `history`, read as if it ended at `last`, but for its summary if it is pruned. Its files have `bytes`.
pub(crate) fn store(history: Joined, last: Position, bytes: u64) -> ReadOnlyStore {
    let refusal = Error::refused(
        "archive_read_only",
        "this is an archive, which can only be read",
        "Make changes in a home.",
    );
    ReadOnlyStore::over(bytes, UpTo { history, last }, refusal)
}

struct UpTo {
    history: Joined,
    last: Position,
}

impl Source for UpTo {
    fn head(&self) -> Result<Position> {
        Ok(self.last)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        self.history.read(from, limit, detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        self.history.pruned()
    }

    fn salvaged(&self) -> Option<&dyn Salvaged> {
        self.history.salvaged().filter(|_| self.history.head() == Ok(self.last))
    }
}
