//! Finding what in a project is to be hidden, and what is to be kept from changing.
//!
//! Secret and protected names are found when the cell starts, and not inside `node_modules`, `target`, `vendor` and the
//! like. A start is refused with over 2,000,000 files, or with over 1,000 to hide or protect. Each folder above a
//! protected file is a mount of its own, or renaming that folder would free the name.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use checkrein_events::Result;
use checkrein_policy::CellRules;

use crate::repository::small_text;
use crate::{Repository, shown, unmade};

/// Other people's files are in these, and there are too many to look through at each start.
const NOT_SEARCHED: [&str; 8] = [
    ".venv",
    "__pycache__",
    "node_modules",
    "site-packages",
    "target",
    "testdata",
    "vendor",
    "venv",
];
const ENTRIES_MAX: usize = 2_000_000;
/// Each takes a mount or more, and bubblewrap takes only so many arguments.
const FOUND_MAX: usize = 1_000;
const MODULES_DEPTH_MAX: usize = 16;

/// What a search of a project found. Each path is whole.
#[derive(Debug, Default, Clone, PartialEq)]
pub(crate) struct Guarded {
    pub secrets: BTreeSet<PathBuf>,
    /// A socket can be connected to even if it cannot be written.
    pub sockets: BTreeSet<PathBuf>,
    pub protected: BTreeSet<PathBuf>,
    /// The folders that have a `.git`.
    pub repositories: BTreeSet<PathBuf>,
    /// The folders that git could take for repositories themselves.
    bare: BTreeSet<PathBuf>,
    /// Each of git's files of settings, with those of its lines that could make git run something.
    settings: BTreeSet<(PathBuf, Vec<String>)>,
    /// Those of the protected files that lead git nowhere else, as they are now.
    harmless: BTreeSet<PathBuf>,
    /// The protected names that are links. No mount can hold one in place, so each is kept with its target to compare.
    pub links: BTreeSet<(PathBuf, PathBuf)>,
    /// The protected names that must not come to exist. Each has the text of the file that keeps its place, or none if any placeholder will do.
    pub absent: BTreeSet<(PathBuf, Option<&'static str>)>,
}

/// Whether a line of git's settings is more than one that says where a remote or a branch is.
fn could_run(line: &str) -> bool {
    let name = line.split('=').next().unwrap_or_default().trim();
    let is_heading = name.starts_with('[') && line.trim_end().ends_with(']') && !line.contains('=');
    !is_heading
        && (line.contains("::")
            || !["fetch", "merge", "remote", "url", "vscode-merge-base"].contains(&name))
}

impl Guarded {
    /// `tops` are the folders that can be written, and `here` is where the agent starts. `skipped` is not looked into.
    pub fn search(
        tops: &[PathBuf],
        here: &Path,
        rules: &CellRules,
        skipped: Option<&Path>,
    ) -> Result<Self> {
        let (mut found, mut entries) = (Self::default(), 0);
        for top in tops {
            let mut folders = vec![(top.clone(), String::new(), false)];
            while let Some((folder, within, is_protected)) = folders.pop() {
                for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                    let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else { continue };
                    let (name, path) = (name.to_string_lossy(), || entry.path());
                    let within = format!("{within}{name}");
                    let protects = !is_protected && rules.protects(&within);
                    entries += 1;
                    // What a protected link leads to runs as if it were there.
                    if protects || is_protected && kind.is_symlink() {
                        found.add_protected(path());
                    }
                    match () {
                        () if name == ".git" => found.add_git(&path(), &folder),
                        () if name == "HEAD" && folder.join("config").is_file() => {
                            _ = found.bare.insert(folder.clone())
                        }
                        () if kind.is_socket() && !protects => _ = found.sockets.insert(path()),
                        // A folder with such a name is more often a Python environment than a secret.
                        () if rules.hides(&within) && !path().join("pyvenv.cfg").exists() => {
                            found.secrets.extend(path().canonicalize())
                        }
                        () if !kind.is_dir() || NOT_SEARCHED.contains(&&*name) => {}
                        () if tops.contains(&path()) || skipped == Some(&path()) => {}
                        () => folders.push((path(), within + "/", is_protected || protects)),
                    }
                }
                if entries > ENTRIES_MAX
                    || found.secrets.len() + found.sockets.len() + found.protected.len() > FOUND_MAX
                {
                    let why = format!(
                        "{} has over {ENTRIES_MAX} files, or over {FOUND_MAX} to hide or protect",
                        shown(top)
                    );
                    return Err(unmade(
                        why,
                        "Start in a smaller project, or narrow `hide` and `protect` in the policy's [cell].",
                    ));
                }
            }
        }
        // Clients and editors look for these only in the folder that they are opened in.
        for folder in tops.iter().map(PathBuf::as_path).chain([here]) {
            let named =
                rules.protect.iter().filter(|it| !it.contains(['*', '/']) && rules.protects(it));
            named.for_each(|name| found.add_needed(folder.join(name), None));
        }
        Ok(found)
    }

    fn add_protected(&mut self, path: PathBuf) {
        if let Ok(target) = fs::read_link(&path) {
            let whole = path.with_file_name(&target);
            self.links.insert((path.clone(), target));
            if fs::symlink_metadata(&whole).is_err() {
                self.add_needed(whole, None);
            }
        }
        self.protected.extend(path.canonicalize());
    }

    /// Protects `path`, or else keeps its place, or that of the first folder on the way to it that is missing.
    fn add_needed(&mut self, path: PathBuf, text: Option<&'static str>) {
        let Some(missing) =
            path.ancestors().take_while(|it| fs::symlink_metadata(it).is_err()).last()
        else {
            return self.add_protected(path);
        };
        let real = missing.parent().and_then(|it| it.canonicalize().ok()).zip(missing.file_name());
        self.absent.extend(
            real.map(|(folder, name)| (folder.join(name), text.filter(|_| missing == path))),
        );
    }

    /// `entry` is the `.git` in `top`.
    fn add_git(&mut self, entry: &Path, top: &Path) {
        self.repositories.insert(top.into());
        match entry.is_dir() {
            true => self.add_git_folder(entry, top, 0),
            false => self.add_protected(entry.into()),
        }
        self.links.extend(fs::read_link(entry).map(|target| (entry.into(), target)));
    }

    /// Protects what git would run, and each file that could send it to other settings.
    pub fn add_git_folder(&mut self, folder: &Path, top: &Path, depth: usize) {
        let Ok(folder) = folder.canonicalize() else { return };
        let settings = small_text(&folder.join("config")).unwrap_or_default();
        self.add_needed(folder.join("config"), Some(""));
        self.add_needed(folder.join("hooks"), None);
        // With this text it names its own folder, and so changes nothing.
        self.add_needed(folder.join("commondir"), Some("./"));
        let inner = |name| {
            fs::read_dir(folder.join(name)).into_iter().flatten().flatten().map(|it| it.path())
        };
        inner("hooks").filter(|it| it.is_symlink()).for_each(|it| self.add_protected(it));
        self.settings.insert((
            folder.join("config"),
            settings.lines().filter(|it| could_run(it)).map(Into::into).collect(),
        ));
        for worktree in inner("worktrees") {
            if Repository::shared_by(&worktree).as_ref() == Some(&folder) {
                self.harmless.extend(["commondir", "gitdir"].map(|name| worktree.join(name)));
            }
            ["commondir", "gitdir"].iter().for_each(|name| self.add_protected(worktree.join(name)));
        }
        if settings.to_ascii_lowercase().contains("worktreeconfig") {
            inner("worktrees")
                .chain([folder.clone()])
                .for_each(|it| self.add_needed(it.join("config.worktree"), Some("")));
        }
        for (name, value) in settings.lines().filter_map(|line| line.split_once('=')) {
            let value = value.trim().trim_matches('"');
            match &*name.trim().to_ascii_lowercase() {
                "hookspath" if !value.starts_with('~') => self.add_needed(top.join(value), None),
                "path" if !value.starts_with('~') => self.add_needed(folder.join(value), Some("")),
                // A submodule may be in a folder that is not searched.
                "worktree" if depth > 0 => self.add_protected(folder.join(value).join(".git")),
                _ => {}
            }
        }
        // A submodule's name can have slashes, so its folder can lie at any depth.
        let mut modules = Vec::from_iter(inner("modules").map(|it| (it, depth + 1)));
        while let Some((module, depth)) =
            modules.pop().filter(|(_, depth)| *depth < MODULES_DEPTH_MAX)
        {
            match module.join("HEAD").exists() {
                true => self.add_git_folder(&module, top, depth),
                false => modules.extend(
                    fs::read_dir(module)
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|it| (it.path(), depth + 1)),
                ),
            }
        }
    }

    /// What runs by itself and has appeared since `earlier`, where nothing could keep its place.
    pub fn newly_runnable(&self, earlier: &Self) -> BTreeSet<PathBuf> {
        let was_kept = |path: &PathBuf| earlier.absent.iter().any(|(it, _)| it == path);
        let relinked = earlier.links.symmetric_difference(&self.links).map(|(link, _)| link);
        let new = self
            .protected
            .difference(&earlier.protected)
            .chain(relinked)
            .filter(|it| !was_kept(it) && !self.harmless.contains(*it));
        let changed = self
            .settings
            .difference(&earlier.settings)
            .map(|(file, _)| file)
            .filter(|it| earlier.protected.contains(*it));
        // A new repository is named once, and not by each of its files.
        let whole = |path: &PathBuf| match path.parent().filter(|it| it.ends_with(".git")) {
            Some(folder) => folder.into(),
            None => path.clone(),
        };
        let bare = self.bare.difference(&earlier.bare).map(|it| it.join("config"));
        new.map(whole).chain(changed.cloned()).chain(bare).collect()
    }
}
