//! The servers that a database's settings list.

use std::fmt;
use std::net::IpAddr;

use super::settings::{Settings, bad_store};
use crate::{Result, visible};

const DEFAULT_PORT: u16 = 5_432;
/// Where the packages of the common Linux systems put the server's socket.
const DEFAULT_SOCKET_FOLDER: &str = "/var/run/postgresql";
const HOSTS_MAX: usize = 64;

/// One entry in the list of hosts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(in crate::store::postgres) struct Target {
    /// A name, an address, or the folder of a socket.
    pub host: String,
    /// The address to use, in place of looking `host` up.
    pub address: Option<IpAddr>,
    pub port: u16,
}

impl Target {
    pub fn is_socket(&self) -> bool {
        self.address.is_none() && self.host.starts_with('/')
    }

    pub(super) fn is_local(&self) -> bool {
        let is_loopback = self.host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        (self.is_socket() || self.host == "localhost" || is_loopback)
            && self.address.is_none_or(|address| address.is_loopback())
    }

    /// What it is called in the password file.
    pub(super) fn password_host(&self) -> &str {
        if self.host == DEFAULT_SOCKET_FOLDER { "localhost" } else { &self.host }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", visible(&self.host), self.port)
    }
}

pub(super) fn of(settings: &Settings) -> Result<Vec<Target>> {
    let list = |name| -> Vec<String> {
        let text = settings.text(name);
        text.map(|text| text.split(',').map(Into::into).collect()).unwrap_or_default()
    };
    let (hosts, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = hosts.len().max(addresses.len()).max(1);
    if count > HOSTS_MAX {
        return Err(bad_store(format_args!("it has more than {HOSTS_MAX} hosts")));
    }
    if !hosts.is_empty() && !addresses.is_empty() && hosts.len() != addresses.len() {
        return Err(bad_store("`host` and `hostaddr` list different numbers of hosts"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(bad_store("`port` (or PGPORT) must list one port, or one for each host"));
    }
    let target = |index: usize| {
        let item =
            |list: &[String], index: usize| list.get(index).filter(|it| !it.is_empty()).cloned();
        let (host, address) = (item(&hosts, index), item(&addresses, index));
        if host.as_ref().is_some_and(|host| host.starts_with('@')) {
            return Err(bad_store("a `host` that is an abstract socket is not supported"));
        }
        let port = match item(&ports, if ports.len() == 1 { 0 } else { index }) {
            Some(port) => port.trim().parse().ok().filter(|port| *port > 0),
            None => Some(DEFAULT_PORT),
        };
        let parsed = address.as_deref().map(str::parse).transpose();
        Ok(Target {
            address: parsed.map_err(|_| bad_store("`hostaddr` must be an IP address"))?,
            host: host.or(address).unwrap_or(DEFAULT_SOCKET_FOLDER.into()),
            port: port.ok_or_else(|| bad_store("`port` (or PGPORT) must be from 1 to 65535"))?,
        })
    };
    (0..count).map(target).collect()
}

/// Whether `sslmode` leaves the choice open, and nothing leaves this machine.
pub(super) fn tls_is_optional(settings: &Settings, targets: &[Target]) -> bool {
    matches!(settings.text("sslmode").as_deref(), None | Some("allow" | "prefer"))
        && targets.iter().all(Target::is_local)
}
