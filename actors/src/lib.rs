//! Checkrein's runtime: supervised actors over one log, behind one typed [`api`].
//!
//! ```text
//!  Operator, Agent ──▶ api ──┬─▶ Grant ────────┬───────────────▶ Journal ──▶ store
//!                            ├─▶ Mission ──────┤                    │
//!                            ├─▶ Compute ──────┤                    │
//!                            ├─▶ Cancellation ─┤ fence              ▼
//!                            └─▶ Turn (one per account) ◀─┘    projections
//!                                  └─▶ adapter ──▶ Browser (one per account that needs it)
//! ```
//! All of them run on one thread. Each folds its state from its own streams, so the supervisor can rebuild any of them.
//!
//! A module imports only those that are listed before it here, and `tests/runtime/layers.rs` holds it to that.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

// Plain values and checks.
mod limits;

mod errors;

mod input;

mod contain;

mod side_threads;

mod unanswered;

mod setup;

mod role;

mod mask;

mod runbook;

mod progress;

mod behaviour;

// What every actor stands on. None of it knows the rules of any kind of work.
mod directory;

mod append;

mod live;

mod feed;

mod log;

mod services;

mod supervisor;

mod journal;

mod fence;

// Authority, and each kind of work: its state, its decisions, and its actor if it needs one.
mod grant;

mod session;

mod tool_call;

#[cfg(feature = "browser")]
mod browser;

mod turn;

mod account;

mod cancellation;

mod mission;

mod compute;

mod task;

mod host;

// What works on all of the kinds.
mod work;

mod gateway;

mod assistant;

mod refusal;

mod restore;

mod retention;

mod node;

// The ways in.
pub mod api;

mod runtime;

pub use behaviour::{Decision, HostActor, event_in};
#[cfg(feature = "browser")]
pub use checkrein_chromium::{Chromium, launch_browser_if_asked};
pub use checkrein_sandbox::ComputeSetup;
#[cfg(feature = "compute")]
pub use compute::recompute;
pub use directory::ActorName;
pub use feed::{Projection, ProjectionHandle, Recorded, Subscription};
pub use host::state_in;
pub use node::Ambition;
pub use restore::restore;
#[doc(hidden)]
pub use runtime::Embedding;
pub use runtime::{Builder, Runtime};
pub use setup::{Limits, TaskLimits};
#[doc(hidden)]
pub use unanswered::Unanswered;
