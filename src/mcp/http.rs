//! The same tools over HTTP, for an agent on another machine. No session is kept, so each request stands alone.

use std::convert::Infallible;
use std::sync::Arc;

use checkrein_actors::api::Agent;
use http_body_util::Full;
use http_body_util::combinators::BoxBody;
use hyper::body::Bytes;
use hyper::{Request, Response};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::daemon::Context;
use super::server::Bridge;
use super::{CALL_LIMIT, tools};

/// As for a line on standard input.
const MESSAGE_BYTES_MAX: usize = 1 << 20;

/// Answers one request of `agent`. If it came when the daemon was `crowded`, only a stop is carried out.
pub(crate) async fn answer_http(
    agent: Agent,
    request: Request<Full<Bytes>>,
    crowded: bool,
) -> Response<BoxBody<Bytes, Infallible>> {
    let context = Context::within_daemon(agent);
    let bridge = move || {
        let bridge = Bridge::new(&tools::TOOLSET, context.clone(), CALL_LIMIT);
        Ok(if crowded { bridge.only_for_stops() } else { bridge })
    };
    // A page in a browser has no token, so the check of `Host` against DNS rebinding would add nothing.
    let settings = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MESSAGE_BYTES_MAX);
    StreamableHttpService::new(bridge, Arc::new(NeverSessionManager::default()), settings)
        .handle(request)
        .await
}
