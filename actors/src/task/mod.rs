//! Tasks, which one owner's agent delegates to another's.
//!
//! A task's state is its row in the projections, so one that is over takes no memory. Its turns are missions and its
//! permissions are grants, so sending once, stopping and quarantine are not written a second time.

mod advance;
mod approvals;
mod canonical;
mod decide;
mod enrol;
mod envelope;
mod gather;
mod messages;
mod reply;
mod rights;
mod show;
#[cfg(test)]
mod tests;
mod timer;
mod view;

pub(crate) use advance::{advanced, live_with, stop};
pub(crate) use approvals::{OwnersDecision, accept, decide_message, settle};
use checkrein_events::{Error, Position, Result};
use checkrein_projections::view::{TaskStatus, word};
pub(crate) use enrol::{NewTask, bind_owner, delegate};
pub(crate) use envelope::Envelope;
pub use envelope::{Excerpt, TaskInput};
pub(crate) use gather::{find, named, row};
pub(crate) use messages::{addressed, keyed, send};
pub(crate) use rights::check_may_cancel;
pub(crate) use show::{inbox, list, owners, view, view_in};
pub(crate) use timer::{actor, wake};
pub use view::*;

use crate::errors::restarted;
use crate::services::Services;

/// The answer to a cancellation, given the task as it stands afterwards and whether its stop was `recorded`.
pub(crate) fn cancelled(services: &Services, task: TaskView, recorded: bool) -> Result<TaskView> {
    let halted = services.check_open().err();
    match task.status {
        // A runtime that has halted has closed every gate, and the next start resumes nothing.
        TaskStatus::Cancelled if recorded || halted.is_some() => Ok(task),
        over @ (TaskStatus::Accepted | TaskStatus::Failed) => Err(Error::refused(
            "task_over",
            format!("task {} is {}", task.task, word(&over)),
            "There is nothing to cancel.",
        )),
        _ => Err(halted.unwrap_or_else(restarted)),
    }
}

/// The events of a task that have content. Only a task that is over can be erased.
pub(crate) fn erasable(services: &Services, task: Position) -> Result<Vec<Position>> {
    let task = row(services, task)?;
    if !task.is_over() {
        let id = &task.terms.id;
        let hint = format!("Let it end, or run: checkrein task cancel {id}");
        return Err(Error::refused(
            "task_not_over",
            format!("task {id} is not over, so it cannot be erased"),
            hint,
        ));
    }
    Ok([task.position]
        .into_iter()
        .chain(task.messages.iter().map(|message| message.position))
        .collect())
}
