//! The flags of the commands that run things, or propose to.

use std::ffi::OsString;
use std::path::PathBuf;

use checkrein_events::Name;
use clap::Args;

use super::RequestKeyFlag;
use super::values::setting;

pub(crate) const EXEC_STATUSES: &str = "\
The exit status is the command's own, unless it is one of these:
  121  it was stopped          125  it was not run: refused, bad usage or no daemon
  122  its outcome is unknown  126  it cannot be executed     127  it was not found";

#[derive(Debug, Args)]
pub(crate) struct Exec {
    /// The command and its arguments. No shell is implied.
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    pub command: Vec<OsString>,
    /// Approve without asking.
    #[arg(long, short)]
    pub yes: bool,
    /// Run it under this account's grants and with its credentials. The current directory must be in the account's.
    #[arg(long)]
    pub account: Option<Name>,
    /// Stop the command after this long; by default 24h.
    #[arg(long, value_name = "DURATION")]
    pub deadline: Option<String>,
    /// Refuse the command if this file changes after approval.
    #[arg(long, value_name = "FILE")]
    pub pin: Vec<String>,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

/// What stands in for a mission file, or adds to one.
#[derive(Debug, Args)]
pub(crate) struct RunbookFlags {
    /// In place of a file: the steps that this mission did not get to.
    #[arg(long, value_name = "MISSION", conflicts_with_all = ["file", "key"])]
    pub remaining: Option<String>,
    /// The value of one of the mission's parameters.
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, String)>,
}

#[derive(Debug, Args)]
pub(crate) struct Propose {
    /// The mission file, in TOML or JSON; `-` reads standard input.
    #[arg(required_unless_present = "remaining")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub runbook: RunbookFlags,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Args)]
pub(crate) struct Run {
    /// The mission file, in TOML or JSON; `-` reads standard input.
    #[arg(required_unless_present_any = ["command", "remaining"], conflicts_with = "command")]
    pub file: Option<PathBuf>,
    /// Caught only to say that a command goes after `--`.
    #[arg(hide = true, conflicts_with = "command")]
    pub stray: Vec<String>,
    /// A command and its arguments. No shell is implied.
    #[arg(last = true, value_name = "CMD", conflicts_with_all = ["remaining", "set"])]
    pub command: Vec<String>,
    /// Approve without asking.
    #[arg(long, short)]
    pub yes: bool,
    /// Check policy, and record and send nothing.
    #[arg(long)]
    pub dry_run: bool,
    /// Run it on this account, not in the current directory. A mission file must then name no other.
    #[arg(long, conflicts_with = "remaining")]
    pub account: Option<Name>,
    /// Stop the command after this long; by default 24h.
    #[arg(long, conflicts_with_all = ["file", "remaining"], value_name = "DURATION")]
    pub deadline: Option<String>,
    /// Refuse the command if this file changes after approval.
    #[arg(long, conflicts_with_all = ["file", "remaining"], value_name = "FILE")]
    pub pin: Vec<String>,
    #[command(flatten)]
    pub runbook: RunbookFlags,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}
