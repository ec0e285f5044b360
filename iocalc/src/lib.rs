//! An IOCALC sandbox game, with its protocol, players, conformance checks and guardian.
//!
//! It knows nothing of the Checkrein runtime.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

// Endings, hints and doubts are used only by the play page.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

pub mod conformance;
mod game;
pub mod guardian;
pub mod ledger;
pub mod player;
pub mod protocol;
mod rules;
#[cfg(feature = "server")]
pub mod server;

pub use game::{Game, Limits, Refusal, Visit};
pub use rules::{Scenario, scenarios};
