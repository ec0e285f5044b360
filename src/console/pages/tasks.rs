//! Tasks between two owners' agents.

use askama::Template;
use checkrein_actors::api::{
    CancelState, Certainty, ListTasks, Show, Shown, TaskStatus, TaskView, TaskWait, ThreeAnswers,
};
use checkrein_events::{PublicKey, Result};
use checkrein_projections::view::MissionView;

use super::decisions::{Decision, Matter, own_key};
use super::details::answers;
use super::rows::Rows;
use super::task_words::*;
use super::words::*;
use super::{Section, View};
use crate::console::json::{self, Listing};
use crate::console::visit::Visit;

#[derive(Template)]
#[template(path = "tasks.html")]
struct Tasks {
    rows: Rows<TaskView>,
}

#[derive(Template)]
#[template(path = "task.html")]
struct Task {
    task: TaskView,
    /// It cannot be mistaken for an id, as the bare name can.
    id: String,
    answers: ThreeAnswers,
    decisions: Vec<Decision>,
    key: Option<PublicKey>,
    /// The latest turn, if the task stands still because that failed.
    failed: Option<Box<MissionView>>,
}

impl Task {
    fn is_over(&self) -> bool {
        use TaskStatus::*;
        matches!(self.task.status, Accepted | Cancelled | Failed)
    }
}

pub(crate) async fn tasks(visit: Visit, listing: Listing) -> Result<View> {
    let rows = Rows::read::<ListTasks>(&visit, listing).await?;
    let rows = rows
        .chips([("not over".into(), "pending", "true".into())])
        .by_agent(&visit)
        .await
        .by_time();
    View::new(Section::Tasks, "Tasks", &Tasks { rows })
}

pub(crate) async fn task(visit: Visit, wanted: json::Task) -> Result<View> {
    page_of(&visit, json::task(visit.clone(), wanted).await?).await
}

pub(super) async fn page_of(visit: &Visit, task: TaskView) -> Result<View> {
    let mut decisions = Vec::new();
    for decision in Decision::all_of(&task, own_key(visit)) {
        decisions.push(decision.with_turn(visit).await?);
    }
    let id = format!("task:{}", task.task);
    let answers = answers(visit, &id).await?;
    let latest = task.messages.iter().rev().find_map(|message| message.mission);
    let mut failed = None;
    if let Some(mission) = latest.filter(|_| task.waiting == Some(TaskWait::Failure))
        && let Shown::Mission(mission) = visit.read(Show { id: mission.to_string() }).await?
    {
        failed = Some(mission);
    }
    View::new(
        Section::Tasks,
        format!("Task {}", task.task),
        &Task { task, id, answers, decisions, key: own_key(visit), failed },
    )
}
