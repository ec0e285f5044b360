//! What a tool call would change in a file, as a difference for a terminal or a page to show.

use std::time::Duration;

use serde_json::{Map, Value};
use similar::{ChangeTag, TextDiff};

/// After this the difference is still true, though it may not be the shortest.
const COMPARING_TIME_MAX: Duration = Duration::from_millis(300);
const CONTEXT_LINES: usize = 3;
/// The names that clients give these arguments.
const OLD_TEXT: &[&str] = &["old_string", "oldString"];
const NEW_TEXT: &[&str] = &["new_string", "newString"];
const WHOLE_TEXT: &[&str] = &["content", "contents"];
const PATCH: &[&str] = &["command", "patchText"];

/// What is at the path that a call would write.
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only a terminal is beside the file"))]
pub(crate) enum OldFile {
    Absent,
    /// It is too large, is not text, cannot be opened, or may be on another machine.
    Unreadable,
    Text(String),
}

/// One line of what a call would change.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum EditLine {
    /// Our own words.
    Remark(String),
    Blank,
    /// A line of the file that is kept, removed or added.
    Changed(ChangeTag, String),
    /// A line of a patch that names a file.
    Header(String),
    /// Any other line of the agent's.
    Quoted(String),
    /// The arguments of one edit that say more than its two texts do.
    Arguments(Map<String, Value>),
}

fn remark(text: impl ToString) -> EditLine {
    EditLine::Remark(text.to_string())
}

fn changed(tag: ChangeTag, text: &str) -> EditLine {
    EditLine::Changed(tag, text.into())
}

/// The first of `names` that is text, taken out of `arguments`.
fn take_text(arguments: &mut Map<String, Value>, names: &[&str]) -> Option<String> {
    let name = names.iter().find(|name| arguments.get(**name).is_some_and(Value::is_string))?;
    arguments.remove(*name)?.as_str().map(Into::into)
}

/// Only a line feed ends a line, so that a carriage return shows as what it is.
fn lines_of(text: &str) -> Vec<&str> {
    if text.is_empty() { Vec::new() } else { text.split('\n').collect() }
}

/// The changes from `old` to `new`. With `context`, unchanged lines that are further than that from a change are left out.
fn difference(old: &str, new: &str, context: Option<usize>) -> (Vec<EditLine>, bool) {
    // A line end that both texts have is no news. One that only one has shows as an empty line.
    let ends = |text: &str| text.is_empty() || text.len() > 1 && text.ends_with('\n');
    let [old, new] = [old, new].map(|it| {
        lines_of(if ends(old) && ends(new) { it.strip_suffix('\n').unwrap_or(it) } else { it })
    });
    let diff = TextDiff::configure().timeout(COMPARING_TIME_MAX).diff_slices(&old, &new);
    let Some(context) = context else {
        return (diff.iter_all_changes().map(|it| changed(it.tag(), it.value())).collect(), true);
    };
    let (mut lines, mut new_lines_shown) = (Vec::new(), 0);
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        lines.push(remark(hunk.header()));
        lines.extend(hunk.iter_changes().map(|it| changed(it.tag(), it.value())));
        new_lines_shown += hunk.iter_changes().filter(|it| it.tag() != ChangeTag::Delete).count();
    }
    (lines, new_lines_shown == new.len())
}

fn replacement(arguments: &mut Map<String, Value>) -> Vec<EditLine> {
    let has = |names: &[&str]| {
        names.iter().any(|name| arguments.get(*name).is_some_and(Value::is_string))
    };
    if !has(OLD_TEXT) || !has(NEW_TEXT) {
        return Vec::new();
    }
    let [old, new] =
        [OLD_TEXT, NEW_TEXT].map(|names| take_text(arguments, names).unwrap_or_default());
    difference(&old, &new, None).0
}

fn whole_file(new: &str, old: OldFile) -> Vec<EditLine> {
    let (said, (mut lines, shows_all)) = match old {
        OldFile::Absent => ("A new file:", difference("", new, None)),
        OldFile::Unreadable => {
            ("This replaces whatever is there, which cannot be shown:", difference("", new, None))
        }
        OldFile::Text(old) if old == new => {
            ("The file already has this text.", (Vec::new(), false))
        }
        OldFile::Text(old) => {
            ("Compared with the file as it is now:", difference(&old, new, Some(CONTEXT_LINES)))
        }
    };
    lines.insert(0, remark(said));
    // The whole text is what is signed, and the file may change before it is written.
    if !shows_all {
        lines.extend([EditLine::Blank, remark("All that is written:")]);
        lines.extend(
            new.strip_suffix('\n').unwrap_or(new).split('\n').map(|it| EditLine::Quoted(it.into())),
        );
    }
    lines
}

fn patch_line(line: &str) -> EditLine {
    match line.split_at_checked(1) {
        // Codex takes a header for one even if it is indented.
        _ if line.trim_start().starts_with("*** ") => EditLine::Header(line.into()),
        Some(("+", text)) => changed(ChangeTag::Insert, text),
        Some(("-", text)) => changed(ChangeTag::Delete, text),
        Some((" ", text)) => changed(ChangeTag::Equal, text),
        _ => EditLine::Quoted(line.into()),
    }
}

/// The changes that `arguments` describe. Those that it shows are taken out, and the caller must show the rest.
pub(crate) fn take_from(
    arguments: &mut Map<String, Value>,
    old_file: impl FnOnce() -> OldFile,
) -> Vec<EditLine> {
    let mut lines = replacement(arguments);
    if let Some(edits) =
        arguments.get_mut("edits").and_then(Value::as_array_mut).map(std::mem::take)
    {
        arguments.remove("edits");
        let total = edits.len();
        for (edit, number) in edits.into_iter().zip(1..) {
            let mut edit = match edit {
                Value::Object(fields) => fields,
                other => Map::from_iter([("edit".into(), other)]),
            };
            lines.push(remark(format_args!("Edit {number} of {total}")));
            lines.extend(replacement(&mut edit));
            lines.push(EditLine::Arguments(edit));
        }
    }
    if let Some(new) = take_text(arguments, WHOLE_TEXT) {
        lines.extend(whole_file(&new, old_file()));
    }
    if let Some(patch) = take_text(arguments, PATCH) {
        lines.extend(patch.split_terminator('\n').map(patch_line));
    }
    lines
}
