//! The MCP bridge: an agent's way to the daemon, as tools on standard input and output or over HTTP.

mod batches;
mod bounded;
mod daemon;
mod http;
mod iocalc;
mod proxy;
mod schema;
mod server;
mod stdio;
mod tool;
mod tools;

use std::time::Duration;

use checkrein_events::{Error, Result, parse_duration};
pub(crate) use http::answer_http;
pub(crate) use proxy::proxy;
use tracing_subscriber::EnvFilter;

use crate::exit::Exit;

const CALL_LIMIT: Duration = Duration::from_secs(60);

/// A fixed set of tools, in place of the usual ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Profile {
    /// The ten IOCALC tools, as turns of the agent's open mission on a game
    Iocalc,
    /// The three tools of `checkrein ask`, which starts this itself
    #[value(hide = true)]
    Assistant,
}

/// Serves until standard input ends.
pub(crate) fn serve(profile: Option<Profile>) -> Result<Exit> {
    log_to_standard_error();
    let toolset = match profile {
        None => &tools::TOOLSET,
        Some(Profile::Iocalc) => &iocalc::TOOLSET,
        Some(Profile::Assistant) => {
            tools::assistant::join_parents_group();
            &tools::assistant::TOOLSET
        }
    };
    let bridge = server::Bridge::new(toolset, daemon::Context::from_environment(), call_limit()?);
    let failed = |why: &dyn std::fmt::Display| {
        Error::failed("bridge_failed", format!("the bridge failed: {why}"), "Start it again.")
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|error| failed(&error))?;
    // rmcp's own opening would take an unknown first method for a bad handshake.
    let ended = runtime.block_on(async {
        rmcp::service::serve_directly(bridge, stdio::Stdio::open(), None).waiting().await
    });
    // A call that is still waiting goes on in the daemon, and must not keep the bridge alive.
    runtime.shutdown_background();
    ended.map(|_| Exit::Done).map_err(|error| failed(&error))
}

fn log_to_standard_error() {
    let filter = EnvFilter::try_from_env("CHECKREIN_LOG").unwrap_or_else(|_| "error".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    let _ = logs.with_ansi(false).try_init();
}

/// A host that gives up sooner than the bridge would hide the bridge's warning, so the limit can be lowered.
fn call_limit() -> Result<Duration> {
    let Some(given) = daemon::variable("CHECKREIN_MCP_TIMEOUT") else { return Ok(CALL_LIMIT) };
    let limit = parse_duration(&given.to_string_lossy()).ok();
    limit.filter(|limit| !limit.is_zero() && *limit <= CALL_LIMIT).ok_or_else(|| {
        let message = "CHECKREIN_MCP_TIMEOUT is not a duration of up to 60s";
        Error::input("bad_timeout", message, "Write it like 30s, or unset it.")
    })
}
