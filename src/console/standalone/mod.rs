//! The console as a process of its own, with its own login, in front of a daemon.

mod daemon;
mod history;
mod link_file;
mod login;
mod projects;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use actix_web::{App, HttpServer};
use checkrein_events::{Hash, Result};

pub(crate) use daemon::{Daemon, Target};
pub(crate) use history::History;
pub(crate) use link_file::LinkFile;
pub(super) use login::Login;
pub(super) use projects::{changes, undo};

use super::Console;
use super::backend::Backend;
use super::secret::Secret;

const CONNECTIONS_MAX: usize = 4_096;

#[derive(Clone)]
pub(crate) struct Standalone {
    console: Console,
    login: Arc<Login>,
}

impl Standalone {
    pub fn new(
        daemon: Daemon,
        mut address: std::net::SocketAddr,
        origin: Option<&str>,
        metrics_token: Hash,
        link_file: Option<LinkFile>,
    ) -> Result<Self> {
        let history =
            if let Target::Archives(it) = &daemon.target { Some(Arc::clone(it)) } else { None };
        let mut console = Console { history, ..Console::on(Backend::Daemon(Arc::new(daemon))) };
        if let Some(origin) = origin {
            console = console.origin(origin)?;
        }
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let origin = console.origins.first();
        let base = origin.map_or_else(|| format!("http://{address}"), ToString::to_string);
        let secure = origin.is_some_and(|origin| origin.secure);
        let login =
            Arc::new(Login::new(address.port(), (base, secure), Secret(metrics_token), link_file));
        console.login = Some(Arc::clone(&login));
        Ok(Self { console, login })
    }

    /// A link that works once. It takes the place of any earlier one.
    pub fn new_link(&self) -> String {
        self.login.new_link()
    }

    /// Serves until the process ends. It keeps nothing, so signals need no handling.
    pub fn serve(self, listener: TcpListener) -> io::Result<()> {
        let server = HttpServer::new(move || App::new().service(self.console.scope("")))
            // One long page, being drawn, does not hold up a stop.
            .workers(2)
            .max_connections(CONNECTIONS_MAX)
            .tcp_nodelay(true)
            // A wait for events then ends as soon as its browser leaves.
            .h1_allow_half_closed(false)
            .disable_signals();
        actix::System::new().block_on(async { server.listen(listener)?.run().await })
    }
}
