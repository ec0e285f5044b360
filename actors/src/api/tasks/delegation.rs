//! Enrolling a task.

use checkrein_events::event::TaskBudget;
use checkrein_events::{Name, Result};
use serde::{Deserialize, Serialize};

use crate::api::{Cx, TaskInput, TaskView};
use crate::task;

/// Fixes a task's input, parties and budget. It sends nothing: a request follows. The same task again changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    /// A name that no other task in the log has.
    pub id: String,
    /// The requester: the caller, or one of its agents.
    pub from: Name,
    /// The worker.
    pub to: Name,
    /// What the worker is given.
    pub input: TaskInput,
    /// Less than the usual budget.
    #[serde(default)]
    pub budget: BudgetRequest,
}

/// The parts of a [`TaskBudget`] that are to be lower than usual.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct BudgetRequest {
    /// Requests and answers that begin a turn.
    pub turns: Option<u32>,
    /// Messages, other than progress and cancellation.
    pub messages: Option<u32>,
    /// Reports of progress.
    pub progress: Option<u32>,
    /// Its time, from enrolment.
    pub duration_ms: Option<u64>,
}

impl Delegate {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<TaskView> {
        let (asked, usual) = (self.budget, cx.services.limits.tasks.budget);
        let budget = TaskBudget {
            turns: asked.turns.unwrap_or(usual.turns),
            messages: asked.messages.unwrap_or(usual.messages),
            progress: asked.progress.unwrap_or(usual.progress),
            duration_ms: asked.duration_ms.unwrap_or(usual.duration_ms),
        };
        let Self { id, from, to, input, .. } = self;
        cx.is_about(&to);
        let task = task::delegate(
            &cx.services,
            &task::NewTask { id, from, to, input, budget },
            &cx.unkeyed(),
        )
        .await?;
        task::view(&cx.services, &cx.by, task).await
    }
}
