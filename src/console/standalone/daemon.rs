//! Requests to the daemon. Each has a connection of its own, so a restart of the daemon leaves nothing stale.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use checkrein_actors::api::{Call, Progress};
use checkrein_events::{Code, Error, OperatorKey, Result};
use tokio::sync::{Semaphore, oneshot};

use crate::console::backend::{Lane, manner_of};
use crate::console::reply::cut_short;
use crate::endpoint::Endpoint;
use crate::{Client, Home};

/// For each lane but that of stops, which has no limit.
const REQUESTS_AT_ONCE: usize = 64;

/// What answers the requests.
pub(crate) enum Target {
    Daemon(Box<Endpoint>),
    Archives(Arc<super::History>),
}

pub(crate) struct Daemon {
    pub(super) target: Target,
    /// The daemon's home, if that is this console's too. Its daemon may then be started for a stop, and its snapshots read.
    pub(super) home: Option<Home>,
    pub(super) looks: super::projects::Looks,
    key: Box<dyn Fn() -> Result<OperatorKey> + Send + Sync>,
    reads: Arc<Semaphore>,
    watches: Arc<Semaphore>,
    changes: Arc<Semaphore>,
}

/// Frees the thread that waits on a connection, once nobody wants its answer.
struct HangUp(OwnedFd);

impl Drop for HangUp {
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&self.0, rustix::net::Shutdown::Both);
    }
}

fn busy(why: impl std::fmt::Display) -> Error {
    let message = format!("the console is busy, so nothing was done: {why}");
    Error::unavailable("busy", message, "Try again shortly, or use the command line.")
}

impl Daemon {
    /// `key` is asked for each signature, so that a rotation is followed.
    pub fn new(
        target: Target,
        home: Option<Home>,
        key: impl Fn() -> Result<OperatorKey> + Send + Sync + 'static,
    ) -> Self {
        let [reads, watches, changes] =
            [(); 3].map(|()| Arc::new(Semaphore::new(REQUESTS_AT_ONCE)));
        Self {
            target,
            home,
            looks: Default::default(),
            key: Box::new(key),
            reads,
            watches,
            changes,
        }
    }

    pub(in crate::console) fn key(&self) -> Result<OperatorKey> {
        (self.key)()
    }

    pub(super) fn connect(&self, lane: Lane) -> Result<Client> {
        let connected = match &self.target {
            Target::Daemon(endpoint) if lane == Lane::AsOwner => {
                endpoint.clone().into_owner().connect()
            }
            Target::Daemon(endpoint) => endpoint.connect(),
            Target::Archives(history) => history.connect(),
        };
        match (connected, &self.home) {
            // A stop outlasts a restart only if it is in the log. Nothing else undoes a `down`.
            (Err(error), Some(home)) if lane == Lane::Stop && error.is(Code::DaemonNotRunning) => {
                crate::daemon::connect_or_start(home, crate::Ambition::Write)
            }
            (connected, _) => connected,
        }
    }

    pub(in crate::console) async fn call<C: Call>(
        self: &Arc<Self>,
        request: C,
        key: Option<String>,
        lane: Lane,
        mut watch: Option<Box<dyn FnMut(Progress) + Send>>,
    ) -> Result<C::Reply> {
        let room = match lane {
            Lane::Read => Some(&self.reads),
            Lane::Watch => Some(&self.watches),
            Lane::Change | Lane::AsOwner => Some(&self.changes),
            Lane::Stop => None,
        };
        let place = match room {
            Some(room) => Some(Arc::clone(room).acquire_owned().await.map_err(busy)?),
            None => None,
        };
        let (daemon, (reply, answer), (hand_over, _hang_up)) =
            (Arc::clone(self), oneshot::channel(), oneshot::channel());
        // A thread of its own, since a stop would have to queue for one of a pool's.
        let asking = std::thread::Builder::new().name("console-call".into()).spawn(move || {
            let _place = place;
            let _ = reply.send(daemon.connect(lane).and_then(|mut client| {
                if lane != Lane::Stop {
                    drop(hand_over.send(client.socket().map(HangUp)));
                }
                let watch = watch.as_mut().map(|watch| watch as &mut dyn FnMut(Progress));
                manner_of::<C>().inspect(|manner| _ = client.signed(*manner));
                client.call_with(&request, key.as_deref(), watch)
            }));
        });
        asking.map_err(busy)?;
        answer.await.map_err(|_| cut_short())?
    }
}
