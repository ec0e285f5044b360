//! The cell's only way out. It tunnels to the hosts that its gate permits, and hands those that have an account over to the gate.

mod request;
mod upstream;

use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use checkrein_policy::{Connection, is_public};
use request::Request;
pub(crate) use upstream::Upstream;

use crate::serving::STACK_BYTES;

const CONNECT_PATIENCE: Duration = Duration::from_secs(20);
const ADDRESSES_MAX: usize = 8;

/// Decides on a cell's connections, and records them.
pub trait Gate: Send + Sync {
    /// Gives an id to report under if `connection` may be made, and otherwise what to tell the agent. It may wait for a person.
    fn permit(&self, connection: &Connection) -> Result<String, String>;

    /// Says how it went: the address that was reached, or why none was.
    fn report(&self, id: &str, reached: Result<&str, &str>);

    /// Whether the gate serves connections to this host itself. Those are not put to [`permit`](Self::permit).
    fn takes(&self, _to: &Connection) -> bool {
        false
    }

    /// Serves a connection that it takes, until that ends. `early` is what has been read of it already.
    fn serve(&self, _to: &Connection, _client: TcpStream, _early: Vec<u8>) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Proxy {
    pub gate: Arc<dyn Gate>,
    pub provider: Vec<Connection>,
    pub upstream: Option<Upstream>,
}

/// An HTTP status, and the reason for it.
type Failure = (&'static str, String);

fn refused(why: String) -> Failure {
    ("403 Forbidden", why)
}

fn failed(why: impl std::fmt::Display) -> Failure {
    ("502 Bad Gateway", why.to_string())
}

/// Passes bytes both ways until both have ended.
pub(crate) fn join(one: TcpStream, other: TcpStream) -> io::Result<()> {
    let pour = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        // After an error the other direction must not wait for ever.
        let _ = to.shutdown(if io::copy(&mut from, &mut to).is_ok() {
            Shutdown::Write
        } else {
            Shutdown::Both
        });
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || pour(&one, &other))?;
        pour(&other, &one);
        Ok(())
    })
}

impl Proxy {
    /// With a `local_port`, the client has connected to that as if it were the machine's, and speaks no proxy's protocol.
    pub fn serve(&self, mut client: TcpStream, local_port: Option<u16>) -> io::Result<()> {
        let request = match local_port {
            Some(port) => {
                Connection::new("localhost", port).map(Request::unspoken).ok_or_else(String::new)
            }
            None => Request::read(&mut client),
        };
        if let Some(request) = request.as_ref().ok().filter(|it| self.gate.takes(&it.to)) {
            client.write_all(request.acceptance())?;
            return self.gate.serve(&request.to, client, request.first_bytes(None));
        }
        let reached = request
            .map_err(|why| ("400 Bad Request", why))
            .and_then(|it| Ok((self.reach(&it)?, it)));
        match reached {
            Ok((server, request)) => {
                client.write_all(request.acceptance())?;
                join(client, server)
            }
            Err((status, why)) => {
                let body = format!("Checkrein: {why}\n");
                write!(
                    client,
                    "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                    body.len()
                )?;
                request::let_finish(client)
            }
        }
    }

    fn reach(&self, request: &Request) -> Result<TcpStream, Failure> {
        let is_same = |it: &Connection| {
            it.port == request.to.port
                && (it.host == request.to.host
                    || it.address().is_some() && it.address() == request.to.address())
        };
        let to = Connection { provider: self.provider.iter().any(is_same), ..request.to.clone() };
        // The name is judged before it is looked up, since a look-up would itself carry a message out.
        let id = self.gate.permit(&to).map_err(refused)?;
        let reached = self.connect(&to, request);
        self.gate.report(
            &id,
            reached.as_ref().map(|(_, address)| &**address).map_err(|(_, why)| &**why),
        );
        reached.map(|(server, _)| server)
    }

    /// Gives the connection, with the start of the request already sent, and where it leads.
    fn connect(&self, to: &Connection, request: &Request) -> Result<(TcpStream, String), Failure> {
        if let Some(upstream) = self.upstream.as_ref().filter(|it| it.serves(to)) {
            return upstream
                .connect(request)
                .map(|it| (it, format!("the proxy {upstream}")))
                .map_err(|error| failed(format_args!("the proxy {upstream}: {error}")));
        }
        let host = if to.host.ends_with(".localhost") { "localhost" } else { &to.host };
        let found = (host, to.port)
            .to_socket_addrs()
            .map_err(|error| failed(format_args!("{to} cannot be looked up: {error}")))?;
        let mut addresses = Vec::from_iter(found.take(ADDRESSES_MAX));
        addresses.sort_by_key(|it| !is_public(it.ip()));
        let mut failure = None;
        // It connects to the very address that was judged, so a second look-up cannot give another.
        for address in addresses {
            let second_id =
                match needs_own_rule(to, address).map(|it| self.gate.permit(&it)).transpose() {
                    Ok(id) => id,
                    Err(why) => return Err(failure.unwrap_or(refused(why))),
                };
            let server = TcpStream::connect_timeout(&address, CONNECT_PATIENCE)
                .and_then(|mut it| it.write_all(&request.first_bytes(None)).map(|()| it));
            let (server, address) = (
                server.map_err(|error| format!("{to} cannot be reached at {address}: {error}")),
                address.to_string(),
            );
            second_id.iter().for_each(|id| {
                self.gate.report(id, server.as_ref().map(|_| &*address).map_err(|why| &**why))
            });
            match server {
                Ok(server) => return Ok((server, address)),
                Err(why) => failure = Some(failed(why)),
            }
        }
        Err(failure.unwrap_or_else(|| failed(format_args!("{to} has no address"))))
    }
}

/// The connection that must also be permitted, if the name in `to` has led to a private `address`.
///
/// Whoever owns a name chooses its address. Only the provider's is the user's own choice.
fn needs_own_rule(to: &Connection, address: SocketAddr) -> Option<Connection> {
    let is_named = to.provider
        || to
            .address()
            .is_some_and(|it| it == address.ip() || it.is_loopback() && address.ip().is_loopback());
    let own = Connection {
        host: address.ip().to_canonical().to_string(),
        port: to.port,
        provider: false,
        of: Some(to.host.clone()),
    };
    (!is_named && !is_public(address.ip())).then_some(own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_leads_to_a_private_address_needs_a_rule_for_that_address() {
        let needs = |host, address: &str| {
            needs_own_rule(
                &Connection::new(host, 80).unwrap(),
                SocketAddr::new(address.parse().unwrap(), 80),
            )
            .map(|it| it.host)
        };
        assert_eq!(
            needs("example.com", "::ffff:169.254.169.254").as_deref(),
            Some("169.254.169.254")
        );
        assert_eq!(needs("localhost", "10.0.0.1").as_deref(), Some("10.0.0.1"));
        assert_eq!(
            [
                needs("example.com", "203.0.113.1"),
                needs("localhost", "::1"),
                needs("10.0.0.1", "10.0.0.1")
            ],
            [None, None, None]
        );
    }
}
