//! The MCP methods, and the bounds on how many calls run and for how long.

use std::sync::Arc;
use std::time::{Duration, Instant};

use checkrein_events::{Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CustomRequest, CustomResult, ErrorCode,
    Implementation, InitializeRequestParams, InitializeResult, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::daemon::{Context, Daemon, timed_out};
use super::schema::Arguments;
use super::tool::{Effect, Tool, Toolset};

/// Stops have as many again, so that no other work can hold one up.
const CALLS_AT_ONCE: usize = 16;

pub(super) struct Bridge {
    toolset: &'static Toolset,
    context: Result<Context>,
    call_limit: Duration,
    calls: Arc<Semaphore>,
    stops: Arc<Semaphore>,
}

impl Bridge {
    pub fn new(toolset: &'static Toolset, context: Result<Context>, call_limit: Duration) -> Self {
        let [calls, stops] = [(); 2].map(|()| Arc::new(Semaphore::new(CALLS_AT_ONCE)));
        Self { toolset, context, call_limit, calls, stops }
    }

    /// The same bridge, for a connection that came when there was no room for more.
    pub fn only_for_stops(self) -> Self {
        Self { calls: Arc::new(Semaphore::new(0)), ..self }
    }

    async fn call(&self, tool: &'static Tool, request: CallToolRequestParams) -> Result<Value> {
        let arguments = Arguments::checked(tool.parameters, request.arguments.unwrap_or_default())?;
        let deadline = Instant::now() + self.call_limit;
        let daemon = Daemon { context: self.context.clone()?, deadline };
        let places = if tool.effect == Effect::Stops { &self.stops } else { &self.calls };
        let place = Arc::clone(places).try_acquire_owned().map_err(|_| {
            let message = format!("{CALLS_AT_ONCE} calls are under way, so this one was not sent");
            Error::unavailable("busy", message, "Call again when one has answered.")
        })?;
        let running = tokio::task::spawn_blocking(move || {
            let _held = place;
            (tool.run)(&daemon, arguments)
        });
        // The socket has the same deadline, which frees the thread. This one also covers a connect that hangs.
        match tokio::time::timeout_at(deadline.into(), running).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(_)) => Err(Error::unknown(
                "bridge_failed",
                "the bridge failed during the call, which may have taken effect",
                timed_out().hint.clone(),
            )),
            Err(_) => Err(timed_out()),
        }
    }
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("checkrein", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.toolset.instructions)
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let agreed = self.negotiate_initialize(&request)?;
        // Later answers take the shape of the revision that was agreed, not the one that was asked for.
        request.protocol_version = agreed.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(agreed)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.toolset.list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = match self.toolset.find(&request.name) {
            Ok(tool) => self.call(tool, request).await,
            Err(error) if self.toolset.presents_unknown_tools => Err(error),
            Err(error) => {
                let data = serde_json::to_value(&error).ok();
                return Err(ErrorData::invalid_params(error.message.clone(), data));
            }
        };
        Ok((self.toolset.present)(answer).into())
    }

    /// rmcp also brings a known method here when its params do not fit.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(match request.method.as_str() {
            "initialize" | "server/discover" | "tools/list" | "tools/call" => {
                ErrorData::invalid_params("the params do not fit the method", None)
            }
            _ => ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "there is no such method", None),
        })
    }
}
