//! Checkrein's read models: every kind of work with its receipts, grants, accounts, quarantine and refusals.
//!
//! [`Projections`] folds the log into small rows that point back into it. Rows hold no content, and can be thrown away
//! and rebuilt at any time. A [`Query`] joins them with the log to give the [`view`] types that every surface prints.
//!
//! Rows hold no content, only what filters need and positions in the log. The same rows give each stream's version,
//! each request key's answer and the set of open streams that drives recovery. So the journal folds each batch in
//! before it replies, and every read sees its own writes. Changed rows are saved every 16,384 events with their cursor
//! and version, and are rebuilt on any mismatch. Damage that is met while running halts the runtime if the log is too
//! long to replay in a moment. They are kept in redb, which opens at once after a kill, whatever its size. A small
//! index of the missions and tool calls that wait for someone spares the inbox a scan.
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
