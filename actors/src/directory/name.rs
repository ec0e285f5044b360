//! The names of the actors.

use std::fmt;

use checkrein_events::Name;

/// One actor of a runtime.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ActorName {
    /// Keeps the restart budgets.
    Supervisor,
    /// The log's one writer.
    Journal,
    /// Owns grants and operator keys.
    Grant,
    /// Owns review and approval.
    Mission,
    /// Owns tombstones and stop-all.
    Cancellation,
    /// Owns calculations and their workers.
    Compute,
    /// Keeps the time for tasks.
    Task,
    /// Owns one account: its lease, its quarantine and its adapter.
    Turn(Name),
    /// Owns one account's Chromium.
    Browser(Name),
    /// One of the host's own actors, by its kind and its id.
    Host(Name, String),
}

impl fmt::Display for ActorName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Supervisor => f.write_str("supervisor"),
            Self::Journal => f.write_str("journal"),
            Self::Grant => f.write_str("grant"),
            Self::Mission => f.write_str("mission"),
            Self::Cancellation => f.write_str("cancellation"),
            Self::Compute => f.write_str("compute"),
            Self::Task => f.write_str("task"),
            Self::Turn(account) => write!(f, "turn/{account}"),
            Self::Browser(account) => write!(f, "browser/{account}"),
            Self::Host(kind, id) => write!(f, "{kind}/{id}"),
        }
    }
}
