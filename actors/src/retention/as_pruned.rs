//! A log as it will read once a summary in it has taken effect.

use checkrein_events::store::{Detail, Entry, Pruned, Source};
use checkrein_events::{Position, Result};

pub(super) struct AsPruned<'a> {
    pub store: &'a dyn Source,
    pub pruned: Pruned,
}

impl Source for AsPruned<'_> {
    fn head(&self) -> Result<Position> {
        self.store.head()
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        self.store.read(from, limit, detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(Some(self.pruned))
    }

    fn is_remote(&self) -> bool {
        self.store.is_remote()
    }
}
