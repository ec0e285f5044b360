//! The Agent Client Protocol, version 1.
//!
//! The `acp` adapter runs any agent that speaks version 1 of the Agent Client Protocol, and offers it no files and no
//! terminal. Sign in with the agent's own command first.
//!
//! | Matter | How it works |
//! |---|---|
//! | `model`, `effort` | Set through the session's config options. One that is not on offer is `not-sent`, with the choices |
//! | `ACCOUNT/models` | Opens an empty session. `efforts` is null for a model that was not looked at: all but the default, except in an OpenCode with up to 200 |
//! | The prompt | Ends with `[checkrein turn RECEIPT]`, by which it is found in history. Text that starts with `/` gets a line before it, so that it is not taken for one of the agent's commands |
//! | Follow-ups | Need `session/resume` or `session/load`. Settling a lost reply needs `session/load` |
//! | Permission | Given once, never "always". A request that does not show its command or files is refused |
//!
//! The protocol has no way to turn an agent's tools off, or to make it ask. So for an agent other than OpenCode,
//! Checkrein can only refuse what it asks for, and end the turn as failed **after** it reports one of these:
//!
//! - with `prompt` or `ask`, running any tool but the assistant's;
//! - with `prompt_with_tools`, finishing a call that was refused, or a command or edit that it did not ask about.
//!
//! # OpenCode
//!
//! Checkrein defines an OpenCode agent for each turn, whose rules override your own. It does so in `OPENCODE_`
//! variables, which a wrapper must pass on, or nothing is submitted. They replace any `OPENCODE_CONFIG_CONTENT` of
//! yours, so keep providers in your global config or `OPENCODE_CONFIG`.
//!
//! | Action | The model is offered |
//! |---|---|
//! | `prompt` | No tool |
//! | `ask` | The assistant's three |
//! | `prompt_with_tools` | Its shell, file and web tools, which ask, and its to-do list. No subagents, skills, custom tools or MCP servers of yours |
//!
//! Plugins (those for signing in too), the project's config, titles, sharing, snapshots, formatters and language
//! servers are off, and its HTTP port gets a random password. It still starts the MCP servers in your global config,
//! and loads your custom tools. It may also retry a failed model call, or compact a long conversation, by itself.
//!
//! OpenCode does not ask about a shell line that has no command but `cd`, such as `> file`. So its `shell` is replaced
//! by a script in `accounts/NAME/`, which runs only lines that were permitted, and tells the model to reword any other.
//! The script needs `sha256sum`, and uses `bash` if there is one.
//!
//! OpenCode reports usage once, at the end, and only for the prompt's last model call. So a budget cannot end its turn
//! early. After a tool call `usage` has `"partial": true` and is only a floor, and under a budget the mission's next
//! turn is refused. Its zeros for a cancelled call are recorded as null. An agent that reports the size of its context
//! in mid-turn is held to that, as a floor.
//!
//! # What is tested
//!
//! OpenCode 1.19.5 on Linux, with no API key, against a scripted model, and a small fake agent for crashes, garbage and
//! odd histories. Not tried: a hosted model, a sign-in, OpenCode's web tools, an administrator's managed settings, any
//! other version, and any other real agent. One that names MCP tools in a way that Checkrein does not know would have
//! its turn ended on using the assistant's.

mod answering;
mod calls;
mod choices;
mod history;
mod opencode;
mod peer;
mod permission;
mod session;
mod shell;
mod tool_use;

use std::path::Path;

use async_trait::async_trait;
use checkrein_events::{ReceiptId, Result};
use serde_json::Value;

use super::exchange::{Ending, Exchange, marker};
use super::wire::Wire;
use super::{Dialect, Launch};
use session::Agent;

pub(super) struct Acp;

#[async_trait(?Send)]
impl Dialect for Acp {
    fn name(&self) -> &'static str {
        "acp"
    }

    fn default_command(&self) -> Option<&'static str> {
        None
    }

    /// A command line cannot show that a wrapper starts OpenCode, so every agent gets its variables.
    fn launch(&self, argv: Vec<String>, own_tools: bool, scratch: &Path) -> Launch {
        Launch { argv, variables: opencode::variables(own_tools, scratch) }
    }

    async fn converse(&self, wire: &mut Wire, exchange: &Exchange) -> Result<Ending> {
        // OpenCode looks for its shell once it has a session, and takes the system's if there is none.
        if exchange.prompt.own_tools {
            shell::install(exchange.scratch()).await?;
        }
        let mut agent = Agent::greet(wire).await?;
        let (dir, server) = (&exchange.dir, exchange.server.as_ref());
        let mut session = match &exchange.session {
            Some(earlier) => agent.resume(earlier, dir, server).await?,
            None => agent.begin(dir, server).await?,
        };
        agent.configure(&mut session, &exchange.prompt).await?;
        exchange.about_to_submit(&session.id.0).await?;
        answering::submit(agent, &session.id, exchange).await
    }

    async fn submissions(
        &self,
        wire: &mut Wire,
        dir: &str,
        session: &str,
        turn: ReceiptId,
    ) -> Result<usize> {
        let mut tally = history::Tally::new(marker(turn));
        Agent::greet(wire).await?.replay(session, dir, |update| tally.see(&update)).await?;
        Ok(tally.finish())
    }

    async fn models(&self, wire: &mut Wire, dir: &str) -> Result<Value> {
        Agent::greet(wire).await?.models(dir).await
    }
}
