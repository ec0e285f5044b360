//! Paths, taken by name alone.

use crate::argument::UNKNOWN;

pub(crate) const PATH_BYTES_MAX: usize = 4_096;

/// The names that lead from `/` to a file, with no `.` or `..` left.
pub(crate) type Names<'a> = Vec<&'a str>;

pub(crate) fn names(path: &str) -> Names<'_> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names
}

/// An absolute `path` with no `.` or `..` left.
pub(crate) fn plain(path: &str) -> String {
    format!("/{}", names(path).join("/"))
}

pub(crate) fn usable_folder(folder: &str) -> bool {
    folder.starts_with('/') && folder.len() <= PATH_BYTES_MAX && !folder.contains(UNKNOWN)
}
