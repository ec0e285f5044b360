//! Serving a runtime on a home's sockets. The daemon does so, and so does a service that listens.
#![cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "only the daemon serves other users and the network")
)]

pub(crate) mod caller;
pub(crate) mod connection;
pub(crate) mod descriptors;
pub(crate) mod embedded;
mod greeting;
pub(crate) mod listen;
pub(crate) mod owner;
pub(crate) mod peer;
pub(crate) mod room;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use actix::ArbiterHandle;
use checkrein_actors::api::Operator;
use checkrein_events::{Name, Principal, Result};
use checkrein_projections::view::StopView;
use descriptors::Pools;
use tokio::sync::{Notify, watch};

use crate::wire::Listening;

/// How long the last answers get to leave.
pub(crate) const LAST_ANSWERS_PATIENCE: Duration = Duration::from_secs(1);

/// What every connection shares.
pub(crate) struct Server {
    /// Each connection's own handle is made from this one.
    pub operator: Operator,
    /// Connections have a thread of their own, so that their JSON takes no time from the actors.
    pub thread: ArbiterHandle,
    pub pools: Pools,
    /// The Unix user of each agent on the socket for other users.
    pub agents: BTreeMap<Name, String>,
    /// Whether a process beneath this one may be a mission's, and so must not act as an operator.
    pub runs_commands: bool,
    /// Its place on the network, if it has one.
    pub listening: Option<Listening>,
    /// A service has none, since only the service itself may end it.
    pub leaving: Option<Arc<Leaving>>,
    /// Each request holds a receiver, so that the server can tell when all are answered.
    pub at_work: watch::Sender<()>,
}

/// How an operator has the daemon leave.
pub(crate) struct Leaving {
    pub asked: Notify,
    /// The operator who asked, if one did.
    pub asked_by: OnceLock<Principal>,
    /// The stops that the shutdown took, once the log is closed.
    pub left: watch::Receiver<Option<Result<Vec<StopView>>>>,
}
