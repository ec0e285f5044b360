//! The project of a cell: the folders that it can write, and what in them it must leave alone.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_events::os::machine::CLOCK_TICK;
use checkrein_events::{Error, Result};
use checkrein_policy::CellRules;

use crate::guarded::Guarded;
use crate::{Repository, git, shown};

/// Whether `folder` can be a project. The user's `home`, what is above it and the shared temporary folders hold too much else.
pub fn is_project(folder: &Path, home: &Path) -> bool {
    folder.parent().is_some()
        && !home.starts_with(folder)
        && !["/tmp", "/var/tmp"].map(Path::new).contains(&folder)
}

#[derive(Debug, Clone)]
pub(crate) struct Project {
    /// The top of each worktree, the main one first.
    pub tops: Vec<PathBuf>,
    /// Git's own folder may be in none of them.
    pub repository: Option<Repository>,
}

impl Project {
    /// `folder` if it `is_alone`, and otherwise all of the repository that it is in.
    pub fn of(folder: &Path, is_alone: bool, home: &Path) -> Result<Self> {
        if !is_project(folder, home) {
            return Err(Error::input(
                "no_project",
                format!("{} is no project, and a cell could write all of it", shown(folder)),
                "Change to the project's folder, or run with no cell: --preset guarded",
            ));
        }
        // Someone who keeps their whole home in a repository does not mean it as their project.
        let repository = Repository::around(folder)
            .filter(|it| is_project(&it.top, home) && it.is_own() && !is_alone);
        let mut tops = repository.as_ref().map_or(vec![folder.into()], Repository::worktrees);
        tops.retain(|it| is_project(it, home));
        Ok(Self { tops, repository })
    }

    /// Each folder that the cell can write.
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.tops.iter().chain(self.repository.iter().map(|it| &it.shared))
    }

    pub fn holds(&self, path: &Path) -> bool {
        self.folders().any(|top| path.starts_with(top))
    }

    /// `path` from the top of its worktree.
    pub fn within<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.tops
            .iter()
            .filter_map(|top| path.strip_prefix(top).ok())
            .min_by_key(|it| it.as_os_str().len())
    }

    /// `here` is where the command starts, and `skipped` is not looked into.
    pub fn search(
        &self,
        here: &Path,
        rules: &CellRules,
        skipped: Option<&Path>,
    ) -> Result<Guarded> {
        let mut guarded = Guarded::search(&self.tops, here, rules, skipped)?;
        // A bare repository's folder, or a submodule's, is in none of its worktrees.
        if let Some(repository) = Repository::at(&self.tops[0]).filter(Repository::is_own) {
            guarded.add_git_folder(&repository.shared, &repository.top, 0);
        }
        Ok(guarded)
    }

    /// What can run by itself outside, and has come or changed since `earlier` was found at the time `began`.
    pub fn newly_runnable(
        &self,
        now: &Guarded,
        earlier: &Guarded,
        began: SystemTime,
    ) -> Vec<PathBuf> {
        let is_fresh = |path: &Path| {
            let changed = path
                .symlink_metadata()
                .map(|it| Duration::new(it.ctime().max(0) as u64, it.ctime_nsec() as u32));
            changed.is_ok_and(|it| SystemTime::UNIX_EPOCH + it + CLOCK_TICK >= began)
        };
        let mut found = now.newly_runnable(earlier);
        for top in &self.tops {
            // Some folders are not searched. Git would enter a repository in one of those only if its index named it.
            if Repository::index_of(top).is_some_and(|it| is_fresh(&it)) {
                let nested =
                    git::nested(top).into_iter().filter(|it| !now.repositories.contains(it));
                found.extend(nested.map(|it| it.join(".git")).filter(|it| is_fresh(it)));
            }
        }
        // A new worktree of this very repository runs nothing of its own.
        let is_ours = |it: &Repository| {
            it.is_own() && self.repository.as_ref().is_some_and(|own| own.shared == it.shared)
        };
        for worktree in now.repositories.iter().filter(|it| {
            !self.tops.contains(it) && Repository::at(it).is_some_and(|it| is_ours(&it))
        }) {
            found.remove(&worktree.join(".git"));
        }
        Vec::from_iter(found)
    }
}
