//! Remembering the damage that has been met, until that place reads soundly again.
//!
//! A start reads only the end of a log, so without a note it would forget what an earlier read had found.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::Read;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{
    AppendError, Batch, Detail, Entry, Pruned, Records, Source, Store, Tenure, Usage, damaged,
    head_at, read_record,
};
use crate::event::Span;
use crate::{Code, Error, Position, Result};

/// One note is enough to show. Damage that gets none is met again once the rest has been dealt with.
const NOTES_MAX: usize = 64;
const NOTE_BYTES_MAX: u64 = 4_096;

/// The end of the name of a note of missing content.
const MISSING: &str = ".missing";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Note {
    position: Position,
    /// Its content is missing. Such an event reads like one that was erased, and only an audit tells the two apart.
    is_missing: bool,
}

impl Note {
    fn named(name: &str) -> Option<Self> {
        let position = name.strip_suffix(MISSING).unwrap_or(name).parse().ok()?;
        Some(Self { position, is_missing: name.ends_with(MISSING) })
    }
}

/// A folder with a file for each damaged event, which is named by its position and holds the error's message.
///
/// Several processes can share it without a lock. Nothing is synced, since a lost note hides no damage from a read.
#[derive(Debug)]
pub struct DamageNotes {
    folder: PathBuf,
    /// The notes that the disk would not take.
    unsaved: Mutex<BTreeMap<Note, String>>,
}

impl DamageNotes {
    /// The notes in `folder`, which is made with the first of them.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, unsaved: Mutex::default() }
    }

    fn unsaved(&self) -> MutexGuard<'_, BTreeMap<Note, String>> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn file(&self, Note { position, is_missing }: Note) -> PathBuf {
        self.folder.join(format!("{position}{}", if is_missing { MISSING } else { "" }))
    }

    /// The notes, in the log's order.
    fn notes(&self) -> Vec<Note> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten().take(2 * NOTES_MAX);
        let files = files.filter(|file| file.file_type().is_ok_and(|kind| kind.is_file()));
        let mut notes: Vec<Note> =
            files.filter_map(|file| Note::named(file.file_name().to_str()?)).collect();
        notes.extend(self.unsaved().keys());
        notes.sort_unstable();
        notes.dedup();
        notes
    }

    fn message(&self, note: Note) -> Option<String> {
        if let Some(message) = self.unsaved().get(&note) {
            return Some(message.clone());
        }
        let mut message = String::new();
        let file = File::open(self.file(note)).ok()?;
        file.take(NOTE_BYTES_MAX).read_to_string(&mut message).ok()?;
        Some(message).filter(|message| !message.is_empty())
    }

    /// Notes `error`, if it is damage at a known event.
    pub fn note(&self, error: &Error) {
        self.add(error, false);
    }

    /// Like [`note`](Self::note), for content that an audit found missing. Only a clean audit forgets it.
    pub fn note_missing(&self, error: &Error) {
        self.add(error, true);
    }

    fn add(&self, error: &Error, is_missing: bool) {
        let Some(position) = error.event().filter(|_| error.is(Code::LogDamaged)) else { return };
        let (note, noted) = (Note { position, is_missing }, self.notes());
        if noted.contains(&note) || noted.len() >= NOTES_MAX {
            return;
        }
        tracing::error!("{error}");
        // It is not recursive, so that a home which was removed is not made again.
        let _ = DirBuilder::new().mode(0o700).create(&self.folder);
        if fs::write(self.file(note), &error.message).is_err() {
            self.unsaved().insert(note, error.message.clone());
        }
    }

    /// The earliest damage that has not been dealt with, and the way out.
    pub fn standing(&self) -> Option<Error> {
        let mut notes = self.notes();
        notes.dedup_by_key(|note| note.position);
        let first = *notes.first()?;
        let error = damaged(format_args!("event {} cannot be read", first.position));
        let mut message = self.message(first).unwrap_or_else(|| error.message.clone());
        if notes.len() > 1 {
            message += &format!(", and damage was met at {} events in all", notes.len());
        }
        let hint = format!("{} `checkrein audit` looks again.", error.hint);
        Some(error.with_message(message).with_hint(hint))
    }

    /// Forgets each place that now reads soundly in `log`, or that is not in it because the log was replaced.
    pub fn recheck(&self, log: &dyn Source) {
        self.forget(|note| !note.is_missing && check_event(log, note.position).is_ok());
    }

    /// Forgets missing content up to `head`, as far as which an audit has found the log sound.
    pub fn forget_missing(&self, head: Position) {
        self.forget(|note| note.is_missing && note.position <= head);
    }

    fn forget(&self, is_mended: impl Fn(&Note) -> bool) {
        for note in self.notes().into_iter().filter(is_mended) {
            self.unsaved().remove(&note);
            // If the disk is read-only, the next look tries again.
            let _ = fs::remove_file(self.file(note));
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// Checks the event's record, its content and its link to the one before.
fn check_event(log: &dyn Source, position: Position) -> Result<()> {
    if position == 0 || position > log.head()? {
        return Ok(());
    }
    let before = match head_at(log, position - 1) {
        // Of a pruned prefix, an event is gone or stands alone.
        Err(error) if error.is(Code::HistoryPruned) => {
            return match read_record(log, position, Detail::WithContent) {
                Err(error) if !error.is(Code::HistoryPruned) => Err(error),
                _ => Ok(()),
            };
        }
        before => before?,
    };
    Records::between(log, before, position, Detail::WithContent).try_for_each(|it| it.map(drop))
}

/// Any store, with a note taken of all the damage that its reads and erasures meet.
pub struct Watched {
    store: Arc<dyn Store>,
    notes: Arc<DamageNotes>,
}

impl Watched {
    /// It first looks again at each place that has a note.
    pub fn new(store: Arc<dyn Store>, notes: DamageNotes) -> Self {
        notes.recheck(&*store);
        Self { store, notes: Arc::new(notes) }
    }
}

// A method that is left to its default would hide the inner store's own.
#[warn(clippy::missing_trait_methods)]
impl Source for Watched {
    fn salvaged(&self) -> Option<&dyn super::Salvaged> {
        self.store.salvaged()
    }

    fn head(&self) -> Result<Position> {
        self.store.head()
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let read = self.store.read(from, limit, detail);
        read.inspect_err(|error| self.notes.note(&error.clone().at_event(from)))
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        self.store.pruned()
    }

    fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    fn damage_notes(&self) -> Option<&DamageNotes> {
        Some(&self.notes)
    }
}

#[warn(clippy::missing_trait_methods)]
impl Store for Watched {
    fn claim(&self) -> Result<u64> {
        self.store.claim()
    }

    fn claim_above(&self, floor: u64) -> Result<u64> {
        self.store.claim_above(floor)
    }

    fn append(&self, batch: Batch) -> BoxFuture<'static, Result<(), AppendError>> {
        self.store.append(batch)
    }

    fn erase(&self, positions: Vec<Position>) -> BoxFuture<'static, Result<()>> {
        let notes = Arc::clone(&self.notes);
        let erased = self.store.erase(positions);
        erased.map(move |erased| erased.inspect_err(|error| notes.note(error))).boxed()
    }

    fn prune(&self, pruned: Pruned, dropped: Vec<Span>) -> BoxFuture<'static, Result<()>> {
        self.store.prune(pruned, dropped)
    }

    fn skip_to(&self, last: Position) -> Result<()> {
        self.store.skip_to(last)
    }

    fn usage(&self) -> Usage {
        self.store.usage()
    }

    fn check_writable(&self) -> Result<()> {
        self.store.check_writable()
    }

    fn tenure(&self) -> Option<&dyn Tenure> {
        self.store.tenure()
    }
}
