//! The forms in which the bridge and the hooks are written in a client's settings.
//!
//! The server is named `checkrein`. It runs this binary with `mcp serve --managed-registration`, by an absolute path.
//! That is the link on your `PATH` or the one that you typed, if there is one, so it outlives an upgrade that replaces
//! a versioned folder. No socket or credential is stored: `CHECKREIN_SOCKET`, `CHECKREIN_AGENT` and `CHECKREIN_MISSION`
//! come from the client's environment. OpenCode's entry goes under `mcp`, or under `mcp.servers` if the file has that
//! second-generation table. It has `"codemode": false`, without which OpenCode 2 offers the tools only inside
//! `execute`.
//!
//! Hooks cover every tool, follow your own hooks, and have 15 s to answer. OpenCode's plugin adds the wait to that.
//!
//! | Provider | Context is passed on by | Events | Fails closed by |
//! |---|---|---|---|
//! | `claude` | Inheritance | `PreToolUse`, `PostToolUse`, `PostToolUseFailure` | `"onFailure": "block"` |
//! | `codex` | `env_vars` | `PreToolUse`, `PostToolUse` | `"onFailure": "block"` |
//! | `cursor` | `env`, as `${env:NAME}` | `preToolUse`, `postToolUse`, `postToolUseFailure` | `"failClosed": true` |
//! | `opencode` | Inheritance | Before and after a tool runs | The plugin throws |
//!
//! Outside `launch` a hook does not start the binary, so a missing one blocks nothing. Under `launch` any failure
//! blocks the call. Cursor counts silence as a failure, so outside `launch` its hook answers `{"permission":"allow"}`.

use std::path::PathBuf;

use checkrein_events::{Error, Result};
use serde_json::{Value, json};

use super::CodingClient;

pub(crate) const SERVER_ARGS: [&str; 3] = ["mcp", "serve", "--managed-registration"];
/// The variables that the bridge needs.
pub(crate) const CONTEXT: [&str; 3] = ["CHECKREIN_SOCKET", "CHECKREIN_AGENT", "CHECKREIN_MISSION"];
/// What a hook is given beyond its wait for a person: three times as long as it allows itself.
pub(crate) const TIMEOUT_SECONDS: u64 = 15;

/// What the hook is given for the snapshot that it has taken at a prompt.
pub(crate) const PROMPT_TIMEOUT_SECONDS: u64 = 60;

pub(super) const HOOKS_OFF: &str =
    "Hooks are disabled in your settings, so tool calls are not gated.";
pub(crate) use super::codex::UNTRUSTED;

/// The keys that lead to a value in a file.
pub(crate) type KeyPath = &'static [&'static str];

/// How a client's files are laid out.
pub(crate) struct Layout {
    pub servers_are_toml: bool,
    /// Where our server's entry can be. A new one goes in the last whose table of servers exists, or else in the first.
    pub server_paths: &'static [KeyPath],
    pub hooks: HookForm,
}

pub(crate) enum HookForm {
    Commands(CommandHooks),
    /// A file of ours, with this text.
    Plugin {
        source: fn(executable: &str) -> String,
        executable: fn(source: &str) -> Option<String>,
    },
}

/// Hooks that are shell commands, in a JSON file.
pub(crate) struct CommandHooks {
    /// The first is the one that can refuse a call.
    pub events: &'static [&'static str],
    /// The shell command that answers outside `launch`.
    pub abstention: &'static str,
    /// Makes an item of an event's list from a command, its timeout in seconds, and whether it can refuse a call.
    pub item: fn(&str, u64, bool) -> Value,
    /// Whether the file must say `"version": 1`.
    pub has_version: bool,
}

/// An item in the form that Claude Code began and Codex follows. With no matcher, it sees every tool.
pub(super) fn grouped_item(command: &str, timeout_seconds: u64, gates: bool) -> Value {
    let mut handler = json!({"command": command, "timeout": timeout_seconds, "type": "command"});
    if gates {
        handler["onFailure"] = "block".into();
    }
    json!({"hooks": [handler]})
}

impl CommandHooks {
    /// The command up to the executable, which the script gets as `$0`.
    ///
    /// It names `sh` because a client may use the login shell, which need not be POSIX. Only exit code 2 blocks a call,
    /// so every failure becomes that, a missing binary included.
    fn launcher(&self, client: &dyn CodingClient) -> String {
        let (abstain, name) = (self.abstention, client.name());
        format!(
            r#"/bin/sh -c '[ -n "${{CHECKREIN_AGENT+set}}" ] || {abstain}; "$0" hook {name} || exit 2' "#
        )
    }

    pub fn command(&self, client: &dyn CodingClient, executable: &str) -> String {
        format!("{}'{}'", self.launcher(client), executable.replace('\'', r"'\''"))
    }

    /// What a hook runs, if the hook is ours.
    pub fn executable(&self, client: &dyn CodingClient, handler: &Value) -> Option<String> {
        let written = handler["command"].as_str()?;
        let quoted = written.strip_prefix(&self.launcher(client))?;
        let path = quoted.strip_prefix('\'')?.strip_suffix('\'')?.replace(r"'\''", "'");
        (self.command(client, &path) == written).then_some(path)
    }
}

/// A client's files. None of them need exist.
pub(crate) struct Places {
    pub folder: PathBuf,
    /// The files that can list MCP servers. A new entry goes in the first that exists, or else in the last.
    pub servers: Vec<PathBuf>,
    pub hooks: PathBuf,
}

impl Places {
    pub(super) fn within(folder: PathBuf, servers: &[&str], hooks: &str) -> Self {
        let servers = servers.iter().map(|name| folder.join(name)).collect();
        Self { servers, hooks: folder.join(hooks), folder }
    }

    pub fn exist(&self) -> bool {
        self.folder.is_dir() || self.servers.iter().any(|file| file.exists())
    }
}

/// What a client's files hold once our command hooks are in them.
pub(crate) struct Installed {
    /// The file that lists its servers.
    pub servers: Value,
    /// The file that lists its hooks.
    pub hooks: Value,
    /// The item of the hook that can refuse a call, and its place within that item.
    pub gate: Option<(usize, Option<usize>)>,
    /// Whether this run of the installer changes the hooks.
    pub hooks_changed: bool,
}

pub(super) fn folder_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).and_then(|path| std::path::absolute(path).ok())
}

/// The folder that was `moved` to, or else `name` in the user's home.
pub(super) fn in_home(moved: Option<PathBuf>, name: &str) -> Result<PathBuf> {
    moved.or_else(|| Some(folder_variable("HOME")?.join(name))).ok_or_else(|| {
        let message = "HOME is not set, so the coding client's settings cannot be found";
        Error::input("no_user_home", message, "Set HOME, and run this again.")
    })
}
