//! Whoever is at the other end of a connection, once they are known.

use std::time::Duration;

use checkrein_actors::api::{Agent, Operator, Options, Owner, Properties};
use checkrein_events::{Error, Principal, Result};
use serde_json::value::RawValue;

use super::Server;
use super::connection::malformed;
use crate::wire;

/// A request that revoked its own caller's key gets this long to be answered.
const LAST_ANSWER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) enum Caller {
    Operator(Operator),
    /// The home's Unix user, whose key has been revoked. They could end the daemon anyway, so they may still read and stop.
    Revoked {
        key: Operator,
        user: Operator,
    },
    Agent(Agent),
    Owner(Owner),
}

/// Whether a call is served even when there is no room for more connections.
pub(crate) fn is_always_served(call: &str) -> bool {
    call == wire::SHUT_DOWN || Properties::of(call).has(Properties::CROWD)
}

impl Caller {
    pub fn principal(&self) -> &Principal {
        match self {
            Self::Operator(it) | Self::Revoked { user: it, .. } => it.principal(),
            Self::Agent(it) => it.principal(),
            Self::Owner(it) => it.principal(),
        }
    }

    /// Resolves to the reason once the connection must end, because its key or token has.
    pub async fn until_ended(&self) -> Error {
        let why = match self {
            Self::Operator(it) | Self::Revoked { user: it, .. } => it.until_ended().await,
            Self::Agent(it) => it.until_ended().await,
            Self::Owner(it) => it.until_ended().await,
        };
        tokio::time::sleep(LAST_ANSWER).await;
        why
    }

    pub async fn call(
        &self,
        server: &Server,
        (call, request): (&str, &RawValue),
        options: Options,
        is_remote: bool,
    ) -> Result<Box<RawValue>> {
        let properties = Properties::of(call);
        if is_remote && (call == wire::SHUT_DOWN || properties.has(Properties::LOCAL)) {
            return Err(Error::refused(
                "local_only",
                format!("`{call}` is not served over the network"),
                "Do it on the daemon's own machine.",
            ));
        }
        match self {
            _ if call == wire::LISTENING => {
                serde_json::value::to_raw_value(&server.listening).map_err(malformed)
            }
            Self::Operator(it) | Self::Revoked { user: it, .. } if call == wire::SHUT_DOWN => {
                shut_down(server, it.principal()).await
            }
            _ if call == wire::SHUT_DOWN => Err(Error::refused(
                "operator_only",
                "only an operator can shut the daemon down",
                "Ask an operator to do it.",
            )),
            Self::Revoked { user, .. } if properties.is_for_any_role() => {
                user.call_json(call, request, options).await
            }
            Self::Operator(it) | Self::Revoked { key: it, .. } => {
                it.call_json(call, request, options).await
            }
            Self::Owner(it) => it.call_json(call, request, options).await,
            Self::Agent(it) => it.call_json(call, request, options).await,
        }
    }
}

async fn shut_down(server: &Server, by: &Principal) -> Result<Box<RawValue>> {
    let leaving = server.leaving.as_ref().ok_or_else(|| {
        Error::refused(
            "service_holds_home",
            "this home is served by a service, which only its own manager can end",
            "To stop all its work and leave it up: checkrein stop --all",
        )
    })?;
    leaving.asked_by.get_or_init(|| by.clone());
    leaving.asked.notify_one();
    let stops =
        leaving.left.clone().wait_for(Option::is_some).await.ok().and_then(|left| left.clone());
    serde_json::value::to_raw_value(&stops.transpose()?.unwrap_or_default()).map_err(malformed)
}
