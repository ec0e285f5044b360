//! Saying what a cell kept from its command, and which line of the policy would give it.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::mounts::{Mount, Mounts};
use crate::project::Project;

/// What a cell sees of the machine's files.
#[derive(Debug, Clone)]
pub struct View {
    pub(crate) mounts: Mounts,
    pub(crate) project: Project,
    /// The user's home.
    pub(crate) home: PathBuf,
    /// Checkrein's home.
    pub(crate) hidden: Option<PathBuf>,
}

/// A file or folder that a command could not use because of its cell.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct KeptOut {
    /// Its path.
    pub path: String,
    /// The line of `[cell]` that would allow it, if any can.
    pub line: Option<String>,
}

impl View {
    /// Whether the cell is why `path` could not be read, or written if it `was_write`. It looks at the machine's files.
    pub fn kept_out(&self, path: &Path, was_write: bool) -> Option<KeptOut> {
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let (field, named) = match self.mounts.holder(path) {
            Some((Mount::Link(_), _)) => return None,
            Some((Mount::HiddenFile | Mount::HiddenFolder, rest)) => ("read", without(path, rest)),
            Some((Mount::Read(_), _)) if !was_write => return None,
            Some((Mount::Read(_), rest)) if self.project.holds(path) => {
                ("write", without(path, rest))
            }
            Some((Mount::Read(_), _)) | None if was_write => {
                ("write", path.ancestors().find(|it| exists(it))?)
            }
            _ if self.mounts.source(path).is_some_and(|it| exists(&it)) || !exists(path) => {
                return None;
            }
            // The folders that lead to a mount are there, though they look empty.
            _ if self.mounts.leads_on(path) => return None,
            _ => ("read", path),
        };
        Some(KeptOut { path: path.to_string_lossy().into_owned(), line: self.line(field, named) })
    }

    /// The project's files that are hidden or read-only, each with the file that covers it.
    pub(crate) fn covers(&self) -> Vec<(PathBuf, PathBuf)> {
        let covers = self.mounts.iter().filter_map(|(path, mount)| match mount {
            Mount::HiddenFile => Some((path.clone(), "/dev/null".into())),
            Mount::Read(source) if source == path => Some((path.clone(), path.clone())),
            _ => None,
        });
        covers.filter(|(path, _)| self.project.holds(path)).collect()
    }

    fn line(&self, field: &str, path: &Path) -> Option<String> {
        let is_fixed = self.home.starts_with(path)
            || self.hidden.as_ref().is_some_and(|it| path.starts_with(it))
            || path.iter().any(|name| name == ".git");
        let (field, path) = match (self.project.within(path), path.strip_prefix(&self.home)) {
            (Some(within), _) => ("show", within.into()),
            (None, Ok(within)) => (field, Path::new("~").join(within)),
            (None, Err(_)) => (field, path.into()),
        };
        (!is_fixed).then(|| format!("{field} = {}", json!([path.to_string_lossy()])))
    }
}

/// `path` up to where `rest` begins.
fn without<'a>(path: &'a Path, rest: &Path) -> &'a Path {
    path.ancestors().nth(rest.iter().count()).unwrap_or(path)
}
