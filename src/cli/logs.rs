//! The log that a command reads: its archives, or its home's.

use std::sync::Arc;

use checkrein_events::store::{DamageNotes, Detail, Entry, PostgresStore, Pruned, Source};
use checkrein_events::{Position, Result};

use super::invocation::Invocation;
use crate::daemon::DaemonLog;
use crate::render::ProgressBar;

/// A log that is being written, up to its head as it was at first.
struct Snapshot(Arc<dyn Source>, Position, Option<Pruned>);

fn snapshot(log: Arc<dyn Source>) -> Result<Box<dyn Source>> {
    // In this order, the head is no earlier than the summary.
    let (pruned, head) = (log.pruned()?, log.head()?);
    Ok(Box::new(Snapshot(log, head, pruned)))
}

impl Source for Snapshot {
    fn head(&self) -> Result<Position> {
        Ok(self.1)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let left = usize::try_from((self.1 + 1).saturating_sub(from)).unwrap_or(usize::MAX);
        self.0.read(from, limit.min(left), detail)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.2)
    }

    fn damage_notes(&self) -> Option<&DamageNotes> {
        self.0.damage_notes()
    }
}

/// The command's archives, which need no daemon and no home, or else the log of its home.
pub(super) fn open_log(invocation: &mut Invocation) -> Result<Box<dyn Source>> {
    if !invocation.archives.is_empty() {
        return Ok(Box::new(crate::archives::join(&invocation.archives, None)?));
    }
    super::store::check_not_set_back(invocation.home())?;
    open_unchecked(invocation)
}

/// The log of the command's home, even if it is in a database that was set back.
pub(super) fn open_log_as_it_is(invocation: &mut Invocation) -> Result<Box<dyn Source>> {
    if !invocation.archives.is_empty() {
        return open_log(invocation);
    }
    match super::store::check_not_set_back(invocation.home()) {
        Err(error) if error.is(checkrein_events::Code::LogDamaged) => {
            crate::render::note(&format!("note: {}.", error.message));
        }
        checked => checked?,
    }
    open_unchecked(invocation)
}

fn open_unchecked(invocation: &mut Invocation) -> Result<Box<dyn Source>> {
    if let Some((home, partition)) = invocation.home().zip(invocation.partition()) {
        let store = PostgresStore::open_to_read(&partition.database, partition.name.clone())?;
        return snapshot(home.watched_if_own(Arc::new(store)));
    }
    invocation.client()?;
    snapshot(Arc::new(DaemonLog::new(invocation.connect()?)))
}

/// Shows how far a pass over `log` has come.
pub(super) fn progress(
    label: &'static str,
    log: &dyn Source,
) -> Result<impl FnMut(Position) + use<>> {
    let (mut bar, head) = (ProgressBar::new(label), log.head()?);
    Ok(move |position| bar.set(position, head))
}
