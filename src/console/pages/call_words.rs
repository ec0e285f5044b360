//! How a tool call and a difference between files are put on a page.

use checkrein_projections::view::ToolCallView;
use serde_json::{Map, Value};
use similar::ChangeTag;

use super::words::{GONE, Text};
use crate::edits::{self, EditLine, OldFile};

/// An element for each of many thousands of lines would take a browser seconds.
const LINES_APART_MAX: usize = 200;

/// One line of a difference. Its class gives it its mark and its colour.
pub(super) struct DiffLine {
    pub class: &'static str,
    pub text: String,
}

/// All that a call asks for, in the order in which a person needs it.
pub(super) struct Request {
    pub paths: Vec<String>,
    pub diff: Vec<DiffLine>,
    /// Each other argument by name, with text as it would read in a file.
    pub arguments: Vec<(String, String)>,
}

fn named(arguments: Map<String, Value>) -> Vec<(String, String)> {
    let shown = |value: Value| value.as_str().map_or_else(|| value.text(), Into::into);
    arguments.into_iter().map(|(name, value)| (name, shown(value))).collect()
}

fn diff_lines(line: EditLine) -> Vec<DiffLine> {
    let (class, text) = match line {
        EditLine::Remark(text) => ("remark", text),
        EditLine::Blank => ("remark", String::new()),
        EditLine::Changed(ChangeTag::Insert, text) => ("added", text),
        EditLine::Changed(ChangeTag::Delete, text) => ("removed", text),
        EditLine::Changed(ChangeTag::Equal, text) | EditLine::Quoted(text) => ("kept", text),
        EditLine::Header(text) => ("header", text),
        EditLine::Arguments(arguments) => {
            let line =
                |(name, value)| DiffLine { class: "header", text: format!("{name}: {value}") };
            return arguments.into_iter().map(line).collect();
        }
    };
    vec![DiffLine { class, text }]
}

/// `lines`, with all but the first of them in one block, in which each has its mark as text.
fn bounded(mut lines: Vec<DiffLine>) -> Vec<DiffLine> {
    let marked = |DiffLine { class, text }| match class {
        "added" => format!("+ {text}\n"),
        "removed" => format!("− {text}\n"),
        _ => format!("  {text}\n"),
    };
    let rest = String::from_iter(lines.drain(LINES_APART_MAX.min(lines.len())..).map(marked));
    lines.extend((!rest.is_empty()).then_some(DiffLine { class: "rest", text: rest }));
    lines
}

/// The lines of one file's patch, without the two that name the file.
pub(super) fn patch_lines(patch: &str) -> Vec<DiffLine> {
    let mut in_hunks = false;
    let line = |line: &str| {
        in_hunks |= line.starts_with("@@");
        let (class, text) = match line.split_at_checked(1) {
            Some(("+" | "-", _)) if !in_hunks => return None,
            Some(("+", text)) => ("added", text),
            Some(("-", text)) => ("removed", text),
            Some((" ", text)) => ("kept", text),
            _ => ("remark", line),
        };
        Some(DiffLine { class, text: text.into() })
    };
    bounded(patch.split_terminator('\n').filter_map(line).collect())
}

/// A rule or a policy, as `name = value` for each of its fields.
pub(super) fn settings_on_a_line(rule: &Value) -> String {
    let fields = rule.as_object().into_iter().flatten();
    Vec::from_iter(fields.map(|(name, value)| format!("{name} = {value}"))).join(", ")
}

pub(super) trait Asks {
    fn asks(&self) -> Request;
    /// The folder in which it would run.
    fn folder(&self) -> Option<&str>;
}

impl Asks for ToolCallView {
    fn asks(&self) -> Request {
        let request = self.request.as_ref().unwrap_or(&Value::Null);
        let mut arguments = match (&self.request, &request["arguments"]) {
            (None, _) => Map::from_iter([("arguments".into(), GONE.into())]),
            (_, Value::Object(fields)) => fields.clone(),
            (_, other) => Map::from_iter([("arguments".into(), other.clone())]),
        };
        let paths = request["paths"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let paths = Vec::from_iter(paths.map(String::from));
        // The one argument that only repeats the path is not shown twice.
        arguments.retain(|name, value| {
            !(name.to_lowercase().ends_with("path") && paths.len() == 1 && *value == paths[0])
        });
        let is_write = request["kind"] == "write" && request["command"].is_null();
        let diff = if is_write {
            edits::take_from(&mut arguments, || OldFile::Unreadable)
        } else {
            Vec::new()
        };
        Request {
            paths,
            diff: bounded(diff.into_iter().flat_map(diff_lines).collect()),
            arguments: named(arguments),
        }
    }

    fn folder(&self) -> Option<&str> {
        self.request.as_ref()?["cwd"].as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_removed_line_that_looks_like_a_header_is_still_shown() {
        let lines = patch_lines("--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- gone\n+++ new\n");
        let lines = Vec::from_iter(lines.iter().map(|it| (it.class, &*it.text)));
        assert_eq!(lines, [("remark", "@@ -1 +1 @@"), ("removed", "-- gone"), ("added", "++ new")]);
    }
}
