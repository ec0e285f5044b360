//! The lines that an operator has typed, kept in the home.

use std::fs::{OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use checkrein_events::visible;
use reedline::{FileBackedHistory, History as _, HistoryItem, SearchDirection, SearchQuery};

use crate::Home;
use crate::render::note;

const LINES_MAX: usize = 1_000;
/// A longer line is run, and not kept.
const LINE_BYTES_MAX: usize = 4 << 10;
/// The shell never writes this much, so a larger file is not read.
const FILE_BYTES_MAX: u64 = 8 << 20;

/// The file, unless there is none that can be used. The editor has a copy in memory, which takes any line.
pub(super) struct History(Option<PathBuf>);

/// Opened for each use, so that a file which was deleted meanwhile comes back private.
fn private(path: &Path) -> io::Result<FileBackedHistory> {
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    if file.metadata()?.len() > FILE_BYTES_MAX {
        return Err(io::Error::other(format!("it is larger than {} MiB", FILE_BYTES_MAX >> 20)));
    }
    FileBackedHistory::with_file(LINES_MAX, path.into()).map_err(io::Error::other)
}

impl History {
    pub fn open(home: Option<&Home>) -> Self {
        let path = home.map(|home| home.path().join("history"));
        Self(path.filter(|path| {
            let complain = |error: &io::Error| {
                let path = path.to_string_lossy();
                note(&format!(
                    "History is not kept, since {} cannot be used: {error}",
                    visible(&path)
                ));
            };
            private(path).inspect_err(complain).is_ok()
        }))
    }

    pub fn recalled(&self) -> FileBackedHistory {
        let everything = SearchQuery::everything(SearchDirection::Forward, None);
        let kept = self.0.as_deref().and_then(|path| private(path).ok()?.search(everything).ok());
        let mut copy = FileBackedHistory::new(LINES_MAX).unwrap_or_default();
        for item in kept.into_iter().flatten() {
            let _ = copy.save(item);
        }
        copy
    }

    /// A full disk loses the line, and must not keep it from running: it may be a stop.
    pub fn keep(&self, text: &str) {
        let wanted = |line: &&str| !line.starts_with(' ') && line.len() <= LINE_BYTES_MAX;
        if let Some(Ok(mut file)) = self.0.as_deref().map(private) {
            for line in text.lines().filter(wanted) {
                let _ = file.save(HistoryItem::from_command_line(line));
            }
            let _ = file.sync();
        }
    }
}
