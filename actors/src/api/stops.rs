//! Stopping one piece of work or all of it, and resuming dispatch.

use checkrein_events::{Error, Result};
use checkrein_projections::view::Dispatch;
use serde::{Deserialize, Serialize};

use super::context::{Claim, Keyed};
use super::{Call, Cx, Status, StatusView, Stopped};
use crate::cancellation::{self, ResumeDispatch};
use crate::directory::ask;
use crate::live::Scope;
use crate::{fence, work};

/// Stops any one piece of work.
///
/// A mission ends for good, whether or not it has started, and a task is cancelled. A session's processes are ended, and
/// so are a research turn's calculation and reads. A tool call that waits can never be let through.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// The work's id, or a task's name.
    pub mission: String,
}

/// Stops all running work, and lets none start until [`Resume`]. It outlasts a restart.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct StopAll {}

/// Lets missions start again after [`StopAll`]. It restarts nothing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Resume {}

impl Stop {
    pub(super) async fn run(self, cx: &Cx) -> Result<Stopped> {
        let subject = cx.work(&self.mission).await?;
        let claim = cx.claim_for_stop(Self::NAME, &Keyed(subject)).await;
        // A repeat needs no more care than a first stop, since stopping twice changes nothing.
        work::stop(&cx.services, Scope::Work(subject), &cx.or_unkeyed(claim), cx.watcher.as_ref())
            .await
    }
}

impl StopAll {
    pub(super) async fn run(self, cx: &Cx) -> Result<Stopped> {
        let services = &cx.services;
        match cx.claim_for_stop(Self::NAME, &()).await {
            // After a resume, the first answer would say that all is stopped when it is not.
            Claim::Answered(record)
                if services.query(|query| Ok(query.dispatch()))? == Dispatch::Stopped =>
            {
                work::stopped_by(services, record.envelope.position).await
            }
            claim => {
                work::stop(services, Scope::All, &cx.or_unkeyed(claim), cx.watcher.as_ref()).await
            }
        }
    }
}

impl Resume {
    pub(super) async fn run(self, cx: &Cx) -> Result<StatusView> {
        // This request may have waited in a frozen daemon's socket since before that stop was ordered.
        if let Some(folder) = cx.services.unanswered.as_ref().filter(|it| it.has_stop_all()) {
            fence::obey_left_stop(&cx.services);
            let hint = format!(
                "Run `checkrein resume` again. If that says the same, remove {}.",
                folder.stop_all_file().display()
            );
            return Err(Error::refused(
                "stop_pending",
                "a stop-all that the daemon did not hear is only now being recorded, so nothing was resumed",
                hint,
            ));
        }
        if let Claim::New(asked) = cx.claim(Self::NAME, &()).await? {
            let resume = async || {
                ask(&cancellation::actor(&cx.services), ResumeDispatch(asked.clone())).await
            };
            cx.services.journal.retrying(resume).await?;
        }
        Status {}.run(cx).await
    }
}
