//! What only the runtime could tell us, kept in the account's folder: its names for our conversations, and the spend.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use checkrein_events::{Error, MissionId, Name, ReceiptId, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::environment::Places;
use crate::process::off_thread;

/// Where a prompt went.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Submission {
    /// The runtime's name for the conversation.
    pub session: String,
    pub places: Places,
}

pub(super) struct Ledger(PathBuf);

pub(super) fn unusable(path: &Path, error: &io::Error) -> Error {
    let message = format!("{} cannot be used: {error}", path.display());
    Error::unavailable("home_unusable", message, "Check its permissions and the room on its disk.")
}

impl Ledger {
    pub async fn open(folder: PathBuf) -> Result<Self> {
        off_thread(move || {
            let parts = ["conversations", "missions", "turns", "empty"];
            let made = parts.iter().try_for_each(|part| fs::create_dir_all(folder.join(part)));
            made.and_then(|()| File::open(&folder)?.sync_all())
                .map_err(|error| unusable(&folder, &error))?;
            Ok(Self(folder))
        })
        .await
    }

    /// A folder for the runtime to work in.
    pub fn empty_folder(&self) -> String {
        self.0.join("empty").to_string_lossy().into_owned()
    }

    /// Where a dialect may keep files for the length of one turn.
    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch")
    }

    /// Holds the runtime's name for it.
    pub fn conversation(&self, name: &Name) -> PathBuf {
        self.0.join("conversations").join(name.as_str())
    }

    /// Holds its [`Spend`](super::usage::Spend).
    pub fn mission(&self, mission: MissionId) -> PathBuf {
        self.0.join(format!("missions/{mission}"))
    }

    /// Holds its [`Submission`].
    pub fn turn(&self, turn: ReceiptId) -> PathBuf {
        self.0.join(format!("turns/{turn}"))
    }

    pub fn report_file(&self, turn: ReceiptId) -> PathBuf {
        self.turn(turn).with_extension("will")
    }
}

pub(super) async fn read<T: DeserializeOwned + Send + 'static>(path: PathBuf) -> Result<Option<T>> {
    off_thread(move || {
        match fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.map(Some).map_err(|error| unusable(&path, &error)),
        }
    })
    .await
}

/// Replaces the file as a whole, and durably.
pub(super) async fn write(path: PathBuf, value: impl Serialize + Send + 'static) -> Result<()> {
    let replace = move |path: &Path| {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        fs::write(file.path(), serde_json::to_vec(&value)?)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    off_thread(move || replace(&path).map_err(|error| unusable(&path, &error))).await
}
