//! The Codex app-server. It runs in the user's own `CODEX_HOME`, so it signs in by itself.
//!
//! The `codex` adapter runs `codex app-server`, 0.177 or later, in your own `CODEX_HOME`. Sign in with `codex login`:
//! Checkrein never opens Codex's credentials, and changes nothing in its config. It asks Codex for the config in force,
//! and keeps only the names of the model and the MCP servers. Conversations are ordinary threads in Codex's history.
//!
//! No sign-in, or an effort that a listed model lacks, is `not-sent`. So is an unlisted model, if the provider is
//! OpenAI. With another provider any model is passed on, and `ACCOUNT/models` may list OpenAI's all the same.
//!
//! # Its tools
//!
//! Whatever your config says, every turn runs without web search, images, subagents, apps, plugins, goals, memories,
//! hooks, `notify`, terminals and opt-in features, since Codex does not ask before it uses them.
//!
//! `prompt` and `ask` also turn off the shell and your MCP servers, and run in a read-only sandbox. If Codex reports
//! using any of these, or an item of a kind that Checkrein does not know, the turn is ended and fails. No setting
//! removes these:
//!
//! | Tool | Offered to | What it can do |
//! |---|---|---|
//! | `exec`, `wait` | `gpt-5.6` and later | Run JavaScript that has no files, network or tools |
//! | `send_message_to_user_async` | Some of those | Add to the answer |
//! | `apply_patch` | `gpt-5.5` | Nothing: the turn has no file system, and each call is refused |
//! | `list_mcp_resources`, `list_mcp_resource_templates`, `read_mcp_resource` | `gpt-5.5` and unlisted models | Nothing: the only server is the assistant's, which has no resources |
//!
//! `prompt_with_tools` puts each command (`exec_command`), patch (`apply_patch`) and call to your MCP servers
//! (`mcp__SERVER__TOOL`) to the policy, and accepts it for that one time. **What is accepted runs with no sandbox,
//! unless the grant is `--confined`.** With its own sandbox, Codex would run a command inside it and then, if that
//! seemed to be denied, again outside, without asking. Its other requests, such as for a whole folder or for input, are
//! refused. Without asking, Codex still:
//!
//! - runs commands that your own Codex rules (`rules/*.rules`) allow. The receipt's standard error names them;
//! - starts your MCP servers, and reads their resources;
//! - reads `AGENTS.md`, the list of your skills, the clock, and the output of a command that is still running.
//!
//! # Usage
//!
//! Codex reports after each model call, once that call's tools have run. `usage` has `"partial": true` if the turn
//! ended early or a call is known to have reported nothing. A silent call at the very start of a conversation cannot be
//! detected.
//!
//! # What is tested
//!
//! Codex 0.177.3 on Linux, with a made-up API key or none, against a scripted model. Not tried: a hosted model, a
//! ChatGPT or keyring sign-in, an administrator's managed settings, and any other version. A later version can bring a
//! tool that is on by default, which Checkrein would notice only once Codex reported its use.

mod answer;
mod catalog;
mod greeting;
mod meter;
mod rpc;
mod settings;
mod thread;
mod tools;
mod turn;

use std::path::Path;

use async_trait::async_trait;
use catalog::Catalog;
use checkrein_events::{ReceiptId, Result};
use greeting::greet;
use serde_json::Value;

use super::exchange::{Ending, Exchange};
use super::wire::Wire;
use super::{Dialect, Launch};

pub(super) struct Codex;

#[async_trait(?Send)]
impl Dialect for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn default_command(&self) -> Option<&'static str> {
        Some("codex")
    }

    /// Tools are settings of a thread, apart from two features that Codex reads as it starts.
    fn launch(&self, mut argv: Vec<String>, _: bool, _: &Path) -> Launch {
        // An older Codex would exit at `--disable`, before it could tell us its version.
        let off = ["-c", "features.plugins=false", "-c", "features.multi_env_copy_file=false"];
        argv.extend(["app-server"].into_iter().chain(off).map(Into::into));
        Launch { argv, variables: Vec::new() }
    }

    async fn converse(&self, wire: &mut Wire, exchange: &Exchange) -> Result<Ending> {
        let mut rpc = greet(wire).await?;
        greeting::check_sign_in(&mut rpc).await?;
        let thread = thread::open(&mut rpc, exchange).await?;
        turn::run(&mut rpc, exchange, thread).await
    }

    async fn submissions(
        &self,
        wire: &mut Wire,
        _: &str,
        session: &str,
        turn: ReceiptId,
    ) -> Result<usize> {
        thread::submissions(&mut greet(wire).await?, session, turn).await
    }

    async fn models(&self, wire: &mut Wire, _: &str) -> Result<Value> {
        Ok(Catalog::fetch(&mut greet(wire).await?).await?.to_json())
    }
}
