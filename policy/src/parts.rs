//! Splits a call into the parts that are judged one by one. No rule has a say in this.

use checkrein_events::visible;

use crate::argument::{Argument, UNKNOWN};
use crate::surroundings::Lookups;
use crate::{ToolKind, ToolUse, path, shell};

pub(crate) const PATH_BYTES_MAX: usize = 4_096;
/// The bytes that may be examined for one call, so that no input makes judging slow.
const WORK_MAX: usize = 1 << 20;
/// Added for each thing that is examined, so that many tiny parts also use up [`WORK_MAX`].
const WORK_MIN: usize = 48;
/// Each names a file that is already open. Using one needs no rule of its own.
const DESCRIPTORS: [&str; 4] = ["/dev/stdin", "/dev/stdout", "/dev/stderr", shell::PIPE];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Kind(ToolKind),
    /// A write that removes the file.
    Delete,
}

impl Access {
    pub const READ: Self = Self::Kind(ToolKind::Read);
    pub const WRITE: Self = Self::Kind(ToolKind::Write);
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Part {
    /// The use of the tool, whatever it is used on. If it `is_whole`, the call has nothing else to be judged by.
    Tool {
        is_whole: bool,
    },
    Command(CommandPart),
    File(FilePart),
    /// Something whose value or effect is not worked out. No rule can allow it, but it hides no command.
    Unknown(String),
    /// Something that could be any command.
    Unclear(String),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CommandPart {
    /// All of it, with any assignments and wrappers in front.
    pub words: Vec<Argument>,
    /// Where the program is that those lead to.
    pub start: usize,
    /// Every place where a program may be.
    pub starts: Vec<usize>,
    pub has_assignment: bool,
    /// The words from `start` on, without options that change nothing but the folder.
    pub plain: Option<Vec<Argument>>,
    /// Other parts stand for all that it does, as with `sh -c`. A rule can still object to it.
    pub needs_no_rule: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct FilePart {
    pub access: Access,
    /// From `/`, with no `.` or `..`.
    pub path: String,
    /// It is a command's argument, so it may be no path at all.
    pub is_argument: bool,
    pub shape: Shape,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Name,
    /// A shell's wildcard whose matches are not known.
    Wildcard,
    /// The pattern of a search.
    Search,
}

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

pub(crate) fn usable_folder(folder: &str) -> bool {
    folder.starts_with('/') && folder.len() <= PATH_BYTES_MAX && !folder.contains(UNKNOWN)
}

pub(crate) fn split<'a>(call: &'a ToolUse, lookups: Lookups<'a>) -> Parts<'a> {
    let home = call.home.as_deref().filter(|it| usable_folder(it));
    let list = vec![Part::Tool { is_whole: false }];
    let mut parts = Parts {
        list,
        home,
        follows_variables: true,
        lookups,
        inputs: Vec::new(),
        writes_descriptor: false,
        work_left: WORK_MAX,
    };
    if !usable_folder(&call.root) || !usable_folder(&call.cwd) || call.tool.len() > PATH_BYTES_MAX {
        parts.unclear("a call without a usable tool name, project or working folder");
    }
    call.paths.iter().for_each(|path| parts.tool_path(call, path));
    match (&call.command, call.kind) {
        (Some(command), _) => shell::split(&mut parts, command, &call.cwd),
        (None, ToolKind::Shell) => parts.unclear("a shell call without a command"),
        (None, _) if !call.paths.is_empty() => {}
        (None, ToolKind::Read) => parts.tool_path(call, "."),
        (None, ToolKind::Write) => parts.unclear("a write without a path"),
        (None, _) => parts.list[0] = Part::Tool { is_whole: true },
    }
    // Linux opens the file behind `/dev/stdin` afresh, so `<FILE >/dev/stdin` overwrites it.
    if parts.writes_descriptor {
        for (folder, input) in std::mem::take(&mut parts.inputs) {
            parts.file(Access::WRITE, &folder, &input, false);
        }
    }
    parts
}

/// The start of `text`, made safe to show.
pub(crate) fn shown(text: &str) -> String {
    let end = text.char_indices().nth(120).map_or(text.len(), |(end, _)| end);
    let cut = if end < text.len() { "…" } else { "" };
    format!("{}{cut}", visible(&text[..end].replace(UNKNOWN, "$?")))
}

impl Parts<'_> {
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

    fn tool_path(&mut self, call: &ToolUse, path: &str) {
        let access = Access::Kind(call.kind);
        if path.contains(UNKNOWN) || path.len() > PATH_BYTES_MAX {
            return self.unclear(&format!("the path `{}`", shown(path)));
        }
        self.file(access, &call.cwd, &Argument::new(path), false);
        if call.kind == ToolKind::Read && path.contains(['*', '?', '[', '{']) {
            self.search(&call.cwd, path, false);
        }
    }

    /// Adds the pattern by which a search chooses its files.
    pub fn search(&mut self, cwd: &str, pattern: &str, is_argument: bool) {
        for pattern in shell::braces(pattern) {
            let Some(whole) = self.whole(cwd, &pattern) else { continue };
            let (access, path) = (Access::READ, path::plain(&whole));
            self.add(Part::File(FilePart { access, path, is_argument, shape: Shape::Search }));
        }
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

    fn file(&mut self, access: Access, cwd: &str, given: &Argument, is_argument: bool) {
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
