//! The subcommands of `task`.

use std::path::PathBuf;

use checkrein_events::event::Finding;
use checkrein_events::{Hash, Name, Position, PublicKey, Timestamp};
use clap::{Args, Subcommand};

use super::RequestKeyFlag;
use super::values::{explained, moment};
use super::word::word;

pub(super) const WHO_ACTS: &str = "\
With CHECKREIN_AGENT this acts as that agent. With CHECKREIN_SOCKET alone it acts as the owner whose key is in
the home (`checkrein operator key`). Otherwise it acts as the operator.

Try: checkrein demo delegation";

#[derive(Debug, Subcommand)]
pub(crate) enum TaskCommand {
    /// Say whose an agent is. Enrol a worker's runtime first.
    Bind {
        /// The agent. If it has no account it gets a plain one, which can only ask for work.
        agent: Name,
        /// Its owner's key, as `checkrein operator key` shows it to them.
        public_key: PublicKey,
    },
    /// List the agents that have owners.
    Owners,
    /// Enrol a task, and send its request for both owners to approve.
    Create {
        /// TOML or JSON with id, from, to, requirement, criteria, excerpts and budget; `-` reads standard input.
        file: PathBuf,
    },
    /// List tasks, and whom each waits for.
    List(TaskFilter),
    /// Show a task, all that a decision on it would sign, and the next command.
    Show {
        /// The task.
        task: String,
    },
    /// Sign the held message, as an owner.
    Approve {
        /// The task.
        task: String,
        /// The message's whole digest, as `task show` gives it.
        #[arg(long)]
        digest: Hash,
    },
    /// Turn the held message down, as an owner.
    Reject {
        /// The task.
        task: String,
        /// Only if the message has this digest.
        #[arg(long)]
        digest: Option<Hash>,
    },
    /// Sign for the result, as the requester's owner.
    Accept {
        /// The task.
        task: String,
        /// The result's whole digest, as `task show` gives it.
        #[arg(long)]
        digest: Hash,
    },
    /// Cancel a task. The exit code is 4 until its work is seen to have stopped.
    Cancel {
        /// The task.
        task: String,
    },
    /// Sign what became of an uncertain turn, as the worker's owner.
    Settle {
        /// The task.
        task: String,
        /// Whether the worker was given the turn.
        #[arg(long, value_parser = word::<Finding>(), value_name = "applied|not-applied")]
        outcome: Finding,
        /// How you found out.
        #[arg(long, value_name = "TEXT")]
        note: String,
    },
    /// Send the request again, after a rejection or a turn that left no reply.
    Request {
        /// The task.
        task: String,
        #[command(flatten)]
        key: RequestKeyFlag,
    },
    /// Answer the worker's open question.
    Answer {
        #[command(flatten)]
        words: Words,
        /// The question's id, as `task show` gives it.
        #[arg(long, value_name = "ID")]
        question: String,
    },
    /// Ask the requester something, as the worker.
    Question(Words),
    /// Say how it is going, as the worker.
    Progress(Words),
    /// Hand in the result, as the worker.
    Result {
        #[command(flatten)]
        words: Words,
        /// The excerpts that support it.
        #[arg(long, required = true, value_delimiter = ',', value_name = "EXCERPT,…")]
        evidence: Vec<String>,
    },
    /// Give up, as the worker.
    Fail(Words),
    /// Hand in a message that is already in its envelope.
    Send {
        /// The envelope, in JSON; `-` reads standard input.
        file: PathBuf,
    },
    /// Read the messages that have reached this agent.
    Inbox {
        /// Only those after the cursor that an earlier reading gave.
        #[arg(long, value_name = "N", default_value_t = 0)]
        after: Position,
    },
}

#[derive(Debug, Args)]
pub(crate) struct Words {
    /// The task.
    pub task: String,
    /// What to say.
    pub text: String,
    #[command(flatten)]
    pub key: RequestKeyFlag,
}

#[derive(Debug, Args)]
pub(crate) struct TaskFilter {
    /// Only those that are not over.
    #[arg(long)]
    pub pending: bool,
    /// Only this agent's.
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
    #[arg(long, value_name = "TASK")]
    pub before: Option<String>,
}
