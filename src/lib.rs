//! Checkrein lets software agents act on real things, and can always answer three questions: who allowed this, did it
//! run once, and did it really stop?
//!
//! A [`Runtime`] runs in your own actix system. A [`Client`] talks to the `checkrein` daemon. Both take the requests of
//! [`api`] and answer with the types of [`view`].
//!
//! # Starting
//!
//! [`Home::runtime`] opens a durable runtime in a folder. An [`api::Operator`] can make any request, and an
//! [`api::Agent`] only those that give it no new authority. Both are cheap to clone, and work from any thread.
//!
//! ```
//! use std::time::Duration;
//!
//! use checkrein::api::{Enroll, IssueGrant, Propose};
//! use checkrein::{Home, adapters::NoopAdapter, events::Name, view::MissionState};
//! use serde_json::json;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # actix::System::new().block_on(async {
//! let home = Home::at(&folder)?;
//! let runtime = home.runtime()?.adapter(NoopAdapter).start().await?;
//! let (desk, clerk) = (Name::literal("desk"), Name::literal("clerk"));
//! let (operator, agent) = (runtime.operator("service"), runtime.agent(clerk.clone()));
//! operator.call(Enroll::new(desk.clone(), "noop", &[])).await?;
//! let grant = IssueGrant::new(desk, &["echo"], Duration::from_secs(3_600));
//! operator.call(IssueGrant { agent: Some(clerk), ..grant }).await?;
//!
//! let mission = json!({ "account": "desk", "steps": [{ "action": "echo" }] });
//! let reviewed = agent.call(Propose::new(mission)).await?;
//! let approve = reviewed.approve(&home.operator_key()?).expect("it is granted");
//! assert_eq!(operator.call(approve.and_run()).await?.state, MissionState::Succeeded);
//! runtime.shut_down().await?;
//! # Ok::<(), checkrein::Error>(()) }).unwrap();
//! ```
//!
//! An agent's handle cannot approve, and the compiler says so:
//!
//! ```compile_fail,E0277
//! async fn approve(agent: checkrein::api::Agent, approve: checkrein::api::Approve) {
//!     agent.call(approve).await;
//! }
//! ```
//!
//! # Following the log
//!
//! [`api::Operator::subscribe`] gives a [`Subscription`], and [`Runtime::project`] keeps a [`Projection`] of yours up
//! to date.
//!
//! ```
//! use std::sync::{Arc, mpsc};
//!
//! use checkrein::events::{Event, Name, Position, Record};
//! use checkrein::{Projection, Result, Runtime, adapters::NoopAdapter, api::Enroll, testing::MemoryStore};
//! use futures_util::TryStreamExt;
//!
//! struct Accounts(mpsc::Sender<Name>);
//!
//! impl Projection for Accounts {
//!     fn left_off(&mut self) -> Result<Position> {
//!         Ok(0)
//!     }
//!
//!     fn apply(&mut self, record: &Record) -> Result<()> {
//!         if let Event::AccountEnrolled(event) = &record.event {
//!             let _ = self.0.send(event.account.clone());
//!         }
//!         Ok(())
//!     }
//! }
//!
//! # actix::System::new().block_on(async {
//! let runtime = Runtime::builder(Arc::new(MemoryStore::new())).adapter(NoopAdapter).start().await?;
//! let (operator, (sender, enrolled)) = (runtime.operator("service"), mpsc::channel());
//! let (accounts, records) = (runtime.project(Accounts(sender)), operator.subscribe(0));
//!
//! operator.call(Enroll::new(Name::literal("desk"), "noop", &[])).await?;
//! accounts.caught_up().await?;
//! assert_eq!(enrolled.try_recv(), Ok(Name::literal("desk")));
//!
//! runtime.shut_down().await?;
//! let kinds: Vec<_> = records.map_ok(|record| record.event.label()).try_collect().await?;
//! assert_eq!(kinds, ["writer-started", "account-enrolled"]);
//! # Ok::<(), checkrein::Error>(()) }).unwrap();
//! ```
//!
//! An actor takes the same records as [`Recorded`] messages, through [`Subscription::deliver_to`].
//!
//! # Acting on your own things
//!
//! [`effect`] guards one async function. For more than that, implement [`adapters::Adapter`], and hold it to its contract
//! with [`testing::check_adapter`]. [`host`] has event-sourced actors of your own, and [`Builder::listen`] lets operators
//! reach the running service. The `refunds` example is a whole service with all of these.
//!
//! # What is promised
//!
//! Whatever these pages show. Items that are hidden from them, and the `checkrein-*` crates beneath this one, can change
//! in any release. A type that is marked non-exhaustive can gain variants or fields.
//!
//! # Features
//!
//! All are on by default, and nothing above needs any: `actix-web`, `browser`, `compute`, `console`, `games`, `gateways`, `postgres`, `runtimes`,
//! `web`, and `cli`, which is the binary and turns the rest on.

#[cfg(feature = "cli")]
mod archives;
#[cfg(feature = "cli")]
mod cli;
mod client;
#[cfg(feature = "cli")]
mod clients;
#[cfg(feature = "cli")]
mod config;
#[cfg(feature = "console")]
mod console;
#[cfg(feature = "cli")]
mod daemon;
#[cfg(feature = "cli")]
mod demo;
#[cfg(feature = "cli")]
mod document;
#[cfg(feature = "console")]
mod edits;
pub mod effect;
#[cfg(feature = "cli")]
mod endpoint;
#[cfg(all(any(fuzzing, test), feature = "cli"))]
mod fuzzing;
#[cfg(feature = "cli")]
mod gateway;
mod hints;
mod home;
#[cfg(feature = "cli")]
mod hook;
#[cfg(feature = "cli")]
mod install;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "console")]
mod moment;
#[cfg(feature = "cli")]
mod network;
#[cfg(feature = "cli")]
mod project;
#[cfg(feature = "console")]
mod quoting;
#[cfg(feature = "console")]
mod reach;
#[cfg(feature = "cli")]
mod report;
mod server;
#[cfg(feature = "cli")]
mod shorten;
pub mod testing;
#[cfg(feature = "actix-web")]
pub mod web;
mod wire;

#[cfg(feature = "compute")]
pub use checkrein_actors::recompute;
pub use checkrein_actors::{
    ActorName, Ambition, Builder, ComputeSetup, Limits, Projection, ProjectionHandle, Recorded,
    Runtime, Subscription, TaskLimits, api,
};
#[cfg(feature = "browser")]
pub use checkrein_actors::{Chromium, launch_browser_if_asked};
pub use checkrein_adapters as adapters;
pub use checkrein_events as events;
pub use checkrein_events::{Error, ErrorKind, Result};
#[cfg(feature = "games")]
pub use checkrein_iocalc as iocalc;
pub use checkrein_projections::{CallSort, Filter, Page, view};
pub use checkrein_replay as replay;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as run_command_line;
pub use client::Client;
#[cfg(feature = "console")]
pub use console::Console;
#[cfg(all(fuzzing, feature = "cli"))]
#[doc(hidden)]
pub use fuzzing::{fuzz_login, fuzz_mission, fuzz_standing};
pub use home::Home;
#[cfg(feature = "postgres")]
pub use home::Partition;

/// Event-sourced actors of your own, whose events go in the runtime's log.
///
/// Implement [`HostActor`](host::HostActor), register it with [`Builder::actor`], and address it with [`api::Operator::actor`].
pub mod host {
    pub use checkrein_actors::api::{ActorRef, Handled};
    pub use checkrein_actors::{Decision, HostActor, event_in, state_in};
}
