//! What every kind of work has in common: one way each to find it, explain it, stop it, erase it and recover it.
//!
//! Each of those, and the index that finding reads, matches on [`Subject::kind`](checkrein_events::Subject::kind) with no
//! wildcard arm. So a new kind does not compile until all of them handle it. What is particular to a kind is in its own module.

mod answers;
mod erase;
mod explain;
mod find;
mod recover;
mod stop;
mod unsettled;

pub use answers::{Certainty, OneAnswer, ThreeAnswers};
pub use erase::{Erased, ErasedByAge};
pub(crate) use erase::{erase, erase_by_age, unfinished_erasures};
pub use explain::{Explained, Explanation, Shown};
pub(crate) use explain::{explain, show, story};
pub(crate) use find::Finder;
pub(crate) use recover::recover;
pub use stop::Stopped;
pub(crate) use stop::{as_it_stands, stop, stop_for_shutdown, stop_missions, stopped_by};
