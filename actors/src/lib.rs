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
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

pub mod api;
#[cfg(feature = "browser")]
mod browser;
mod cancellation;
mod compute;
mod feed;
mod grant;
mod journal;
mod log;
mod mission;
mod node;
mod restore;
mod runtime;
mod services;
mod supervisor;
mod task;
mod tools;
mod turn;

#[cfg(feature = "browser")]
pub use checkrein_chromium::{Chromium, launch_browser_if_asked};
pub use checkrein_sandbox::ComputeSetup;
#[cfg(feature = "compute")]
pub use compute::recompute;
pub use feed::{Projection, ProjectionHandle, Recorded, Subscription};
pub use node::Ambition;
pub use restore::restore;
pub use runtime::{Builder, Limits, Runtime};
pub use supervisor::ActorName;
pub use task::TaskLimits;
