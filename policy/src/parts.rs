//! Gathers the parts of one call, within a limit on the work. No rule has a say in this.

use crate::argument::{Argument, PIPE, UNKNOWN, shown};
use crate::part::{Access, FilePart, Part, Shape};
use crate::path::{self, PATH_BYTES_MAX};
use crate::surroundings::Lookups;

/// The bytes that may be examined for one call, so that no input makes judging slow.
const WORK_MAX: usize = 1 << 20;
/// Added for each thing that is examined, so that many tiny parts also use up [`WORK_MAX`].
const WORK_MIN: usize = 48;
/// Each names a file that is already open. Using one needs no rule of its own.
const DESCRIPTORS: [&str; 4] = ["/dev/stdin", "/dev/stdout", "/dev/stderr", PIPE];

pub(crate) struct Parts<'a> {
    pub list: Vec<Part>,
    pub home: Option<&'a str>,
    /// False once the command line has done something after which no variable's value can be relied on.
    pub follows_variables: bool,
    pub lookups: Lookups<'a>,
    /// The folder and the name of each file that a redirect opens for reading.
    inputs: Vec<(String, Argument)>,
    writes_descriptor: bool,
    work_left: usize,
}

impl<'a> Parts<'a> {
    pub fn new(home: Option<&'a str>, lookups: Lookups<'a>) -> Self {
        Self {
            list: vec![Part::Tool { is_whole: false }],
            home,
            follows_variables: true,
            lookups,
            inputs: Vec::new(),
            writes_descriptor: false,
            work_left: WORK_MAX,
        }
    }

    /// Adds what can be told only once all the other parts are known.
    pub fn finish(mut self) -> Self {
        // Linux opens the file behind `/dev/stdin` afresh, so `<FILE >/dev/stdin` overwrites it.
        if self.writes_descriptor {
            for (folder, input) in std::mem::take(&mut self.inputs) {
                self.file(Access::WRITE, &folder, &input, false);
            }
        }
        self
    }

    /// Adds one of the patterns by which a search chooses its files. It has no braces left.
    pub fn search(&mut self, cwd: &str, pattern: &str, is_argument: bool) {
        let Some(whole) = self.whole(cwd, pattern) else { return };
        let (access, path) = (Access::READ, path::plain(&whole));
        self.add(Part::File(FilePart { access, path, is_argument, shape: Shape::Search }));
    }

    /// A part that has just been added is not added again, which saves most of the work on a long command line.
    pub fn add(&mut self, part: Part) {
        if !self.list.iter().rev().take(16).any(|known| *known == part) {
            self.list.push(part);
        }
    }

    pub fn unknown(&mut self, what: &str) {
        self.add(Part::Unknown(what.into()));
    }

    pub fn unclear(&mut self, what: &str) {
        self.add(Part::Unclear(what.into()));
    }

    /// Counts `bytes` against [`WORK_MAX`]. Once that is used up, this marks the call as unclear and returns false.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(bytes + WORK_MIN);
        if self.work_left == 0 {
            self.unclear("a call with so many parts");
        }
        self.work_left > 0
    }

    /// Adds a file that the shell itself opens.
    pub fn redirected(&mut self, access: Access, cwd: &str, target: &Argument) {
        if !target.is_known() || target.has_wildcard {
            self.unknown("a redirect without a plain target");
        }
        if ["/dev/tcp/", "/dev/udp/"].iter().any(|it| target.text.starts_with(it)) {
            self.unclear("a redirect to the network");
        }
        if access == Access::READ && self.spend(cwd.len() + target.text.len()) {
            self.inputs.push((cwd.into(), target.clone()));
        }
        self.file(access, cwd, target, false);
    }

    /// Adds a command's argument, which may or may not be a path.
    pub fn argument(&mut self, access: Access, cwd: &str, argument: &Argument) {
        self.file(access, cwd, argument, true);
    }

    pub fn file(&mut self, access: Access, cwd: &str, given: &Argument, is_argument: bool) {
        let is_descriptor = DESCRIPTORS.contains(&&*given.text);
        if (is_descriptor || given.text == "/dev/null") && access != Access::Delete {
            self.writes_descriptor |= is_descriptor && access == Access::WRITE;
            return;
        }
        let Some(whole) = self.whole(cwd, &given.text) else { return };
        let matches = given.has_wildcard.then(|| self.matches_of(&whole));
        let shape = if matches == Some(None) { Shape::Wildcard } else { Shape::Name };
        for name in [whole].into_iter().chain(matches.flatten().unwrap_or_default()) {
            if !self.spend(name.len()) {
                return;
            }
            // Removing a link leaves what it leads to.
            let follows_last = access != Access::Delete || name.ends_with(['/', '.']);
            let real = self.lookups.real(&name, follows_last);
            for path in [path::plain(&name)].into_iter().chain(real) {
                self.add(Part::File(FilePart { access, path, is_argument, shape }));
            }
        }
    }

    /// `path` from `/`. A `..` is kept, since after a link it leads elsewhere than it seems to.
    fn whole(&mut self, cwd: &str, path: &str) -> Option<String> {
        if path.len() > PATH_BYTES_MAX {
            self.unknown("an argument of over 4 KiB");
            return None;
        }
        let whole = match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                self.home.map(|home| format!("{home}{rest}"))
            }
            Some(rest) => {
                self.unknown(&format!("the path `{}`", shown(path)));
                Some(format!("/{UNKNOWN}/{}", rest.split_once('/').unwrap_or_default().1))
            }
            None if path.starts_with('/') => Some(path.into()),
            None if path.starts_with(UNKNOWN) => Some(format!("/{path}")),
            None => cwd.starts_with('/').then(|| format!("{cwd}/{path}")),
        };
        if whole.is_none() {
            self.unclear(&format!("the path `{}`", shown(path)));
        }
        whole.filter(|_| self.spend(0))
    }

    fn matches_of(&mut self, whole: &str) -> Option<Vec<String>> {
        // In zsh `**` descends, and in older shells `.*` matches `..`.
        let only_dots = |name: &str| {
            name.starts_with('.')
                && name.contains(['*', '?'])
                && name.chars().all(|it| ".*?".contains(it))
        };
        if whole.contains("**") || whole.split('/').any(only_dots) {
            self.unknown("a wildcard that can reach other folders");
        }
        self.lookups.matches(whole)
    }

    /// The paths that `pattern` matches in the folder `cwd`, if they are known.
    pub fn matches(&mut self, cwd: &str, pattern: &str) -> Option<Vec<String>> {
        let whole = self.whole(cwd, pattern)?;
        self.matches_of(&whole)
    }

    /// The folder that `cd target` leads to from `cwd`.
    pub fn folder(&mut self, cwd: &str, target: &Argument) -> Option<String> {
        if target.has_wildcard {
            self.unknown("a `cd` without one plain folder");
        }
        self.argument(Access::READ, cwd, target);
        let whole = self.whole(cwd, &target.text)?;
        // The shell goes back by name, and other programs by where the link leads.
        if whole.contains("..") && self.lookups.real(&whole, true).is_some() {
            self.unknown("a `cd` that climbs out of a link");
        }
        Some(path::plain(&whole))
    }

    pub fn is_other_repository(&mut self, folder: &str) -> bool {
        self.lookups.is_other_repository(folder)
    }
}
