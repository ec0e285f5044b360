//! Handing in a task's messages.

use checkrein_events::event::MessageKind;
use checkrein_events::{Name, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{Cx, TaskView};
use crate::input::check_nesting;
use crate::task;

/// Hands in a message that is already in its envelope. The caller must be its sender, or the sender's owner.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct SendMessage {
    /// The envelope, as JSON text, so that a repeated key can be seen.
    pub envelope: String,
    /// Whom it was addressed to, if its carrier says.
    #[serde(default)]
    pub recipient: Option<Name>,
    /// Its place in its carrier.
    #[serde(default)]
    pub cursor: Option<u64>,
}

/// Like [`SendMessage`], but the envelope's sequence, turn and digest are filled in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Say {
    /// The task.
    pub task: String,
    /// A name for this message. The same name and content again changes nothing, and other content is refused.
    pub key: String,
    /// What it is for.
    pub kind: MessageKind,
    /// The envelope's payload. A request needs none, since it carries the task's input.
    #[serde(default)]
    pub payload: Value,
    /// For an answer, the event id of the question.
    #[serde(default)]
    pub in_reply_to: Option<String>,
}

/// What came of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Received {
    /// Whether it was there already.
    pub duplicate: bool,
    /// Its task.
    #[serde(flatten)]
    pub task: TaskView,
}

impl SendMessage {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Received> {
        let envelope = task::Envelope::decode(&self.envelope)?;
        let (services, id) = (&cx.services, cx.task(&envelope.task_id)?);
        let addressed = |task: &_, _: &_| task::addressed(task, &envelope, self.recipient.as_ref());
        let duplicate = task::send(services, id, self.cursor, addressed, &cx.unkeyed()).await?;
        Ok(Received { duplicate, task: task::advanced(services, &cx.by, id).await? })
    }
}

impl Say {
    pub(in crate::api) async fn run(self, cx: &Cx) -> Result<Received> {
        check_nesting(&self.payload)?;
        let (services, id, said) = (&cx.services, cx.task(&self.task)?, (self.kind, &self.payload));
        let keyed = |task: &_, brief: &_| {
            task::keyed(task, brief, &self.key, said, self.in_reply_to.clone())
        };
        let duplicate = task::send(services, id, None, keyed, &cx.unkeyed()).await?;
        Ok(Received { duplicate, task: task::advanced(services, &cx.by, id).await? })
    }
}
