//! Putting a question to an agent runtime.

use checkrein_adapters::Secrets;
use checkrein_events::{Name, Result};
use checkrein_projections::Page;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Answer, Approve, Cx, List, Reviewed};
use crate::input::check_text;
use crate::limits::NOTE_BYTES_MAX;
use crate::{assistant, mission};

/// Opens a research turn for a question, and proposes the mission that will put it to an agent runtime.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct PoseQuestion {
    /// The runtime's account.
    pub account: Name,
    /// The question.
    pub question: String,
    /// The mission of an earlier question, whose conversation this continues.
    #[serde(default)]
    pub follows: Option<String>,
    /// The model, if not the account's.
    #[serde(default)]
    pub model: Option<String>,
    /// The reasoning effort, if not the account's.
    #[serde(default)]
    pub effort: Option<String>,
    /// The most tokens to spend.
    #[serde(default)]
    pub tokens: Option<u64>,
}

/// Approves and runs a question's mission, and stores the answer as its report, even if the caller goes away.
///
/// The answer streams to a watcher as standard output. Stopping the mission cancels it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AnswerQuestion {
    /// The approval of what [`PoseQuestion`] proposed.
    pub approve: Approve,
    /// The operator's environment, for the runtime. It is never logged.
    #[serde(default)]
    pub environment: Option<Secrets>,
}

/// Lists questions with their answers.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ListAnswers(pub List);

impl PoseQuestion {
    /// A question that begins a conversation, with the account's own choices.
    pub fn new(account: Name, question: impl Into<String>) -> Self {
        Self {
            account,
            question: question.into(),
            follows: None,
            model: None,
            effort: None,
            tokens: None,
        }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Reviewed> {
        check_text("question", &self.question, NOTE_BYTES_MAX)?;
        let account = cx.account(&self.account)?;
        let follows = match &self.follows {
            Some(earlier) => Some(cx.finder().mission(earlier).await?),
            None => None,
        };
        let choices = json!({"model": self.model, "effort": self.effort, "tokens": self.tokens});
        let question = assistant::Question { account, text: self.question, follows, choices };
        // It takes no key: a retry poses the question again, and a question that is only posed sends nothing.
        mission::review(&cx.services, assistant::pose(&cx.services, question, &cx.unkeyed()).await?)
            .await
    }
}

impl AnswerQuestion {
    pub(super) fn check_signature(&self) -> Result<()> {
        self.approve.check_signature()
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Answer> {
        let Approve { mission, approval, signed } = self.approve;
        let (mission, attendance) = (cx.mission(&mission).await?, cx.attendance(self.environment));
        // The assistant's own reads are requests too, and this one must not take up their room while it waits.
        cx.release();
        assistant::run(&cx.services, mission, (approval, signed), &attendance, &cx.unkeyed()).await
    }
}

impl ListAnswers {
    pub(super) async fn run(self, cx: &Cx) -> Result<Page<Answer>> {
        let (filter, before, limit) = self.0.parts(cx);
        assistant::list(&cx.services, &filter, before, limit).await
    }
}
