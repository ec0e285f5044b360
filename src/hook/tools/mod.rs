//! Each client's tool calls are turned into the one form that a policy judges. The rows after the hooks' names are kinds.
//!
//! | | Claude Code | Codex | Cursor | OpenCode |
//! |---|---|---|---|---|
//! | Before | `PreToolUse` | `PreToolUse` | `preToolUse` | `PreToolUse`, from our plugin |
//! | After | `PostToolUse`, `PostToolUseFailure` | `PostToolUse` | `postToolUse`, `postToolUseFailure` | `PostToolUse`, `PostToolUseFailure` |
//! | `shell` | `Bash`, `Monitor` | `Bash` | `Shell` | `bash`, `shell` |
//! | `read` | `Read`, `Grep`, `Glob`, `LS`, `LSP` | `view_image` | `Read`, `Grep`, `Glob` | `read`, `grep`, `glob`, `list`, `lsp` |
//! | `write` | `Write`, `Edit`, `MultiEdit`, `NotebookEdit` | `apply_patch` | `Write`, `Delete` | `write`, `edit`, `multiedit`, `apply_patch` |
//! | `web` | `WebFetch`, `WebSearch`, `ReadMcpResourceTool` | `webrun`, `read_mcp_resource` | `WebFetch`, `WebSearch` | `webfetch`, `websearch`, `codesearch` |
//! | `mcp` | `mcp__SERVER__TOOL` | `mcp__SERVER__TOOL` | `MCP:TOOL` | `SERVER_TOOL` |
//!
//! Housekeeping is of the kind `internal`: to-do lists, questions, plans, goals, skills, timers, structured output and
//! subagents, whose own tools are each judged. Any tool not known is `other`, which every preset asks about. So is
//! Claude Code's `Agent` with `isolation: "remote"`, and a `Workflow` whose script is not in the call or mentions
//! `remote`.
//!
//! - A policy sees every MCP tool as `mcp__SERVER__TOOL`. Cursor does not name the server, so there it is `unknown`,
//!   and the starter policy asks even about Checkrein's own tools. A rule that allows `mcp__unknown__stop` allows any
//!   server's `stop`. OpenCode's names are split at the first underscore.
//! - A call's paths are all the files of a patch, or the folder of a search together with its pattern of file names.
//! - A command's `description` is dropped, so a retry that words it differently is still the same call.

#[cfg(test)]
mod tests;

use std::path::Path;

use checkrein_actors::api::{ToolKind, ToolUse};
use checkrein_adapters::RuntimeAdapter;
use checkrein_events::{Error, Result};
use serde_json::Value;

use crate::clients::Provider;
use crate::clients::payload::Payload;
use crate::clients::tool::Shape;

const PATCH_FIELDS: [&str; 2] = ["command", "patchText"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

pub(super) fn tool_use(
    provider: Provider,
    payload: Payload,
    root: String,
    home: Option<String>,
) -> Result<ToolUse> {
    let (tool, shape) = identify(provider, &payload.tool_name, &payload.tool_input);
    let mut arguments = payload.tool_input;
    let mut cwd = beneath(&root, payload.cwd.as_deref().unwrap_or_default());
    let mut command = None;
    if shape == Shape::Command {
        command = texts(&arguments, &["command"]).next().map(str::to_owned);
        if let Some(folder) = texts(&arguments, provider.working_folder_fields()).next() {
            cwd = beneath(&cwd, folder);
        }
        // A model words this anew each time, and a retry has to be identical.
        if let Some(fields) = arguments.as_object_mut() {
            fields.remove("description");
        }
    }
    let paths = match shape {
        Shape::ReadFile | Shape::WriteFile => {
            texts(&arguments, RuntimeAdapter::FILE_FIELDS).flat_map(spellings).collect()
        }
        Shape::Search => searched(provider, &arguments, &cwd, &["glob", "include"]),
        Shape::Glob => searched(provider, &arguments, &cwd, &["pattern", "glob_pattern"]),
        Shape::Patch => texts(&arguments, &PATCH_FIELDS).flat_map(patched).collect(),
        Shape::Command | Shape::Opaque(_) => Vec::new(),
    };
    let kind = match shape {
        Shape::Opaque(kind) => kind,
        Shape::Command if command.is_some() => ToolKind::Shell,
        // Judged without its command or its files, it would slip past the rules about them.
        _ if paths.is_empty() => return Err(unreadable(&tool)),
        Shape::ReadFile | Shape::Search | Shape::Glob => ToolKind::Read,
        Shape::Command | Shape::WriteFile | Shape::Patch => ToolKind::Write,
    };
    Ok(ToolUse { tool, kind, command, paths, cwd, root, home, arguments })
}

/// The tool's name, with an MCP tool as `mcp__SERVER__TOOL`, and its shape.
pub(super) fn identify(provider: Provider, tool: &str, input: &Value) -> (String, Shape) {
    match (provider.shape(tool, input), provider.served(tool)) {
        (Some(shape), _) => (tool.into(), shape),
        _ if tool.starts_with("mcp__") => (tool.into(), Shape::Opaque(ToolKind::Mcp)),
        (_, Some((server, name))) => {
            (format!("mcp__{server}__{name}"), Shape::Opaque(ToolKind::Mcp))
        }
        _ => (tool.into(), Shape::Opaque(ToolKind::Other)),
    }
}

/// A client may trim a path before it opens it.
fn spellings(path: &str) -> impl Iterator<Item = String> {
    let trimmed = path.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    std::iter::once(path).chain((trimmed != path).then_some(trimmed)).map(Into::into)
}

fn unreadable(tool: &str) -> Error {
    Error::input(
        "bad_hook_input",
        format!("this call of `{tool}` names no command or file that the hook can find"),
        "Correct the call's arguments. If they are right, the client is newer than this Checkrein.",
    )
}

/// The text of those `fields` that have some.
fn texts<'a>(arguments: &'a Value, fields: &'a [&str]) -> impl Iterator<Item = &'a str> {
    fields.iter().filter_map(|field| arguments[field].as_str()).filter(|text| !text.is_empty())
}

fn beneath(folder: &str, path: &str) -> String {
    match path {
        "" => folder.into(),
        // A client may expand it, so it must not pass for a folder of the project.
        _ if path.starts_with('~') => path.into(),
        _ => Path::new(folder).join(path).to_string_lossy().into_owned(),
    }
}

/// The folders of a search, and its patterns of file names, which can lead out of them.
fn searched(
    provider: Provider,
    arguments: &Value,
    cwd: &str,
    pattern_fields: &[&str],
) -> Vec<String> {
    let fields = provider.search_folder_fields();
    let mut paths: Vec<String> = texts(arguments, fields).flat_map(spellings).collect();
    if paths.is_empty() {
        paths.push(cwd.into());
    }
    let folder = paths[0].clone();
    paths.extend(texts(arguments, pattern_fields).map(|pattern| beneath(&folder, pattern)));
    paths
}

/// Every file that a patch names. Codex accepts an indented header, so a line that only looks like one counts too.
fn patched(patch: &str) -> impl Iterator<Item = String> {
    patch.lines().filter_map(|line| {
        let path = PATCH_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header))?;
        Some(path.trim().into())
    })
}
