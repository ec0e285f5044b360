//! Finding the file that a command's first word names.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The file that `program` stands for in `folder`. As in a shell, a file in `path` that cannot be run is passed over.
pub fn found_on_path(program: &OsStr, folder: &Path, path: Option<&OsStr>) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(folder.join(program).components().collect());
    }
    let can_run = |file: &PathBuf| {
        file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(path?).map(|it| folder.join(it).join(program)).find(can_run)
}
