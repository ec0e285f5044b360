//! The names of the store's files, and the ways it creates, lists and locks them.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::store::damaged;
use crate::{Code, Error, Position, Result};

const SCRATCH_PREFIX: &str = "scratch-";

/// The directory that holds a log.
#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
    /// Where work in progress goes.
    scratch: PathBuf,
}

/// What is in the log's directory. Volumes go by their first positions.
#[derive(Debug, Default)]
pub struct Listing {
    pub sealed: BTreeSet<Position>,
    pub active: BTreeSet<Position>,
    pub scratch: Vec<PathBuf>,
}

/// The right to use a home. The kernel takes it back if the process dies.
pub struct HomeLock(File);

impl Drop for HomeLock {
    fn drop(&mut self) {
        // Closing is not enough while a forked child that has yet to exec shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl Home {
    pub fn create(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).map_err(failed("find", path))?;
        let missing = path.ancestors().take_while(|directory| !directory.exists()).count();
        create_directory(&path)?;
        path.ancestors().skip(1).take(missing).try_for_each(sync)?;
        Ok(Self::with_scratch(&path, &path.join("log")))
    }

    /// The home in `root`, with its work in progress in the folder `scratch`. A reader names one outside the home.
    pub fn with_scratch(root: &Path, scratch: &Path) -> Self {
        Self { root: root.to_owned(), scratch: scratch.to_owned() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn head(&self) -> PathBuf {
        self.root.join("head")
    }

    pub fn log(&self) -> PathBuf {
        self.root.join("log")
    }

    pub fn pruned(&self) -> PathBuf {
        self.root.join("log/pruned")
    }

    pub fn sealed(&self, first: Position) -> PathBuf {
        self.root.join(format!("log/{first:020}.sealed"))
    }

    pub fn active(&self, first: Position) -> PathBuf {
        self.root.join(format!("log/{first:020}.active"))
    }

    /// A name that is never given twice, because sled deletes its path whenever it is finally dropped.
    pub fn scratch(&self) -> Result<PathBuf> {
        Ok(self.scratch.join(format!("{SCRATCH_PREFIX}{:016x}", self.random()?)))
    }

    pub fn random(&self) -> Result<u64> {
        getrandom::u64().map_err(failed("draw a random number for", &self.root))
    }

    /// Locks the directory itself, so that a refusal creates no file and two first opens cannot race.
    pub fn lock(&self) -> Result<HomeLock> {
        self.lock_with(File::try_lock)
    }

    /// Keeps a writer out, and lets other readers in.
    pub fn lock_shared(&self) -> Result<HomeLock> {
        self.lock_with(File::try_lock_shared)
    }

    fn lock_with(&self, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<HomeLock> {
        let directory = File::open(&self.root).map_err(failed("open", &self.root))?;
        match try_lock(&directory) {
            Ok(()) => Ok(HomeLock(directory)),
            Err(TryLockError::Error(error)) => Err(failed("lock", &self.root)(error)),
            Err(TryLockError::WouldBlock) => Err(Code::StoreLocked.error(
                format!("the log in {} is already open", self.root.display()),
                "Stop the process that has it open, or use another home. There is no lock file to delete.",
            )),
        }
    }

    pub fn list(&self) -> Result<Listing> {
        let (log, mut listing) = (self.log(), Listing::default());
        for item in fs::read_dir(&log).map_err(unreadable(&log))? {
            let name = item.map_err(unreadable(&log))?.file_name();
            let name = name.to_string_lossy();
            if name.starts_with(SCRATCH_PREFIX) {
                listing.scratch.push(log.join(&*name));
            }
            let Some((digits, kind)) = name.split_at_checked(20) else { continue };
            match (digits.parse(), kind) {
                (Ok(first), ".sealed") => listing.sealed.insert(first),
                (Ok(first), ".active") => listing.active.insert(first),
                _ => continue,
            };
        }
        Ok(listing)
    }

    pub fn free_bytes(&self) -> Option<u64> {
        let disk = rustix::fs::statvfs(&self.root).ok()?;
        Some(disk.f_bavail.saturating_mul(disk.f_frsize))
    }
}

pub fn create_directory(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(failed("create", path))
}

/// Makes `path` appear whole and durable or not at all, by way of `draft`.
pub fn publish(
    draft: &Path,
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    write_synced(draft, write)
        .map_err(failed("write", path))
        .and_then(|()| rename(draft, path))
        .inspect_err(|_| discard(draft))
}

pub fn write_synced(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut file =
        File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    write(&mut file)?;
    file.sync_all()
}

/// Renames durably within one directory.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(failed("create", to))?;
    to.parent().map_or(Ok(()), sync)
}

pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(failed("sync", path))
}

/// Removes something that the log does not need. If that fails, the next open tries again.
pub fn discard(path: &Path) {
    let _ = fs::remove_dir_all(path).or_else(|_| fs::remove_file(path));
}

/// Removes a directory that must not stay, if it is there.
pub fn remove_directory(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(failed("remove", path)(error)),
        _ => Ok(()),
    }
}

/// Opens a file that the log cannot do without.
pub fn open_to_read(path: &Path) -> Result<File> {
    // Without this flag, a named pipe in the file's place would block the open for ever.
    let flags = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
    let file = File::options().read(true).custom_flags(flags).open(path);
    let file = file.map_err(unreadable(path))?;
    if !file.metadata().map_err(unreadable(path))?.is_file() {
        return Err(damaged_at(path, "is not a plain file"));
    }
    Ok(file)
}

pub fn damaged_at(path: &Path, what: impl Display) -> Error {
    damaged(format_args!("{} {what}", path.display()))
}

/// Tells bytes that are gone, which is damage, from a disk that will not hand them over.
pub fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::NotFound => damaged_at(path, "is missing"),
        ErrorKind::UnexpectedEof => damaged_at(path, "is cut short"),
        ErrorKind::NotADirectory => damaged_at(path, "has a file in place of a directory"),
        _ => failed("read", path)(error),
    }
}

pub fn failed<E: Display>(action: &str, path: &Path) -> impl Fn(E) -> Error {
    move |error| {
        Error::unavailable(
            "store_io",
            format!("cannot {action} {}: {error}", path.display()),
            "Check the disk's free space and the home's permissions, then start again.",
        )
    }
}
