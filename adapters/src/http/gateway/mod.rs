//! The HTTP gateway: it serves a cell's connections to the hosts that have an account, and turns each request into a step.
//!
//! It runs outside the cell, in the launcher. So a download of any size passes no thread that a stop needs.

mod authority;
mod exchange;
mod flushes;
mod told;

use std::io::{self, Cursor};
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use authority::Authority;
use checkrein_events::{Name, Result};
use checkrein_policy::Connection;
use exchange::Conversation;
use flushes::Flushes;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
pub use told::{GiveUp, RESULT_FILE, Relaying, Told};

use super::remote::{Place, Remote};
use super::setup::Setup;
use super::spool::Spool;
use crate::{Secrets, Settings};

/// An account, as the gateway reaches it.
pub struct Served {
    name: Name,
    setup: Setup,
    settings: Settings,
    credentials: Secrets,
    /// Loading the machine's root certificates is slow, so it waits for the first read.
    remote: OnceLock<Result<Remote>>,
}

impl Served {
    /// An account with its settings and its credentials.
    pub fn new(name: Name, settings: Settings, credentials: Secrets) -> Result<Self> {
        Ok(Self {
            name,
            setup: Setup::read(&settings)?,
            settings,
            credentials,
            remote: OnceLock::new(),
        })
    }

    /// Its base URL.
    pub fn url(&self) -> &url::Url {
        self.setup.place.base.url()
    }

    /// Its host and port.
    pub fn connection(&self) -> Option<Connection> {
        Connection::new(self.url().host_str()?, self.url().port_or_known_default()?)
    }

    fn remote(&self) -> Result<&Remote, String> {
        let remote = self
            .remote
            .get_or_init(|| Remote::new(Place::read(&self.settings)?, &self.credentials));
        remote.as_ref().map_err(ToString::to_string)
    }

    fn is_at(&self, to: &Connection) -> bool {
        self.connection().is_some_and(|it| {
            it.port == to.port
                && (it.host == to.host || it.address().is_some() && it.address() == to.address())
        })
    }
}

/// The gateway of one cell.
pub struct Gateway {
    /// Of two with the same URL, the first is used.
    accounts: Vec<Served>,
    authority: Authority,
    spool: Spool,
    relaying: Box<dyn Relaying>,
    /// It is shared while an answer is handed over. A write waits for that, or it could be taken for a retry.
    delivering: Arc<tokio::sync::RwLock<()>>,
}

/// The certificate authority that only one cell trusts. Its key is never written anywhere.
pub struct Trust(Authority);

impl Trust {
    /// A new one.
    pub fn new() -> io::Result<Self> {
        Authority::new().map(Self).map_err(io::Error::other)
    }

    /// Its certificate and the roots that this machine's programs would have trusted, in PEM.
    pub fn with_the_machines_roots(&self) -> String {
        let own_files =
            ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"]
                .into_iter()
                .filter_map(std::env::var_os);
        let system_files = [
            "/etc/ssl/certs/ca-certificates.crt",
            "/etc/pki/tls/certs/ca-bundle.crt",
            "/etc/ssl/ca-bundle.pem",
            "/etc/ssl/cert.pem",
        ];
        let system = std::env::var_os("SSL_CERT_FILE")
            .into_iter()
            .chain(system_files.map(Into::into))
            .find_map(|it| std::fs::read_to_string(it).ok());
        let texts = system.into_iter().chain(
            std::collections::BTreeSet::from_iter(own_files)
                .into_iter()
                .filter_map(|it| std::fs::read_to_string(it).ok()),
        );
        // Such a file may hold a private key too.
        let certificates = |text: String| {
            let blocks = text
                .split_inclusive("-----END CERTIFICATE-----")
                .filter(|it| it.ends_with("-----END CERTIFICATE-----"));
            String::from_iter(blocks.filter_map(|it| {
                Some(format!("{}\n", &it[it.rfind("-----BEGIN CERTIFICATE-----")?..]))
            }))
        };
        self.0.pem.clone() + &String::from_iter(texts.map(certificates))
    }
}

impl Gateway {
    /// `spool` is the folder that the adapter was given.
    pub fn new(
        accounts: Vec<Served>,
        Trust(authority): Trust,
        spool: PathBuf,
        relaying: Box<dyn Relaying>,
    ) -> Self {
        let spool = Spool(spool);
        spool.clear_leftovers();
        Self { accounts, authority, spool, relaying, delivering: Arc::default() }
    }

    /// Whether `to` has an account.
    pub fn takes(&self, to: &Connection) -> bool {
        self.accounts.iter().any(|it| it.is_at(to))
    }

    /// Serves a connection to `to` until it ends. `early` is what has been read of it already.
    pub fn serve(
        self: &Arc<Self>,
        to: &Connection,
        client: TcpStream,
        early: Vec<u8>,
    ) -> io::Result<()> {
        client.set_nodelay(true).and_then(|()| client.set_nonblocking(true))?;
        let is_secure = self.accounts.iter().any(|it| it.is_at(to) && it.url().scheme() == "https");
        let conversation = Arc::new(Conversation::new(Arc::clone(self), to.clone()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let (reader, writer) = tokio::net::TcpStream::from_std(client)?.into_split();
            let stream = tokio::io::join(Cursor::new(early).chain(reader), writer);
            match is_secure {
                true => {
                    converse(
                        self.authority
                            .acceptor(&to.host)
                            .map_err(io::Error::other)?
                            .accept(stream)
                            .await?,
                        &conversation,
                    )
                    .await
                }
                false => converse(stream, &conversation).await,
            }
        })
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    conversation: &Arc<Conversation>,
) -> io::Result<()> {
    let stream = Flushes { stream, on_flush: || conversation.flushed() };
    let service = hyper::service::service_fn(|request| Arc::clone(conversation).answer(request));
    hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}
