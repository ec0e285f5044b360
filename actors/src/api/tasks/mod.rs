//! Tasks between two owners' agents.

mod decisions;
mod delegation;

mod messages;
mod owners;
mod reads;
mod stopping;

pub use decisions::{AcceptTask, DecideMessage, SettleTask};
pub use delegation::{BudgetRequest, Delegate};
pub use messages::{Received, Say, SendMessage};
pub use owners::{BindOwner, Bound, EnrollAndBind, ListOwners};
pub use reads::{ListTasks, ReadInbox, ShowTask};
pub use stopping::CancelTask;
