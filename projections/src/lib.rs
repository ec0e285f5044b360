//! Checkrein's read models: every kind of work with its receipts, grants, accounts, quarantine and refusals.
//!
//! [`Projections`] folds the log into small rows that point back into it. Rows hold no content, and can be thrown away
//! and rebuilt at any time. A [`Query`] joins them with the log to give the [`view`] types that every surface prints.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod disk;
mod fold;
mod losses;
mod query;
mod recent;
pub mod retention;
mod roster;
mod rows;
mod spending;
mod state;
mod table;
mod tally;
pub mod task;
pub mod view;
mod waiting;

pub use losses::SavedRows;
pub use query::{AgeCursor, CallSort, Contents, Fetched, Filter, Page, Query, Search};
pub use roster::{Holder, Roster};
pub use rows::{ActorRow, Alias, Found, Lane};
pub use spending::{Spending, StandingRow};
pub use state::{Projections, records_after};
