//! Cancelling a task.

use checkrein_events::{Result, Subject};
use serde::{Deserialize, Serialize};

use crate::api::{Cx, TaskView};
use crate::errors::present;
use crate::live::Scope;
use crate::{task, work};

/// Cancels a task, and stops its work. No budget, grant or limit stands in its way, and a repeat changes nothing.
///
/// The requester, either owner and any operator may. Once it is answered, nothing more is sent for the task.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CancelTask {
    /// The task.
    pub task: String,
}

impl CancelTask {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<TaskView> {
        let (services, task) = (&cx.services, cx.task(&self.task)?);
        let stopped = work::stop(
            services,
            Scope::Work(Subject::Task(task)),
            &cx.unkeyed(),
            cx.watcher.as_ref(),
        )
        .await?;
        task::cancelled(services, present(stopped.tasks.into_iter().next())?, stopped.recorded)
    }
}
