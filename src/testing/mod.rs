//! A kit for testing code that embeds the runtime.
//!
//! A [`MemoryStore`] keeps the log in memory, and can hold a commit, fail it or act out a crash. A [`ManualClock`] moves
//! only when told to. [`check_adapter`] holds an adapter to its contract, and [`given`] tests the rules of an actor of yours.
//!
//! ```
//! use std::{sync::Arc, time::Duration};
//!
//! use checkrein::api::{Enroll, IssueGrant, Propose};
//! use checkrein::events::{Name, Timestamp};
//! use checkrein::testing::{ManualClock, MemoryStore};
//! use checkrein::{ErrorKind, Runtime, adapters::NoopAdapter};
//!
//! # actix::System::new().block_on(async {
//! let clock = ManualClock::at(Timestamp(1_900_000_000_000));
//! let builder = Runtime::builder(Arc::new(MemoryStore::new())).clock(clock.clone());
//! let runtime = builder.adapter(NoopAdapter).start().await?;
//! let (operator, hour) = (runtime.operator("test"), Duration::from_secs(3_600));
//! operator.call(Enroll::new(Name::literal("desk"), "noop", &[])).await?;
//! operator.call(IssueGrant::new(Name::literal("desk"), &["echo"], hour)).await?;
//!
//! let mission = serde_json::json!({ "account": "desk", "steps": [{ "action": "echo" }] });
//! assert!(operator.call(Propose::new(mission.clone())).await.is_ok());
//! clock.advance(2 * hour);
//! assert_eq!(operator.call(Propose::new(mission)).await.unwrap_err().kind, ErrorKind::Refused);
//! # Ok::<(), checkrein::Error>(()) }).unwrap();
//! ```
//!
//! # Checking an adapter
//!
//! `check_adapter` runs your adapter in a real runtime. You give it a `Rig` for each case: a test account, with a count
//! of effects that does not go through the adapter. Leave out a case that cannot befall your kind of account.
//!
//! | Case | The account |
//! |---|---|
//! | `Works`, `Declines` | Does the work, or says no |
//! | `LosesReply`, `LosesRequest` | Goes silent, after or before the effect |
//! | `Lingers`, `OutlivesRuntime` | Works on, while the mission is stopped or the runtime is killed and restarted |
//!
//! | Rule | Is broken by |
//! |---|---|
//! | `runs` | Failing to do a step that should work |
//! | `no-early-effect` | An effect from `enroll` or `prepare` |
//! | `at-most-once` | A retry |
//! | `true-outcome` | Success without the effect, or failure with it |
//! | `true-cessation` | `Ceased` while the work goes on |
//! | `true-finding` | A `look_up` that the account contradicts, then or later |
//!
//! It does not check reads, screening, or whether a method blocks.
//!
//! The [`ManualClock`] decides expiry and deadlines, while `stop_patience` runs on tokio's time.

mod conformance;
mod given;
mod judge;
mod rig;
mod trial;

pub use checkrein_events::ManualClock;
pub use checkrein_events::store::{Fault, MemoryStore};
pub use conformance::{Breach, Conformance, check_adapter};
pub use given::{Given, When, given};
pub use rig::{Case, Rig};
