//! The daemon on the network: HTTP over TLS, on a thread of its own, so that no flood delays the local sockets.
//!
//! The network has a thread of its own, so a flood does not delay the sockets. It speaks HTTP through hyper, where a
//! connection can be counted and dropped before its TLS handshake. Checkrein's own clients upgrade at `/v1/connect` to
//! the lines above, so one loop serves both.

mod certificate;
mod http;
mod openapi;
mod places;

use std::cell::OnceCell;
use std::convert::Infallible;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::Arbiter;
use checkrein_adapters::os::machine;
use checkrein_events::{Error, Hash, Result};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use places::{Place, Places};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use crate::Home;
use crate::config::NetworkSettings;
use crate::network::{Listening, base_url, watch_peer};
use crate::server::caller::Caller;
use crate::server::connection::{Admission, Connection};
use crate::server::listen::ACCEPT_RETRY;
use crate::server::room::Room;
use crate::server::{LAST_ANSWERS_PATIENCE, Leaving, Server};

/// How long a connection may take to show who it is.
const STRANGER_PATIENCE: Duration = Duration::from_secs(10);
/// How long a connection may sit between two HTTP requests.
const IDLE_PATIENCE: Duration = Duration::from_secs(120);
const HEAD_BYTES_MAX: usize = 16 << 10;

pub(super) struct Network {
    listener: std::net::TcpListener,
    acceptor: TlsAcceptor,
    pub listening: Listening,
}

/// What the requests of one connection share.
struct Visit {
    server: Arc<Server>,
    pin: Hash,
    room: Room,
    place: Place,
    /// Whoever its first good request came from.
    caller: watch::Sender<Option<Caller>>,
    /// Set once it has been told that it may leave HTTP.
    upgrade: OnceCell<(hyper::upgrade::OnUpgrade, Caller, Admission)>,
}

fn cannot_listen(error: &io::Error) -> Error {
    let hint = "Choose another address with --listen, or with `listen` in config.toml.";
    Error::unavailable(
        "cannot_listen",
        format!("the daemon cannot listen on the network: {error}"),
        hint,
    )
}

impl Network {
    /// It is `None` unless the settings ask for it.
    pub fn bind(home: &Home, settings: &NetworkSettings) -> Result<Option<Self>> {
        let Some(address) = settings.listen else { return Ok(None) };
        let bind = || {
            let listener = std::net::TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            // The standard library's backlog of 128 is soon full in a flood.
            rustix::net::listen(&listener, 4_096)?;
            Ok((listener.local_addr()?, listener))
        };
        let (bound, listener) = bind().map_err(|error| cannot_listen(&error))?;
        let url = match &settings.url {
            Some(url) => url.clone(),
            None if bound.ip().is_unspecified() => {
                base_url(&format!("https://{}:{}", machine::host_name(), bound.port()))?.0
            }
            None => base_url(&format!("https://{bound}"))?.0,
        };
        let identity = certificate::load(
            home,
            settings,
            url.host_str().unwrap_or_default().trim_matches(['[', ']']),
        )?;
        let listening = Listening {
            url: url.origin().ascii_serialization(),
            pin: identity.pin,
            certificate: identity.certificate,
        };
        Ok(Some(Self { listener, acceptor: identity.tls.into(), listening }))
    }

    /// Serves until `server` has left. Its thread then ends, and every connection with it.
    pub fn serve(&self, server: &Arc<Server>, leaving: &Leaving) -> Result<()> {
        let mut left = leaving.left.clone();
        let listener = self.listener.try_clone().map_err(|error| cannot_listen(&error))?;
        let (server, acceptor, pin) =
            (Arc::clone(server), self.acceptor.clone(), self.listening.pin);
        Arbiter::new().spawn_fn(move || {
            tokio::task::spawn_local(async move {
                                tokio::select! {
                    Err(error) = accept(listener, acceptor, pin, &server) => tracing::error!("the network cannot be served: {error}"),
                    _ = left.changed() => tokio::time::sleep(LAST_ANSWERS_PATIENCE).await,
                }
                Arbiter::current().stop();
            });
        });
        Ok(())
    }
}

async fn accept(
    listener: std::net::TcpListener,
    acceptor: TlsAcceptor,
    pin: Hash,
    server: &Arc<Server>,
) -> io::Result<Infallible> {
    let (listener, room) = (TcpListener::from_std(listener)?, Room::new());
    let places = Places::new(server.pools.overflow, server.pools.connections);
    loop {
        let Ok((stream, from)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        let ((place, evicted), acceptor) = (places.arrive(from.ip()), acceptor.clone());
        let (server, room, caller, upgrade) =
            (Arc::clone(server), room.clone(), watch::Sender::new(None), OnceCell::new());
        tokio::task::spawn_local(async move {
            tokio::select! {
                _ = evicted => {}
                _ = converse(Visit { server, pin, room, place, caller, upgrade }, acceptor, stream) => {}
            }
        });
        // This lets an evicted connection close, and those that are under way go on, before the next is taken.
        tokio::task::yield_now().await;
    }
}

/// Nothing is said or logged of a connection that fails, since any stranger can make one.
async fn converse(visit: Visit, acceptor: TlsAcceptor, stream: TcpStream) -> Option<()> {
    let visit = Rc::new(visit);
    let requests = async {
        watch_peer(&stream).ok()?;
        let service = service_fn(|request| http::answer(Rc::clone(&visit), request));
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_PATIENCE)
            .max_buf_size(HEAD_BYTES_MAX);
        builder
            .serve_connection(TokioIo::new(acceptor.accept(stream).await.ok()?), service)
            .with_upgrades()
            .await
            .ok()
    };
    let mut known = visit.caller.subscribe();
    let unwelcome = async {
        let caller = tokio::time::timeout(STRANGER_PATIENCE, known.wait_for(Option::is_some))
            .await
            .ok()?
            .ok()?
            .clone()?;
        Some(caller.until_ended().await)
    };
    tokio::select! {
        served = requests => served?,
        _ = unwelcome => return None,
    }
    let Visit { server, upgrade, place: _place, .. } = Rc::into_inner(visit)?;
    let (upgrade, caller, admission) = upgrade.into_inner()?;
    let stream = Box::new(TokioIo::new(upgrade.await.ok()?));
    Connection::new(stream, admission).serve(&server, &caller, Default::default()).await;
    Some(())
}
