//! The subcommands that govern coding agents.

use std::path::PathBuf;

use checkrein_events::Name;
use clap::{Args, Subcommand};

use super::RequestKeyFlag;
use crate::install::Provider;
use crate::mcp::Profile;

#[derive(Debug, Subcommand)]
pub(crate) enum McpCommand {
    /// Serve an agent's tools on standard input and output. The agent's client runs this.
    Serve {
        /// Offer another set of tools.
        #[arg(long)]
        profile: Option<Profile>,
        /// Marks a registration as the installer's own, and confers nothing.
        #[arg(long, hide = true)]
        managed_registration: bool,
    },
    /// Register the server and the tool hooks in a client's settings.
    Install(Registration),
    /// Take them out again.
    Uninstall(Registration),
}

#[derive(Debug, Args)]
pub(crate) struct Registration {
    /// The client; by default each one that has settings.
    #[arg(ignore_case = true)]
    pub provider: Option<Provider>,
    /// Show the difference, and change nothing.
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum PolicyCommand {
    /// Print the starter policy, to edit.
    Starter,
    /// Sign a policy and put it in force.
    Approve {
        /// The agent.
        agent: Name,
        /// The policy, in TOML or JSON; by default the starter.
        file: Option<PathBuf>,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Show the policy in force.
    Show {
        /// The agent.
        agent: Name,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Ask {
    /// The question.
    pub question: String,
    /// The agent runtime that answers: an account on the `acp` or `codex` adapter, with a grant of `prompt`.
    #[arg(long)]
    pub account: Name,
    /// Follow up the account's last question, or the one with this mission.
    #[arg(long = "continue", short = 'c', value_name = "MISSION", num_args = 0..=1, require_equals = true)]
    pub follows: Option<Option<String>>,
    /// The model, if not the account's.
    #[arg(long)]
    pub model: Option<String>,
    /// The reasoning effort, if not the account's.
    #[arg(long)]
    pub effort: Option<String>,
    /// Stop once this many tokens are spent.
    #[arg(long, value_name = "N")]
    pub tokens: Option<u64>,
}
