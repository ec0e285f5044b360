//! The commands and their flags.

mod agents;
mod commands;
mod evidence;
mod flags;
mod tasks;
mod team;
mod values;
mod word;

use std::path::PathBuf;

pub(super) use agents::*;
use checkrein_events::{Hash, Name};

use clap::{Parser, Subcommand, ValueEnum};
pub(super) use commands::*;
pub(super) use evidence::*;
pub(super) use flags::*;
pub(super) use tasks::{TaskCommand, TaskFilter, Words};
pub(super) use team::*;
pub(super) use values::point;

const AFTER_HELP: &str = "\
`checkrein help COMMAND` explains one command. Any unique prefix of an id works.
Exit statuses: 0 done, 1 failed or stopped, 2 bad input, 3 refused, 4 unknown, 5 daemon or store unavailable.";

/// Lets software agents act on real things, and answers: who allowed this, did it run once, and did it really stop?
#[derive(Debug, Parser)]
#[command(name = "checkrein", version, after_help = AFTER_HELP, max_term_width = 110)]
pub(super) struct Cli {
    /// Where state is kept; by default $XDG_STATE_HOME/checkrein.
    #[arg(
        long,
        global = true,
        env = "CHECKREIN_HOME",
        value_name = "DIR",
        hide_env_values = true,
        help_heading = "Global options"
    )]
    pub home: Option<std::ffi::OsString>,
    /// Keep the log in PostgreSQL. To keep a password off the command line, use the variable or PGPASSWORD.
    #[arg(
        long,
        global = true,
        env = "CHECKREIN_STORE",
        value_name = "URL",
        hide_env_values = true,
        help_heading = "Global options"
    )]
    pub store: Option<String>,
    /// Which of that database's logs; by default this home's, or else `main`.
    #[arg(
        long,
        global = true,
        env = "CHECKREIN_PARTITION",
        value_name = "NAME",
        hide_env_values = true,
        help_heading = "Global options"
    )]
    pub partition: Option<String>,
    /// Read this archive, with no home or daemon. For a chain, give it again or name their folder.
    #[arg(long = "archive", global = true, value_name = "FILE", help_heading = "Global options")]
    pub archives: Vec<PathBuf>,
    /// Print one JSON value.
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
// Building every command's flags would take longer than most commands do.
#[command(defer = true)]
pub(super) enum Command {
    /// Propose, review, approve and run a mission file or one command.
    Run(Run),
    /// Run one command as if directly, with its input, output, terminal and exit status, and keep a receipt.
    #[command(after_help = EXEC_STATUSES)]
    Exec(Exec),
    /// Take an offline tour in a scratch home.
    Demo {
        /// The tour. Leave it out to list them.
        name: Option<Tour>,
    },
    /// Stop a piece of work, or everything, and show the evidence.
    #[command(
        override_usage = "checkrein stop [OPTIONS] <MISSION>\n       checkrein stop [OPTIONS] --all"
    )]
    Stop {
        /// A mission, a session, a tool call that waits, a research turn, or a task's name.
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        mission: Option<String>,
        /// Stop every mission and launched agent, and start none until `resume`.
        #[arg(long)]
        all: bool,
        /// With --all: in every partition of the PostgreSQL store. Each that is not reached is named.
        #[arg(long, conflicts_with = "mission")]
        every_partition: bool,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Let missions start again after `stop --all`. It restarts nothing.
    Resume(RequestKeyFlag),
    /// Say who allowed a piece of work, whether it ran once, and whether it stopped.
    Why {
        /// A receipt, a mission for its last turn, a tool call, a session, a research turn, or a task's name.
        receipt: String,
    },
    /// Show any piece of work, a receipt, a grant, a standing approval or an account.
    Show {
        /// An id, or the name of an account or a task.
        id: String,
        /// Write a receipt's files, such as its screenshot, into this folder.
        #[arg(long, value_name = "DIR")]
        save: Option<PathBuf>,
    },
    /// List missions.
    Missions(MissionFlags),
    /// List receipts: missions' turns and agents' tool calls.
    Receipts(ReceiptFlags),
    /// List accounts.
    Accounts(ListFlags),
    /// List grants.
    Grants {
        /// Only those that can be used now.
        #[arg(long)]
        live: bool,
        #[command(flatten)]
        list: ListFlags,
    },
    /// List the accounts whose true state is unknown.
    Quarantine(ListFlags),
    /// List the requests that were refused, with their repeats folded in.
    Refusals(RefusalFlags),
    /// List the log's events.
    Log(Log),
    /// Replay the log or an archive, and check its chain, its signatures and the promises.
    Audit(Audit),
    /// Show all work as it stood at a position or a time, or what changed between two.
    Replay(Replay),
    /// Write the log to an archive, which is also the backup.
    Export(Export),
    /// Make a working home from an archive, with everything stopped.
    Restore {
        /// The archive, or a chain of them, or their folder.
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Sign the log as it stands, in a small file to keep elsewhere.
    Checkpoint(Target),
    /// Write the proof of one piece of work, which reveals nothing of any other.
    Prove {
        /// A receipt, a tool call, a session, a research turn, or a task's name.
        receipt: String,
        #[command(flatten)]
        to: Target,
    },
    /// Check a proof. It needs no daemon, home or network.
    Verify {
        /// The proof.
        file: PathBuf,
        /// Fail unless this signing key approved it and vouches for the one that made the proof. APPROVER,PROVER names both. For a task: OWNER,PROVER.
        #[arg(long, value_name = "FINGERPRINT")]
        signer: Option<String>,
    },
    /// Remove the arguments, output and notes of work that is over, for good.
    Erase(Erase),
    /// Drop old history for good, behind a signed summary. Whatever still matters is kept.
    Prune(Prune),
    /// List, add, invite, rotate and revoke signing keys, and set their roles.
    Operator {
        #[command(subcommand)]
        command: Option<OperatorCommand>,
    },
    /// Join a daemon on another machine, and pin it.
    Join {
        /// What `operator invite` printed, or URL#PIN if the daemon knows your key; `-` reads standard input.
        invitation: String,
    },
    /// Issue, list and revoke the tokens of agents on other machines.
    Token {
        #[command(subcommand)]
        command: TokenCommand,
    },
    /// Sign bounds once, so that missions within them need no person.
    Standing {
        #[command(subcommand)]
        command: StandingCommand,
    },
    /// Name a thing to act on.
    Enroll(Enroll),
    /// Open an account's login.
    Connect {
        /// The account.
        account: Name,
        /// Confirm that nothing else controls it now.
        #[arg(long)]
        previous_controller_stopped: bool,
        /// What controlled it, and how that was stopped.
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Close an account's login.
    Disconnect {
        /// The account.
        account: Name,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Record that a pilot proved a capability, so that live missions may use it.
    Certify {
        /// The account.
        account: Name,
        /// The capability.
        capability: String,
        /// The pilot's receipt.
        #[arg(long)]
        receipt: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Allow capabilities on an account for a time.
    Grant(Grant),
    /// End a grant, and stop whatever runs under it.
    Revoke {
        /// The grant.
        grant: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Put a mission file up for approval.
    Propose(Propose),
    /// Show everything that an approval of a mission or a tool call would cover.
    Review {
        /// The mission or tool call.
        mission: String,
        /// Wait until a mission is decided. The exit status is 3 unless it was approved.
        #[arg(long)]
        wait: bool,
    },
    /// Sign the digest of a mission, or of a tool call.
    Approve {
        /// The mission or tool call.
        mission: String,
        /// The whole digest, as `review` shows it.
        #[arg(long)]
        digest: Hash,
        #[command(flatten)]
        reach: ReachFlags,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Turn a proposal or a tool call down.
    Reject {
        /// The mission or tool call.
        mission: String,
        /// Why, for its author to read.
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Start an approved mission.
    Start {
        /// The mission.
        mission: String,
        /// Show its output and wait for its end. Ctrl-C stops it.
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Take one turn of an open mission.
    Step(Step),
    /// End an open mission whose work is done.
    Finish {
        /// The mission.
        mission: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Settle an unknown: lift a quarantine, or say that a lost session has ended.
    Reconcile(Reconcile),
    /// Run JavaScript or WebAssembly that can reach nothing but `research`.
    Compute(Compute),
    /// Read what a grant covers, within a research turn that ends in a report.
    Research {
        #[command(subcommand)]
        command: ResearchCommand,
    },
    /// Put a question to an assistant that can only research, compute and draft a mission. Ctrl-C cancels it.
    Ask(Ask),
    /// List the questions that were put to the assistant.
    Answers(ListFlags),
    /// Delegate work between two owners' agents, with each message signed by an owner.
    #[command(after_help = tasks::WHO_ACTS, arg_required_else_help = true)]
    Task {
        #[command(subcommand)]
        command: TaskCommand,
    },
    /// Serve the IOCALC sandbox game, or check one.
    Game {
        #[command(subcommand)]
        command: GameCommand,
    },
    /// Screen one request with the guardian: JSON in, JSON out.
    Guard {
        /// The request, such as {"subjectKind": "game-command", "trustZone": "model-output", "text": "farm"}.
        #[arg(default_value = "-")]
        file: PathBuf,
    },
    /// Run a coding agent in this terminal, under its tool policy and within reach of a stop.
    Launch(Launch),
    /// List the files that a session changed in its project, by whatever means.
    Changes(Changes),
    /// Put back all or some of what a session changed. That has a receipt, and can itself be undone.
    Undo(Undo),
    /// Walk through all that waits for you, with one key for each decision. With no terminal, list it.
    Inbox(Inbox),
    /// Serve the web console, and print a link that logs in once.
    Console {
        /// Where to listen. Port 0 picks a free one.
        #[arg(long, default_value = "127.0.0.1:8091", value_parser = values::address, value_name = "ADDR")]
        listen: std::net::SocketAddr,
        /// Where browsers reach it through a proxy or a tunnel, such as `https://ops.example.com`.
        #[arg(long, value_name = "URL")]
        origin: Option<String>,
        /// Start no console, and print an unused link to each one that is running.
        #[arg(long, conflicts_with_all = ["listen", "origin"])]
        link: bool,
    },
    /// Serve agents over MCP, or register that and the tool hooks with coding clients.
    Mcp {
        #[command(subcommand)]
        command: McpCommand,
    },
    /// Let an agent use GitHub, npm or another API with your token, which it never sees. Each write is asked about and sent once.
    Link(Link),
    /// Say which of an agent's own tools are allowed, ask or are denied.
    Policy {
        #[command(subcommand)]
        command: PolicyCommand,
    },
    /// List the calls of agents' own tools.
    Calls(CallFlags),
    /// List the runs of agents under `launch`.
    Sessions(SessionFlags),
    /// Answer a coding client before or after one of its tools. `mcp install` registers this.
    Hook {
        /// The client.
        provider: crate::clients::Provider,
    },
    /// Type commands with history, completion and notices, or pipe in a script.
    Shell,
    /// Show the supervision tree: each actor's state, mailbox and restarts.
    Tree,
    /// Show what an actor holds in memory, and its latest events.
    Inspect {
        /// The actor, such as journal or turn/ACCOUNT.
        actor: String,
    },
    /// Throw an actor's memory away, and rebuild it from the log.
    Restart {
        /// The actor, such as journal or turn/ACCOUNT.
        actor: String,
        /// Go ahead under a running mission, whose turn in flight may become unknown.
        #[arg(long)]
        force: bool,
    },
    /// Show events as they happen, until Ctrl-C.
    Watch {
        /// Only this actor's.
        actor: Option<String>,
        /// Show the supervision tree instead, each time that it changes.
        #[arg(long, conflicts_with = "actor")]
        tree: bool,
    },
    /// Say whether the daemon is running, and how it stands.
    Status,
    /// Start the daemon in the background.
    Up(Standby),
    /// Stop running work and end the daemon.
    Down,
    /// Run the daemon in the foreground.
    Serve(Serve),
    /// List the partitions of the PostgreSQL store, and the node that writes each.
    Partitions,
    /// Say what is wrong and how to fix it.
    Doctor,
    /// Print the script that lets another shell complete these commands.
    Completions {
        /// The shell.
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page. Read it with: checkrein man | man -l -
    Man,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum Tour {
    /// Kill the daemon in the middle of an effect, and see that it is not repeated.
    Crash,
    /// Stop a process tree that resists, and see the evidence.
    Stop,
    /// Let an agent play the settlement game in Chromium, and see its receipts.
    Game,
    /// Let one owner's agent ask another's for work, and see both owners sign.
    Delegation,
    /// Let a mail server send and die, and see that the client's retry sends nothing.
    Gateway,
}

impl Command {
    /// Whether it can do its work on an archive.
    pub fn reads_archives(&self) -> bool {
        self.only_reads() || matches!(self, Self::Console { .. })
    }

    /// It changes nothing in the log, so in a shared store it must not make this node a writer or a standby.
    pub fn only_reads(&self) -> bool {
        use Command::*;
        match self {
            Why { .. }
            | Show { .. }
            | Review { .. }
            | Missions { .. }
            | Receipts { .. }
            | Calls { .. } => true,
            Accounts(_) | Grants { .. } | Quarantine(_) | Sessions(_) | Answers(_) | Log(_) => true,
            Audit(_) | Refusals(_) | Replay(_) | Export { .. } | Checkpoint(_) | Prove { .. } => {
                true
            }
            Task { command } => matches!(
                command,
                TaskCommand::List { .. } | TaskCommand::Show { .. } | TaskCommand::Owners
            ),
            Operator { command } => matches!(command, None | Some(OperatorCommand::List)),
            Token { command } => matches!(command, TokenCommand::List),
            Standing { command } => matches!(command, StandingCommand::List { .. }),
            Policy { command } => matches!(command, PolicyCommand::Show { .. }),
            Research { command } => matches!(command, ResearchCommand::List { .. }),
            _ => false,
        }
    }
}
