//! A tool call, in the same form for every coding client.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a tool does, whatever its client calls it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ToolKind {
    /// Runs a shell command.
    Shell,
    /// Reads, lists or searches files.
    Read,
    /// Creates, changes or removes files.
    Write,
    /// Fetches from or searches the web.
    Web,
    /// Belongs to an MCP server.
    Mcp,
    /// Acts on nothing itself: to-do lists, questions, plans and subagents.
    Internal,
    /// Anything else.
    Other,
}

/// A call that an agent is about to make with one of its own tools.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ToolUse {
    /// The client's own name for the tool. An MCP tool is `mcp__SERVER__TOOL`.
    pub tool: String,
    /// What the tool does.
    pub kind: ToolKind,
    /// The command line, for a shell tool.
    pub command: Option<String>,
    /// The files and folders that the call names.
    pub paths: Vec<String>,
    /// The folder in which the call runs.
    pub cwd: String,
    /// The project: the folder in which the agent was launched.
    pub root: String,
    /// The home folder of the agent's user.
    pub home: Option<String>,
    /// The arguments, as the client gave them.
    pub arguments: Value,
}
