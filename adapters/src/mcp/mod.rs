//! The `mcp` adapter: the tools of an MCP server, on standard input and output or over HTTP.
//!
//! Its action is `call`, with `tool` and `arguments`, and the tool's result is the turn's. A result with `isError` is
//! `failed`, and no answer is `unknown`. Writes go one at a time.
//!
//! | Setting | Is |
//! |---|---|
//! | `command`, `dir`, `env.NAME` | A server on standard input and output. It runs under a warden, with its credentials as variables. It ends a minute after its last client, or when a stop reaches one of its calls |
//! | `url`, `auth`, `header.NAME`, `ca`, `proxy` | A server on Streamable HTTP, as for the `http` adapter. A stop cannot end its work |
//! | `name` | The `SERVER` by which clients and rules know it, if that is not the account's name |
//!
//! One message can have 7 MiB.

mod connection;
mod event_stream;
mod server;
mod setup;
mod stdio;
mod streamable;
mod trust;

use std::ffi::OsString;
use std::rc::Rc;

use async_trait::async_trait;
use checkrein_events::{Error, Fields, Name, Result};
use checkrein_policy::ToolKind;
use serde_json::{Map, Value, json};
use setup::Setup;

use crate::{Account, Adapter, Connection, Nature, Prepared, Profile, Settings, Step, Traffic};

const TOOL_NAME_BYTES_MAX: usize = 200;

/// The `mcp` adapter. Its action `call` takes `tool` and `arguments`, and `trust` takes the `tools` that have changed.
///
/// A server with a `command` runs under a warden. It is started when it is needed, and ended when its account has been idle for a minute.
#[derive(Debug, Clone)]
pub struct McpAdapter {
    warden: Vec<OsString>,
}

impl McpAdapter {
    /// `warden` is as for [`ProcessAdapter::new`](crate::ProcessAdapter::new).
    pub fn new(warden: Vec<OsString>) -> Self {
        Self { warden }
    }
}

#[async_trait(?Send)]
impl Adapter for McpAdapter {
    fn profile(&self) -> Profile {
        let mut profile = Profile::new("mcp", &["call", "trust"])
            .about("The tools of an MCP server, which Checkrein starts. It needs command=COMMAND.");
        // The protocol has no way to ask what became of a call, so there is nothing to try again.
        (profile.remote, profile.credentials_name_account) = (false, false);
        profile.lists_tools = true;
        profile
    }

    fn enroll(&self, settings: Settings) -> Result<Settings> {
        setup::enroll(settings)
    }

    fn target(&self, _: &Name, settings: &Settings) -> Option<Settings> {
        Some(
            settings
                .clone()
                .into_iter()
                .filter(|(name, _)| name == "command" || name == "url")
                .collect(),
        )
    }

    async fn prepare(&self, _: &Settings, step: Step) -> Result<Prepared> {
        if step.capability == *"trust" {
            let tools = Fields::new(&step.arguments, &["tools"])?.list("tools")?;
            if tools.is_none_or(|all| all.iter().any(|it| !it["name"].is_string())) {
                let hint = "Run: checkrein mcp trust ACCOUNT";
                return Err(Error::input(
                    "bad_tools",
                    "`tools` must list the definition of each tool",
                    hint,
                )
                .within("tools"));
            }
            return Ok(Prepared { arguments: step.arguments, program: None });
        }
        let fields = Fields::new(&step.arguments, &["tool", "arguments"])?;
        let tool = fields.text("tool")?.ok_or_else(|| Fields::missing("tool", "\"send\""))?;
        if !(1..=TOOL_NAME_BYTES_MAX).contains(&tool.len()) {
            let message = format!("a tool's name is 1 to {TOOL_NAME_BYTES_MAX} bytes");
            return Err(
                Error::input("bad_tool", message, "Give it as the server lists it.").within("tool")
            );
        }
        let given = fields.table("arguments")?.cloned().unwrap_or_default();
        let arguments =
            Map::from_iter([("tool".into(), tool.into()), ("arguments".into(), given.into())]);
        Ok(Prepared { arguments, program: Some(tool.into()) })
    }

    fn traffic(&self, account: &Name, settings: &Settings, step: &Step) -> Option<Traffic> {
        let (tool, arguments) =
            (step.arguments.get("tool")?.as_str()?, step.arguments.get("arguments")?);
        let server = settings.get("name").map_or(account.as_str(), String::as_str);
        Some(Traffic {
            title: format!("call {tool} on {server}"),
            essence: json!([tool, arguments]),
            particulars: Value::Null,
            is_conditional: false,
            nature: Nature::AsPolicySays,
            call: (format!("mcp__{server}__{tool}"), ToolKind::Mcp, Value::clone(arguments)),
        })
    }

    async fn open(&self, account: Account) -> Result<Rc<dyn Connection>> {
        Ok(Rc::new(
            connection::Mcp::open(Setup::read(&account.settings)?, &account, self.warden.clone())
                .await?,
        ))
    }
}
