//! Reading tasks.

use checkrein_events::{Position, Result};
use checkrein_projections::Page;
use serde::{Deserialize, Serialize};

use crate::api::{Cx, Inbox, List, TaskView};
use crate::task;

/// Shows one task.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ShowTask {
    /// Its name.
    pub task: String,
}

/// Lists the caller's tasks, or all for an operator. Of the filter it heeds `agent`, the times, and `pending` for those not over.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ListTasks(pub List);

/// Reads the messages that have reached the calling agent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ReadInbox {
    /// The `cursor` of the last reading, or 0.
    pub after: Position,
}

impl ShowTask {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<TaskView> {
        task::view(&cx.services, &cx.by, cx.task(&self.task)?).await
    }
}

impl ListTasks {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Page<TaskView>> {
        let List { filter, before, limit } = self.0;
        task::list(&cx.services, &cx.by, &filter, before.as_deref(), limit).await
    }
}

impl ReadInbox {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Inbox> {
        task::inbox(&cx.services, cx.launched()?.0, self.after).await
    }
}
