//! The game over HTTP: the `/api/game/` routes and the play page.

mod api;
mod page;
mod reply;
mod request;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Mutex, MutexGuard, PoisonError};

use actix_web::dev::ServerHandle;
use actix_web::rt::{System, task};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use jiff::Timestamp;

use crate::{Game, Refusal};
use reply::Problem;

const MAX_CONNECTIONS: usize = 512;

/// Serves one [`Game`], to 512 connections at once. It has no logins.
///
/// The page keeps its sandbox in a cookie. A route takes one by query, header or body, and uses the sandbox named
/// `default` if none is given. No refusal repeats its input.
///
/// | Status | When |
/// |---|---|
/// | 400 | The JSON is malformed, a value is over its limit, or two sandbox ids or scenarios differ |
/// | 403 | A POST has another site's `Origin`, or a server on loopback is asked under another `Host` |
/// | 408, 413, 415 | The body takes over 5 seconds, is over 8,192 bytes, or is not JSON |
/// | 414 | The query is over 1,024 bytes |
/// | 503 | Every sandbox holds a game in play |
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    game: Game,
}

impl Server {
    /// Takes the address. Connections wait until [`run`](Self::run) is polled. Port 0 picks a free port.
    ///
    /// The server has no logins: whoever reaches the address can play any sandbox whose id they know.
    pub fn bind(address: SocketAddr, game: Game) -> io::Result<Self> {
        let listener = TcpListener::bind(address)?;
        Ok(Self { address: listener.local_addr()?, listener, game })
    }

    /// The root of the routes and the page, such as `http://127.0.0.1:8090`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Serves, with one worker, until this future is dropped. It needs a Tokio runtime, and handles no signals.
    pub async fn run(self) -> io::Result<()> {
        let loopback = self.address.ip().to_canonical().is_loopback();
        let site = web::Data::new(Site { game: Mutex::new(self.game), loopback });
        let server = HttpServer::new(move || {
            App::new().app_data(site.clone()).default_service(web::to(serve))
        })
        .workers(1)
        .max_connections(MAX_CONNECTIONS)
        .tcp_nodelay(true)
        .disable_signals()
        .listen(self.listener)?
        .run();
        let _stop = StopOnDrop(server.handle());
        // Actix stops only while it is polled, so it needs a thread that outlives this future.
        task::spawn_blocking(|| System::new().block_on(server)).await?
    }
}

struct StopOnDrop(ServerHandle);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        // The call sends the order; its future only reports completion.
        drop(self.0.stop(false));
    }
}

/// What every request shares.
struct Site {
    game: Mutex<Game>,
    loopback: bool,
}

impl Site {
    fn game(&self) -> MutexGuard<'_, Game> {
        self.game.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn serve(site: web::Data<Site>, request: HttpRequest, payload: web::Payload) -> HttpResponse {
    let response = route(&site, &request, payload).await;
    reply::hardened(response.unwrap_or_else(|refusal| reply::refusal(&refusal, Timestamp::now())))
}

async fn route(
    site: &Site,
    request: &HttpRequest,
    payload: web::Payload,
) -> Result<HttpResponse, Refusal> {
    request::check_sender(request, site.loopback)?;
    let path = request.path();
    if let Some(route) = api::Route::at(path) {
        if request.method() != route.method() {
            return Ok(reply::wrong_method(&route.method()));
        }
        route.serve(site, request, request::body(request, payload).await?)
    } else if let Some(route) = page::Route::at(path) {
        if request.method() != route.method() {
            return Ok(reply::wrong_method(&route.method()));
        }
        route.serve(site, request, request::body(request, payload).await?)
    } else {
        Err(Problem::NotFound.into())
    }
}
