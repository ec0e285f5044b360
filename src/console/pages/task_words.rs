//! How tasks are put on a page.

use checkrein_actors::api::{
    CancelState, MessageState, MessageView, TaskStatus, TaskView, TaskWait,
};
use checkrein_events::PublicKey;
use checkrein_events::event::{CancelCause, MessageKind, Stage, TaskBudget};
use checkrein_projections::view::word;
use serde_json::Value;

use super::words::{Badge, Count, Text};

impl Badge for TaskView {
    fn look(&self) -> (&'static str, String) {
        let tone = match (self.cancel, self.status) {
            (Some(CancelState::Requested), _) => return ("unknown", "cancel requested".into()),
            _ if self.uncertain => return ("unknown", "uncertain".into()),
            (Some(CancelState::Observed), _) => return ("plain", "cancel observed".into()),
            (_, TaskStatus::Working) if self.waiting == Some(TaskWait::Failure) => {
                return ("bad", "turn failed".into());
            }
            (_, TaskStatus::Working) => "busy",
            (_, TaskStatus::Accepted) => "good",
            (_, TaskStatus::Failed) => "bad",
            _ => "waits",
        };
        (tone, word(&self.status))
    }
}

impl Badge for CancelState {
    fn look(&self) -> (&'static str, String) {
        (if *self == Self::Observed { "good" } else { "unknown" }, word(self))
    }
}

impl Badge for MessageState {
    fn look(&self) -> (&'static str, String) {
        let tone = match self {
            Self::Held => "waits",
            // "Applied" is also what an owner finds of an uncertain turn, and this does not say that.
            Self::Applied => return ("plain", "delivered".into()),
            _ => "plain",
        };
        (tone, word(self))
    }
}

impl Text for MessageKind {
    fn text(&self) -> String {
        word(self)
    }
}

impl Text for Stage {
    fn text(&self) -> String {
        word(self)
    }
}

impl Text for CancelCause {
    fn text(&self) -> String {
        match self {
            Self::Requested => "someone asked",
            Self::Deadline => "its time ran out",
            Self::GrantEnded => "one of its grants ended",
            Self::OwnerChanged => "one of its agents has a new owner",
            Self::Restored => "its log was restored from an archive",
        }
        .into()
    }
}

impl Text for TaskBudget {
    fn text(&self) -> String {
        let Self { turns, messages, progress, .. } = self;
        let [turns, messages] = [turns.of("turn"), messages.of("message")];
        format!("{turns}, {messages} and {}", progress.of("progress report"))
    }
}

pub(super) trait Payload {
    /// Every value in it under its name, with text as it would read in a file.
    fn fields(&self) -> Vec<(String, String)>;
}

fn flatten(name: &str, value: &Value, into: &mut Vec<(String, String)>) {
    match (value, value["id"].as_str(), value["text"].as_str()) {
        (Value::Object(fields), Some(id), Some(text)) if fields.len() == 2 => {
            into.push((format!("excerpt {id}"), text.into()));
        }
        (Value::Object(fields), ..) => {
            fields.iter().for_each(|(name, value)| flatten(name, value, into));
        }
        (Value::Array(items), ..) if !items.is_empty() => {
            items.iter().for_each(|item| flatten(name, item, into));
        }
        _ => into.push((name.into(), value.as_str().map_or_else(|| value.text(), Into::into))),
    }
}

impl Payload for Value {
    fn fields(&self) -> Vec<(String, String)> {
        let mut fields = Vec::new();
        flatten("payload", self, &mut fields);
        fields
    }
}

pub(super) trait Asking {
    /// The worker's latest question that reached the requester.
    fn question(&self) -> Option<&MessageView>;
    /// That question, if the holder of `key` may answer it now.
    fn question_for(&self, key: &Option<PublicKey>) -> Option<&MessageView>;
}

impl Asking for TaskView {
    fn question(&self) -> Option<&MessageView> {
        self.messages
            .iter()
            .rfind(|it| (it.kind, it.state) == (MessageKind::Question, MessageState::Applied))
    }

    fn question_for(&self, key: &Option<PublicKey>) -> Option<&MessageView> {
        let is_open = self.waiting == Some(TaskWait::Input)
            && self.messages.iter().all(|it| it.awaiting.is_empty());
        self.question().filter(|_| is_open && *key == Some(self.requester.owner))
    }
}
