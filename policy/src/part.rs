//! The pieces of a call that are judged one by one.

use crate::ToolKind;
use crate::argument::Argument;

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
