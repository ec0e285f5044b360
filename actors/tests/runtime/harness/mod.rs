//! A runtime in a world that a test, or a simulation, controls.

mod checks;
mod distant;
mod puppet;
mod requests;
mod tasks;
mod traces;
mod wallet;
mod wire;
mod world;

pub use std::time::Duration;

pub use checkrein_actors::api::*;
pub use checkrein_events::event::{Cause, Finding, Outcome};
pub use checkrein_projections::view::*;
pub use checks::{audit, check_sends};
pub use puppet::Puppet;
pub use requests::*;
pub use serde_json::{Value, json};
pub use tasks::*;
pub use traces::{begin_traces, traces};
pub use wallet::{Order, POISON, Wallet};
pub use wire::{Point, Sent};
pub use world::{DAWN, Pending, Seeded, Setup, World, scenario};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3_600);
