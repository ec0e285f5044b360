//! Tasks and owners, as tables.

use checkrein_actors::api::{OwnerView, TaskStatus, TaskView, TaskWait};
use checkrein_projections::view::word;

use crate::render::table::Listed;
use crate::render::words::time;

/// Who has to act next, and on what.
pub(in crate::render) fn waits_for(task: &TaskView) -> String {
    let (requester, worker) = (&task.requester, &task.worker);
    let held = task.messages.iter().find(|message| !message.awaiting.is_empty());
    match (held, task.status, task.waiting) {
        _ if task.uncertain => format!("{}'s owner to settle it", worker.agent),
        (Some(held), ..) => {
            let who = match &held.awaiting[..] {
                [only] if only.owner == worker.owner => format!("{}'s owner", worker.agent),
                [_] => format!("{}'s owner", requester.agent),
                _ => "both owners".into(),
            };
            format!("{who} to approve the {}", word(&held.kind))
        }
        _ if super::is_over(task) => String::new(),
        (_, TaskStatus::ResultReady, _) => format!("{}'s owner to accept it", requester.agent),
        (_, _, Some(TaskWait::Input)) => format!("{}'s answer", requester.agent),
        (_, TaskStatus::Working, None) => format!("{}'s reply", worker.agent),
        _ => "a new message".into(),
    }
}

impl Listed for TaskView {
    const HEADINGS: &[&str] = &["TASK", "BEGAN", "STATE", "FROM", "TO", "WAITS FOR"];
    const SPARE: &[&str] = &["BEGAN", "TO", "FROM"];
    const NONE: &str = "No tasks yet. See: checkrein task create --help";

    fn id(&self) -> String {
        self.task.clone()
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.id(),
            time(self.enrolled_at),
            super::state(self),
            self.requester.agent.to_string(),
            self.worker.agent.to_string(),
            waits_for(self),
        ]
    }
}

impl Listed for OwnerView {
    const HEADINGS: &[&str] = &["AGENT", "OWNER'S FINGERPRINT"];
    const NONE: &str = "No agent has an owner yet. See: checkrein task bind --help";

    fn id(&self) -> String {
        self.agent.to_string()
    }

    fn cells(&self) -> Vec<String> {
        vec![self.id(), self.owner.fingerprint()]
    }
}
