//! The limits that a runtime is started with.

use std::time::Duration;

use checkrein_events::event::TaskBudget;

/// How long a runtime waits, and how much work it takes on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How long a stop looks for evidence before it reports unknown.
    pub stop_patience: Duration,
    /// How long a connect waits for the login to open.
    pub connect_patience: Duration,
    /// The most requests at work at once. More are told "busy". Stops are never counted.
    pub requests_at_once: usize,
    /// The most missions that hold or wait for one account, or for one lane of it. All its lanes together take 16 times as many.
    pub queue_per_account: usize,
    /// The most lanes of one account that are at work at once.
    pub lanes_at_once: usize,
    /// The most accounts that have a running mission at once. The daemon sets it from its limit on open files.
    pub accounts_at_once: usize,
    /// The most restarts of one actor in a minute. One more halts the runtime.
    pub restarts_per_minute: u32,
    /// The size of log, in bytes, at which new work is refused.
    pub log_quota: Option<u64>,
    /// New work is refused when the disk has fewer bytes left than this, so that stops can still be recorded.
    pub free_space: u64,
    /// What tasks may use up.
    pub tasks: TaskLimits,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            stop_patience: Duration::from_secs(10),
            connect_patience: Duration::from_secs(60),
            requests_at_once: 1_024,
            queue_per_account: 256,
            lanes_at_once: 256,
            accounts_at_once: usize::MAX,
            restarts_per_minute: 5,
            log_quota: None,
            free_space: 64 << 20,
            tasks: Default::default(),
        }
    }
}

/// What tasks may use up.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskLimits {
    /// Each task's budget, unless it asks for less.
    pub budget: TaskBudget,
    /// The most tasks that can still take a turn.
    pub unfinished: usize,
    /// The most tasks that are not over, counting those whose result waits to be accepted.
    pub retained: usize,
    /// The most messages in the tasks that are not over.
    pub records: usize,
}

impl Default for TaskLimits {
    fn default() -> Self {
        let budget = TaskBudget { turns: 4, messages: 8, progress: 12, duration_ms: 600_000 };
        Self { budget, unfinished: 2, retained: 64, records: 256 }
    }
}
