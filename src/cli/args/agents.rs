//! The subcommands that govern coding agents.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use checkrein_actors::api::Preset;
use clap::ArgGroup;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use checkrein_events::Name;
use clap::{Args, Subcommand};

use super::{BySession, RequestKeyFlag};
use crate::clients::Provider;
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
    /// Serve the tools of an account on the mcp adapter, as the agent in CHECKREIN_AGENT. Each call that is no read is a turn.
    Proxy {
        /// The account.
        account: Name,
    },
    /// Show how an account's tools have changed, and trust them as they now are.
    Trust {
        /// The account.
        account: Name,
        /// Do not ask.
        #[arg(long, short)]
        yes: bool,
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
    /// Print the starter policy or a preset, to edit.
    Starter {
        /// Print this preset.
        #[arg(long, value_parser = presets(), ignore_case = true)]
        preset: Option<Preset>,
    },
    /// Explain what a policy says of a call, which is neither made nor recorded.
    Test(PolicyTest),
    /// Show which of an agent's recorded calls a draft would have decided otherwise.
    Diff {
        /// The agent.
        agent: Name,
        /// The draft, in TOML or JSON.
        file: PathBuf,
        /// How many of the latest calls to judge.
        #[arg(long, default_value_t = 10_000, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        limit: u32,
    },
    /// Print a coding client's own permission rules, the user's and this project's, as rules to add to a policy.
    Import {
        /// The client.
        #[arg(ignore_case = true)]
        client: Provider,
    },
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

fn presets() -> impl TypedValueParser<Value = Preset> {
    PossibleValuesParser::new(Preset::ALL.iter().map(|it| it.name()))
        .try_map(|name| name.to_lowercase().parse::<Preset>())
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("policy").required(true)), group(ArgGroup::new("call").required(true)))]
pub(crate) struct PolicyTest {
    /// Judge by this agent's policy.
    #[arg(group = "policy")]
    pub agent: Option<Name>,
    /// Judge by the policy in this file.
    #[arg(long, group = "policy")]
    pub file: Option<PathBuf>,
    /// Judge by this preset.
    #[arg(long, group = "policy", value_parser = presets(), ignore_case = true)]
    pub preset: Option<Preset>,
    /// Judge a read of this file.
    #[arg(long, group = "call", value_name = "PATH")]
    pub read: Option<String>,
    /// Judge a write to this file.
    #[arg(long, group = "call", value_name = "PATH")]
    pub write: Option<String>,
    /// Judge a call of this MCP tool, such as `mcp__github__create_issue`.
    #[arg(long, group = "call", value_name = "NAME")]
    pub tool: Option<String>,
    /// Judge this command, as if it were run in this folder. One word is taken for a whole command line.
    #[arg(last = true, group = "call", value_name = "CMD")]
    pub command: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Launch {
    /// The agent's name, to which its grants, policy and receipts belong. By default it is the program's.
    #[arg(long)]
    pub agent: Option<Name>,
    /// Put this policy in force, keeping any rules of your own, and ask its questions in this terminal. With no
    /// --agent either, it is `confined`.
    #[arg(long, value_parser = presets(), ignore_case = true)]
    pub preset: Option<Preset>,
    /// How long a call waits for a person before it is answered as pending: at most 55m. Under a preset it is that
    /// in a terminal and 1m without one, and otherwise 0s.
    #[arg(long, value_parser = wait, value_name = "DURATION")]
    pub wait: Option<Duration>,
    /// Write how many calls were made, blocked or left in doubt to this file, as JSON.
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// Put the MCP servers in your own settings for this client behind `mcp proxy`. They then run outside the cell.
    #[arg(long)]
    pub proxy_mcp: bool,
    /// The agent's command and its arguments.
    #[arg(last = true, required = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

#[derive(Debug, Args)]
pub(crate) struct Inbox {
    /// Only this agent's.
    #[arg(long)]
    pub agent: Option<Name>,
    #[command(flatten)]
    pub session: BySession,
    /// Reject every tool call, mission and task message that waits, without asking.
    #[arg(long)]
    pub reject_all: bool,
    /// Why, for their authors to read.
    #[arg(long, value_name = "TEXT", requires = "reject_all")]
    pub reason: Option<String>,
}

/// A question lapses after an hour.
pub(crate) const WAIT_MAX: Duration = Duration::from_secs(55 * 60);

fn wait(text: &str) -> Result<Duration, String> {
    let is_zero = text.trim_end_matches(['m', 's', 'h']) == "0";
    let wait = if is_zero {
        Duration::ZERO
    } else {
        checkrein_events::parse_duration(text).map_err(|error| error.message.clone())?
    };
    if wait > WAIT_MAX { Err("a call can wait for 55m at most".into()) } else { Ok(wait) }
}

#[derive(Debug, Args)]
pub(crate) struct ReachFlags {
    /// For a tool call, also sign a rule that allows calls like it until its session ends.
    #[arg(long, conflicts_with = "always")]
    pub session: bool,
    /// For a tool call, also sign a rule that allows calls like it in its project from now on.
    #[arg(long)]
    pub always: bool,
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

#[derive(Debug, Args)]
pub(crate) struct Changes {
    /// The session, or the receipt of an undo.
    #[arg(required_unless_present = "reclaim")]
    pub session: Option<String>,
    /// Show each file's difference.
    #[arg(long)]
    pub patch: bool,
    /// Begin at the Nth of the snapshots that were taken at its prompts.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub since: Option<u32>,
    /// List nothing, and drop the oldest snapshots until the rest fit in this size, such as 500MB or 0.
    #[arg(long, value_name = "SIZE", conflicts_with_all = ["session", "patch", "since"])]
    pub reclaim: Option<bytesize::ByteSize>,
}

#[derive(Debug, Args)]
pub(crate) struct Undo {
    /// The session, or the receipt of an undo.
    pub session: String,
    /// Only these files, and what is in these folders.
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Do not ask. A file that has been changed since is still left as it is.
    #[arg(long, short)]
    pub yes: bool,
    /// Also put back the files that have been changed since.
    #[arg(long)]
    pub overwrite: bool,
    /// Go back only to the Nth of the snapshots that were taken at its prompts.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub since: Option<u32>,
}

#[derive(Debug, Args)]
pub(crate) struct Link {
    /// `github`, `npm`, or a name of your own for the account, together with --url.
    pub service: Name,
    /// The agent that may use it.
    #[arg(long)]
    pub agent: Name,
    /// The base URL. With `github` or `npm`, that of your own server.
    #[arg(long)]
    pub url: Option<String>,
    /// The account's name, if it is not the service's. A new token needs a new name.
    #[arg(long)]
    pub name: Option<Name>,
    /// Take the token from this variable. Otherwise it is the service's usual one, or is read from standard input.
    #[arg(long, value_name = "VARIABLE")]
    pub token_from: Option<String>,
    /// A further setting of the http adapter, such as auth=basic.
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::values::setting)]
    pub set: Vec<(String, String)>,
    /// Allow only these requests, each like 'GET /**' or 'POST|PUT /repos/me/*/issues'.
    #[arg(long, value_delimiter = ',', value_name = "REQUEST,…")]
    pub requests: Option<Vec<String>>,
    /// How long the grant lasts.
    #[arg(long = "for", value_parser = checkrein_events::parse_duration, default_value = "30d", value_name = "DURATION")]
    pub lifetime: Duration,
}
