//! The flags and subcommands for teams: keys and roles, agents' tokens, and standing approvals.

use std::path::PathBuf;
use std::time::Duration;

use checkrein_events::{Name, PublicKey, parse_duration};
use clap::{Args, Subcommand, ValueEnum};

use super::values::explained;
use super::{ListFlags, RequestKeyFlag};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum RoleName {
    /// Everything
    Administer,
    /// Propose, approve, run and reconcile on the --accounts; read; stop
    Approve,
    /// Read and stop
    Read,
}

#[derive(Debug, Args)]
pub(crate) struct RoleFlags {
    /// What they may do.
    #[arg(long, ignore_case = true)]
    pub role: Option<RoleName>,
    /// With `--role approve`: the accounts, and the agents whose tool calls they decide.
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "NAME,…",
        required_if_eq("role", "approve"),
        requires = "role"
    )]
    pub accounts: Vec<Name>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum OperatorCommand {
    /// List every signing key that the log has known, with its role.
    List,
    /// Show this home's public key, and make one if there is none.
    Key,
    /// Let another key sign. With no --role, it administers.
    Add {
        /// Whose it is. Keys with one name are one person's.
        name: String,
        /// The key, as `checkrein operator key` shows it to its owner.
        public_key: PublicKey,
        #[command(flatten)]
        role: RoleFlags,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Print an invitation, with which one person joins over the network, once.
    #[command(mut_arg("role", |flag| flag.required(true)))]
    Invite {
        /// Whom it is for. Keys with one name are one person's.
        name: String,
        #[command(flatten)]
        role: RoleFlags,
        /// How long it can be used.
        #[arg(long = "for", default_value = "24h", value_parser = explained(parse_duration), value_name = "DURATION")]
        lifetime: Duration,
    },
    /// Change what a signing key may do.
    #[command(mut_arg("role", |flag| flag.required(true)))]
    Role {
        /// Its owner's name, or its fingerprint.
        operator: String,
        #[command(flatten)]
        role: RoleFlags,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Print a login, with which a script acts as you over HTTP. It cannot sign.
    Login {
        /// How long it lasts, up to 24h.
        #[arg(long = "for", default_value = "1h", value_parser = explained(parse_duration), value_name = "DURATION")]
        lifetime: Duration,
    },
    /// Replace this home's signing key with a new one.
    Rotate,
    /// Let a key sign no more, and end its connections. What it approved before still stands.
    Revoke {
        /// Its owner's name, or its fingerprint.
        operator: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum TokenCommand {
    /// Print a new token, with which an agent acts over the network. It is shown only once.
    Issue {
        /// The agent.
        agent: Name,
        /// How long it lasts, up to 366d.
        #[arg(long = "for", value_parser = explained(parse_duration), value_name = "DURATION")]
        lifetime: Duration,
        /// The operator who will run the agent, if not you. They count as the proposer of its missions.
        #[arg(long, value_name = "NAME")]
        holder: Option<String>,
        /// Also write the daemon's certificate to this file, for an MCP or HTTP client to trust.
        #[arg(long, value_name = "FILE")]
        certificate: Option<PathBuf>,
    },
    /// List the tokens that are live or expired lately.
    List,
    /// End a token and its connections. The agent's grants and missions are left as they are.
    Revoke {
        /// The token's id, as `token list` shows it.
        token: String,
    },
}

#[derive(Debug, Subcommand)]
pub(crate) enum StandingCommand {
    /// Sign the bounds in a file. A mission that fits them is approved as it is proposed.
    Add {
        /// The file, in TOML or JSON; `-` reads standard input.
        file: PathBuf,
        /// Show the bounds, and sign nothing.
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// List standing approvals, with what this period has used.
    #[command(mut_arg("mission", |flag| flag.hide(true)))]
    List {
        /// Only those that cover anything now.
        #[arg(long)]
        live: bool,
        /// Only those that this person signed: a name, or a key's fingerprint.
        #[arg(long, value_name = "WHO")]
        approver: Option<String>,
        #[command(flatten)]
        list: ListFlags,
    },
    /// End a standing approval, and stop the missions that it covered.
    Revoke {
        /// The standing approval.
        standing: String,
    },
}
