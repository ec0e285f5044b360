//! The flags and subcommands of the commands that have many.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use checkrein_events::event::{Finding, Outcome};
use checkrein_events::{Name, Position, Timestamp, parse_duration};
use checkrein_projections::view::MissionState;
use clap::{Args, Subcommand};

use super::values::{address, explained, moment, setting};
use super::word::word;
use crate::render::Format;

#[derive(Debug, Args)]
pub(crate) struct RequestKeyFlag {
    /// A request key, which makes a retry safe: the same request under it gets the first answer.
    #[arg(long)]
    pub key: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Enroll {
    /// The account's name.
    pub account: Name,
    /// The adapter: `process` (--set dir=DIR), `http` (--set url=URL), `mcp` (--set command=CMD), `iocalc-http` or `iocalc-browser` (--set url=URL), `iocalc-local`, `rs` (--set url=URL --credentials FILE), the agent runtimes `acp` (--set command=CMD) and `codex`, the sources `folder` (--set dir=DIR) and `web` (--set url=URL), or `noop`.
    #[arg(long)]
    pub adapter: String,
    /// One of the adapter's settings.
    #[arg(long, value_name = "K=V", value_parser = setting)]
    pub set: Vec<(String, String)>,
    /// A file of KEY=value lines for the vault. It must be within the account's `dir`, or else within the current directory.
    #[arg(long, value_name = "FILE")]
    pub credentials: Option<String>,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Args)]
pub(crate) struct Grant {
    /// The account.
    pub account: Name,
    /// The capabilities, such as `exec`, or `research` to read it.
    #[arg(long, required = true, value_delimiter = ',', value_name = "CAP,…")]
    pub allow: Vec<String>,
    /// How long it lasts, such as 8h.
    #[arg(long = "for", value_parser = explained(parse_duration), value_name = "DURATION")]
    pub lifetime: Duration,
    /// The agent that it is for; otherwise it is for the operator's own missions.
    #[arg(long)]
    pub agent: Option<Name>,
    /// Allow only these programs or MCP tools, exactly as a step names them, or these requests, each like 'POST /charges/*'.
    #[arg(long, visible_alias = "requests", value_delimiter = ',', value_name = "PROGRAM,…")]
    pub programs: Option<Vec<String>>,
    /// Run all that is sent under it in a cell, which can write only the account's directory.
    #[arg(long)]
    pub confined: bool,
    /// How many different people must sign each mission.
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub approvers: u32,
    /// Do not let a mission's proposer, or whoever runs the agent that proposed it, be one of them.
    #[arg(long)]
    pub not_proposer: bool,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Args)]
pub(crate) struct Step {
    /// The mission.
    pub mission: String,
    /// The capability to use.
    pub action: String,
    /// Its arguments, such as '{"argv": ["make"]}'.
    #[arg(long, value_name = "JSON", default_value = "{}")]
    pub args: String,
    /// A request key for this step, so that a retry gets its receipt and sends nothing.
    #[arg(long)]
    pub key: String,
}

#[derive(Debug, Args)]
pub(crate) struct Reconcile {
    /// The quarantined account.
    #[arg(required_unless_present = "session")]
    pub account: Option<Name>,
    /// Whether the effect happened.
    #[arg(long, value_parser = word::<Finding>(), value_name = "applied|not-applied", required_unless_present_any = ["session", "look_up"])]
    pub outcome: Option<Finding>,
    /// The mission that left the unknown. It is needed if several lanes are quarantined.
    #[arg(long, value_name = "ID", conflicts_with = "session")]
    pub mission: Option<String>,
    /// In place of an outcome and a note: ask the account itself what happened.
    #[arg(long, conflicts_with_all = ["session", "outcome", "note"])]
    pub look_up: bool,
    /// In place of an account: a session whose end is unknown, and that has no process left.
    #[arg(long, value_name = "ID", conflicts_with_all = ["account", "outcome"])]
    pub session: Option<String>,
    /// How you found out.
    #[arg(long, value_name = "TEXT", required_unless_present = "look_up")]
    pub note: Option<String>,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Args)]
pub(crate) struct ByOutcome {
    /// Only with this outcome.
    #[arg(long, value_parser = word::<Outcome>())]
    pub outcome: Option<Outcome>,
}

#[derive(Debug, Args)]
pub(crate) struct BySession {
    /// Only of this session.
    #[arg(long)]
    pub session: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct ListFlags {
    /// Only on this account.
    #[arg(long)]
    pub account: Option<Name>,
    /// Only of this mission.
    #[arg(long)]
    pub mission: Option<String>,
    /// Only for this agent.
    #[arg(long)]
    pub agent: Option<Name>,
    /// Only from this time on: a time, a date, or a duration ago such as 2h.
    #[arg(long, value_parser = explained(moment), value_name = "TIME")]
    pub since: Option<Timestamp>,
    /// Only before this time.
    #[arg(long, value_parser = explained(moment), value_name = "TIME")]
    pub until: Option<Timestamp>,
    /// Only the latest N; by default 50, or all with --json.
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..), value_name = "N")]
    pub limit: Option<u64>,
    /// Only those that come before this one: the page of older entries.
    #[arg(long, value_name = "ID")]
    pub before: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Log {
    #[command(flatten)]
    pub sheet: AsSheet,
    /// Keep printing events as they come; with --json, one on each line.
    #[arg(long, short)]
    pub follow: bool,
    /// With --follow: wait for a daemon that has ended to come back, and go on with no gap.
    #[arg(long, requires = "follow")]
    pub reconnect: bool,
    /// Only this mission's events, and all of them.
    #[arg(long, conflicts_with = "limit")]
    pub mission: Option<String>,
    /// Only this session's events, with those of its tool calls.
    #[arg(long, conflicts_with = "limit")]
    pub session: Option<String>,
    /// Only from this time on: a time, a date, or a duration ago such as 2h.
    #[arg(long, value_parser = explained(moment), value_name = "TIME", conflicts_with = "limit")]
    pub since: Option<Timestamp>,
    /// Only before this time.
    #[arg(long, value_parser = explained(moment), value_name = "TIME", conflicts_with = "limit")]
    pub until: Option<Timestamp>,
    /// Begin after this position.
    #[arg(long, value_name = "POSITION")]
    pub after: Option<Position>,
    /// At most N events: the latest, unless --after is given. By default 50, or all with --json.
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..), value_name = "N")]
    pub limit: Option<u64>,
}

#[derive(Debug, Args)]
pub(crate) struct ByPeople {
    /// Only what this person signed for: a name, or a key's fingerprint.
    #[arg(long, value_name = "WHO")]
    pub approver: Option<String>,
    /// Only what this person or agent proposed.
    #[arg(long, value_name = "WHO")]
    pub proposer: Option<String>,
    /// Only what one person both proposed and signed for.
    #[arg(long)]
    pub self_approved: bool,
}

/// The filters that every list of missions, turns and tool calls has.
#[derive(Debug, Args)]
pub(crate) struct WorkFlags {
    #[command(flatten)]
    pub session: BySession,
    #[command(flatten)]
    pub outcome: ByOutcome,
    #[command(flatten)]
    pub people: ByPeople,
}

#[derive(Debug, Args)]
pub(crate) struct MissionFlags {
    /// Only in this state.
    #[arg(long, value_parser = word::<MissionState>())]
    pub state: Option<MissionState>,
    #[command(flatten)]
    pub work: WorkFlags,
    #[command(flatten)]
    pub list: ListFlags,
}

#[derive(Debug, Args)]
pub(crate) struct ReceiptFlags {
    #[command(flatten)]
    pub sheet: AsSheet,
    #[command(flatten)]
    pub work: WorkFlags,
    #[command(flatten)]
    pub list: ListFlags,
}

#[derive(Debug, Args)]
pub(crate) struct CallFlags {
    /// Only those that wait for an operator.
    #[arg(long)]
    pub pending: bool,
    #[command(flatten)]
    pub work: WorkFlags,
    #[command(flatten)]
    pub list: ListFlags,
}

#[derive(Debug, Args)]
pub(crate) struct SessionFlags {
    #[command(flatten)]
    pub outcome: ByOutcome,
    #[command(flatten)]
    pub list: ListFlags,
}

#[derive(Debug, Args)]
pub(crate) struct AsSheet {
    /// Print all entries in this format.
    #[arg(long, ignore_case = true, conflicts_with = "json")]
    pub format: Option<Format>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum GameCommand {
    /// Serve the sandbox game: its play page and its HTTP routes.
    Serve {
        /// Where to listen. Port 0 picks a free one. The game has no logins.
        #[arg(long, default_value = "127.0.0.1:8090", value_parser = address, value_name = "ADDR")]
        listen: SocketAddr,
    },
    /// Check any IOCALC game against the contract. It plays in new sandboxes there.
    Check {
        /// The game's address.
        url: String,
        /// Check its play page in Chromium, not its HTTP routes.
        #[arg(long)]
        browser: bool,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Compute {
    /// The body of an async JavaScript function, or a .wasm or .wat module; `-` reads JavaScript from standard input.
    pub file: PathBuf,
    /// What the code gets as its input.
    #[arg(long, value_name = "JSON", default_value = "null", allow_hyphen_values = true)]
    pub input: String,
    #[command(flatten)]
    pub turn: InResearch,
}

#[derive(Debug, Args)]
pub(crate) struct InResearch {
    /// Draw on this research turn's budget. Otherwise a turn is opened for this alone.
    #[arg(long, value_name = "ID")]
    pub research: Option<String>,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Subcommand)]
pub(crate) enum ResearchCommand {
    /// Open a research turn, with one budget for its reads and calculations.
    Open {
        /// What it is about.
        question: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Read an account that a `research` grant covers.
    Read {
        /// ACCOUNT/PATH, such as docs/guide.md or valley/state, or receipts:ACCOUNT.
        source: String,
        #[command(flatten)]
        turn: InResearch,
    },
    /// End a research turn with its report.
    Report {
        /// The research turn.
        research: String,
        /// What was found.
        text: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// List research turns.
    List(ListFlags),
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Standby {
    /// Fail if another node writes the partition, and do not stand by to take over.
    #[arg(long)]
    pub no_standby: bool,
}

#[derive(Debug, Args)]
#[command(mut_arg("mission", |flag| flag.hide(true)))]
pub(crate) struct RefusalFlags {
    #[command(flatten)]
    pub list: ListFlags,
}

#[derive(Debug, Args)]
pub(crate) struct Serve {
    /// End when standard input closes.
    #[arg(long)]
    pub managed: bool,
    /// Also serve the network, over TLS, at this address. Port 0 picks a free one.
    #[arg(long, value_parser = address, value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
    /// Where others reach that address, such as `https://ops.example.com:7443`. Invitations name it.
    #[arg(long, value_name = "URL")]
    pub url: Option<String>,
    #[arg(long, hide = true)]
    pub detach: bool,
    #[arg(long, hide = true)]
    pub read_only: bool,
    #[command(flatten)]
    pub(in crate::cli) standby: Standby,
}
