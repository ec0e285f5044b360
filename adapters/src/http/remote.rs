//! The way to an account's server, and the credentials that go only there. Nothing here ever retries.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use checkrein_events::{Error, Result, visible};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{
    ACCEPT_ENCODING, AUTHORIZATION, HOST, HeaderMap, HeaderName, HeaderValue, USER_AGENT,
};
use hyper::{Method, Request, Response};
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;
use url::{Position, Url};

use super::template;
use crate::base::Base;
use crate::mask::Mask;
use crate::settings::bad;
use crate::{Secrets, Settings};

pub(crate) const SETTINGS: [&str; 5] = ["url", "auth", "header.NAME", "ca", "proxy"];
const CONNECT_PATIENCE: Duration = Duration::from_secs(20);

pub(crate) type Body = UnsyncBoxBody<Bytes, io::Error>;

pub(crate) fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// An error with all its causes, since hyper's own text is only a heading.
pub(crate) fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    Vec::from_iter(std::iter::successors(Some(error), |it| it.source()).map(ToString::to_string))
        .join(": ")
}

/// The settings that say where a server is and how to sign in.
pub(crate) struct Place {
    pub base: Base,
    is_basic: bool,
    /// Each has a template, whose names are those of the credentials.
    pub headers: Vec<(HeaderName, String)>,
    ca: Option<String>,
    proxy: Option<Url>,
}

impl Place {
    pub fn read(settings: &Settings) -> Result<Self> {
        let url = settings.get("url").ok_or_else(|| {
            Error::input(
                "missing_setting",
                "the setting `url` is missing",
                "Add it, like: --set url=https://api.example.org/v1",
            )
            .within("url")
        })?;
        let header = |(setting, value): (&String, &String)| {
            let name = setting.strip_prefix("header.")?.parse().ok();
            let is_sound = template::fill(value, |_| Some(String::new()))
                .is_some_and(|it| HeaderValue::from_str(&it).is_ok());
            Some(
                name.filter(|_| is_sound)
                    .map(|name| (name, value.clone()))
                    .ok_or_else(|| bad(setting, "is not a header", "'{TOKEN}'")),
            )
        };
        let is_plain =
            |it: &Url| it.scheme() == "http" && it.username().is_empty() && it.password().is_none();
        let proxy = settings.get("proxy").map(|it| {
            Url::parse(it).ok().filter(is_plain).ok_or_else(|| {
                bad(
                    "proxy",
                    "must be an http:// address with no login",
                    "http://proxy.example.org:3128",
                )
            })
        });
        if settings.get("ca").is_some_and(|it| !it.starts_with('/')) {
            return Err(bad("ca", "must be an absolute path", "/etc/ssl/company.pem"));
        }
        Ok(Self {
            base: Base::parse(url)?,
            is_basic: match settings.get("auth").map(|it| it.to_ascii_lowercase()).as_deref() {
                None | Some("bearer") => false,
                Some("basic") => true,
                Some(_) => return Err(bad("auth", "must be bearer or basic", "basic")),
            },
            headers: settings.iter().filter_map(header).collect::<Result<_>>()?,
            ca: settings.get("ca").cloned(),
            proxy: proxy.transpose()?,
        })
    }

    /// The headers that every request gets.
    fn sign_in(&self, credentials: &Secrets) -> Result<HeaderMap> {
        let unusable = |why: &str| {
            Error::input(
                "bad_credentials",
                format!("the account's credentials {why}"),
                "Enrol it with a file that has a line like TOKEN=…",
            )
        };
        let value = |name: &str| credentials.get(name)?.to_str().map(String::from);
        let mut lines = Vec::new();
        for (name, text) in &self.headers {
            let filled = template::fill(text, value)
                .ok_or_else(|| unusable(&format!("lack a value that `{}` names", visible(text))))?;
            lines.push((name.clone(), filled));
        }
        if credentials.iter().next().is_some()
            && !self.headers.iter().any(|(_, text)| text.contains('{'))
        {
            let user = ["USERNAME", "USER"].into_iter().find_map(value);
            let others = Vec::from_iter(
                credentials.iter().filter(|(name, _)| *name != "USERNAME" && *name != "USER"),
            );
            let only = others
                .first()
                .filter(|_| others.len() == 1)
                .and_then(|(_, it)| it.to_str().map(String::from));
            let secret = value("TOKEN")
                .or(value("PASSWORD"))
                .or(only)
                .ok_or_else(|| unusable("have no TOKEN or PASSWORD"))?;
            let line =
                match self.is_basic || value("TOKEN").is_none() && value("PASSWORD").is_some() {
                    // Hosts of git repositories take a token as the password of any user.
                    true => format!(
                        "Basic {}",
                        BASE64_STANDARD.encode(format!(
                            "{}:{secret}",
                            user.as_deref().unwrap_or("x-access-token")
                        ))
                    ),
                    false => format!("Bearer {secret}"),
                };
            lines.push((AUTHORIZATION, line));
        }
        let header = |(name, line): (HeaderName, String)| {
            Ok((
                name,
                HeaderValue::from_str(&line).map_err(|_| unusable("cannot be put in a header"))?,
            ))
        };
        lines.into_iter().map(header).collect()
    }

    fn tls(&self) -> Result<TlsConnector> {
        let unusable = |why: String| {
            Error::unavailable(
                "no_tls",
                why,
                "Install root certificates, or name a file of them with --set ca=FILE.",
            )
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.ca {
            Some(file) => CertificateDer::pem_file_iter(file)
                .and_then(Iterator::collect)
                .map_err(|error| unusable(format!("{} cannot be read: {error}", visible(file))))?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        if roots.is_empty() {
            return Err(unusable("there is no root certificate to check the server by".into()));
        }
        let config =
            ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let config = config
            .map_err(|error| unusable(error.to_string()))?
            .with_root_certificates(roots)
            .with_no_client_auth();
        Ok(Arc::new(config).into())
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds without CMake")]
pub(super) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub(crate) struct Remote {
    pub place: Place,
    pub mask: Mask,
    headers: HeaderMap,
    tls: Option<TlsConnector>,
}

/// One connection. Dropping it closes the connection, so that nothing more of a request goes out.
pub(crate) struct Line {
    sender: http1::SendRequest<Body>,
    driver: JoinHandle<()>,
}

impl Drop for Line {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Line {
    async fn over(
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, connection) =
            http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        Ok(Self { sender, driver: tokio::spawn(async { _ = connection.with_upgrades().await }) })
    }

    /// After an error, the request may or may not have arrived.
    pub async fn send(&mut self, request: Request<Body>) -> Result<Response<Incoming>, String> {
        self.sender.ready().await.map_err(|error| cause(&error))?;
        self.sender.send_request(request).await.map_err(|error| cause(&error))
    }
}

impl Remote {
    /// It reads files, so it blocks.
    pub fn new(place: Place, credentials: &Secrets) -> Result<Self> {
        let (headers, tls) = (
            place.sign_in(credentials)?,
            (place.base.url().scheme() == "https").then(|| place.tls()).transpose()?,
        );
        let basic = headers.get(AUTHORIZATION).and_then(|it| it.as_bytes().strip_prefix(b"Basic "));
        Ok(Self { mask: Mask::new(credentials, basic), place, headers, tls })
    }

    /// After an error, nothing of a request has been sent.
    pub async fn connect(&self) -> Result<Line, String> {
        let url = self.place.base.url();
        let failed =
            |why: String| format!("{} cannot be reached: {why}", &url[..Position::BeforePath]);
        match tokio::time::timeout(CONNECT_PATIENCE, self.dial()).await {
            Ok(line) => line.map_err(|error| failed(cause(&error))),
            Err(_) => Err(failed(format!("it did not answer in {CONNECT_PATIENCE:?}"))),
        }
    }

    async fn dial(&self) -> io::Result<Line> {
        let address = |url: &Url| {
            format!(
                "{}:{}",
                url.host_str().unwrap_or_default(),
                url.port_or_known_default().unwrap_or(80)
            )
        };
        let url = self.place.base.url();
        let first = address(self.place.proxy.as_ref().unwrap_or(url));
        // Any name under `localhost` is this machine, which not every resolver knows.
        let stream =
            TcpStream::connect(first.find(".localhost:").map_or(&*first, |dot| &first[dot + 1..]))
                .await?;
        stream.set_nodelay(true)?;
        if self.place.proxy.is_none() {
            return self.secure(stream).await;
        }
        let tunnel = Request::connect(address(url))
            .header(HOST, address(url))
            .body(whole(""))
            .map_err(io::Error::other)?;
        let mut proxy = Line::over(stream).await?;
        let answer = proxy.send(tunnel).await.map_err(io::Error::other)?;
        if !answer.status().is_success() {
            return Err(io::Error::other(format!("its proxy answered {}", answer.status())));
        }
        self.secure(TokioIo::new(hyper::upgrade::on(answer).await.map_err(io::Error::other)?)).await
    }

    async fn secure(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> io::Result<Line> {
        let Some(tls) = &self.tls else { return Line::over(stream).await };
        let host = self.place.base.url().host_str().unwrap_or_default().trim_matches(['[', ']']);
        Line::over(
            tls.connect(ServerName::try_from(host.to_owned()).map_err(io::Error::other)?, stream)
                .await?,
        )
        .await
    }

    /// A request for `url`, which must be under the base, with the account's own headers in place of any of the same name.
    pub fn request(
        &self,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Body,
    ) -> Result<Request<Body>, String> {
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static("checkrein"));
        // A secret cannot be found in a compressed answer.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        headers.extend(self.headers.clone());
        let request =
            Request::builder().method(method).uri(&url[Position::BeforePath..Position::AfterQuery]);
        let mut request = request
            .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
            .body(body)
            .map_err(|error| error.to_string())?;
        request.headers_mut().extend(headers);
        Ok(request)
    }
}

/// Up to `most` bytes of a body, and whether that is all of it.
pub(crate) async fn read_body(body: &mut Incoming, most: usize) -> Result<(Vec<u8>, bool), String> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        bytes.extend(frame.map_err(|error| cause(&error))?.into_data().unwrap_or_default());
        if bytes.len() > most {
            return Ok((bytes, false));
        }
    }
    Ok((bytes, true))
}
