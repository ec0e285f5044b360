//! What both ends of a network connection share, and the client's end.
//!
//! A client knows a daemon by its *pin*, which is the SHA-256 of its TLS public key. No certificate authority is asked.

mod connect;
mod credential;
mod server;

pub(crate) use connect::connect;
pub(crate) use credential::{Credential, LOGIN_MAX};
pub(crate) use server::{Invitation, Server, base_url, pin_of};

pub(crate) use crate::wire::Listening;

/// The path at which a connection leaves HTTP for the daemon's own lines, and the name of that protocol.
pub(crate) const UPGRADE_PATH: &str = "/v1/connect";
pub(crate) const UPGRADE_PROTOCOL: &str = "checkrein";

/// Has the kernel notice a peer that has vanished or stopped reading, within about a minute.
pub(crate) fn watch_peer(socket: impl std::os::fd::AsFd) -> std::io::Result<()> {
    use std::time::Duration;

    use rustix::net::sockopt;
    sockopt::set_tcp_nodelay(&socket, true)?;
    sockopt::set_socket_keepalive(&socket, true)?;
    sockopt::set_tcp_keepidle(&socket, Duration::from_secs(20))?;
    sockopt::set_tcp_keepintvl(&socket, Duration::from_secs(10))?;
    Ok(sockopt::set_tcp_user_timeout(&socket, 60_000)?)
}
