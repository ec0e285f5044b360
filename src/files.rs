//! The files that evidence is read from and written to.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use checkrein_events::{Error, Position, Result, visible};
use checkrein_projections::view::{AttachmentView, ReceiptView};

/// Larger than any proof or checkpoint. The code that parses those has tighter limits of its own.
const SMALL_FILE_BYTES_MAX: u64 = 128 << 20;

fn shown(path: &Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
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

/// The position in the name of each file in `folder` that has only one between `prefix` and `suffix`.
pub(crate) fn positions_in(
    folder: &Path,
    (prefix, suffix): (&str, &str),
) -> io::Result<Vec<Position>> {
    let position = |it: std::fs::DirEntry| {
        it.file_name().to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok()
    };
    Ok(folder.read_dir()?.flatten().filter_map(position).collect())
}

pub(crate) fn read_small(path: &Path) -> Result<Vec<u8>> {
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
pub(crate) fn check_replaceable(path: &Path, force: bool) -> Result<()> {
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
pub(crate) fn write_attachments(receipt: &ReceiptView, folder: &Path) -> Result<Vec<String>> {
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
