//! What a tool is, and what a set of them shares.

use checkrein_events::{Error, Result};
use rmcp::model::{self, CallToolResult, ToolAnnotations};
use serde_json::Value;

use super::daemon::Daemon;
use super::schema::{Arguments, Parameter, schema};

/// What a call does, which its annotations and its place in the queue follow from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// It reads Checkrein's own records.
    Looks,
    /// It adds to those records, and touches no account.
    Records,
    /// It reads an account, and that is recorded and paid for.
    Fetches,
    /// It acts on an account.
    Acts,
    /// It ends work for good, and never waits behind other calls.
    Stops,
}

pub(super) struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub parameters: &'static [Parameter],
    pub run: fn(&Daemon, Arguments) -> Result<Value>,
}

pub(super) struct Toolset {
    pub instructions: &'static str,
    pub tools: &'static [Tool],
    /// Whether repeating any call exactly does nothing more.
    pub keyed: bool,
    /// Whether its contract makes an unknown tool a failed call. MCP itself makes that an error of the protocol.
    pub presents_unknown_tools: bool,
    pub present: fn(Result<Value>) -> CallToolResult,
}

impl Toolset {
    pub fn list(&self) -> Vec<model::Tool> {
        let listed = |tool: &Tool| {
            let annotations = ToolAnnotations::new()
                .read_only(tool.effect == Effect::Looks)
                .destructive(matches!(tool.effect, Effect::Acts | Effect::Stops))
                .idempotent(self.keyed)
                .open_world(!matches!(tool.effect, Effect::Looks | Effect::Records));
            model::Tool::new(tool.name, tool.description, schema(tool.parameters))
                .with_annotations(annotations)
        };
        self.tools.iter().map(listed).collect()
    }

    pub fn find(&self, name: &str) -> Result<&'static Tool> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name).collect();
            let hint = format!("Use one of: {}.", names.join(", "));
            Error::input("unknown_tool", "there is no such tool", hint)
        })
    }
}
