//! All kinds of work and the refusals, in one list.

use askama::Template;
use checkrein_events::Result;
use checkrein_projections::view::{Activity, ActivityDetail, ActivityKind, ActivityOutcome, word};

use super::lists::chips_of;
use super::rows::Rows;
use super::words::*;
use super::{Section, View};
use crate::console::json::{self, ActivityListing};
use crate::console::visit::Visit;

/// A page looks through about 8,000 entries, and then offers to look further back.
const READS_MAX: usize = 64;

#[derive(Template)]
#[template(path = "activity.html")]
struct Page {
    rows: Rows<Activity>,
}

/// What one entry's row shows.
struct Row {
    kind: &'static str,
    badge: askama::filters::Safe<String>,
    text: String,
    is_code: bool,
    /// What `show` takes. A refusal has no page.
    id: Option<String>,
    note: Option<String>,
}

impl Page {
    #[warn(clippy::wildcard_enum_match_arm)]
    fn row(&self, entry: &Activity) -> Row {
        let row = |kind, badge, text: String, id: &dyn ToString| Row {
            kind,
            badge,
            text: text.brief(),
            is_code: false,
            id: Some(id.to_string()),
            note: None,
        };
        match &entry.detail {
            ActivityDetail::Mission(it) => {
                let kind = if it.relayed.is_some() { "write through a gateway" } else { "mission" };
                row(kind, it.badge(), it.title.text(), &it.mission)
            }
            ActivityDetail::ToolCall(it) => {
                let badge = if entry.outcome == ActivityOutcome::Running {
                    entry.outcome.badge()
                } else {
                    it.badge()
                };
                Row {
                    is_code: true,
                    note: Some(it.tool.clone()),
                    ..row("tool call", badge, it.text(), &it.receipt)
                }
            }
            ActivityDetail::Session(it) => {
                Row { is_code: true, ..row("session", it.badge(), it.command.text(), &it.session) }
            }
            ActivityDetail::Research(it) => {
                row("research", entry.outcome.badge(), it.question.text(), &it.research)
            }
            ActivityDetail::Task(it) => {
                row("task", entry.outcome.badge(), it.task.clone(), &format!("task:{}", it.task))
            }
            ActivityDetail::Refusal(it) => {
                let repeats = if it.count > 1 {
                    format!(", {} times, last at {}", it.count, it.latest)
                } else {
                    String::new()
                };
                let note = Some(format!("{}: {}{repeats}", it.call, it.code));
                Row {
                    id: None,
                    note,
                    ..row("refusal", entry.outcome.badge(), it.message.clone(), &"")
                }
            }
            _ => unreachable!("every kind has an arm"),
        }
    }

    fn name_of<'a>(&self, project: &'a str) -> &'a str {
        project.rsplit('/').find(|name| !name.is_empty()).unwrap_or(project)
    }
}

pub(crate) async fn activity(visit: Visit, listing: ActivityListing) -> Result<View> {
    use ActivityKind::*;
    use ActivityOutcome::*;
    let page = async |before, limit| {
        json::activity(
            visit.clone(),
            ActivityListing { before, limit: Some(limit), ..listing.clone() },
        )
        .await
    };
    let outcomes = [Waiting, Running, Succeeded, Failed, Stopped, Refused, Unreported, Unknown];
    let kinds = [Session, ToolCall, Mission, Task, Research, Refusal]
        .map(|it| (word(&it), word(&it).replace('-', " ")));
    let rows = Rows::read_with(&visit, (listing.before.clone(), READS_MAX), page).await?;
    let rows = rows.chips(chips_of("outcome", &outcomes)).chosen("kind", "Kind", kinds.into());
    let rows = rows.by_agent(&visit).await.typed("project", "Project", "name or path");
    View::new(
        Section::Activity,
        "Activity",
        &Page { rows: rows.by_account(&visit).await.by_time() },
    )
}
