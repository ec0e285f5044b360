//! The flags of the commands that make evidence, check it and let it go.

use std::path::PathBuf;

use checkrein_events::{Name, Timestamp};
use checkrein_replay::Point;
use clap::Args;

use super::RequestKeyFlag;
use super::values::{explained, moment, point};

#[derive(Debug, Args)]
pub(crate) struct Target {
    /// The file to write.
    pub file: PathBuf,
    /// Replace the file if it exists.
    #[arg(long)]
    pub force: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Export {
    #[command(flatten)]
    pub to: Target,
    /// Leave out titles, arguments, output and notes. It still verifies.
    #[arg(long)]
    pub no_content: bool,
    /// Only the events after this position, or after the end of this earlier archive.
    #[arg(long, value_name = "POSITION|FILE")]
    pub after: Option<PathBuf>,
    /// Save what can still be read of a damaged log, and name what is lost. It needs no daemon.
    #[arg(long, conflicts_with_all = ["no_content", "after", "archives"])]
    pub salvage: bool,
}

#[derive(Debug, Args)]
pub(crate) struct Audit {
    /// An archive, a chain of them or their folder, to check with no daemon or home. Otherwise the daemon's log is checked.
    pub archive: Vec<PathBuf>,
    /// Check the archives and the daemon's log together, as one history.
    #[arg(long)]
    pub with_log: bool,
    /// Also catch a log that was shortened, forked or rewritten since this checkpoint. Give it again, or a folder, for several.
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Vec<PathBuf>,
    /// Fail unless every key that signed is one of these, or was endorsed by one in the log.
    #[arg(long, value_delimiter = ',', value_name = "FINGERPRINT,…")]
    pub signer: Vec<String>,
    /// Also run each calculation again from its recorded clock, randomness and reads, and compare.
    #[arg(long)]
    pub recompute: bool,
    /// Also write one self-contained page, with what to look at first and every event; by default audit.html.
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "audit.html")]
    pub html: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct Replay {
    /// An archive, a chain of them or their folder, to replay with no daemon or home. Otherwise the daemon's log is replayed.
    pub archive: Vec<PathBuf>,
    /// A position, a time, a date or a duration ago; by default the end.
    #[arg(long, value_parser = explained(point), value_name = "POSITION|TIME")]
    pub at: Option<Point>,
    /// Show only what changed since this earlier point.
    #[arg(long, value_parser = explained(point), value_name = "POSITION|TIME", conflicts_with = "limit")]
    pub from: Option<Point>,
    /// Only this account.
    #[arg(long)]
    pub account: Option<Name>,
    /// Only the latest N of each kind; by default 50, or all with --json.
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..), value_name = "N")]
    pub limit: Option<u64>,
}

#[derive(Debug, Args)]
pub(crate) struct Erase {
    /// A mission, a tool call, a session with its calls, a research turn, or a task's name.
    #[arg(required_unless_present = "before")]
    pub mission: Option<String>,
    /// In place of one piece of work: all that was over before this time, date or duration ago.
    #[arg(long, value_parser = explained(moment), value_name = "TIME", conflicts_with_all = ["mission", "key"])]
    pub before: Option<Timestamp>,
    /// With --before: go ahead without asking.
    #[arg(long, short, conflicts_with = "mission")]
    pub yes: bool,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Args)]
pub(crate) struct Prune {
    /// A time, a date, or a duration ago such as 90d.
    #[arg(long, value_parser = explained(moment), value_name = "TIME")]
    pub before: Timestamp,
    /// Go ahead without asking.
    #[arg(long, short)]
    pub yes: bool,
}
