//! Decides whether an agent's own tool call is allowed, left to its client, needs asking or is denied.
//!
//! Everything here is a pure function: it reads no file, clock or environment. A call is split into parts (the tool,
//! each command in a command line, and each path), each part is compared with the rules, and the strictest result wins.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod argument;
mod cell;
mod dead;
mod fields;
mod gateways;
mod glob;
mod host;
mod judge;
mod judge_connection;
mod part;
mod parts;
mod path;
mod path_pattern;
mod presets;
mod read;
mod rule;
mod runs;
mod shell;
mod similar;
mod split;
mod surroundings;
#[cfg(test)]
mod tests;
mod tool_use;

pub use cell::CellRules;
use checkrein_events::event::Decision;
use checkrein_events::{Result, SessionId};
pub use gateways::Gateways;
pub use host::{Connection, is_public};
use judge::Judge;
pub use presets::{Preset, STARTER_POLICY};
use serde::Serialize;
use serde_json::Value;
pub use surroundings::{Disk, Surroundings};
pub use tool_use::{ToolKind, ToolUse};

/// Rules for tool calls, and what to do with a call that none of them matches.
#[derive(Debug, Clone)]
pub struct Policy {
    default: Verdict,
    /// For a part that could be any command.
    unclear: Verdict,
    rules: Vec<rule::Rule>,
    keeps_written_text: bool,
    cell: Option<CellRules>,
}

/// What a policy can say, from the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It may run, and the client need not ask either.
    Allow,
    /// It is left to the client's own rules.
    Pass,
    /// A person decides.
    Ask,
    /// It may not run.
    Deny,
}

impl Verdict {
    fn verb(self) -> &'static str {
        match self {
            Self::Allow => "allows",
            Self::Pass => "passes",
            Self::Ask => "asks about",
            Self::Deny => "denies",
        }
    }
}

impl From<Verdict> for Decision {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Allow | Verdict::Pass => Self::Allow,
            Verdict::Ask => Self::Ask,
            Verdict::Deny => Self::Deny,
        }
    }
}

/// What a policy says of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    /// That of its strictest part.
    pub verdict: Verdict,
    /// Names the rule, or the part of the call that could not be understood.
    pub reason: String,
    /// Whether a rule marks it as leaving the machine.
    pub is_outward: bool,
    /// If it asks, the rules that would allow it and calls like it. There are none if no rule could.
    pub similar: Vec<Value>,
}

/// What a policy says of one part of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What is to be done.
    #[serde(rename = "decision")]
    pub verdict: Verdict,
    /// Names the part and the rule.
    pub reason: String,
}

/// A call, with all else that its judgement depends on.
#[derive(Debug, Clone, Copy)]
pub struct Case<'a> {
    /// The call.
    pub call: &'a ToolUse,
    /// What the file system says about it.
    pub surroundings: &'a Surroundings,
    /// The session that it is made in.
    pub session: Option<SessionId>,
}

impl Case<'_> {
    fn split<T>(self, judge: impl FnOnce(&rule::Context, &[part::Part]) -> T) -> T {
        let Self { call, surroundings, session } = self;
        let places = path_pattern::Places::new(call, surroundings);
        let parts = split::split(call, surroundings::Lookups::new(surroundings));
        judge(
            &rule::Context {
                tool: &call.tool,
                kind: call.kind,
                places,
                session,
                gateways: &surroundings.gateways,
            },
            &parts.list,
        )
    }

    /// The folder that a rule names to hold in this project alone: the main worktree, or else the agent's own folder.
    pub fn project(self) -> String {
        let places = path_pattern::Places::new(self.call, self.surroundings);
        let main = self
            .surroundings
            .worktrees
            .first()
            .filter(|top| places.projects.contains(&path::names(top)));
        path::plain(main.unwrap_or(&self.call.root))
    }
}

impl Policy {
    /// Raise this whenever some policy comes to judge some call more strictly. An audit holds against a log only what
    /// was judged by the revision that it has itself.
    #[doc(hidden)]
    pub const REVISION: u32 = 1;

    /// Reads a policy from its parsed TOML or JSON.
    pub fn read(document: &Value) -> Result<Self> {
        read::policy(document)
    }

    /// Reads a policy that is about to replace `signed`, and refuses any new rule that could never match.
    pub fn read_draft(document: &Value, signed: Option<&Value>) -> Result<Self> {
        let policy = Self::read(document)?;
        dead::check(document, signed).map(|()| policy)
    }

    /// What its agent can reach, if it is to be confined.
    pub fn cell(&self) -> Option<&CellRules> {
        self.cell.as_ref()
    }

    /// Whether the log keeps the text of a written file even if no person has to review it.
    pub fn keeps_written_text(&self) -> bool {
        self.keeps_written_text
    }

    /// The files and folders that rules ask about or deny by name. If one is a link, what it leads to is protected too.
    pub fn protected_paths(&self) -> Vec<String> {
        let patterns =
            self.rules.iter().filter(|rule| !rule.loosens()).flat_map(|rule| &rule.paths);
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            patterns.filter_map(|it| it.fixed_start()),
        ))
    }

    /// Judges every part of a call. The strictest part decides.
    pub fn judge(&self, case: Case) -> Judgement {
        case.split(|context, parts| match Connection::of(case.call) {
            Some(connection) => self.judge_connection(&connection, context),
            None => match Judge::new(self, context).call(parts) {
                judgement
                    if judgement.verdict == Verdict::Ask
                        && context.gateways.carry_tool(context.tool) =>
                {
                    let reason =
                        format!("{}, and its gateway puts that question", judgement.reason);
                    Judgement {
                        verdict: Verdict::Allow,
                        reason,
                        is_outward: false,
                        similar: Vec::new(),
                    }
                }
                // The gateway holds a retry, so the hook need not.
                judgement => Judgement {
                    is_outward: judgement.is_outward && !context.gateways.carry_tool(context.tool),
                    ..judgement
                },
            },
        })
    }

    /// Whether a rule denies `connection` to an agent whose project is `root`. That holds even if its host has an account.
    pub fn forbids(&self, connection: &Connection, root: &str) -> bool {
        let (call, surroundings) = (&connection.as_call(root), &Surroundings::default());
        Case { call, surroundings, session: None }.split(|context, _| {
            self.deciding(connection, context).is_some_and(|it| it.verdict == Verdict::Deny)
        })
    }

    /// What it says of each part of a call, in order.
    pub fn explain(&self, case: Case) -> Vec<Finding> {
        case.split(|context, parts| Judge::new(self, context).findings(parts))
    }

    /// For a part whose value is not known. A policy that leaves the rest to the client leaves that too.
    fn unknown(&self) -> Verdict {
        if self.default == Verdict::Pass { Verdict::Pass } else { self.unclear }
    }
}
