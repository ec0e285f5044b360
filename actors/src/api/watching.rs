//! What someone who watches all of the work asks for. None of these requests changes anything.

use checkrein_adapters::Channel;
use checkrein_events::{Name, Result, Subject};
use checkrein_projections::Page;
use checkrein_projections::view::{Activity, ActivityDetail, ActivityFilter, WhoAndWhen};
use serde::{Deserialize, Serialize};

use super::{Cx, Stopped};
use crate::limits::{AGENTS_LISTED_MAX, OUTPUT_SO_FAR_BYTES_MAX, PAGE_MAX};
use crate::work;

/// Lists all kinds of work and the refused requests together, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListActivity {
    /// Which entries.
    pub filter: ActivityFilter,
    /// The `next` of the page before.
    pub before: Option<String>,
    /// The most entries. A page may be shorter, or even empty, and still have a next.
    pub limit: Option<usize>,
}

/// Lists by name the agents that have a policy, or have had a grant, a token or an owner.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListAgents {}

/// Lists the adapters that accounts can be enrolled with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListAdapters {}

/// One kind of account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AdapterView {
    /// Its name.
    pub adapter: Name,
    /// What it reaches and which settings it needs, for people. It may be empty.
    pub about: String,
    /// The actions that grants can allow.
    pub capabilities: Vec<Name>,
}

/// Asks what the turn that a mission has in flight has written so far. The answer is `None` if it has no such turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadOutput {
    /// The mission.
    pub mission: String,
}

/// The end of what a turn in flight has written, with its secrets masked. It is not in the log until the turn ends.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct OutputSoFar {
    /// The turn's number.
    pub turn: u32,
    /// Up to the last 256 KiB of its standard output.
    pub stdout: String,
    /// As much of its standard error.
    pub stderr: String,
    /// How many bytes of the two came earlier, and are left out.
    pub earlier_bytes: u64,
}

/// Asks what came of the latest [`StopAll`](super::StopAll). The answer is `None` if the log has none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ShowStopAll {}

/// A stop-all, as the log has it. Repeats of it before a resume count as part of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct StopAllView {
    /// Who asked, and when.
    pub asked: WhoAndWhen,
    /// The work that it ended. While it is in force, this also has any other work that may still be running.
    pub stopped: Stopped,
}

impl ListActivity {
    /// A request for this page.
    pub fn new(filter: ActivityFilter, before: Option<String>, limit: Option<usize>) -> Self {
        Self { filter, before, limit }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Page<Activity>> {
        let limit = self.limit.unwrap_or(PAGE_MAX).clamp(1, PAGE_MAX);
        let (filter, before) = (&self.filter, self.before.as_deref());
        let mut page =
            cx.services.query_content(|query| query.activity(filter, before, limit)).await?;
        cx.shared.refusals.add_unrecorded(page.items.iter_mut().filter_map(
            |it| match &mut it.detail {
                ActivityDetail::Refusal(refused) => Some(refused),
                _ => None,
            },
        ));
        Ok(page)
    }
}

impl ListAgents {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<Name>> {
        Ok(cx.services.query(|query| query.agents(AGENTS_LISTED_MAX))?.into_iter().rev().collect())
    }
}

impl ListAdapters {
    pub(super) async fn run(self, cx: &Cx) -> Result<Vec<AdapterView>> {
        let profiles = cx.services.adapters.values().map(|it| &it.profile);
        Ok(Vec::from_iter(profiles.map(|it| AdapterView {
            adapter: it.name.clone(),
            about: it.about.into(),
            capabilities: it.capabilities.clone(),
        })))
    }
}

impl ReadOutput {
    /// A request for the output of `mission`.
    pub fn new(mission: impl ToString) -> Self {
        Self { mission: mission.to_string() }
    }

    pub(super) async fn run(self, cx: &Cx) -> Result<Option<OutputSoFar>> {
        let mission = cx.mission(&self.mission).await?;
        let gates = cx.services.live.all();
        let gate =
            gates.iter().rfind(|gate| gate.label.live.subject() == Subject::Mission(mission));
        let Some((turn, writing)) = gate.and_then(|gate| gate.output.borrow().clone()) else {
            return Ok(None);
        };
        let has_ended = cx.services.query(|query| query.has_ended(mission, turn))?;
        Ok(writing.upgrade().filter(|_| !has_ended).map(|writing| {
            let [(before_stdout, stdout), (before_stderr, stderr)] =
                [Channel::Stdout, Channel::Stderr]
                    .map(|it| writing.latest(it, OUTPUT_SO_FAR_BYTES_MAX));
            let [stdout, stderr] = [stdout, stderr].map(|it| String::from_utf8_lossy(&it).into());
            OutputSoFar {
                turn,
                stdout,
                stderr,
                earlier_bytes: before_stdout.saturating_add(before_stderr),
            }
        }))
    }
}

impl ShowStopAll {
    pub(super) async fn run(self, cx: &Cx) -> Result<Option<StopAllView>> {
        let view = |query: &checkrein_projections::Query| {
            let Some((position, ended)) = query.last_stop_all() else { return Ok(None) };
            let stopped = work::as_it_stands(query, ended)?;
            Ok(query.who_and_when(Some(position))?.map(|asked| StopAllView { asked, stopped }))
        };
        cx.services.query_readable(view).await
    }
}
