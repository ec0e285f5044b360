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
//! # The home of a service
//!
//! The folder is a home like the daemon's, and the file `service.lock` marks it as a service's.
//!
//! | The service is | A command given in its home |
//! |---|---|
//! | Running with `.listen()` | Works against it. Only `down` is refused |
//! | Running without | Fails at once with `service_holds_home`. A `stop --all` is still left where the service finds it before it sends anything |
//! | Down | Starts a daemon, which lacks your adapters. The service shuts that daemon down when it starts, unless it has work running, and waits up to 10 s for a command such as `doctor` |
//!
//! To hand the home to a daemon for good, delete `service.lock` while the service is down. The sockets use one thread
//! and at most a quarter of the limit on open files. If the runtime has the process adapter or an agent runtime's, no
//! process beneath the service can connect as an operator. With an adapter of your own that starts programs, they can,
//! so run those as another Unix user.
//!
//! An error's hint names a request where the command line's would name a command. Operators get commands, and
//! `HttpError` gives your clients neither.
//!
//! For PostgreSQL, start from `home.on(Partition::new(Database::parse(url)?, name))`, where `Database` is in
//! `checkrein::events::store`. `Database::resolve` also takes the variables and files that `psql` does. With
//! `.ambition(Ambition::StandBy)` the runtime answers reads while another node writes, and takes over by itself. When
//! `runtime.until_deposed()` resolves, shut it down and start another.
//!
//! The runtime installs no signal handler and no tracing subscriber, and never stops your system. If it halts, it stops
//! its work and refuses more, and `Status` has the `problem`. Any number of runtimes can share a process, each with its
//! own home.
//!
//! The process adapter needs a warden for each command: `ProcessAdapter::new(vec!["/usr/bin/checkrein".into(),
//! "warden".into()])`, or a program of yours that calls `checkrein::adapters::warden_main`. That program must be of
//! this release or a later one. It is started once, and the wardens are forked from it, which is quickest if it has
//! started no thread by then.
//!
//! An embedded runtime reads no `config.toml`: its settings are the builder's methods.
//!
//! # Lanes
//!
//! `Adapter::lane` names the part of an account that a step acts on, in 1 to 200 bytes. A mission whose fixed steps all
//! name one lane holds only that lane. Any other mission holds the whole account: it waits for the lanes that are ahead
//! of it, and later ones wait for it.
//!
//! | | |
//! |---|---|
//! | Order | Within a lane, missions run in the order in which they were started |
//! | Bounds | `Limits::lanes_at_once`, 256 by default, run at once. Each lane queues `queue_per_account` missions, and all together 16 times that |
//! | An unknown | It quarantines its lane, and with that any mission that needs the whole account. Those queued in the lane are `approved` again |
//! | Stops | A stop-all or a revocation fences every lane in one commit |
//! | Memory | A lane that has no mission and no quarantine has no state |
//!
//! # Recovery
//!
//! An adapter's profile is `remote` unless you say otherwise. For such an account:
//!
//! - `start()` does not wait while a mission that a crash left in flight is stopped and looked at. That mission is
//!   `running` until then, and `ListQuarantine` waits for it.
//! - A look-up that finds nothing is tried again after 1 s, and then after pauses that double up to 5 minutes, 16 at a
//!   time. That goes on after a restart.
//! - If the work was never seen to stop, each try first asks it to stop and observes it again. The look-up counts only
//!   once it is seen at rest.
//!
//! `api::LookUp` tries at once, on any account. Only an operator can lift a quarantine that a restore or a gap in the
//! log caused or came after, that another node's work left, or whose turn has a known outcome. A restore can put
//! several missions under one quarantine. The decision is about the one that it names, and the others stay `unknown`.
//!
//! A mission that a crash took out of the queue before its first turn is `approved` again, and can be started while its
//! approval lasts. A shutdown stops it instead.
//!
//! # Actors of your own
//!
//! Implement `host::HostActor`, register it with `Builder::actor`, and address one with `actor::<A>(id)` on either
//! handle. Commands are not on the socket.
//!
//! | To | Use |
//! |---|---|
//! | Make a retry safe | `send_with` and a request key. A refused command records nothing, and leaves its request key unused |
//! | Change the events | Raise `EVENT_VERSION`, and read the old ones in `upgrade`. An older release that has to read such an event fails with `actor_unreadable` |
//! | Change the state or `apply` | Raise `STATE_VERSION`. Older snapshots are ignored |
//! | See an earlier state | `state_at(position)`, or for an archive `host::state_in` with a `replay::Past` |
//! | Project its events | `host::event_in` |
//! | Erase it | `checkrein erase KIND/ID`. Its events and snapshots go, and the id is refused from then on. Erase the missions that it proposed by their own ids |
//! | Test its rules | `testing::given(id, events).when(command)`, and `then`, `then_proposes` or `then_refuses` |
//!
//! An event is applied before it is recorded, so one that makes `apply` panic never reaches the log. A panic restarts
//! the actor under the runtime's usual rules. Past `restarts_per_minute` that id answers `actor_failed` until it is
//! restarted or unloaded, and nothing else halts. Commands go on under a stop-all, since they act on nothing.
//!
//! | Limit | |
//! |---|---|
//! | An id | 200 bytes of plain text. It is in each record, where no erasure reaches |
//! | A decision | 100 events of 256 KiB each, as JSON |
//! | A snapshot | 4 MiB. A larger state is rebuilt from its events |
//! | An erasure | 3 million events of one id |
//! | Loaded at once | 1,024, besides those that are at work |
//!
//! # Adapters of your own
//!
//! An `Effect` is a small adapter. For settings, credentials, several actions or work that can be stopped, implement
//! `Adapter` and `Connection`. Their methods must not block, `send` must never retry, and whatever you did not see is
//! unknown. A panic is contained, unless you build with `panic = "abort"`:
//!
//! | A panic in | Gives |
//! |---|---|
//! | `profile` | The start fails with `adapter_panicked` |
//! | `enroll`, `target`, `screen`, `prepare`, `lane`, `read`, `recall` | That request fails with `adapter_panicked` |
//! | `open`, `check` | The turn is not sent |
//! | `send` | The outcome is unknown, and the account is quarantined |
//! | `stop`, `observe` | The cessation is unknown, and the account is quarantined |
//! | `look_up` | The quarantine stays |
//! | `lost` | The account is disconnected |
//!
//! Reply `NotSent` if you know that nothing was started. Two fields of a reply's `result` mean the same for every
//! adapter:
//!
//! | Field | Value | Effect |
//! |---|---|---|
//! | `simulated` | `true` if the account is not the real one | `certify` refuses the receipt |
//! | `ended_by_adapter` | A sentence on the work that the adapter ended with no stop asked, such as processes left behind. Leave it out if there was none | It is the answer to "Did it really stop?", in place of "It ended by itself" |
//!
//! # Requests about any kind of work
//!
//! These calls take the id of a mission, a receipt, a tool call, a session or a research turn, or a task's name, as the
//! commands do. `checkrein::Client` makes the same calls over the daemon's socket.
//!
//! | Request | On the socket | Gives |
//! |---|---|---|
//! | `Show` | `show` | The work itself |
//! | `Explain` | `explain` | The three answers, and the work that they are about. `Why` answers only for a mission's turn |
//! | `Stop`, `Erase` | `stop`, `erase` | What was stopped or erased. Their field `mission` takes any of those ids |
//! | `Prove` | `prove` | A `DraftProof`. Its `sign` takes the operator's key, and gives the text of the proof's file |
//!
//! | Other requests | On the socket | Do |
//! |---|---|---|
//! | `ListEveryReceipt` | `every-receipt` | Lists turns and tool calls together, as the `receipts` command does. `ListReceipts` has only turns |
//! | `ListRefusals` | `refusals` | Lists refused requests |
//! | `ReviewAny` | `review-any` | Gives a mission or a tool call, for approval |
//! | `ApproveAndStart` | `approve-and-start` | Approves a mission and starts it |
//! | `EnrollAndBind` | `enroll-and-bind` | Binds an agent to its owner, and first enrols it if it has no account |
//!
//! `call_with` takes `Options`. Beside a request's `key` and `watcher`, they have two fields for a host that launches
//! agents:
//!
//! | Field | Effect |
//! |---|---|
//! | `session` | A `CheckTool` is recorded as that session's call. A `Supervise` continues that session after a restart |
//! | `secrets` | Up to 1,000 variables. Those whose names look secret are masked in what is stored of the call or session. Given with a `Supervise`, they hold for every call of its session |
//!
//! Over the socket, `Client::connect_in_session` sets both for the whole connection.
//!
//! # What a follower must know
//!
//! A subscription gives each durable record after a position once, in order, with its content. It reads the store a
//! page at a time (256 records, or about 4 MiB of content), so a slow subscriber costs no more memory and delays
//! nothing. After a shutdown it gives what is left and ends. Only an operator can subscribe.
//!
//! A `Projection` says where it left off, and is then given each later record. It runs on a blocking thread, so it may
//! use a synchronous database. Save its position in the same write as its rows.
//!
//! An error or a panic stops that projection alone. It is traced, `failure()` has it, and so does whoever waits. A
//! shutdown gives projections `stop_patience` to catch up.
//!
//! In a record's `by`, an operator who proved a key is stored as `NAME key:HEX`, so read the name with
//! `Principal::operator`.
//!
//! An erasure does not reach your copies of its content: watch for events whose `erasure_begun()` names positions. A
//! position means something in one log only. One past the head is refused, but a restored log can grow past it, so
//! rebuild your projections after a restore.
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
mod document;
#[cfg(feature = "console")]
mod edits;
pub mod effect;
#[cfg(feature = "cli")]
mod endpoint;
#[cfg(feature = "cli")]
mod exit;
#[cfg(feature = "cli")]
mod files;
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
mod render;
#[cfg(feature = "cli")]
mod report;
mod server;
#[cfg(feature = "cli")]
mod shorten;
pub mod testing;
mod unusable;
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
