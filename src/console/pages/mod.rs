//! The pages. Each handler reads a bounded part of the runtime and gives a [`View`], which the frame surrounds.
//!
//! To add a page, write its handler and template, give it a route, and name it in [`Section`] if it needs a tab.

mod assistant;
mod decisions;
mod details;
mod frame;
mod inbox;
mod lists;
mod system;
mod task_words;
mod tasks;
mod words;

pub(super) use assistant::{answer, assistant};
pub(super) use details::show;
use frame::Section;
#[cfg(feature = "cli")]
pub(super) use frame::welcome;
pub(super) use frame::{View, framed, refusal};
pub(super) use inbox::{Waiting, inbox};
pub(super) use lists::{accounts, calls, missions, quarantine, receipts, refusals, sessions};
pub(super) use system::{actors, audit};
pub(super) use tasks::{task, tasks};
