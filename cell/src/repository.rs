//! A git repository's folders, read from its files. Running git for this would cost more than the rest of a start.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

const WORKTREES_MAX: usize = 64;

/// The repository that a folder is in.
#[derive(Debug, Clone, PartialEq)]
pub struct Repository {
    /// The top of that folder's worktree.
    pub top: PathBuf,
    /// The folder that all its worktrees share.
    pub shared: PathBuf,
}

/// The start of a small file, or `None` if it is anything else. Opening a pipe would wait for ever.
pub(crate) fn small_text(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    file.is_file()
        .then(|| fs::File::open(file).ok())??
        .take(1 << 20)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The path in one of git's small files, which may be relative to the file's folder.
fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    file.parent()?
        .join(small_text(file)?.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']))
        .canonicalize()
        .ok()
}

impl Repository {
    /// The one that `folder` is in.
    pub fn around(folder: &Path) -> Option<Self> {
        Self::at(folder.ancestors().find(|it| it.join(".git").exists())?)
    }

    /// The one that has a worktree at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let entry = top.join(".git");
        let own = path_in(&entry, "gitdir: ").or_else(|| entry.canonicalize().ok())?;
        Some(Self { top: top.into(), shared: Self::shared_by(&own).unwrap_or(own) })
    }

    /// Whether git's folder is really this worktree's. An agent could have written a `.git` that names any folder.
    pub(crate) fn is_own(&self) -> bool {
        let entry = self.top.join(".git");
        let Some(own) = path_in(&entry, "gitdir: ").filter(|it| *it != self.shared) else {
            let settings = small_text(&self.shared.join("config")).unwrap_or_default();
            // A submodule's folder names its worktree.
            let named = settings.lines().filter_map(|it| it.trim().strip_prefix("worktree = "));
            return self.shared.starts_with(&self.top)
                || named
                    .filter_map(|it| self.shared.join(it).canonicalize().ok())
                    .any(|it| it == self.top);
        };
        own.parent() == Some(&self.shared.join("worktrees"))
            && path_in(&own.join("gitdir"), "") == Some(entry)
    }

    /// The shared folder that a linked worktree's `own` folder names.
    pub(crate) fn shared_by(own: &Path) -> Option<PathBuf> {
        path_in(&own.join("commondir"), "")
    }

    pub(crate) fn index_of(top: &Path) -> Option<PathBuf> {
        let entry = top.join(".git");
        Some(path_in(&entry, "gitdir: ").or_else(|| entry.canonicalize().ok())?.join("index"))
    }

    /// The folder of each linked worktree, as git has it listed.
    pub(crate) fn listed_worktrees(&self) -> impl Iterator<Item = PathBuf> {
        let listed = fs::read_dir(self.shared.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .take(WORKTREES_MAX);
        listed.filter_map(|it| {
            Some(
                it.path()
                    .join(small_text(&it.path().join("gitdir"))?.trim_end_matches(['\r', '\n']))
                    .parent()?
                    .into(),
            )
        })
    }

    /// The top of each worktree, the main one first.
    ///
    /// A linked one counts only if it names the repository in turn, since an agent could list any folder.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let main =
            self.shared.parent().filter(|_| self.shared.ends_with(".git")).map(Path::to_owned);
        let linked = self.listed_worktrees().filter_map(|it| it.canonicalize().ok());
        let mut linked = Vec::from_iter(
            linked.filter(|top| Self::at(top).is_some_and(|it| it.shared == self.shared)),
        );
        linked.sort_unstable();
        let mut tops = Vec::new();
        for folder in main.into_iter().chain([self.top.clone()]).chain(linked) {
            if !tops.contains(&folder) {
                tops.push(folder);
            }
        }
        tops
    }

    /// The repository's own list of what to ignore.
    pub fn excludes(&self) -> String {
        small_text(&self.shared.join("info/exclude")).unwrap_or_default()
    }
}
