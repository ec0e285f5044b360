//! The files that evidence is read from and written to.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use checkrein_actors::api::{Call, ReadEntries, Status};
use checkrein_events::store::{DamageNotes, Detail, Entry, PostgresStore, Pruned, Source};
use checkrein_events::{Error, Position, Result, visible};
use checkrein_projections::view::{AttachmentView, ReceiptView};

use super::invocation::Invocation;
use super::render::ProgressBar;
use crate::Client;

/// Larger than any proof or checkpoint. The code that parses those has tighter limits of its own.
const SMALL_FILE_BYTES_MAX: u64 = 128 << 20;

fn shown(path: &Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
}

/// The log of a running daemon.
pub(crate) struct DaemonLog(Mutex<Client>);

impl DaemonLog {
    pub fn new(client: Client) -> Self {
        Self(Mutex::new(client))
    }

    pub fn call<C: Call>(&self, request: &C) -> Result<C::Reply> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).call(request)
    }
}

impl Source for DaemonLog {
    fn head(&self) -> Result<Position> {
        Ok(self.call(&Status {})?.head.position)
    }

    fn pruned(&self) -> Result<Option<Pruned>> {
        Ok(self.call(&Status {})?.pruned)
    }

    fn read(&self, from: Position, limit: usize, detail: Detail) -> Result<Vec<Entry>> {
        let request = ReadEntries { from, limit, with_content: detail == Detail::WithContent };
        Ok(self.call(&request)?.into_iter().map(Entry::from).collect())
    }
}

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

/// The files that `paths` name, up to a limit. A folder stands for all that is in it and is not hidden.
pub(crate) fn each_file(paths: &[PathBuf], (noun, most): (&str, usize)) -> Result<Vec<PathBuf>> {
    let is_shown = |it: &std::fs::DirEntry| !it.file_name().as_encoded_bytes().starts_with(b".");
    let mut files = Vec::new();
    for path in paths {
        let Ok(folder) = path.read_dir() else {
            files.push(path.clone());
            continue;
        };
        let before = files.len();
        files.extend(folder.flatten().filter(is_shown).map(|it| it.path()).take(most + 1));
        if files.len() == before {
            let message = format!("the folder {} has no {noun} in it", shown(path));
            return Err(Error::input("file_unreadable", message, "Check the path."));
        }
    }
    if files.len() > most {
        let message = format!("at most {most} {noun}s can be read together");
        return Err(Error::input("too_many_files", message, "Name fewer."));
    }
    Ok(files)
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
            super::render::note(&format!("note: {}.", error.message));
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

pub(super) fn read_small(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SMALL_FILE_BYTES_MAX).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::input(
                "file_unreadable",
                format!("{} cannot be read: {error}", shown(path)),
                "Check the path.",
            )
        })?;
    Ok(bytes)
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    let message = format!("{} cannot be written: {error}", shown(path));
    Error::input("file_unwritable", message, "Check the folder, and the room on its disk.")
}

/// Refuses to replace a file that holds anything, which could be a backup, a key or an earlier checkpoint.
pub(super) fn check_replaceable(path: &Path, force: bool) -> Result<()> {
    if force || !path.metadata().is_ok_and(|existing| existing.is_file() && existing.len() > 0) {
        return Ok(());
    }
    let message = format!("{} already exists", shown(path));
    Err(Error::input("file_exists", message, "Choose another name, or pass --force to replace it."))
}

/// Writes a private file that appears whole and durable, or not at all.
pub(crate) fn write_whole<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let failed = |error: io::Error| unwritable(path, &error);
    // Renaming over a device or a pipe would replace it.
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
    let folder = target.parent().unwrap_or(&target);
    let mut file = BufWriter::with_capacity(
        1 << 20,
        tempfile::NamedTempFile::new_in(folder).map_err(|error| failed(error.kind().into()))?,
    );
    let written = write(&mut file)?;
    let file = file.into_inner().map_err(|error| failed(error.into_error()))?;
    file.as_file().sync_all().map_err(failed)?;
    file.persist(&target).map_err(|error| failed(error.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
    Ok(written)
}

pub(crate) fn write_text(path: &Path, text: impl AsRef<[u8]>) -> Result<()> {
    write_whole(path, |file| {
        file.write_all(text.as_ref()).map_err(|error| unwritable(path, &error))
    })
}

/// Writes each of the receipt's files as `RECEIPT-NAME`, and returns their paths.
pub(super) fn write_attachments(receipt: &ReceiptView, folder: &Path) -> Result<Vec<String>> {
    std::fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))?;
    let write = |attachment: &AttachmentView| {
        // The name is an adapter's, so it must not choose the folder.
        let name = attachment.name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
        let path = folder.join(format!("{}-{name:.64}", receipt.receipt.short()));
        write_text(&path, attachment.file().unwrap_or_default())
            .map(|()| path.display().to_string())
    };
    receipt.attachments.iter().map(write).collect()
}
