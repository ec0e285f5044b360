//! The folder in which a command leaves what it could not tell the runtime.
//!
//! A stop-all and a launcher's report must not be lost because the runtime is frozen, or is not running. Each is a file
//! here until the runtime has recorded it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::path::{Path, PathBuf};

use checkrein_events::{Entropy, Hash, OsEntropy};

use crate::limits::NOTE_BYTES_MAX;

const STOP_ALL: &str = "stop-all";
const READER: &str = "reader";
const REPORT_PREFIX: &str = "session-";
const REPORTS_AT_ONCE: usize = 256;

/// What waits in a home for its runtime.
#[derive(Debug, Clone)]
pub struct Unanswered(PathBuf);

/// A launcher's word that none of its agent's processes is left.
pub(crate) struct LeftReport {
    pub token: Hash,
    pub evidence: String,
}

/// The start of a file, or nothing if it is no plain file. Reading a named pipe would never end.
fn text_of(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
    file.take(NOTE_BYTES_MAX as u64).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl Unanswered {
    /// The folder of the runtime that listens on `socket`.
    pub fn beside(socket: &Path) -> Self {
        Self(socket.with_file_name("unanswered"))
    }

    /// The folder of the runtime's sockets.
    pub(crate) fn sockets(&self) -> PathBuf {
        self.0.with_file_name("")
    }

    /// Makes the file appear whole. It is not synced, since a stalled disk may be why the runtime does not answer.
    fn leave(&self, name: &str, text: &str) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let draft = self.0.join(format!("draft-{:x}", u128::from_le_bytes(OsEntropy.bytes())));
        let mut file = File::create_new(&draft)?;
        // On a full disk an empty file can still be made, and a stop with no name is better than none.
        let _ = file.write_all(text.as_bytes());
        // Under `sudo`, what was made here would be closed to the runtime's own user.
        let owner = self.0.parent().map(fs::metadata).transpose()?.map(|run| run.uid());
        if owner != Some(file.metadata()?.uid()) {
            [&self.0, &draft].into_iter().try_for_each(|path| lchown(path, owner, None))?;
        }
        fs::rename(draft, self.0.join(name))
    }

    /// Notes that this process obeys what is left here. A daemon from release 0.1.0 does not.
    pub(crate) fn announce_reader(&self) -> io::Result<()> {
        self.leave(READER, &std::process::id().to_string())
    }

    /// Whether the process `pid` has said that it obeys what is left here.
    pub fn is_read_by(&self, pid: i32) -> bool {
        text_of(&self.0.join(READER)) == Some(pid.to_string())
    }

    /// The file that holds a stop-all.
    pub(crate) fn stop_all_file(&self) -> PathBuf {
        self.0.join(STOP_ALL)
    }

    /// Orders a stop-all in the name of `operator`. From now on the runtime sends nothing, even if it wakes at once.
    pub fn leave_stop_all(&self, operator: &str) -> io::Result<()> {
        self.leave(STOP_ALL, operator)
    }

    /// Makes the order outlast a power cut.
    pub fn sync_stop_all(&self) -> io::Result<()> {
        let folders = self.0.ancestors().take(2).map(Path::to_owned);
        [self.stop_all_file()]
            .into_iter()
            .chain(folders)
            .try_for_each(|it| File::open(it)?.sync_all())
    }

    /// Whether a stop-all waits to be recorded.
    pub fn has_stop_all(&self) -> bool {
        self.stop_all_file().exists()
    }

    /// Leaves a launcher's `evidence` that the session which has `token` has no process left.
    pub fn leave_report(&self, token: Hash, evidence: &str) -> io::Result<()> {
        self.leave(&format!("{REPORT_PREFIX}{token}"), evidence)
    }

    /// The operator who ordered the stop-all that waits, if one does.
    pub(crate) fn stop_all(&self) -> Option<String> {
        let name = || text_of(&self.stop_all_file()).filter(|name| !name.is_empty());
        self.has_stop_all().then(|| name().unwrap_or_else(|| "unknown".into()))
    }

    /// Removes the order, once the log or a shared store has it.
    pub fn remove_stop_all(&self) -> io::Result<()> {
        fs::remove_file(self.stop_all_file())
    }

    pub(crate) fn reports(&self) -> Vec<LeftReport> {
        let report = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let token = entry.file_name().to_str()?.strip_prefix(REPORT_PREFIX)?.parse().ok()?;
            Some(LeftReport { token, evidence: text_of(&entry.path())? })
        };
        fs::read_dir(&self.0)
            .into_iter()
            .flatten()
            .take(REPORTS_AT_ONCE)
            .filter_map(report)
            .collect()
    }

    pub(crate) fn remove_report(&self, token: Hash) {
        // One that stays is read again, and then changes nothing.
        let _ = fs::remove_file(self.0.join(format!("{REPORT_PREFIX}{token}")));
    }
}
