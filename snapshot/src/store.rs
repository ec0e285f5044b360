//! The folder in which snapshots are kept.
//!
//! `contents/` has each file's bytes under their hash, `trees/` each snapshot under its digest, and `latest/` the digest of each
//! project's last one. `lock` is shared by those who add or read, and is taken alone to reclaim.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use bincode::config::{Config, standard};
use checkrein_events::{Error, Hash, Result, os, visible};

use crate::scan::{Scan, Scanner};
use crate::tree::Snapshot;

/// Up to this many new files are synced one by one. For more, syncing their whole file system is quicker.
const SYNCED_SINGLY_MAX: usize = 32;
const IN_MEMORY_BYTES_MAX: usize = 32 << 20;
const TREE_BYTES_MAX: usize = 1 << 30;

/// Where snapshots are kept.
#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) folder: PathBuf,
    /// Present if it is [only for looking](Store::only_for_looking), and then it holds the new copies.
    in_memory: Option<Arc<Mutex<Copies>>>,
}

#[derive(Debug, Default)]
struct Copies {
    by_content: HashMap<[u8; 32], Vec<u8>>,
    bytes: usize,
}

/// A snapshot that has just been kept.
#[derive(Debug)]
pub struct Taken {
    /// The snapshot.
    pub snapshot: Snapshot,
    /// Its digest.
    pub digest: Hash,
    /// How many bytes of copies it added.
    pub new_bytes: u64,
}

fn encoding() -> impl Config {
    standard().with_limit::<TREE_BYTES_MAX>()
}

pub(crate) fn shown(path: &Path) -> String {
    visible(&path.to_string_lossy()).into_owned()
}

impl Store {
    /// The store in `folder`, which is made on first use.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, in_memory: None }
    }

    /// The same store, whose [`take`](Self::take) writes nothing, so that watching a project pushes no snapshot out.
    ///
    /// It holds up to 32 MiB of new copies in memory. What it takes can be compared and read, but not restored.
    pub fn only_for_looking(self) -> Self {
        Self { in_memory: Some(Arc::default()), ..self }
    }

    fn copies(&self) -> Option<MutexGuard<'_, Copies>> {
        self.in_memory.as_ref().map(|it| it.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn unusable(&self, error: io::Error) -> Error {
        let message = format!("the snapshots in {} cannot be used: {error}", shown(&self.folder));
        Error::unavailable(
            "snapshots_unusable",
            message,
            "Check its permissions and the room on its disk.",
        )
    }

    pub(crate) fn lock_file(&self) -> io::Result<File> {
        for name in ["contents", "trees", "latest"] {
            DirBuilder::new().recursive(true).mode(0o700).create(self.folder.join(name))?;
        }
        File::options().create(true).append(true).open(self.folder.join("lock"))
    }

    /// Nothing is reclaimed while the result is open.
    pub(crate) fn hold(&self) -> Result<File> {
        self.lock_file()
            .and_then(|file| file.lock_shared().map(|()| file))
            .map_err(|error| self.unusable(error))
    }

    pub(crate) fn content_file(&self, content: &[u8; 32]) -> PathBuf {
        let name = Hash(*content).to_string();
        self.folder.join("contents").join(&name[..2]).join(&name[2..])
    }

    pub(crate) fn tree_file(&self, digest: Hash) -> PathBuf {
        self.folder.join("trees").join(digest.to_string())
    }

    fn latest_file(&self, root: &Path) -> PathBuf {
        self.folder
            .join("latest")
            .join(Hash::of("checkrein project 1", &[root.as_os_str().as_bytes()]).to_string())
    }

    /// A copy that a power cut has left short does not count.
    pub(crate) fn has(&self, content: &[u8; 32], bytes: u64) -> bool {
        fs::metadata(self.content_file(content)).is_ok_and(|file| file.len() == bytes)
    }

    /// `earlier` is how many new files this snapshot has already added.
    pub(crate) fn put(&self, content: &[u8; 32], bytes: &[u8], earlier: usize) -> io::Result<()> {
        let Some(mut copies) = self.copies() else {
            return write(&self.content_file(content), bytes, earlier < SYNCED_SINGLY_MAX);
        };
        if copies.bytes + bytes.len() <= IN_MEMORY_BYTES_MAX {
            copies.bytes += bytes.len();
            copies.by_content.insert(*content, bytes.into());
        }
        Ok(())
    }

    /// The bytes of a file in a snapshot.
    pub fn content(&self, content: &[u8; 32]) -> io::Result<Vec<u8>> {
        if let Some(bytes) = self.copies().and_then(|it| it.by_content.get(content).cloned()) {
            return Ok(bytes);
        }
        let bytes = fs::read(self.content_file(content))?;
        if blake3::hash(&bytes) == *content {
            Ok(bytes)
        } else {
            Err(io::Error::other("its copy is damaged"))
        }
    }

    /// The snapshot that has this digest.
    pub fn load(&self, digest: Hash) -> Result<Snapshot> {
        let gone = |how: &str| {
            let message = format!("snapshot {:.10} {how}", digest.to_string());
            Error::refused(
                "snapshot_gone",
                message,
                "Snapshots are kept only in the home that took them, and old ones are reclaimed.",
            )
        };
        let bytes = fs::read(self.tree_file(digest)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => gone("is no longer kept"),
            _ => self.unusable(error),
        })?;
        let decoded = bincode::serde::decode_from_slice::<Snapshot, _>(&bytes, encoding());
        decoded
            .ok()
            .map(|(snapshot, _)| snapshot)
            .filter(|it| it.digest() == digest)
            .ok_or_else(|| gone("is damaged"))
    }

    /// Keeps a snapshot whose files are already kept.
    pub fn save(&self, snapshot: &Snapshot) -> Result<Hash> {
        let (_held, digest) = (self.hold()?, snapshot.digest());
        self.write_tree(snapshot, digest).map_err(|error| self.unusable(error))?;
        Ok(digest)
    }

    fn write_tree(&self, snapshot: &Snapshot, digest: Hash) -> io::Result<()> {
        write(
            &self.tree_file(digest),
            &bincode::serde::encode_to_vec(snapshot, encoding()).map_err(io::Error::other)?,
            true,
        )
    }

    /// Takes a snapshot. Only the files that have changed since the project's last one are read.
    pub fn take(&self, scan: Scan) -> Result<Taken> {
        let (held, latest_file) = (self.hold()?, self.latest_file(scan.root));
        let latest_digest = || fs::read_to_string(&latest_file).ok()?.parse::<Hash>().ok();
        let latest = latest_digest()
            .filter(|_| scan.follows.is_none())
            .and_then(|it| Some((it, self.load(it).ok()?)));
        let earlier = scan.follows.or(latest.as_ref().map(|(_, snapshot)| snapshot));
        let scanner = Scanner::new(self, &scan);
        let snapshot = scanner.run(&scan, earlier).map_err(|error| {
            let message = format!("no snapshot of {} can be taken: {error}", shown(scan.root));
            Error::failed(
                "no_snapshot",
                message,
                "Put what need not be kept in .gitignore, and check the room on the home's disk.",
            )
        })?;
        let is_same = earlier == Some(&snapshot);
        let digest = latest
            .as_ref()
            .filter(|_| is_same)
            .map_or_else(|| snapshot.digest(), |(digest, _)| *digest);
        let keep = || {
            if scanner.new_files.load(Relaxed) > SYNCED_SINGLY_MAX {
                os::machine::sync_file_system(&held)?;
            }
            // Reclaiming goes by the time of a snapshot's last use.
            let touch = || File::open(self.tree_file(digest))?.set_modified(SystemTime::now());
            if !is_same || touch().is_err() {
                self.write_tree(&snapshot, digest)?;
            }
            if latest_digest() == Some(digest) {
                Ok(())
            } else {
                write(&latest_file, digest.to_string().as_bytes(), false)
            }
        };
        if self.in_memory.is_none() {
            keep().map_err(|error| self.unusable(error))?;
        }
        Ok(Taken { snapshot, digest, new_bytes: scanner.new_bytes.load(Relaxed) })
    }
}

/// Nobody sees the file until it is whole.
fn write(file: &Path, bytes: &[u8], syncs: bool) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    let begin = || tempfile::NamedTempFile::new_in(folder);
    let mut new = begin().or_else(|_| fs::create_dir_all(folder).and_then(|()| begin()))?;
    new.write_all(bytes)?;
    if syncs {
        new.as_file().sync_data()?;
    }
    new.persist(file).map(drop).map_err(|failed| failed.error)
}
