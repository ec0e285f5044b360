//! The pages. Each handler reads a bounded part of the runtime and gives a [`View`], which the frame surrounds.
//!
//! To add a page, write its handler and template, give it a route, and name it in [`Section`] if it needs a tab.

mod accounts;
mod activity;
mod assistant;
mod call_words;
mod colours;
mod decisions;
mod details;
mod frame;
mod inbox;
mod lists;
mod mission;
mod rows;
mod search;
mod session;
mod system;
mod task_words;
mod tasks;
mod team;
mod waiting;
mod words;

pub(super) use accounts::accounts;
pub(super) use activity::activity;
pub(super) use assistant::{answer, assistant};
pub(super) use details::show;
use frame::Section;
#[cfg(feature = "cli")]
pub(super) use frame::welcome;
pub(super) use frame::{View, framed, refusal};
pub(super) use inbox::inbox;
pub(super) use lists::{calls, missions, quarantine, receipts, refusals, sessions};
pub(super) use system::{actors, audit, stopped};
pub(super) use tasks::{task, tasks};
pub(super) use team::{agent, team};
pub(super) use waiting::Waiting;
