//! What the hook of a confined agent tells that agent's launcher.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Watch;
use crate::clients::payload::Payload;
use crate::clients::registration::PROMPT_TIMEOUT_SECONDS;

/// The launcher reads one notice from each connection to this, and closes it once it has acted.
pub(crate) const NOTICE_SOCKET: &str = "notice.sock";

/// The kernel tells nobody else what it refuses, so a tool's own words are all that there is to go by.
const NOT_READ: [&str; 5] =
    ["o such file", "ermission denied", "does not exist", "not found", "Cannot find"];
const NOT_WRITTEN: [&str; 2] = ["ead-only file system", "resource busy"];
/// Some tools name the file first, and give the cause a few lines on.
const LINES_BEFORE: usize = 3;
const PATHS_MAX: usize = 200;
const PATH_BYTES_MAX: usize = 1_024;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Notice {
    /// The agent has been given a prompt.
    Prompt,
    /// A tool may have failed to use these paths. Each says whether that was a write.
    Failed(BTreeSet<(PathBuf, bool)>),
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// `path` from `folder`, with no `..`.
pub(crate) fn joined(folder: &Path, path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in folder.join(path).components() {
        if part == Component::ParentDir { _ = whole.pop() } else { whole.push(part) }
    }
    whole
}

/// Each word that may be the path in a complaint of `output`, and whether that is about a write.
fn complained_of(output: &str) -> Vec<(&str, bool)> {
    let (lines, mut found) = (Vec::from_iter(output.lines()), Vec::new());
    for (at, line) in lines.iter().enumerate() {
        let was_write = NOT_WRITTEN.iter().any(|it| line.contains(it));
        if found.len() < PATHS_MAX && (was_write || NOT_READ.iter().any(|it| line.contains(it))) {
            // A complaint starts with the name of the program that makes it.
            let own = line
                .split_once(": ")
                .filter(|(_, rest)| rest.contains(": "))
                .map_or(*line, |it| it.1);
            let before = &lines[at.saturating_sub(if was_write { 0 } else { LINES_BEFORE })..at];
            let words = [own]
                .into_iter()
                .chain(before.iter().copied())
                .flat_map(|it| it.split(|it| " \t:,;()'\"`‘’".contains(it)));
            found.extend(
                words
                    .filter(|it| (1..PATH_BYTES_MAX).contains(&it.len()))
                    .map(|it| (it, was_write)),
            );
        }
    }
    found
}

impl Notice {
    /// For a tool that has ended, if it complained of any file.
    pub(super) fn of_failure(payload: &Payload) -> Option<Self> {
        let outputs = [&payload.tool_response, &payload.error].into_iter().flat_map(texts);
        let words = Vec::from_iter(outputs.flat_map(complained_of));
        // A client's own file tools may leave the path out.
        let given = ["file_path", "filePath", "path"]
            .iter()
            .filter_map(|it| payload.tool_input[it].as_str());
        let (folder, was_write) = (Path::new(payload.cwd.as_deref()?), words.first()?.1);
        let all = given.map(|it| (it, was_write)).chain(words).take(PATHS_MAX);
        Some(Self::Failed(
            all.map(|(word, was_write)| (joined(folder, word.as_ref()), was_write)).collect(),
        ))
    }

    /// Outside a cell there is no such socket, and nobody to tell.
    pub(super) fn give(make: impl FnOnce() -> Option<Self>, watch: &Watch) -> Option<()> {
        let path = Some(Path::new(checkrein_cell::RUN_FOLDER).join(NOTICE_SOCKET))
            .filter(|it| it.exists())?;
        let (notice, mut socket) = (make()?, UnixStream::connect(path).ok()?);
        socket.write_all(&crate::wire::line(&notice).ok()?).ok()?;
        socket.set_read_timeout(Some(Duration::from_secs(1))).ok()?;
        for _ in 1..PROMPT_TIMEOUT_SECONDS {
            watch.go_on();
            if !socket.read(&mut [0]).is_err_and(|it| it.kind() == io::ErrorKind::WouldBlock) {
                break;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_in_each_tools_way_of_complaining() {
        for (output, expected) in [
            ("cat: /a/b: No such file or directory", &[("/a/b", false)][..]),
            ("/bin/sh: 1: cannot create /a/b: Read-only file system", &[("/a/b", true)]),
            (
                "failed to read `/a/b`\n\nCaused by:\n  No such file or directory (os error 2)",
                &[("/a/b", false)],
            ),
            (
                "  File \"/usr/x.py\"\nOSError: [Errno 30] Read-only file system: '/a/b'",
                &[("/a/b", true)],
            ),
            ("wrote /a/b", &[]),
        ] {
            let paths = complained_of(output).into_iter().filter(|(word, _)| word.starts_with('/'));
            assert_eq!(Vec::from_iter(paths), expected, "{output}");
        }
    }
}
