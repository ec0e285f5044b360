//! What a client asks of the proxy.

use std::io::{self, Read};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use checkrein_policy::Connection;
use url::{Position, Url};

pub(super) const HEAD_BYTES_MAX: usize = 64 << 10;
const HEADERS_MAX: usize = 128;
const HEAD_PATIENCE: Duration = Duration::from_secs(30);
/// These are for the proxy, or are written anew. A `Host` of the client's could name another site at the same address.
const NOT_PASSED_ON: [&str; 4] = ["host", "proxy-authorization", "proxy-connection", "keep-alive"];

#[derive(Debug, PartialEq)]
enum Form {
    /// It came to a port that stands for one host.
    Unspoken,
    Tunnel,
    Plain {
        method: String,
        url: Url,
        headers: Vec<u8>,
    },
}

#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub to: Connection,
    form: Form,
    /// What the client has sent after the head.
    early: Vec<u8>,
}

impl Request {
    pub fn unspoken(to: Connection) -> Self {
        Self { to, form: Form::Unspoken, early: Vec::new() }
    }

    pub fn read(client: &mut TcpStream) -> Result<Self, String> {
        let (mut bytes, mut chunk) = (Vec::new(), [0; 4096]);
        let _ = client.set_read_timeout(Some(HEAD_PATIENCE));
        while bytes.len() <= HEAD_BYTES_MAX {
            let Ok(count @ 1..) = client.read(&mut chunk) else { break };
            bytes.extend_from_slice(&chunk[..count]);
            if let Some(request) = Self::parse(&bytes)? {
                return client
                    .set_read_timeout(None)
                    .map(|()| request)
                    .map_err(|error| error.to_string());
            }
        }
        Err(format!(
            "the request's head did not come whole, in {HEAD_BYTES_MAX} bytes and {HEAD_PATIENCE:?}"
        ))
    }

    /// `None` if the head is not whole yet.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, String> {
        let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
        let mut head = httparse::Request::new(&mut headers);
        let parsed =
            head.parse(bytes).map_err(|error| format!("this proxy speaks only HTTP/1: {error}"))?;
        let (httparse::Status::Complete(length), Some(method), Some(target)) =
            (parsed, head.method, head.path)
        else {
            return Ok(None);
        };
        let (to, form) = match method {
            "CONNECT" => (
                target
                    .rsplit_once(':')
                    .and_then(|(host, port)| Connection::new(host, port.parse().ok()?)),
                Form::Tunnel,
            ),
            _ => {
                let url = Url::parse(target)
                    .ok()
                    .filter(|it| it.scheme() == "http")
                    .ok_or("a proxy takes CONNECT, or a whole http:// URL")?;
                let is_upgrade =
                    head.headers.iter().any(|it| it.name.eq_ignore_ascii_case("upgrade"));
                let is_passed = |name: &str| {
                    !NOT_PASSED_ON.contains(&&*name.to_ascii_lowercase())
                        && (is_upgrade || !name.eq_ignore_ascii_case("connection"))
                };
                let passed = head
                    .headers
                    .iter()
                    .filter(|it| is_passed(it.name))
                    .flat_map(|it| [it.name.as_bytes(), b": ", it.value, b"\r\n"]);
                // The client's next request may be for another host, so it must come on a new connection.
                let headers = passed
                    .chain((!is_upgrade).then_some(&b"Connection: close\r\n"[..]))
                    .flatten()
                    .copied()
                    .collect();
                let to = url
                    .host_str()
                    .and_then(|host| Connection::new(host, url.port_or_known_default()?));
                (to, Form::Plain { method: method.into(), url, headers })
            }
        };
        Ok(Some(Self {
            to: to.ok_or("the request names no usable host and port")?,
            form,
            early: bytes[length..].into(),
        }))
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.form, Form::Plain { .. })
    }

    /// What the client is told once the host has been reached.
    pub fn acceptance(&self) -> &'static [u8] {
        if self.form == Form::Tunnel { b"HTTP/1.1 200 Connection established\r\n\r\n" } else { b"" }
    }

    /// What is sent first to the host. For another proxy, give the header lines that it needs.
    pub fn first_bytes(&self, for_proxy: Option<&str>) -> Vec<u8> {
        let Form::Plain { method, url, headers } = &self.form else { return self.early.clone() };
        let (host, path) = (
            &url[Position::BeforeHost..Position::AfterPort],
            &url[Position::BeforePath..Position::AfterQuery],
        );
        let start = for_proxy.map(|_| format!("http://{host}")).unwrap_or_default();
        let line = format!(
            "{method} {start}{path} HTTP/1.1\r\nHost: {host}\r\n{}",
            for_proxy.unwrap_or_default()
        );
        [line.as_bytes(), headers, b"\r\n", &self.early].concat()
    }
}

/// Closing a socket with bytes unread resets it, and the client might then never read why it was refused.
pub(super) fn let_finish(client: TcpStream) -> io::Result<()> {
    client.shutdown(Shutdown::Write)?;
    client.set_read_timeout(Some(Duration::from_secs(1)))?;
    io::copy(&mut client.take(1 << 20), &mut io::sink()).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_request_goes_to_the_host_of_its_url_and_to_no_other() {
        let sent = b"POST http://a:b@Example.com:8080/a?b#c HTTP/1.1\r\nHost: other\r\nProxy-Authorization: a\r\nConnection: keep-alive\r\nA: b\r\n\r\nbody";
        assert_eq!(Request::parse(&sent[..60]), Ok(None));
        let request = Request::parse(sent).unwrap().unwrap();
        assert_eq!(request.to.to_string(), "example.com:8080");
        assert_eq!(request.first_bytes(None), b"POST /a?b HTTP/1.1\r\nHost: example.com:8080\r\nA: b\r\nConnection: close\r\n\r\nbody");
    }

    #[test]
    fn what_names_no_plain_host_is_refused() {
        for line in [
            "CONNECT 2130706433:80",
            "CONNECT a",
            "CONNECT a:0",
            "GET /",
            "GET ftp://a/",
            "\u{5}\u{1}",
        ] {
            assert!(
                Request::parse(format!("{line} HTTP/1.1\r\n\r\n").as_bytes()).is_err(),
                "{line}"
            );
        }
    }
}
