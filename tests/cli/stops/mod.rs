//! Stops that must work although the daemon is starved or frozen, or has lost sight of the work.

mod frozen;
mod limits;
pub mod lost;
