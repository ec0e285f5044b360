//! What a runtime is to a store that several nodes share.

use std::cell::{Cell, RefCell};

use checkrein_events::{Code, Error, Name};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// What a node is to its partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It is the one that writes.
    Writer,
    /// It answers reads only.
    Standby,
    /// It has lost its place, and has halted.
    Deposed,
}

/// A runtime's place in a store that several nodes share.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NodeView {
    /// This node.
    pub name: String,
    /// Its partition.
    pub partition: Name,
    /// What it is to that partition.
    pub role: Role,
    /// The node that writes it, if that is known.
    pub writer: Option<String>,
}

/// This node's role, as it changes.
pub(crate) struct Membership {
    pub role: watch::Sender<Role>,
    /// The node that writes the partition, if that is known.
    pub writer: RefCell<Option<String>>,
    /// Whether the actors have been started. A standby has none.
    pub has_actors: Cell<bool>,
    /// The task that stands by, or that renews the tenure.
    pub task: RefCell<Option<JoinHandle<()>>>,
}

impl Membership {
    pub fn new() -> Self {
        let (writer, has_actors, task) = Default::default();
        Self { role: watch::Sender::new(Role::Standby), writer, has_actors, task }
    }

    pub async fn until_deposed(&self) {
        let _ = self.role.subscribe().wait_for(|role| *role == Role::Deposed).await;
    }

    /// Stops standing by, or renewing.
    pub fn end(&self) {
        self.task.take().inspect(JoinHandle::abort);
    }
}

pub(crate) fn tenure_lost(why: &str) -> Error {
    Code::Halted.error(
        format!(
            "this node has halted and is stopping all work, because it has lost its tenure: {why}"
        ),
        "It rejoins once it can reach the database. `checkrein doctor` checks that, and `checkrein partitions` shows which node writes.",
    )
}
