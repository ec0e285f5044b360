//! The code that reaches accounts: the [`Adapter`] trait, the built-in adapters and the credential vault.
//!
//! Depend on `checkrein`, not on this crate. Only what that re-exports and documents is promised.

mod adapter;
#[cfg(feature = "gateways")]
mod answered;
#[cfg(any(feature = "web", feature = "gateways"))]
mod base;
mod browser;
#[cfg(feature = "game")]
mod game;
#[cfg(feature = "gateways")]
mod http;
mod kept;
#[cfg(feature = "gateways")]
mod mask;
#[cfg(feature = "gateways")]
mod mcp;
mod noop;
mod process;
mod profile;
#[cfg(feature = "game")]
mod rs;
#[cfg(feature = "runtimes")]
mod runtime;
mod secrets;
mod service;
mod settings;
mod shown;
mod snapshots;
mod source;
mod tool_gate;
mod traffic;
mod vault;

pub use adapter::{
    Account, Adapter, Channel, Connection, LANE_BYTES_MAX, Lookup, Observation, Output, Prepared,
    Reading, Reply, Settings, Step, Turn, Unsettled, Work,
};
pub use async_trait::async_trait;
#[doc(hidden)]
pub use browser::{Browser, Site, Spot, Tab};
#[doc(inline)]
pub use checkrein_events::Fields;
#[doc(hidden)]
pub use checkrein_events::os;
#[doc(inline)]
pub use checkrein_policy::{ToolKind, ToolUse};
#[cfg(feature = "game")]
pub use game::GameAdapter;
#[cfg(feature = "game")]
#[doc(hidden)]
pub use game::open_play_page;
#[cfg(feature = "gateways")]
pub use http::HttpAdapter;
#[cfg(feature = "gateways")]
#[doc(hidden)]
pub use http::gateway;
#[doc(hidden)]
pub use kept::Kept;
#[cfg(feature = "gateways")]
pub use mcp::McpAdapter;
pub use noop::NoopAdapter;
#[doc(hidden)]
pub use process::{
    AskedWardens, AttachedWarden, Caller, OwnTerminal, SESSION_MARK, TreeEnded, kill_sessions,
    limits as process_limits, plan_words, run_at_terminal, sessions_with_processes,
};
pub use process::{ProcessAdapter, warden_main};
pub use profile::Profile;
#[cfg(feature = "game")]
pub use rs::RsAdapter;
#[cfg(feature = "runtimes")]
pub use runtime::{Bridge, RuntimeAdapter};
pub use secrets::Secrets;
#[doc(hidden)]
pub use service::Service;
#[doc(hidden)]
pub use snapshots::SnapshotsAdapter;
pub use source::FolderAdapter;
#[cfg(feature = "web")]
pub use source::WebAdapter;
#[doc(hidden)]
pub use tool_gate::ToolGate;
#[doc(hidden)]
pub use traffic::{Nature, Traffic};
pub use vault::Vault;
