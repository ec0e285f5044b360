//! What a cell sees, as a list of mounts. Nothing here looks at a file.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What is at one path in the cell.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Mount {
    /// This file or folder of the machine's, to read.
    Read(PathBuf),
    /// Likewise, to write too.
    Write(PathBuf),
    /// A link with this target.
    Link(PathBuf),
    /// A file that cannot be opened.
    HiddenFile,
    /// An empty folder that cannot be written.
    HiddenFolder,
}

/// Each mount by its path. They sort so that a folder comes before what is in it, which is the order to make them in.
#[derive(Debug, Default, Clone)]
pub(crate) struct Mounts(BTreeMap<PathBuf, Mount>);

impl Mounts {
    /// It replaces any earlier mount at the same path.
    pub fn put(&mut self, path: impl Into<PathBuf>, mount: Mount) {
        self.0.insert(path.into(), mount);
    }

    /// The mount that `path` lies in or is, with the rest of the path.
    pub fn holder<'a>(&self, path: &'a Path) -> Option<(&Mount, &'a Path)> {
        path.ancestors().find_map(|at| Some((self.0.get(at)?, path.strip_prefix(at).ok()?)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&PathBuf, &Mount)> {
        self.0.iter()
    }

    /// Whether a mount lies beneath `path`.
    pub fn leads_on(&self, path: &Path) -> bool {
        self.0.keys().any(|it| it.starts_with(path))
    }

    /// The machine's file that the cell sees at `path`.
    pub fn source(&self, path: &Path) -> Option<PathBuf> {
        match self.holder(path)? {
            (Mount::Read(source) | Mount::Write(source), rest) => {
                Some(source.components().chain(rest.components()).collect())
            }
            _ => None,
        }
    }

    /// Shows `path` to read, unless it is shown already. Its links lead to `real`.
    pub fn show(&mut self, path: &Path, real: &Path) {
        let is_linked = matches!(self.holder(path), Some((Mount::Link(_), _)));
        if !is_linked
            && self
                .source(path)
                .is_none_or(|it| it != path && it != real && !self.is_machines(path))
        {
            self.put(path, Mount::Read(real.into()));
        }
    }

    fn is_machines(&self, path: &Path) -> bool {
        matches!(self.holder(path), Some((Mount::Read(_), _)))
    }

    /// Makes the machine's `path` read-only, if the cell can write it.
    pub fn protect(&mut self, path: &Path) {
        if matches!(self.holder(path), Some((Mount::Write(_), _)))
            && self.source(path).as_deref() == Some(path)
        {
            self.put(path, Mount::Read(path.into()));
            self.pin(path);
        }
    }

    /// Keeps the mount that holds `path` in its place, and gives the folders that must exist for that.
    ///
    /// Renaming a folder above it would free its name, so each of those becomes a mount too, which cannot be renamed.
    pub fn pin(&mut self, path: &Path) -> Vec<PathBuf> {
        let is_loose = |folder: &&Path| matches!(self.holder(folder), Some((Mount::Write(_), rest)) if rest != Path::new(""));
        let loose = path
            .ancestors()
            .skip_while(|it| !self.0.contains_key(*it))
            .skip(1)
            .take_while(is_loose);
        let loose = Vec::from_iter(loose.filter_map(|folder| Some((folder, self.source(folder)?))));
        loose.iter().for_each(|(folder, source)| self.put(folder, Mount::Write(source.clone())));
        loose.into_iter().map(|(_, source)| source).collect()
    }

    /// Hides the machine's `real` file or folder, wherever the cell would see it.
    pub fn hide(&mut self, real: &Path, is_folder: bool) {
        let hidden = if is_folder { Mount::HiddenFolder } else { Mount::HiddenFile };
        let seen_at = |(at, mount): (&PathBuf, &Mount)| match mount {
            Mount::Read(source) | Mount::Write(source) => {
                Some(at.components().chain(real.strip_prefix(source).ok()?.components()).collect())
            }
            _ => None,
        };
        let places: Vec<PathBuf> = self.0.iter().filter_map(seen_at).collect();
        for place in places {
            if self.source(&place).as_deref() == Some(real) {
                self.put(place, hidden.clone());
            }
        }
    }

    /// The machine's files and folders that are shown at their own paths, and whether each can be written.
    pub fn shared(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.0.iter().filter_map(|(path, mount)| match mount {
            Mount::Read(source) if source == path => Some((&**path, false)),
            Mount::Write(source) if source == path => Some((&**path, true)),
            _ => None,
        })
    }

    /// The options that have bubblewrap make them.
    pub fn arguments(&self) -> Vec<OsString> {
        let mut words: Vec<&Path> = Vec::new();
        for (path, mount) in &self.0 {
            match mount {
                Mount::Read(source) => words.extend(["--ro-bind".as_ref(), &**source, path]),
                Mount::Write(source) => words.extend(["--bind".as_ref(), &**source, path]),
                Mount::Link(target) => words.extend(["--symlink".as_ref(), &**target, path]),
                // Devices do not work on such a mount, so opening it fails.
                Mount::HiddenFile => {
                    words.extend(["--ro-bind".as_ref(), "/dev/null".as_ref(), &**path])
                }
                Mount::HiddenFolder => words.extend(["--tmpfs".as_ref(), &**path]),
            }
        }
        // This comes last, since what is mounted inside them needs a folder made for it.
        let closed = self
            .0
            .iter()
            .filter(|(_, mount)| **mount == Mount::HiddenFolder)
            .map(|(path, _)| &**path);
        words.extend(closed.chain(["/".as_ref()]).flat_map(|path| ["--remount-ro".as_ref(), path]));
        words.into_iter().map(Into::into).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(mounts: &Mounts) -> String {
        mounts.arguments().join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn each_folder_above_a_protected_file_is_a_mount() {
        let mut mounts = Mounts::default();
        mounts.put("/app", Mount::Write("/app".into()));
        ["/app/web/.git/config", "/elsewhere/a"].iter().for_each(|it| mounts.protect(it.as_ref()));
        let expected = "--bind /app /app --bind /app/web /app/web --bind /app/web/.git /app/web/.git \
            --ro-bind /app/web/.git/config /app/web/.git/config --remount-ro /";
        assert_eq!(line(&mounts), expected);
    }

    #[test]
    fn a_folder_is_hidden_under_each_name_that_shows_it_and_nowhere_else() {
        let mut mounts = Mounts::default();
        mounts.put("/home", Mount::Write("/scratch".into()));
        ["/home/notes", "/link"].iter().for_each(|it| mounts.show(it.as_ref(), "/data".as_ref()));
        mounts.show("/link/inner".as_ref(), "/data/inner".as_ref());
        ["/data/keys", "/home/keys"].iter().for_each(|it| mounts.hide(it.as_ref(), true));
        let expected = "--bind /scratch /home --ro-bind /data /home/notes --tmpfs /home/notes/keys --ro-bind /data /link --tmpfs /link/keys \
            --remount-ro /home/notes/keys --remount-ro /link/keys --remount-ro /";
        assert_eq!(line(&mounts), expected);
    }
}
