//! The coding clients. All that is known of one is in its own file, as an implementation of [`CodingClient`].
//!
//! The hook, the installer, `launch` and `policy import` ask that trait, and name no client themselves.

pub(crate) mod cell;
mod claude;
mod codex;
mod cursor;
mod opencode;
pub(crate) mod payload;
pub(crate) mod permissions;
mod probe;
pub(crate) mod registration;
pub(crate) mod servers;
mod starlark;
pub(crate) mod start;
pub(crate) mod tool;

use std::ffi::OsString;
use std::ops::Deref;

use checkrein_actors::api::ToolUse;
use checkrein_cell::Needs;
use checkrein_events::Result;
pub(crate) use claude::CONFINING_VARIABLE;
use payload::Payload;
use permissions::Permissions;
use registration::{Installed, Layout, Places};
use serde_json::Value;
use start::{Hooks, Passed, Start};
use tool::{Ending, Position, Shape};

/// A coding client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Provider {
    Claude,
    Codex,
    Cursor,
    #[value(name = "opencode")]
    OpenCode,
}

impl Provider {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Cursor, Self::OpenCode];

    /// The client that this program is, if it is one.
    pub fn of_program(program: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.is_program(program))
    }
}

impl Deref for Provider {
    type Target = dyn CodingClient;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Claude => &claude::Claude,
            Self::Codex => &codex::Codex,
            Self::Cursor => &cursor::Cursor,
            Self::OpenCode => &opencode::OpenCode,
        }
    }
}

/// What differs from one client to the next.
pub(crate) trait CodingClient {
    /// Its name on our command line.
    fn name(&self) -> &'static str;

    /// Its makers' name for it.
    fn title(&self) -> &'static str;

    /// The command that people type to start it.
    fn program(&self) -> &'static str {
        self.name()
    }

    /// Whether `program`, which is a command, a path or a package, is this client.
    fn is_program(&self, program: &str) -> bool;

    // What the hook needs. These run on every tool call, so they read no file and start no program.

    /// The shape of one of its own tools.
    fn shape(&self, tool: &str, input: &Value) -> Option<Shape>;

    /// The server and the tool, if `tool` is an MCP tool that the client does not name `mcp__SERVER__TOOL`.
    fn served<'a>(&self, _tool: &'a str) -> Option<(&'a str, &'a str)> {
        None
    }

    /// The fields that say where a command runs. One that the client ignores would have it judged in the wrong folder.
    fn working_folder_fields(&self) -> &'static [&'static str];

    /// The fields that say where a search looks.
    fn search_folder_fields(&self) -> &'static [&'static str] {
        &["path"]
    }

    /// The client whose other hook answers this event, so that one call is not judged twice.
    fn answered_elsewhere(&self, _payload: &Payload) -> Option<Provider> {
        None
    }

    /// Whether the call is one of several in a script, whose earlier calls have already run.
    fn is_in_script(&self, _payload: &Payload) -> bool {
        false
    }

    /// Whether an allowed call must still go through the client's own prompt.
    fn keeps_prompt(&self, _call: &ToolUse) -> bool {
        false
    }

    /// What the hook prints to take `position`. A block also exits with 2.
    fn output(&self, _position: Position) -> Option<Value> {
        None
    }

    /// How a call ended, from an event that does not itself say that it failed.
    fn ending(&self, payload: &Payload) -> Ending;

    // What the installer needs.

    fn layout(&self) -> &'static Layout;

    fn places(&self) -> Result<Places>;

    /// Our entry in its list of MCP servers.
    fn server_entry(&self, executable: &str) -> Value;

    /// The user's own setting that keeps installed hooks from running, if there is one.
    fn obstacle(&self, _installed: &Installed) -> Option<&'static str> {
        None
    }

    // What `launch` needs. An error says why the client's tools would run unchecked.

    /// The option that keeps the client's tools among the processes that `launch` starts, if it needs one.
    fn confine(&self, start: &Start) -> Result<Option<&'static str>>;

    /// Hands it the hooks and the bridge for one run. `None` if it takes them only from its own files.
    fn pass(&self, start: &Start, hooks: &Hooks) -> Result<Option<Passed>>;

    /// The MCP servers in the user's own settings.
    fn servers(&self, _setting: &cell::Setting) -> servers::Servers {
        servers::Servers::new()
    }

    /// How many seconds it gives our installed hook.
    fn installed_timeout_seconds(&self) -> u64 {
        registration::TIMEOUT_SECONDS
    }

    // What a cell needs.

    /// Its own files, its provider's hosts and its keys. Whatever it would later run outside the cell is only to be read.
    fn needs(&self, setting: &cell::Setting) -> Needs;

    /// Its `arguments`, with those that turn its own prompts and sandbox off.
    fn unprompted(&self, arguments: Vec<OsString>) -> Vec<OsString> {
        arguments
    }

    // What `policy import` needs.

    /// Adds the user's rules and then the project's.
    fn read_permissions(&self, found: &mut Permissions) -> Result<()>;
}

/// The last part of a program's path.
fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}
