//! What a session changed in its project, as a page and a script are given it.

use checkrein_events::Hash;
use schemars::JsonSchema;
use serde::Serialize;

/// What a session changed in its project.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Changes {
    /// The first 200 of them.
    pub files: Vec<FileChange>,
    /// How many there are.
    pub total: usize,
    /// How many an undo of all would put back.
    pub to_undo: usize,
    /// The digest of that undo, once the session is over.
    pub digest: Option<Hash>,
    /// Whether the session has no last snapshot, so that its first is compared with the project as it is.
    pub is_as_of_now: bool,
}

/// One changed file.
#[derive(Serialize, JsonSchema)]
pub(crate) struct FileChange {
    /// From the project's folder.
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub change: &'static str,
    /// Its difference, unless there is no room for that.
    pub patch: Option<String>,
    /// Whether it can be undone.
    pub undoing: Undoing,
}

/// Whether one file's change can be undone.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "state", rename_all = "kebab-case")]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the binary has snapshots"))]
pub(crate) enum Undoing {
    /// The session is not over.
    NotYet,
    /// It can.
    Possible {
        /// The digest of undoing it alone.
        digest: Hash,
    },
    /// It can, but that would lose something else.
    Overwrites {
        /// What would be lost.
        reason: String,
        /// The digest of undoing it alone.
        digest: Hash,
        /// What that would do to the file as it is now.
        patch: String,
    },
    /// The file is as it was before the session.
    Done,
    /// It cannot.
    Left {
        /// Why not.
        reason: String,
    },
}
