//! The agent that the bridge acts for, and how one tool call reaches the daemon.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use checkrein_actors::api::{Agent, AgentToken, Call, List, Options};
use checkrein_events::{Code, Error, Name, Result};
use checkrein_projections::Page;

use crate::endpoint::{Endpoint, TOKEN_VARIABLE, URL_VARIABLE};
use crate::network::Server;

pub(super) const TIMED_OUT_CODE: &str = "timed_out";

/// A host that is told to forward a variable that it lacks passes nothing, or the placeholder itself.
pub(super) fn variable(name: &str) -> Option<OsString> {
    let is_placeholder =
        |text: &str| (text.starts_with("${") || text.starts_with("{env:")) && text.ends_with('}');
    std::env::var_os(name)
        .filter(|value| !value.is_empty() && !value.to_str().is_some_and(is_placeholder))
}

#[derive(Clone)]
pub(super) struct Context {
    route: Route,
    pub agent: Name,
}

#[derive(Clone)]
enum Route {
    Connect(Endpoint),
    /// The bridge is inside the daemon, for an agent on the network.
    Within(Agent, tokio::runtime::Handle),
}

impl Context {
    pub fn within_daemon(handle: Agent) -> Result<Self> {
        let agent = handle
            .principal()
            .agent()
            .cloned()
            .ok_or_else(|| Code::NoAgent.error("this is no agent", "Use a token."))?;
        Ok(Self { route: Route::Within(handle, tokio::runtime::Handle::current()), agent })
    }

    pub fn from_environment() -> Result<Self> {
        if let (None, Some(url), Some(token)) =
            (variable("CHECKREIN_SOCKET"), variable(URL_VARIABLE), variable(TOKEN_VARIABLE))
        {
            let (server, token) = (
                Server::named(&url.to_string_lossy(), None)?,
                token.to_string_lossy().parse::<AgentToken>()?,
            );
            return Ok(Self {
                agent: token.agent().clone(),
                route: Route::Connect(Endpoint::RemoteAgent(server, token)),
            });
        }
        let unusable = |why: &str| {
            Error::unavailable(
                "no_context",
                format!("this bridge acts for no agent: {why}"),
                "Ask the user to start this client with: checkrein launch --agent NAME -- COMMAND",
            )
        };
        match (variable("CHECKREIN_SOCKET").map(PathBuf::from), variable("CHECKREIN_AGENT")) {
            (None, None) => Err(unusable("CHECKREIN_SOCKET and CHECKREIN_AGENT are not set")),
            (None, _) => Err(unusable("CHECKREIN_SOCKET is not set")),
            (_, None) => Err(unusable("CHECKREIN_AGENT is not set")),
            // The host chooses the bridge's directory.
            (Some(socket), _) if socket.is_relative() => {
                Err(unusable("CHECKREIN_SOCKET is not an absolute path"))
            }
            (Some(socket), Some(agent)) => match agent.to_string_lossy().parse::<Name>() {
                Ok(agent) => Ok(Self {
                    route: Route::Connect(Endpoint::Agent(socket, agent.clone())),
                    agent,
                }),
                Err(_) => Err(unusable("CHECKREIN_AGENT is not a valid name")),
            },
        }
    }
}

/// The daemon, for as long as one tool call may take.
pub(super) struct Daemon {
    pub context: Context,
    pub deadline: Instant,
}

impl Daemon {
    pub fn ask<C: Call>(&self, request: &C) -> Result<C::Reply> {
        self.send(request, None)
    }

    /// Sends the request once, on a connection of its own.
    pub fn send<C: Call>(&self, request: &C, key: Option<&str>) -> Result<C::Reply> {
        let patience = self.time_left();
        if patience.is_zero() {
            return Err(timed_out());
        }
        let answer = match &self.context.route {
            Route::Connect(endpoint) => endpoint.connect()?.call_once(request, key, patience),
            Route::Within(agent, runtime) => runtime.block_on(async {
                tokio::time::timeout(patience, call_within(agent, request, key))
                    .await
                    .unwrap_or_else(|_| Err(timed_out()))
            }),
        };
        answer.map_err(|error| match error {
            // A socket's timer can be a tick early.
            _ if error.is(Code::DaemonLost) && self.time_left() < Duration::from_millis(20) => {
                timed_out()
            }
            _ if error.is(Code::DaemonLost) || error.is(Code::ActorRestarted) => {
                error.with_hint(HOW_TO_FIND_OUT)
            }
            _ => error,
        })
    }

    /// Every page of a list.
    pub fn every<C, T>(&self, request: fn(List) -> C, mut list: List) -> Result<Vec<T>>
    where
        C: Call<Reply = Page<T>>,
    {
        let mut items = Vec::new();
        loop {
            let page = self.ask(&request(list.clone()))?;
            items.extend(page.items);
            list.before = page.next;
            if list.before.is_none() {
                return Ok(items);
            }
        }
    }

    /// The same daemon with half of the time that is left, for a wait that may be given up.
    pub fn briefly(&self) -> Self {
        Self { context: self.context.clone(), deadline: Instant::now() + self.time_left() / 2 }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

async fn call_within<C: Call>(agent: &Agent, request: &C, key: Option<&str>) -> Result<C::Reply> {
    let unwritable =
        |why| Error::failed("bridge_failed", format!("the bridge failed: {why}"), "This is a bug.");
    let request = serde_json::value::to_raw_value(request).map_err(unwritable)?;
    let reply =
        agent.call_json(C::NAME, &request, key.map(Options::key).unwrap_or_default()).await?;
    serde_json::from_str(reply.get()).map_err(unwritable)
}

const HOW_TO_FIND_OUT: &str = "Nothing is sent again by itself. Call `status` or `receipts`, or repeat this \
    call with the same key and arguments, which collects the first answer. A new key could do it twice.";

pub(super) fn timed_out() -> Error {
    Error::unknown(
        TIMED_OUT_CODE,
        "the daemon did not answer in time, so the call may have taken effect, and may still be running",
        HOW_TO_FIND_OUT,
    )
}
