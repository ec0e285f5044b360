//! The user's own proxy.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};

use base64::prelude::{BASE64_STANDARD, Engine};
use checkrein_events::Result;
use checkrein_policy::Connection;
use percent_encoding::percent_decode_str;
use url::Url;

use super::CONNECT_PATIENCE;
use super::request::{HEAD_BYTES_MAX, Request};
use crate::environment::Variables;
use crate::unmade;

pub(crate) struct Upstream {
    at: Connection,
    /// The header line with the user's login, or nothing.
    login: String,
    /// The entries of `NO_PROXY`.
    bypassed: Vec<String>,
}

impl fmt::Display for Upstream {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.at.fmt(out)
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Upstream({self})")
    }
}

impl Upstream {
    pub fn from_variables(variables: &Variables) -> Result<Option<Self>> {
        let value = |name: &str| {
            [name.to_lowercase(), name.into()]
                .iter()
                .filter_map(|it| variables.get(OsStr::new(it))?.to_str())
                .find(|it| !it.trim().is_empty())
        };
        let Some((name, given)) = ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"]
            .into_iter()
            .find_map(|it| Some((it, value(it)?.trim())))
        else {
            return Ok(None);
        };
        let url = Url::parse(&if given.contains("://") {
            given.into()
        } else {
            format!("http://{given}")
        })
        .ok()
        .filter(|it| it.scheme() == "http");
        let at = url
            .as_ref()
            .and_then(|it| Connection::new(it.host_str()?, it.port_or_known_default()?));
        let Some((url, at)) = url.zip(at) else {
            return Err(unmade(
                format_args!("{name} is not the URL of an HTTP proxy"),
                "Write it like http://proxy.example.com:3128, or unset it.",
            ));
        };
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let login = match url.username() {
            "" => String::new(),
            _ => format!(
                "Proxy-Authorization: Basic {}\r\n",
                BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login)))
            ),
        };
        let bypassed = value("NO_PROXY")
            .unwrap_or_default()
            .split([',', ' '])
            .filter(|it| !it.is_empty())
            .map(str::to_ascii_lowercase)
            .collect();
        Ok(Some(Self { at, login, bypassed }))
    }

    pub fn serves(&self, to: &Connection) -> bool {
        let covers = |entry: &String| {
            let name = entry
                .strip_suffix(&format!(":{}", to.port))
                .unwrap_or(entry)
                .trim_start_matches(['*', '.']);
            entry == "*" || to.host == name || to.host.ends_with(&format!(".{name}"))
        };
        !to.address().is_some_and(|it| it.is_loopback()) && !self.bypassed.iter().any(covers)
    }

    /// Connects through it, and sends the start of `request`. It looks the name up itself.
    pub(super) fn connect(&self, request: &Request) -> io::Result<TcpStream> {
        let mut attempts = (&*self.at.host, self.at.port)
            .to_socket_addrs()?
            .map(|it| TcpStream::connect_timeout(&it, CONNECT_PATIENCE));
        let mut proxy = attempts
            .find_map(io::Result::ok)
            .ok_or_else(|| io::Error::other("it cannot be reached"))?;
        if !request.is_plain() {
            proxy.write_all(
                format!(
                    "CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n",
                    self.login,
                    to = request.to
                )
                .as_bytes(),
            )?;
            proxy.set_read_timeout(Some(CONNECT_PATIENCE))?;
            // A byte at a time, since what follows the head is the host's.
            let (mut head, mut byte) = (Vec::new(), [0]);
            while !head.ends_with(b"\r\n\r\n") && head.len() < HEAD_BYTES_MAX {
                proxy.read_exact(&mut byte)?;
                head.extend(byte);
            }
            let mut answer = httparse::Response::new(&mut []);
            // Only the status is needed, and that is read before the headers overflow.
            let _ = answer.parse(&head);
            if !answer.code.is_some_and(|it| (200..300).contains(&it)) {
                return Err(io::Error::other(format!(
                    "it answered {}",
                    answer.code.unwrap_or_default()
                )));
            }
            proxy.set_read_timeout(None)?;
        }
        proxy.write_all(&request.first_bytes(Some(&self.login))).map(|()| proxy)
    }
}
