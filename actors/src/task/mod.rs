//! Tasks, which one owner's agent delegates to another's.
//!
//! A task's state is its row in the projections, so one that is over takes no memory. Its turns are missions and its
//! permissions are grants, so sending once, stopping and quarantine are not written a second time.
//!
//! A task's turn is an ordinary `prompt` mission on the worker's account, and its permissions are ordinary grants. So
//! sending once, stopping, quarantine and receipts are not written a second time. The mission is proposed in the commit
//! that takes its message in, and approved, with the signature of the worker's owner, in the commit that applies it. It
//! belongs to an agent name that no connection can have, so only the task can start it.
//!
//! Owners, tasks and messages share one stream, since limits and event ids hold across tasks. Each change is decided
//! from the task's row in the projections, and appended under a guard on that stream. Tasks' names and messages' event
//! ids have indexes beside the rows, and only tasks that are not over are counted in memory. So a finished task costs
//! no memory or start-up time, and a repeat of its message is still known.
//!
//! # Beside the contract
//!
//! Envelopes, digests and limits are those of FlyBot's offline pilot. Each of its 32 behaviours that applies has a test
//! named `behaviour_NN`. These differ:
//!
//! | Behaviour | Here | Why |
//! |---|---|---|
//! | 3, no network or subprocess | Does not apply | The worker is a real runtime |
//! | 6, either order | The worker's owner can read a held request or answer before its delivery is approved | Nobody should approve a turn unread. The worker itself reads nothing until both have signed |
//! | 8, a rejection | Another message can follow it | The pilot has no way on |
//! | 10, `server` and `room` | There are none, and the sender is the connection | A message cannot say who sent it |
//! | 14 and 29, reconciling | History lifts the uncertainty and brings no reply back, so a new turn needs new approvals | A restart resumes nothing |
//! | 15 and 16, a lost session or doubled history | The adapter judges its own history. What it cannot settle, the worker's owner signs | Only the adapter knows a runtime's sessions |
//! | 18, an unconfirmed abort | Repeating the cancellation does not look again. It stays `requested` until it is settled | The stop has ended as unknown, and the worker is quarantined |
//! | 21, the message budget | A reply that it has no room for stays in the turn's receipt, and the task says so | The pilot's runtime does not reply by itself |
//! | 24, the runtime's history | A turn's output is in its receipt, for operators. Only the approved message reaches the requester | Every turn has a receipt |
//! | 25, a second writer or a corrupt snapshot | The log fences the older writer and refuses damage | Tasks have no store of their own |
//! | 28, a runtime without abort | An account with no `prompt` action gets no work | Every adapter must be able to stop |
//! | 30, bugs in history or abort | An adapter's panic leaves the turn uncertain | It is no evidence, and must not bring down other accounts |
//! | A `cancel` envelope | The worker's side is not shown its text | No owner has approved it |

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
